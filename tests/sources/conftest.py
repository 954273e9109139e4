import re
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pytest

from sdql.errors import Error
from sdql.sources.files import read_file
from sdql.workspace import Workspace


@dataclass
class Table:
    types: dict
    rows: list
    notes: list

    def __getitem__(self, name):
        index = list(self.types).index(name)
        return [row[index] for row in self.rows]

    def noted(self, text):
        return any(text in note for note in self.notes)


@pytest.fixture
def connection():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        yield connection


@pytest.fixture
def read(connection, tmp_path, monkeypatch):
    """Read a file in an empty working folder, after writing `content` to it if there is any."""
    monkeypatch.chdir(tmp_path)

    def read(content=None, path="t.csv", **options):
        if content is not None:
            Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
        workspace = Workspace(connection)
        try:
            source = read_file(workspace, str(path), options)
            return Table(
                workspace.schema(source), workspace.rows(f"FROM {source}"), workspace.notes
            )
        finally:
            workspace.close()

    return read


@pytest.fixture
def refused(read):
    """Expect an error that holds `text` in its message or hint."""

    def refused(text, *arguments, **options):
        with pytest.raises(Error, match=re.escape(text)) as caught:
            read(*arguments, **options)
        return caught.value

    return refused
