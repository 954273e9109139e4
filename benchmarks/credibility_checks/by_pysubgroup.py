"""Run by peers.py: pysubgroup's best ten for each Parquet file, as SQL predicates.

It gets thresholds and ranges at 32 bins' edges, as diverse does, and the same kind of measure.
"""

import json
import math
import sys

import pandas as pd
import pysubgroup as ps


def as_sql(selector: ps.SelectorBase) -> str:
    column = selector.attribute_name
    if isinstance(selector, ps.EqualitySelector):
        return f"{column} = '{selector.attribute_value}'"
    bounds = {">=": selector.lower_bound, "<": selector.upper_bound}
    return " AND ".join(f"{column} {op} {at}" for op, at in bounds.items() if math.isfinite(at))


def mine(file: str) -> list[str]:
    frame = pd.read_parquet(file)
    if "hit" in frame:
        target, measure = ps.BinaryTarget("hit", 1), ps.StandardQF(0.5)
    else:
        target, measure = ps.NumericTarget("y"), ps.StandardQFNumeric(0.5)
    selectors = ps.create_selectors(frame, nbins=32, intervals_only=False, ignore=["hit", "y"])
    task = ps.SubgroupDiscoveryTask(frame, target, selectors, measure, result_set_size=10, depth=3)
    found = ps.BeamSearch(beam_width=10).execute(task).to_descriptions()
    return [" AND ".join(map(as_sql, description.selectors)) for _, description in found]


if __name__ == "__main__":
    json.dump([mine(file) for file in json.load(sys.stdin)], sys.stdout)
