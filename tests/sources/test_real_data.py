"""Published data sets, checked against what pandas and lifelines make of them."""

from pathlib import Path

import pandas as pd
import pytest
from lifelines import datasets

from sdql.errors import Error
from sdql.sources.examples import EXAMPLES, read_example
from sdql.workspace import Workspace

DATA = Path(__file__).parents[3] / "shared" / "data"
FILES = sorted([*DATA.glob("survival/raw/*.csv"), *DATA.glob("targets/*.csv*")])


@pytest.mark.skipif(not FILES, reason="the published data sets are not beside this checkout")
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_published_files(read, file):
    expected = pd.read_csv(
        file, keep_default_na=False, na_values=["", "NA", "nan", "."], float_precision="round_trip"
    ).dropna(axis="columns", how="all")
    table = read(path=file)
    assert list(table.types) == list(expected)
    for name, cells in zip(expected, zip(*table.rows, strict=True), strict=True):
        if table.types[name] == "DATE":
            expected[name] = pd.to_datetime(expected[name], format="%m/%d/%Y").dt.date
        assert list(cells) == [None if pd.isna(cell) else cell for cell in expected[name]], name


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_match_their_loaders(connection, name):
    workspace = Workspace(connection)
    ours = workspace.arrow(f"FROM {read_example(workspace, name)}").to_pandas()
    theirs = getattr(datasets, f"load_{name}")().reset_index(drop=True)
    assert (list(ours), len(ours), workspace.notes) == (list(theirs), len(theirs), [])
    numbers = theirs.select_dtypes(["number", "bool"])
    pd.testing.assert_frame_equal(ours[list(numbers)], numbers, check_dtype=False)


def test_a_mistyped_example(connection):
    with pytest.raises(Error, match='did you mean "gbsg2"'):
        read_example(Workspace(connection), "gbsg")
