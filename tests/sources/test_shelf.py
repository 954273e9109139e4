"""A file too large to hold is read as a small one is."""

import pyarrow as pa

import sdql
from sdql.sources import columns, delimited, shelf


def test_columns_kept_on_disk_are_the_same_and_take_no_memory(con, tmp_path, monkeypatch):
    for part in range(2):
        lines = (
            f"{i}.0;{i if i < 9000 else i / 4};{'n/a' if i == 9500 else i};{i},5;w{i % 7};"
            f"2020-01-{i % 28 + 1:02}"
            for i in range(part, 10_000)
        )
        (tmp_path / f"{part}.csv").write_text("\n".join(["a;b;c;d;e;f", *lines]))
    query = f"READ '{tmp_path}/*.csv'"
    small, held = con.sql(query), []
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1 << 15)
    monkeypatch.setattr(columns, "_ROWS_IN_A_PIECE", 3000)
    monkeypatch.setattr(shelf, "MOST_BYTES_HELD", 20_000)
    register, before = sdql.workspace.Workspace.register, pa.total_allocated_bytes()

    def measured(workspace, table):
        held.append((pa.total_allocated_bytes() - before) / table.nbytes)
        return register(workspace, table)

    monkeypatch.setattr(sdql.workspace.Workspace, "register", measured)
    large = con.sql(query)
    assert (large.arrow(), large.notes) == (small.arrow(), small.notes)
    assert held[0] < 0.1
