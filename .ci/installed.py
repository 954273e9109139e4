"""Runs the two headline queries on an installed SDQL, from Python and from the command."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

import sdql

assert "site-packages" in sdql.__file__, sdql.__file__

data = sdql.query("""
    SELECT time, cens AS event, tgrade AS stage, horTh AS treatment, pnodes, progrec
    FROM sdql_example('gbsg2')""").df()
queries = {
    "MINE SURVIVAL FROM data BASELINE complement USING esmamds": data,
    "MINE TARGET y FIX stage,treatment USING igsd": data.rename(columns={"event": "y"}),
}
for query, frame in queries.items():
    found = sdql.query(query, data=frame).df()
    frame.to_csv("data.csv", index=False)
    command = [Path(sys.executable).with_name("sdql"), "data.csv", "-c", query, "--format", "json"]
    printed = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    assert len(found) > 0
    assert [row["predicate"] for row in printed] == found.predicate.tolist()
    print(f"pandas {pd.__version__}: {len(found)} subgroups from {query}")
