"""Do the results hold up? `python benchmarks/credibility.py [FOLDER]` prints the evidence.

FOLDER holds data/survival/discretised/*.csv, the 14 tables of Mattos et al. Without it, only the
checks on generated tables run. The exit status is 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from credibility_checks import cost, noise, real, recovery
from credibility_checks.common import Setup

CHECKS = {
    "noise": noise.check,
    "replication": real.check_replication,
    "recovery": recovery.check,
    "redundancy": real.check_redundancy,
    "cost": cost.check,
}
NEED_A_FOLDER = ("replication", "redundancy")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, metavar="FOLDER")
    parser.add_argument("--only", action="append", choices=CHECKS, help="may be repeated")
    parser.add_argument("--quick", action="store_true", help="a fifth of the runs")
    parser.add_argument("--seed", type=int, default=0, help="for other tables and other splits")
    given = parser.parse_args()
    setup = Setup(given.folder, given.quick, given.seed)
    if given.folder and not setup.survival_files():
        parser.error(f"{given.folder} has no data/survival/discretised/*.csv")

    all_met = True
    for name in given.only or CHECKS:
        print(f"\n## {name.capitalize()}\n", flush=True)
        if name in NEED_A_FOLDER and not given.folder:
            print("Skipped: this needs FOLDER.")
            continue
        for target, is_met in CHECKS[name](setup).items():
            print(f"- {'met' if is_met else 'MISSED'}: {target}", flush=True)
            all_met &= is_met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
