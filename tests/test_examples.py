"""Runs everything in examples/, each in an empty folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"

# For each script, something that has to be true once it has run.
OUTCOMES = {
    "churn": """
        SELECT (SELECT list(customer_id ORDER BY customer_id) FROM 'at_risk.parquet')
             = list(customer_id ORDER BY customer_id)
        FROM customers WHERE ended IS NULL AND plan = 'monthly' AND NOT autopay""",
    "clinical": """
        SELECT bool_or(predicate LIKE 'pnodes >%' AND hazard_ratio > 2)
           AND count(*) = (SELECT count(DISTINCT id) FROM 'risk_curves.csv')
        FROM 'risk_groups.csv'""",
    "survival": "SELECT bool_and(p_value < 0.05) FROM last",
    "target": "SELECT bool_and('stage' IN predicate AND 'treatment' IN predicate) FROM last",
}


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.sdql")), ids=lambda path: path.stem)
def test_script(script, con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    last = con.sql(script.read_text(encoding="utf-8"))
    assert len(last) > 0
    con.register("last", last.arrow())
    assert con.duckdb.sql(OUTCOMES[script.stem]).fetchall() == [(True,)]


def test_dbt_builds_the_project(tmp_path):
    project = shutil.copytree(EXAMPLES / "dbt", tmp_path / "dbt")
    built = subprocess.run(
        [Path(sys.executable).with_name("dbt"), "build"],
        cwd=project,
        env=os.environ | {"DO_NOT_TRACK": "1", "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert built.returncode == 0, built.stdout + built.stderr
    assert "took time as the time" in built.stdout

    with duckdb.connect(project / "warehouse.duckdb") as warehouse:
        groups = warehouse.sql("SELECT id, predicate, size FROM risk_groups").fetchall()
        assert groups
        for number, predicate, size in groups:
            counts = f"count_if({predicate}), count_if({number} IN subgroups)"
            found = warehouse.sql(f"SELECT {counts} FROM tagged_patients").fetchall()
            assert found == [(size, size)]
