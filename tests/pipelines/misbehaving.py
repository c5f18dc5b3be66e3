"""Parsers for the sandbox to run."""

import os
import time


def pid(payload):
    return os.getpid()


def hang(payload):
    time.sleep(60)


def crash(payload):
    os.abort()


def hoard(payload):
    return len(bytearray(2**30))
