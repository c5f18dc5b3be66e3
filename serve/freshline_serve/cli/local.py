"""The commands that work on a data folder."""

from argparse import ArgumentParser, _SubParsersAction


def add_commands(subparsers: "_SubParsersAction[ArgumentParser]") -> None:
    pass
