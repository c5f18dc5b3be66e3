"""Parsers for the sandbox to run."""

import os
import time

from freshline_pipelines.parsers.isolation import child


def pid(payload):
    return os.getpid()


def hang(payload):
    time.sleep(60)


def crash(payload):
    os.abort()


def hoard(payload):
    return len(bytearray(2**30))


def plod(payload):
    for _ in range(3):
        child.allow()
        time.sleep(0.4)
    return "done"
