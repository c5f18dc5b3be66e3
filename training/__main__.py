"""Fits the weights of the ranking, and prints how well they do on each collection when it is left out."""

import argparse
from pathlib import Path

from training.stages import fit

parser = argparse.ArgumentParser("python -m training", description=__doc__)
parser.add_argument("data", type=Path, help="the folder that holds the collections")
parser.add_argument("work", type=Path, help="a folder in which the models' outputs are kept for the next run")
parser.add_argument("--only-rivals", action="store_true", help="keep the weights of the ranking")
fit(**vars(parser.parse_args()))
