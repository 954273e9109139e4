"""The fourteen source files of Mattos et al., mined as they are."""

import pandas as pd
import pytest
from lifelines.statistics import logrank_test

import sdql
from sdql.description import literal

# The time, the event, its value where that is not plain, and what the notes must say.
FILES = {
    "actg320": ("time", "censor", None, ["censor is read as 1", "skipped time_d: a near copy"]),
    "breast-cancer": ("t_tdm", "e_tdm", None, []),
    "cancer": ("time", "status", 2, ["read 'NA' as missing"]),
    "carcinoma": ("survival", "status", None, []),
    "gbsg2": ("time", "status", None, []),
    "lung": ("survival", "status", 1, ["read '.' as missing", "0 and 2 count as censored"]),
    "melanoma": ("survival", "status", 1, ["left out column 8", "2 and 3 count as censored"]),
    "mgus": ("futime", "death", None, ["read 'NA' as missing"]),
    "mgus2": ("futime", "status", None, ["skipped ptime: a near copy of futime"]),
    "pbc": ("survival", "status", 2, ["read '.' as missing", "cause-specific"]),
    "ptc": (
        "DFS_MONTHS",
        "DFS_STATUS",
        "Recurred/Progressed",
        ["left out 71 rows", "skipped OS_MONTHS", "one value only", "EXCLUDE OS_STATUS"],
    ),
    "uis": ("time", "censor", None, ["censor is read as 1"]),
    "veteran": ("survival", "status", None, []),
    "whas500": ("lenfol", "fstat", None, ["EXCLUDE fdate"]),
}


@pytest.mark.parametrize("name", FILES)
def test_a_raw_file_mines_as_it_is(con, papers, name):
    time, event, value, notes = FILES[name]
    path = papers / "data" / "survival" / "raw" / f"{name}.csv"
    query = f"MINE SURVIVAL({time}, {event}{{}}) FROM $path USING esmamds"
    if value:
        with pytest.raises(sdql.Error, match="cannot tell which value"):
            con.sql(query.format(""), {"path": path})
    result = con.sql(query.format(f" = {literal(value)}" if value else ""), {"path": path})
    assert [note for note in notes if note not in "\n".join(result.notes)] == []
    assert bool(notes) == bool(result.notes)

    # Another reader, and another implementation of the test.
    frame = pd.read_csv(path, na_values=["", "NA", "nan", "."], keep_default_na=False)
    frame = frame.dropna(subset=[time, event])
    for column in frame.filter(like="date"):
        frame[column] = pd.to_datetime(frame[column])
    times, events = frame[time].to_numpy(), (frame[event] == (value or 1)).to_numpy()
    con.register("frame", frame)
    assert len(result)
    for row in result.arrow().to_pylist():
        selected = con.duckdb.sql(f"SELECT ({row['predicate']}) IS TRUE AS x FROM frame")
        inside = selected.fetchnumpy()["x"]
        test = logrank_test(times[inside], times[~inside], events[inside], events[~inside])
        assert (row["size"], row["events"]) == (inside.sum(), events[inside].sum())
        assert row["logrank"] == pytest.approx(test.test_statistic)
