"""Tables of many shapes, as SQL. Each has a subgroup of three conditions planted in its outcomes.

The outcomes are y (0.6 against 0.2), v (one deviation higher), (t, e) (three times the hazard) and
w (on which `arm` has an effect only there).
"""

from __future__ import annotations

from collections.abc import Sequence

OUTCOMES = ("y", "v", "t", "e", "arm", "w")
GOALS = {
    "TARGET": "TARGET y = 1",
    "MEAN": "MEAN v",
    "SURVIVAL": "SURVIVAL(t, e)",
    "EFFECT": "EFFECT OF arm ON MEAN w",
}


def uniform(stream: int) -> str:
    """A draw from (0, 1) that depends only on the row number and the stream."""
    return f"(((hash(xor(hash(i), hash({stream}))) >> 11) + 0.5) / {2**53})"


def text(stream: int, n_values: int, skew: float = 1) -> str:
    return f"'v' || floor({uniform(stream)} ^ {skew} * {n_values})::INTEGER"


def number(stream: int) -> str:
    return f"round(100 * {uniform(stream)}, 3)"


def table_sql(n_rows: int, columns: Sequence[str], planted: str) -> str:
    described = ", ".join(f"{sql} AS c{position}" for position, sql in enumerate(columns))
    noise = f"sqrt(-2 * ln({uniform(900_001)})) * cos(2 * pi() * {uniform(900_002)})"
    return f"""
        SELECT * EXCLUDE (i, inside),
               ({uniform(900_003)} < if(inside, 0.6, 0.2))::TINYINT AS y,
               {noise} + inside::INTEGER AS v,
               ceil(-1000 * ln({uniform(900_004)}) / if(inside, 3, 1)) AS t,
               ({uniform(900_005)} < 0.7)::TINYINT AS e,
               (i % 2)::TINYINT AS arm,
               {noise} + inside::INTEGER * (i % 2) AS w
        FROM (SELECT *, {planted} AS inside
              FROM (SELECT i, {described} FROM range({n_rows}) r(i)))"""


def grid(n_rows: int) -> str:
    """20 text columns of 5 values."""
    return table_sql(
        n_rows, [text(n, 5) for n in range(20)], "c0 = 'v0' AND c1 = 'v1' AND c2 = 'v2'"
    )


def mixed(n_rows: int, n_columns: int = 20) -> str:
    columns = [number(n) if n % 2 else text(n, 2 + n % 9) for n in range(n_columns)]
    return table_sql(n_rows, columns, "c0 = 'v0' AND c1 > 63 AND c3 < 47")


def numeric(n_rows: int, n_columns: int) -> str:
    return table_sql(
        n_rows, [number(n) for n in range(n_columns)], "c0 > 37 AND c1 < 55 AND c2 > 13"
    )


def many_valued(n_rows: int) -> str:
    columns = [text(n, (3, 40, 400, 4000)[n % 4], skew=3) for n in range(12)]
    return table_sql(n_rows, columns, "c0 = 'v0' AND c1 = 'v0' AND c4 <> 'v0'")


def skewed(n_rows: int) -> str:
    """Nearly constant text, and numbers that are mostly zero."""
    columns = [
        f"greatest(0, round(-ln({uniform(n)}) - 2, 2))" if n % 2 else text(n, 4, skew=12)
        for n in range(20)
    ]
    return table_sql(n_rows, columns, "c0 = 'v0' AND c1 > 0 AND c2 = 'v0'")


def mine(goal: str, rest: str = "", table: str = "data") -> str:
    """A query that keeps the other outcomes out of its descriptions."""
    return f"MINE {GOALS[goal]} FROM {table} EXCLUDE {', '.join(OUTCOMES)} {rest}"
