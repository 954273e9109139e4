"""A real cluster on 127.0.0.1 gives what one machine gives."""

import os
import signal
import socket
import time

import numpy as np
import pandas as pd
import pytest

import sdql
from sdql.cluster import shards
from sdql.cluster.workers import Workers
from sdql.shell.command import main

BY = "BY grp, x, count"
QUERIES = [
    (1, "MINE SURVIVAL(t, e) FROM {} BY grp, x USING beam(depth = 2)"),
    (1, "MINE TARGET y = 1 FROM {} BY grp, x LIMIT 1"),
    (2, "MINE TARGET y = 1 FROM {} BY grp, x LIMIT 1"),
    (2, "MINE TARGET y FROM {} EXCLUDE t, e, v USING exhaustive(depth = 2)"),
    (2, f"MINE TARGET y = 1 FROM {{}} {BY} USING igsd"),
    (2, f"MINE MEAN v FROM {{}} {BY} USING dssd(depth = 2) LIMIT 3"),
    (2, "MINE EFFECT OF arm ON MEAN v FROM {} BY grp, x LIMIT 1"),
    (2, "MINE MEAN v, t FROM {} BY grp, x USING ssdpp(depth = 2, width = 5) LIMIT 2"),
    (2, "MINE EFFECT OF arm ON SURVIVAL(t, e) FROM {} BY grp, x USING beam(depth = 1) LIMIT 2"),
    (2, "MINE SURVIVAL(t, e) FROM {} BY grp, x USING esmamds(ants = 5, stagnation = 2)"),
    (2, "MINE MEAN v FROM {0} BY grp, x USING beam(depth = 2) VALIDATE ON {0} LIMIT 2"),
    (3, "MINE SURVIVAL(t, e) FROM {} BY grp, x LIMIT 1"),
    (3, f"MINE SURVIVAL(t, e) FROM {{}} {BY} ADJUST FOR arm USING exhaustive(depth = 2)"),
    (3, f"MINE SURVIVAL(t, e) FROM {{}} {BY} BASELINE population USING beam(depth = 2)"),
    # The first share has no such rows.
    (3, f"MINE TARGET y = 1 FROM {{}} WHERE day > $after {BY} USING beam(depth = 2)"),
]


def assert_as_alone(client, query, params=None):
    alone, spread = (sdql.connect(cluster=each).sql(query, params) for each in (None, client))
    assert len(alone.arrow()) > 0
    pd.testing.assert_frame_equal(spread.df(), alone.df(), rtol=1e-8, atol=0)
    assert spread.notes == alone.notes


@pytest.fixture
def files(folder):
    return f"'{folder}/*.parquet'"


@pytest.fixture
def trips(monkeypatch):
    """The number of tasks in each round trip."""
    sizes, results = [], Workers.results
    monkeypatch.setattr(
        Workers, "results", lambda self, tasks: sizes.append(len(tasks)) or results(self, tasks)
    )
    return sizes


@pytest.mark.parametrize(("n_workers", "query"), QUERIES)
def test_the_result_is_that_of_one_machine(client_with, files, trips, n_workers, query):
    assert_as_alone(client_with(n_workers), query.format(files), {"after": "2020-05-01"})
    assert max(trips) == n_workers


def test_many_distinct_numbers_get_the_same_bins(client_with, tmp_path, trips):
    random = np.random.default_rng(0)
    x = np.where(random.random(330_000) < 0.3, 0, random.normal(size=330_000).round(6))
    rows = pd.DataFrame({"x": x, "id": np.arange(len(x)), "y": x > 1})
    rows.to_parquet(tmp_path / "x.parquet")
    query = f"MINE TARGET y = true FROM '{tmp_path}/x.parquet' USING exhaustive"
    assert_as_alone(client_with(3), query)


def test_a_subquery_that_goes_row_by_row_is_shared_out(client_with, folder, trips):
    columns = "grp, x * 2 + 1 AS x, round(v, 1) AS v, hour(make_timestamptz(t::BIGINT)) + y AS h"
    rows = f"(SELECT {columns} FROM '{folder}/a.parquet' WHERE grp LIKE 'g%')"
    query = f"SET TimeZone = 'Asia/Tokyo'; MINE MEAN v FROM {rows} USING exhaustive"
    assert_as_alone(client_with(3), query)
    assert trips


@pytest.mark.parametrize(
    "source",
    [
        "{0} WHERE x > (SELECT avg(x) FROM {0})",
        "(SELECT grp, y, rank() OVER (ORDER BY x) AS x FROM {0})",
        "(SELECT DISTINCT grp, y, x FROM {0})",
        "(SELECT grp, x, max(y) AS y FROM {0} GROUP BY ALL)",
        "(FROM {0} LIMIT 300)",
        "(FROM {0} USING SAMPLE 300 (reservoir, 1))",
        "{0} WHERE x > getvariable('least')",
        "{0} WHERE abs(x) > 3",
        "copied",
    ],
)
def test_a_source_that_cannot_be_shared_out_says_so(client_with, folder, trips, source):
    file, con = f"'{folder}/a.parquet'", sdql.connect(cluster=client_with(3))
    con.sql(f"SET VARIABLE least = 3; CREATE MACRO abs(x) AS x; CREATE TABLE copied AS FROM {file}")
    found = con.sql(f"MINE TARGET y = 1 FROM {source.format(file)} BY grp, x USING exhaustive")
    assert found.notes[0].startswith("ran on this machine alone")
    assert len(found.arrow()) > 0
    assert not trips


@pytest.mark.parametrize("clause", ["HOLDOUT 30%", "PERMUTATIONS 19"])
def test_a_clause_that_cannot_be_shared_out_says_so(client_with, files, clause):
    with pytest.raises(sdql.Error, match="VALIDATE ON"):
        sdql.connect(cluster=client_with(3)).sql(f"MINE MEAN v FROM {files} VALIDATE {clause}")


def test_too_many_outcomes_are_refused(client_with, files, monkeypatch):
    monkeypatch.setattr(shards, "MOST_OUTCOMES", 500)
    with pytest.raises(sdql.Error, match=r"(?s)over 500 different values.*round it"):
        sdql.connect(cluster=client_with(3)).sql(f"MINE MEAN v FROM {files} BY grp")


def test_too_many_texts_are_refused_by_name(client_with, tmp_path):
    con, file = sdql.connect(cluster=client_with(3)), f"'{tmp_path}/ids.parquet'"
    rows = "SELECT i % 2 AS y, i::VARCHAR AS code, i % 3 = 0 AS b FROM range(6_000_003) r(i)"
    con.sql(f"COPY ({rows}) TO {file}")
    with pytest.raises(sdql.Error, match=r"write EXCLUDE code$"):
        con.sql(f"MINE TARGET y = 1 FROM {file}")


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="needs Linux")  # noqa: PTH112
def test_a_file_that_the_workers_cannot_see(client_with, folder, monkeypatch):
    con = sdql.connect(cluster=client_with(3))
    monkeypatch.chdir(folder)  # This path leads elsewhere in each process.
    with pytest.raises(sdql.Error, match=r"cannot see a file.*a\.parquet"):
        con.sql("MINE TARGET y FROM '/proc/self/cwd/a.parquet'")


def test_the_command_takes_an_address(client_with, files, capfd):
    query = f"EXPLAIN MINE TARGET y = 1 FROM {files} BY grp"
    assert main(["--cluster", client_with(3).scheduler.address, "-c", query]) == 0
    assert "3 shares of the rows" in capfd.readouterr().out


def test_an_unreachable_scheduler():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
    with pytest.raises(sdql.Error, match="no Dask scheduler answers"):
        sdql.connect(cluster=f"tcp://127.0.0.1:{port}")


def test_a_port_that_is_no_number():
    with pytest.raises(sdql.Error, match=r"'127\.0\.0\.1:http' is not a scheduler's address"):
        sdql.connect(cluster="127.0.0.1:http")


def test_a_worker_that_dies_in_the_search_has_its_shard_rebuilt(client_with, files, monkeypatch):
    client, ask, victims = client_with(3), shards.Shards._ask, []

    def ask_after_a_death(self, *arguments):
        if self._n_sent > 2 and not victims:  # The shard has selectors to forget.
            [[address, *_]] = client.who_has([self._remotes[0].held]).values()
            victims.append(address)
            os.kill(client.run(os.getpid, workers=[address])[address], signal.SIGKILL)
            while address in client.nthreads():
                time.sleep(0.05)
        return ask(self, *arguments)

    monkeypatch.setattr(shards.Shards, "_ask", ask_after_a_death)
    assert_as_alone(client, f"MINE SURVIVAL(t, e) FROM {files} {BY} USING dssd(depth = 2) LIMIT 4")
    assert victims
