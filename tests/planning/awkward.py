"""Columns that are hard to name, to print or to cut, for the property tests to share."""

import re

from sdql.description import literal, quote

N_ROWS = 600


def _among(type_name, *texts):
    listed = ", ".join("NULL" if text is None else literal(text) for text in texts)
    return f"([{listed}][1 + r % {len(texts)}])::{type_name}"


def _or_now_and_then(type_name, usual, *texts):
    return f"CASE WHEN r % 7 < 3 THEN {_among(type_name, *texts)} ELSE ({usual})::{type_name} END"


_NOT_FINITE = ("nan", "inf", "-inf", "-0.0", "0.0", None)

# Each is SQL in r, a random whole number below 10,000.
COLUMNS = {
    "order": _among("VARCHAR", "it's", 'say "no"', "", " ", "NULL", None, "a;b -- c", "$1 ?"),
    'quo"te': _among("VARCHAR", "\\", "\\'", "line\nbreak", "tab\t", "\x1b[2J", "nul\0", "nul"),
    "it's; --": _among("VARCHAR", "é", "e\u0301", "日本", "😀", "\u202e", "a\u00a0", "a "),
    "É": _among("VARCHAR", "1", "01", "1.0"),
    "é": _among("BOOLEAN", "true", "false", None),
    "new\nline\x1b": _among("INTEGER", "-1", "0", "1", None),
    "bin": _among("TINYINT", "-128", "-127", "0", "5", "100", "126", "127"),
    "seed": _among("DOUBLE", *_NOT_FINITE),
    "baseline": _among("DOUBLE", "nan", None),
    "target": _among("DOUBLE", "0.1", "0.30000000000000004", "0.3", "nan"),
    "in": _among("FLOAT", "0.1", "0.3", "16777216", "1e-45", None),
    "ph.ecog": _or_now_and_then("FLOAT", "r / 7", *_NOT_FINITE),
    "2nd": _or_now_and_then("DOUBLE", "(r - 5000) / 7", *_NOT_FINITE),
    "close floats": "(1 + r % 40 * 2 ** -23)::FLOAT",
    "close doubles": "0.1::DOUBLE + r % 40 * 2 ** -56",
    "tiny and vast": "(r % 2 * 2 - 1) * 10 ** (r % 631 - 323)",
    "vast floats": "((r % 2 * 2 - 1) * 10 ** (r % 83 - 44))::FLOAT",
    "mostly zero": "CASE WHEN r % 3 = 0 THEN r / 100 ELSE 0 END",
    "money": _or_now_and_then("DECIMAL(9, 2)", "r / 100", "0.10", None),
    "few decimals": _among("DECIMAL(4, 3)", "-0.001", "0.000", "9.999", "1.500"),
    "long decimals": "('0.' || repeat('3', 33) || r)::DECIMAL(38, 37)",
    "long fractions": "('0.' || repeat('3', 37) || r % 4)::DECIMAL(38, 38)",
    "few floats": _among("FLOAT", "0.1", "0.2", "0.3", "0.7", "nan"),
    "wide decimals": "(r || repeat('1', 24) || '.5')::DECIMAL(38, 10)",
    "huge": "170141183460469231731687303715884105727::HUGEINT // (1 + r % 9) * (r % 2 * 2 - 1)",
    "close huge": "(1::HUGEINT << 100) + r % 8",
    "unsigned huge": "340282366920938463463374607431768211455::UHUGEINT // (1 + r % 9)::UHUGEINT",
    "above 2^53": "9007199254740992 + r % 12",
    "extremes": _among("BIGINT", str(-(2**63)), "-1", "0", "1", "2", "3", str(2**63 - 1)),
    "unsigned": "18446744073709551615::UBIGINT - (r % 12)::UBIGINT",
    "date": _or_now_and_then("DATE", "DATE '2020-01-01' + r", "infinity", "-infinity", None),
    "few dates": _among("DATE", "2020-02-29", "1999-12-31", "infinity", "-infinity"),
    "far dates": "DATE '0001-01-01' + (r - 3000) * 900",
    "timestamp": "TIMESTAMP '1969-12-31 23:59:59.99' + to_microseconds(r * 3)",
    "nanoseconds": "make_timestamp_ns(1600000000000000000 + r)",
    "seconds": "(TIMESTAMP '2020-01-01' + to_seconds(r))::TIMESTAMP_S",
    "zoned": "TIMESTAMPTZ '2021-10-31 00:00:00+00' + to_seconds(r)",
    "few zoned": _among("TIMESTAMPTZ", "2021-10-31 00:30+00", "2021-10-31 01:30+00", "1850-01-01"),
    "time": _among("TIME", "00:00:00", "12:30:00.5", "24:00:00"),
    "zoned time": _among("TIMETZ", "12:00:00+01", "11:00:00+00", "13:00:00-05:30"),
    "interval": _among(
        "INTERVAL", "1 month", "30 days", "24 hours", "1 day", "-1 second", "0 days"
    ),
    "enum": _among("ENUM('z', 'it''s', 'A', 'a', 'unused')", "z", "it's", "A", "a", None),
    "uuid": "md5((r % 4)::VARCHAR)::UUID",
    "nocase": _among("VARCHAR", "a", "A", "b", "B", "c", "d", None) + " COLLATE NOCASE",
    "noaccent": _among("VARCHAR", "e", "é", "E", "f", "g") + " COLLATE NOACCENT",
    "german": _among("VARCHAR", "ä", "a\u0308", "a", "z", "Z") + " COLLATE de",
    "city": "CASE WHEN r % 11 = 0 THEN NULL WHEN r % 3 = 0 THEN 'c' || r % 4 ELSE 'v' || r END",
}


def create_awkward(connection, names, seed=0):
    """The table `awkward`: these columns, and `n`, which numbers its rows."""
    selected = (
        re.sub(r"\br\b", f"(hash(n * 1000 + {place}, {seed}) % 10000)::INT", COLUMNS[name])
        + f" AS {quote(name)}"
        for place, name in enumerate(names)
    )
    connection.execute(
        f"""CREATE OR REPLACE TABLE awkward AS
            SELECT n, {", ".join(selected)} FROM range({N_ROWS}) t(n)"""
    )
