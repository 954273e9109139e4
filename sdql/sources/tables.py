"""From grids of text to one typed table, a batch of rows at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from sdql.description import literal, quote
from sdql.errors import Error, listing
from sdql.sources.columns import typed_columns
from sdql.sources.grids import Grid
from sdql.sources.numerals import plain_numbers
from sdql.sources.reading import Reading
from sdql.sources.rows import Block, data_blocks
from sdql.sources.shelf import Shelf
from sdql.sources.spellings import tidy
from sdql.threads import map_ahead

MOST_COLUMNS = 100_000
_THREADS = 2  # To convert blocks as fast as one thread can parse them.


def table_of(grids: Sequence[Grid], reading: Reading) -> pa.Table:
    names, shelf = _names(grids[0]), Shelf()
    columns = typed_columns(
        [name or f"column{index + 1}" for index, name in enumerate(names)],
        _gathered(grids, reading, shelf),
        grids[0],
        reading,
        shelf,
    )
    kept = {}
    for index, (name, cells) in enumerate(zip(names, columns, strict=True)):
        if name := name or _name_for_unnamed(index, cells, names, reading):
            kept[name] = cells
    return pa.table(kept)


def _names(grid: Grid) -> list[str]:
    file = literal(str(grid.file))
    if len(grid.names) > MOST_COLUMNS:
        raise Error(f"{file} has {len(grid.names):,} columns, and the limit is {MOST_COLUMNS:,}")
    names = [" ".join(tidy(name).split()) for name in grid.names]
    first_places: dict[str, int] = {}
    for place, name in enumerate(names, start=1):
        if name and (first := first_places.setdefault(name.lower(), place)) != place:
            raise Error(
                f"columns {first} and {place} of {file} are both named {quote(name)}",
                hint="rename one of them in the file; SQL ignores the case of names",
            )
    return names


def _name_for_unnamed(index: int, cells: pa.Array, names: list[str], reading: Reading) -> str:
    """Empty for a column that is to be left out."""
    if cells.null_count == len(cells):
        reading.note(f"left out column {index + 1}, which has no name and no values")
        return ""
    if index == 0 and pa.types.is_integer(cells.type) and len(pc.unique(cells)) == len(cells):
        reading.note("left out the first column, which has no name and holds row numbers")
        return ""
    name, taken = f"column{index + 1}", {name.lower() for name in names}
    while name in taken:
        name += "_"
    reading.note(f"column {index + 1} has no name, so it is called {quote(name)}")
    return name


def _blocks(grids: Sequence[Grid], reading: Reading) -> Iterator[tuple[Block, Sequence[int]]]:
    """The rows of every grid, and where that grid has each column of the first."""
    names = _names(grids[0])
    for grid in grids:
        own = _names(grid)
        differing = (Counter(own) - Counter(names)) + (Counter(names) - Counter(own))
        if differing:
            raise Error(
                f"{literal(str(grids[0].file))} and {literal(str(grid.file))} do not both have "
                + listing(map(quote, differing)),
                hint="READ each into a table, and join the tables with UNION ALL BY NAME",
            )
        places = range(len(own)) if own == names else [own.index(name) for name in names]
        for block in data_blocks(grid, reading):
            reading.report(f"reading {grid.file.name}")
            yield block, places


def _converted(reading: Reading, placed: tuple[Block, Sequence[int]]) -> list[pa.Array]:
    block, places = placed
    numbers = plain_numbers(block, reading.options)
    return [block.text(place) if numbers[place] is None else numbers[place] for place in places]


def _gathered(grids: Sequence[Grid], reading: Reading, shelf: Shelf) -> list[pa.ChunkedArray]:
    """Each column as numbers if it plainly holds them, and otherwise as text.

    Numbers are converted as they stream by, so that their text is never held. A column that
    turns out not to be plain after all is read a second time.
    """
    chunks: list[list[pa.Array]] = [[] for _ in grids[0].names]
    for own in map_ahead(partial(_converted, reading), _blocks(grids, reading), _THREADS):
        for column, chunk in zip(chunks, own, strict=True):
            shelf.put(column, len(column), chunk)
    if not chunks or not chunks[0]:
        raise Error(f"{literal(reading.path)} has no rows of data")

    types = [{chunk.type for chunk in column} for column in chunks]
    mixed = [index for index, seen in enumerate(types) if len(seen) > 1 and pa.string() in seen]
    if mixed:
        for number, (block, places) in enumerate(_blocks(grids, reading)):
            for index in mixed:
                shelf.put(chunks[index], number, block.text(places[index]))
    for index, seen in enumerate(types):
        if seen == {pa.int64(), pa.float64()}:
            for number, chunk in enumerate(chunks[index]):
                shelf.put(chunks[index], number, chunk.cast(pa.float64(), safe=False))
    return [pa.chunked_array(column) for column in chunks]
