"""The dbt-duckdb plugin: `plugins: [{module: sdql.dbt}]` gives SQL models `FROM mine('…')`."""

from __future__ import annotations

import logging

import duckdb
from dbt.adapters.duckdb.plugins import BasePlugin
from dbt.adapters.events.logging import AdapterLogger

from sdql.installation import MineFunction


class _ToDbtLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        AdapterLogger("SDQL").info(record.getMessage())


logging.getLogger("sdql").addHandler(_ToDbtLog())


class Plugin(BasePlugin):
    def configure_connection(self, conn: duckdb.DuckDBPyConnection) -> None:
        self._function = MineFunction(conn)

    def configure_cursor(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self._function.add_macro(cursor)
