"""What a very large table sets off, tried on a small one: the answers must not change."""

import pytest

import sdql
from sdql.analysis import permutations
from sdql.index import build, distinct, index, memory
from sdql.planning import profile, study

ROWS = """
    SELECT 'g' || hash(i, 1) % 4 AS grp, hash(i, 2) % 1000 / 10 AS x, hash(i, 3) % 2 AS site,
           CASE i % 30 WHEN 0 THEN NULL WHEN 1 THEN 'nan'::DOUBLE ELSE i % 71 END AS z,
           grp = 'g0' AND x > 55 AS inside, hash(i, 6) % 10 < if(inside, 7, 2) AS y,
           hash(i, 7) / 2 ^ 63 + inside::INTEGER AS v,
           hash(i, 8) % if(inside, 40, 120) AS t, hash(i, 9) % 4 > 0 AS e
    FROM range({}) r(i)"""


@pytest.mark.parametrize(
    "rest",
    [
        "TARGET y = true BY grp, x, z",
        "TARGET y BY grp, x, z USING exhaustive",
        "MEAN v BY grp, x, z USING dssd",
        "SURVIVAL(t, e) BY grp, x, z ADJUST FOR site",
        "SURVIVAL(t, e) BY grp, x, z USING beam VALIDATE PERMUTATIONS 19",
    ],
)
def test_chunks_and_lean_shards_change_nothing(con, monkeypatch, rest):
    con.sql(f"CREATE TABLE data AS {ROWS.format(3000)}")
    usual = con.sql(f"MINE {rest}")
    monkeypatch.setattr(build, "_BATCH_ROWS", 300)
    monkeypatch.setattr(build, "_CHUNK_ROWS", 700)
    monkeypatch.setattr(build, "_MOVED_AT_ONCE", 2)
    monkeypatch.setattr(profile, "_NUMBERS_AT_ONCE", 100)
    monkeypatch.setattr(index, "_UNION_BITS", 3000 * 20)
    monkeypatch.setattr(distinct, "_MANY_ROWS", 0)
    monkeypatch.setattr(memory.Footprint, "is_lean", True)
    assert len(usual.arrow()) > 0
    assert con.sql(f"MINE {rest}").arrow() == usual.arrow()


@pytest.mark.parametrize(
    "rest",
    [
        "TARGET y = true BY grp, x, z",
        "MEAN v BY grp, x, z",
        "SURVIVAL(t, e) BY grp, x, z USING beam VALIDATE HOLDOUT 30%",
        "SURVIVAL(t, e) BY grp, x USING beam(depth = 1) VALIDATE PERMUTATIONS 19",
    ],
)
def test_threads_and_order_change_nothing_where_threads_are_used(con, rest):
    con.sql(f"SET threads = 1; CREATE TABLE data AS {ROWS.format(260_000)}")
    alone = con.sql(f"MINE {rest}").arrow()
    first = alone.to_pylist()[0]
    recount = con.sql(f"SELECT count(*) FROM data WHERE {first['predicate']}").fetchall()
    assert recount == [(first["size"] + first.get("test_size", 0),)]
    con.sql("""CREATE OR REPLACE TABLE data AS FROM data ORDER BY hash(rowid);
               SET threads = 3; SET preserve_insertion_order = false""")
    assert con.sql(f"MINE {rest}").arrow() == alone


@pytest.mark.parametrize("method", ["beam", "beam HAVING predicate NOT LIKE '%g1%'", "esmamds"])
def test_shuffles_searched_at_once_give_the_same_p_values(con, monkeypatch, method):
    monkeypatch.setattr(permutations, "_CODES_WORTH_THREADS", 0)
    con.sql(f"SET threads = 1; CREATE TABLE data AS {ROWS.format(300)}")
    query = f"MINE SURVIVAL(t, e) BY grp, x, z USING {method} LIMIT 200"
    alone = con.sql(f"{query} VALIDATE PERMUTATIONS 39").arrow()
    assert any(1 / 40 < p < 1 for p in alone["p_adjusted"].to_pylist())
    con.sql("SET threads = 2")
    assert con.sql(f"{query} VALIDATE PERMUTATIONS 39").arrow() == alone


def test_too_large_a_table_is_refused_before_its_columns_are_read(con):
    columns = ", ".join(f"error('read') || i AS c{n}" for n in range(100))
    con.sql(f"CREATE VIEW data AS SELECT i % 2 AS y, {columns} FROM range(2_000_000) r(i)")
    con.sql("SET memory_limit = '100MB'")
    with pytest.raises(sdql.Error) as caught:
        con.sql("MINE TARGET y = 1")
    assert caught.value.message.startswith("2,000,000 rows of 100 columns need at least 260 MB")
    assert all(way in caught.value.hint for way in ("BY", "USING SAMPLE", "cluster"))


def test_the_distinct_outcomes_count_too(con, monkeypatch):
    monkeypatch.setattr(study, "_MANY_ROWS", 0)
    con.sql(f"CREATE VIEW data AS {ROWS.format(500_000)}; SET memory_limit = '80MB'")
    with pytest.raises(sdql.Error, match="round the outcome"):
        con.sql("MINE MEAN v BY grp")
    assert len(con.sql("MINE MEAN t BY grp").arrow()) > 0


def test_the_copies_for_shuffles_count_too(con):
    con.sql(f"CREATE VIEW data AS {ROWS.format(1_500_000)}; SET memory_limit = '70MB'")
    query = "MINE TARGET y = true BY grp, site USING beam"
    assert len(con.sql(query).arrow()) > 0
    with pytest.raises(sdql.Error, match="need about") as caught:
        con.sql(f"{query} VALIDATE PERMUTATIONS 19")
    assert "VALIDATE HOLDOUT" in caught.value.hint
