import duckdb
import pytest
from distributed import Client, LocalCluster

# Each file has its own range of `day`, and the last lacks `note` and has a narrower `count`.
_ROWS = """
    SELECT 'g' || hash(i, 1) % 4 AS grp, hash(i, 2) % 1000 / 10 AS x,
           CASE WHEN i % 50 = 0 THEN NULL WHEN i % 50 = 1 THEN 'nan'::FLOAT
                ELSE greatest(0, hash(i, 3) % 100 - 60.0)::FLOAT END AS zeros,
           DATE '2020-01-01' + (i // 10)::INTEGER AS day, (hash(i, 4) % 3)::BIGINT AS count,
           if(i % 40 = 0, '<1', (i % 30)::VARCHAR) AS note, (hash(i, 5) % 2)::INTEGER AS arm,
           grp = 'g0' AND x > 55 AS inside,
           (hash(i, 6) % 10 < if(inside, 7, 2))::INTEGER AS y,
           hash(i, 7) % 997 / 500 + inside::INTEGER * (1 + arm) AS v,
           hash(i, 8) % if(inside, 40, 120) + 1 AS t, hash(i, 9) % 4 > 0 AS e
    FROM range(3000) r(i)"""


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    place = tmp_path_factory.mktemp("shares")
    with duckdb.connect() as plain:
        plain.execute(f"CREATE TABLE rows AS SELECT * EXCLUDE (inside) FROM ({_ROWS})")
        parts = {
            "a": "FROM rows LIMIT 400",
            "b[1]": "FROM rows LIMIT 2000 OFFSET 400",
            "c": "SELECT * EXCLUDE (note) REPLACE (count::TINYINT AS count) FROM rows OFFSET 2400",
        }
        for name, query in parts.items():
            plain.sql(query).to_parquet(str(place / f"{name}.parquet"))
    return place


@pytest.fixture(scope="session")
def client_with():
    """A client of one cluster of separate processes, with as many workers as a test asks for."""
    local = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": "4GB"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, processes=True, **local) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):

        def scaled(n_workers):
            if len(client.nthreads()) != n_workers:
                cluster.scale(n_workers)
                cluster.sync(cluster._correct_state)
                client.wait_for_workers(n_workers)
            assert len(client.nthreads()) == n_workers
            return client

        yield scaled
