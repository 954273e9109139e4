"""One search by pysubgroup, on columns of int8 codes, which is the form that it is fastest on."""

import json
import math
import re
import sys
import time
from pathlib import Path

import pandas as pd
import pysubgroup as ps

request = json.load(sys.stdin)
data = (
    pd.read_csv(request["file"])
    if request["file"].endswith(".csv")
    else pd.read_parquet(request["file"])
)
outcome = request["outcome"]

started = time.perf_counter()
columns = [column for column in data if column != outcome]
space = [
    ps.EqualitySelector(column, value) for column in columns for value in data[column].unique()
]
if request["goal"] == "MEAN":
    target, quality, scale = ps.NumericTarget(outcome), ps.StandardQFNumeric(0.5), 1
else:
    target, quality, scale = ps.BinaryTarget(outcome, 1), ps.StandardQF(0.5), math.sqrt(len(data))
task = ps.SubgroupDiscoveryTask(
    data, target, space, quality, result_set_size=request["k"], depth=request["depth"]
)
search = ps.BeamSearch(beam_width=20) if request["beam"] else ps.DFS(ps.BitSetRepresentation)
found = search.execute(task).to_dataframe()
seconds = time.perf_counter() - started

kilobytes = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
qualities = (found.quality * scale).tolist()[: request["k"]]
print(json.dumps({"seconds": seconds, "megabytes": kilobytes / 1024, "qualities": qualities}))
