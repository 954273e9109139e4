"""DuckDB's column types, by what SDQL can do with them."""

from __future__ import annotations

from enum import Enum, auto
from functools import cache


class Family(Enum):
    INTEGER = auto()
    REAL = auto()
    DECIMAL = auto()
    DATE = auto()
    TIMESTAMP = auto()
    BOOLEAN = auto()
    TEXT = auto()
    OTHER = auto()  # Has equality and a literal, such as a UUID or a time of day.
    NESTED = auto()

    @property
    def is_number(self) -> bool:
        return self in (Family.INTEGER, Family.REAL, Family.DECIMAL)

    @property
    def is_ordered(self) -> bool:
        return self.is_number or self in (Family.DATE, Family.TIMESTAMP)


_FAMILIES = {
    **dict.fromkeys(["TINYINT", "SMALLINT", "INTEGER", "BIGINT"], Family.INTEGER),
    **dict.fromkeys(["UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT"], Family.INTEGER),
    **dict.fromkeys(["FLOAT", "DOUBLE"], Family.REAL),
    **dict.fromkeys(["DECIMAL", "HUGEINT", "UHUGEINT"], Family.DECIMAL),
    **dict.fromkeys(["VARCHAR", "ENUM", '"NULL"'], Family.TEXT),
    **dict.fromkeys(["UUID", "TIME", "TIME WITH TIME ZONE", "INTERVAL"], Family.OTHER),
    "DATE": Family.DATE,
    "BOOLEAN": Family.BOOLEAN,
}


@cache
def family_of(type_name: str) -> Family:
    """
    >>> [family_of(name).name for name in ("DECIMAL(9,2)", "TIMESTAMP_NS", "INTEGER[]")]
    ['DECIMAL', 'TIMESTAMP', 'NESTED']
    """
    if type_name.endswith("]"):
        return Family.NESTED
    if type_name.startswith("TIMESTAMP"):
        return Family.TIMESTAMP
    return _FAMILIES.get(type_name.partition("(")[0].partition(" COLLATE")[0], Family.NESTED)
