"""Rebuild Tables 2 to 4 of the IGSD paper, for papers.py.

The paper is Gómez-Bravo et al., "A new algorithm for Subgroup Set Discovery based on Information
Gain". FOLDER holds its data sets in data/targets/, and in expected/igsd/ the patterns of an
independent implementation, as DATA.MODE.SETTING.csv. It exits with 1 if ours differ from those.
"""

from __future__ import annotations

import csv
import math
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sdql

MEASURES = ["subgroups", "length", "coverage", "wracc", "confidence", "accuracy", "info_gain"]
MEASURES += ["or_range", "p_value"]
# Our result columns, by their names in the files of expected patterns.
COLUMNS = {"length": "length", "rows": "size", "positives": "positives", "coverage": "coverage"}
COLUMNS |= {"wracc": "wracc", "confidence": "confidence", "accuracy": "accuracy"}
COLUMNS |= {"ig": "info_gain", "orr": "or_range", "p": "p_value"}
SETTINGS = {
    "default": "USING igsd(mode = {})",
    "full": "USING igsd(mode = {}, depth = all)",
    "long": "USING igsd(mode = {}, depth = all, cut = last, min_length = 2, prune = false)",
    "fix": "FIX sex, chest_pain USING igsd(mode = {})",
}
MODES = {"IGSD-M": "maximum", "IGSD-T": "dynamic"}

# Data, method, the IGSD setting nearest to the paper's, then the paper's MEASURES, as far as known.
PAPER = """
tictactoe IGSD-M default 4 3 .073 .033 1 .57 .072 4 1.93e-13
tictactoe IGSD-T default 4 3 .073 .033 1 .57 .072 4 1.96e-13
tictactoe FSSD - 10 2.6 .13
tictactoe SSD++ - 17
vote IGSD-M default 13 1.46 .41 .173 .91 .87 .45 4 8.35e-28
vote IGSD-T default 21 2.14 .37 .15 .9 .81 .33 4 5.24e-29
vote FSSD - 10
vote SSD++ - 4
breast_cancer IGSD-M default 4 3 .072 .03 .91 .56 .053 4 .0055
breast_cancer IGSD-T full 5 2.6 .072 .03 .82 .66 .053 3.8 .0042
breast_cancer FSSD - 10
breast_cancer SSD++ - 3
nursery IGSD-M long 13 2.85 .063 .039 .87 .78 .092 4 4.48e-133
nursery IGSD-T long 20 2.65 .08 .033 .72 .78 .07 3.8 3.47e-133
nursery FSSD - 13
nursery SSD++ - 97
genbase IGSD-M default 37041 2 .0086 .008 .99 .98 .048 4 6.44e-8
genbase IGSD-T default 45625 2 .027 .02 .95 .98 .1 4 5.23e-8
genbase FSSD -
genbase SSD++ -
iris IGSD-M default 9 1.1 .21 .12 .94 .84 .327 4 4.23e-10
iris IGSD-T default 7 1.14 .18 .12 .98 .84 .327 4 1.95e-10
iris FSSD - 5 4 .212
iris SSD++ - 5
echo IGSD-M default 9 2 .1 .03 .91 .61 .05 3.89 .014
echo IGSD-T default 12 2.09 .083 .028 .9 .65 .049 3.92 .013
echo FSSD -
echo SSD++ - 0
heart IGSD-M default 7 1.86 .257 .089 .87 .67 .137 4 1.37e-9
heart IGSD-T full 22 2.14 .22 .075 .86 .64 .11 4 5.13e-7
heart FSSD - 2
heart SSD++ - 6
magic IGSD-M long 9 3.56 .042 .02 .96 .59 .036 4 2.01e-84
magic IGSD-T long 51 3.59 .039 .019 .95 .59 .034 3.98 7.83e-46
magic FSSD -
magic SSD++ - 92
"""


class Study:
    """The paper's data sets on one connection, each loaded when first mined."""

    def __init__(self, folder: Path) -> None:
        self.con = sdql.connect()
        self._folder = folder
        self._targets: dict[str, str] = {}

    def question(self, data: str) -> str:
        if data not in self._targets:
            [file] = (self._folder / "data" / "targets").glob(f"{data}.csv*")
            # Without BOOLEAN, yes and no stay the words that the expected patterns use.
            read = "read_csv($file, auto_type_candidates = ['BIGINT', 'DOUBLE'], sample_size = -1)"
            columns = "COLUMNS(lambda name: name <> 'protein')"  # An identifier in genbase.
            create = f"CREATE TABLE {data} AS SELECT {columns} FROM {read}"
            self.con.sql(create, params={"file": str(file)})
            names = self.con.sql(f"FROM {data} LIMIT 0").columns
            self._targets[data] = ", ".join(
                filter(re.compile("class|still_alive|PDOC").match, names)
            )
        return f"MINE TARGET {self._targets[data]} FROM {data} BY *"

    def differences(self, expected: Path) -> Iterator[str]:
        """Compares rows, since two predicates can print the same bin edge differently."""
        data, mode, setting = expected.stem.split(".")
        found = self.con.sql(f"{self.question(data)} {SETTINGS[setting].format(mode)}").arrow()
        ours = {self._key(data, row["target"], row["predicate"]): row for row in found.to_pylist()}
        with expected.open(encoding="utf-8", newline="") as file:
            theirs = list(csv.DictReader(file))
        if len(found) != len(theirs):
            yield f"{len(found)} patterns, not {len(theirs)}"
        for row in theirs:
            if not (match := ours.get(self._key(data, row["class"], row["pattern"]))):
                yield f"missing for {row['class']}: {row['pattern']}"
                continue
            for name, column in COLUMNS.items():
                value = match[column]
                tolerance = 0 if isinstance(value, int) else 1e-5
                if not math.isclose(value, float(row[name]), rel_tol=tolerance, abs_tol=1e-300):
                    yield f"{row['pattern']}: {column} is {value}, not {row[name]}"

    def _key(self, data: str, label: str, predicate: str) -> tuple[frozenset[str], Any]:
        # A class of several columns goes by those that are 1: a+b, or a = 1 AND b = 1 AND c = 0.
        labels = re.findall(r"(\w+) = 1\b", label) if " = " in label else label.split("+")
        query = f"SELECT count(*), sum(hash(rowid)) FROM {data} WHERE {predicate}"
        return frozenset(labels), self.con.sql(query).fetchall()[0]

    def means(self, data: str, using: str) -> list[float | None]:
        assessed = f"SELECT {', '.join(MEASURES)} FROM (ASSESS ({self.question(data)} {using}))"
        return list(self.con.sql(assessed).fetchall()[0])


def main(folder: Path) -> int:
    study, n_wrong = Study(Path(folder)), 0
    files = sorted(Path(folder, "expected", "igsd").glob("*.*.*.csv"))
    if not files:
        sys.exit(f"{folder} has no patterns in expected/igsd")
    for file in files:
        if differences := list(study.differences(file)):
            n_wrong += 1
            print(f"{file.name}:", *differences, sep="\n  ")
    print(f"IGSD gives the expected patterns in {len(files) - n_wrong} of {len(files)} runs.")

    print("\nMeans over each set of subgroups, as ours / the paper's.\n")
    print("| data | method |", " | ".join(MEASURES), "|\n|" + " --- |" * (len(MEASURES) + 2))
    for data, method, setting, *printed in map(str.split, PAPER.strip().splitlines()):
        if method in MODES:
            using = SETTINGS[setting].format(MODES[method])
        else:
            using = "USING fssd" if method == "FSSD" else "USING ssdpp"
        cells = [_figure(mean) for mean in study.means(data, using)]
        for at, figure in enumerate(printed):
            cells[at] += " / " + figure
        name = method if setting in ("-", "default") else f"{method} ({setting})"
        print(f"| {data} | {name} |", " | ".join(cells), "|", flush=True)
    return int(n_wrong > 0)


def _figure(mean: float | None) -> str:
    return "" if mean is None else re.sub(r"^0(?=\.)|(?<=e-)0", "", f"{mean:.3g}")
