"""Both papers' tables, ours beside theirs: `python benchmarks/papers.py FOLDER`.

FOLDER holds their data sets under data/, and the figures to compare with under expected/.
"""

import argparse
import sys
from pathlib import Path

import survival_paper
import target_paper

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    sys.exit(max(survival_paper.main(folder), target_paper.main(folder)))
