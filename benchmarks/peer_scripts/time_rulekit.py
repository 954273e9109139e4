"""RuleKit's survival rules on one table, once its Java is warm."""

import json
import re
import sys
import time
from pathlib import Path

import pandas as pd
from rulekit.survival import SurvivalRules

data = pd.read_parquet(json.load(sys.stdin)["file"])
columns = data.drop(columns="cens").rename(columns={"time": "survival_time"})
seconds = []
for _ in range(2):
    started = time.perf_counter()
    model = SurvivalRules(survival_time_attr="survival_time", minsupp_new=5)
    model.fit(columns, data.cens.astype(str))
    seconds.append(time.perf_counter() - started)

kilobytes = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
rules = len(model.model.rules)
print(json.dumps({"seconds": min(seconds), "megabytes": kilobytes / 1024, "rules": rules}))
