"""The loops that touch every row.

Rows are sorted by outcome. Bit i of a bitmap is row i, and bitmap 0 has every row. A parent is a
row of bitmap numbers, to be ANDed. `bounds` cuts the rows into segments, and each kernel reports
on each segment apart. A call covers the words of `span`, and adds to what earlier calls found. It
goes block by block, so that all parents share the cached block.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Codes, Floats, Ints, Keys, Words
from sdql.index.intrinsics import LANES, accumulate, kernel, popcount, trailing_zeros

Span = tuple[int, int]

_LINE_WORDS = 8
_TRANSPOSED_ROWS = 512
_COUNT_BLOCK_WORDS = 512
_SUM_BLOCK_WORDS = 128
_ONE = np.uint64(1)
_TOP = np.uint64(1 << 63)


def empty_bitmaps(n_bitmaps: int, n_words: int) -> Words:
    """Each starts a cache line, so counting is a fifth faster. Kernels never read the padding."""
    width = _LINE_WORDS * -(-n_words // _LINE_WORDS)
    words = np.empty(n_bitmaps * width + _LINE_WORDS, np.uint64)
    start = -words.ctypes.data // words.itemsize % _LINE_WORDS
    return words[start : start + n_bitmaps * width].reshape(n_bitmaps, width)


@kernel
def transpose(by_column: Codes, by_row: Codes) -> None:
    """Several times as fast as NumPy is on single bytes."""
    for start in range(0, len(by_row), _TRANSPOSED_ROWS):
        rows = by_row[start : start + _TRANSPOSED_ROWS]
        for attribute in range(len(by_column)):
            column = by_column[attribute, start:]
            for row in range(len(rows)):
                rows[row, attribute] = column[row]


@kernel
def number_places(keys: Keys, next_row: Keys) -> None:
    """A counting sort: replace each row's key by the row's place in the order of the keys."""
    for row in range(len(keys)):
        key = keys[row]
        keys[row] = next_row[key]
        next_row[key] += 1


@kernel
def scatter(codes: Codes, first: int, places: Keys, moved: Codes) -> None:
    """Copy each row to its place: its codes from `first` on, as many as `moved` is wide."""
    for row in range(len(places)):
        place = np.uint64(places[row])
        for at in range(np.uint64(moved.shape[1])):
            moved[place, at] = codes[row, np.uint64(first) + at]


@kernel
def pack_union(codes: Codes, attribute: int, is_wanted: Words, span: Span, bitmap: Words) -> None:
    """Set the bit of each row whose code for this attribute is wanted."""
    for word in range(span[0], span[1]):
        bits = np.uint64(0)
        for row in range(np.uint64(64 * word), np.uint64(min(64 * word + 64, len(codes)))):
            bits |= is_wanted[codes[row, np.uint64(attribute)]] << (row & np.uint64(63))
        bitmap[word] = bits


@kernel
def pack(codes: Codes, offsets: Ints, span: Span, bitmaps: Words) -> None:
    """Fill bitmap 0, and bitmap `offsets[attribute] + code` for each code."""
    words = np.zeros(offsets[-1], np.uint64)
    for word in range(span[0], span[1]):
        for row in range(64 * word, min(64 * word + 64, len(codes))):
            bit = _ONE << np.uint64(row & 63)
            words[0] |= bit
            for attribute in range(codes.shape[1]):
                words[np.uint64(offsets[attribute] + codes[row, attribute])] |= bit
        for selector in range(len(words)):
            bitmaps[selector, word] = words[selector]
            words[selector] = 0


@kernel
def _intersect(bitmaps: Words, parent: Ints, start: int, cover: Words) -> None:
    first = bitmaps[parent[0], start : start + len(cover)]
    for word in range(len(cover)):
        cover[word] = first[word]
    for selector in parent[1:]:
        other = bitmaps[selector, start : start + len(cover)]
        for word in range(len(cover)):
            cover[word] &= other[word]


@kernel
def count(
    bitmaps: Words, bounds: Ints, span: Span, parents: Ints, firsts: Ints, counts: Ints
) -> None:
    """counts[p, s, g]: the rows of segment g in parent p and in selector s.

    Fills s = 0, which is the parent itself, and each s from `firsts[p]` on.
    """
    buffer = np.empty(_COUNT_BLOCK_WORDS, np.uint64)
    first_segment = 0
    for start in range(span[0], span[1], _COUNT_BLOCK_WORDS):
        cover = buffer[: min(_COUNT_BLOCK_WORDS, span[1] - start)]
        while bounds[first_segment + 1] <= 64 * start:
            first_segment += 1
        for p in range(len(parents)):
            _intersect(bitmaps, parents[p], start, cover)
            selector = 0
            while selector < counts.shape[1]:
                # `counted` runs over whole words, and `before` is the count up to the last bound.
                word = counted = before = 0
                for segment in range(first_segment, len(bounds) - 1):
                    end = min(bounds[segment + 1] - 64 * start, 64 * len(cover))
                    for at in range(np.uint64(word), np.uint64(end >> 6)):
                        counted += popcount(cover[at] & bitmaps[selector, np.uint64(start) + at])
                    word = end >> 6
                    upto = counted
                    if end & 63:
                        mask = (_ONE << np.uint64(end & 63)) - _ONE
                        upto += popcount(cover[word] & bitmaps[selector, start + word] & mask)
                    counts[p, selector, segment] += upto - before
                    before = upto
                    if word == len(cover):
                        break
                selector = max(selector + 1, firsts[p])


@kernel
def _list_rows(cover: Words, first_row: int, rows: Keys) -> int:
    """Four at a time whether or not they are there, which spares the processor a wrong guess."""
    n_rows = 0
    for word in range(len(cover)):
        bits, at = cover[word], n_rows
        n_rows += popcount(bits)
        while True:
            for step in range(4):
                rows[np.uint64(at + step)] = first_row + 64 * word + trailing_zeros(bits | _TOP)
                bits &= bits - _ONE
            at += 4
            if at >= n_rows:
                break
    return n_rows


@kernel
def _lanes(weights: Floats, key: Any) -> tuple[float, float, float, float]:
    first = weights[key, 0]
    if weights.shape[1] == 1:
        return 1.0, first, first * first, first * first * first
    return 1.0, first, weights[key, 1], weights[key, 2]


@kernel
def _add_rows(
    rows: Keys, codes: Codes, places: Ints, first: int, keys: Keys, weights: Floats, sums: Floats
) -> None:
    """Add each row to the parent's own sums, and to its cell of each attribute from `first` on."""
    stride, attributes = places[-1], range(np.uint64(first), np.uint64(codes.shape[1]))
    for position in range(len(rows)):
        row = np.uint64(rows[position])
        key = np.uint64(keys[row])
        lanes = _lanes(weights, key)
        if weights.shape[1] == LANES:
            slope = weights[key, 3]
            accumulate(sums, 0, lanes, slope)
            for attribute in attributes:
                accumulate(sums, places[attribute] + codes[row, attribute] * stride, lanes, slope)
        else:
            accumulate(sums, 0, lanes, None)
            for attribute in attributes:
                accumulate(sums, places[attribute] + codes[row, attribute] * stride, lanes, None)


@kernel
def add_up(
    bitmaps: Words,
    codes: Codes,
    offsets: Ints,
    keys: Keys,
    weights: Floats,
    bounds: Ints,
    span: Span,
    parents: Ints,
    firsts: Ints,
    sums: Floats,
) -> None:
    """sums[p, s, g, :]: the weights of the rows that `count` would count, added in row order.

    A row's weights are `weights[keys[row]]`, and lane 0 counts the rows. A fourth weight is a
    slope: it adds to the last lane once for each row that came before in the same sum.
    """
    # Where each attribute's sums start in a parent's flat array, and last how far apart cells are.
    places = np.empty(len(offsets), np.int64)
    places[-1] = sums.shape[2] * LANES
    for attribute in range(len(offsets) - 1):
        places[attribute] = offsets[attribute] * places[-1]
    buffer = np.empty(_SUM_BLOCK_WORDS, np.uint64)
    rows = np.empty(64 * _SUM_BLOCK_WORDS + 4, np.int32)
    for start in range(span[0], span[1], _SUM_BLOCK_WORDS):
        cover = buffer[: min(_SUM_BLOCK_WORDS, span[1] - start)]
        for p in range(len(parents)):
            _intersect(bitmaps, parents[p], start, cover)
            members = rows[: _list_rows(cover, 64 * start, rows)]
            first = _first_from(offsets, firsts[p])
            while len(members):
                segment = _first_from(bounds, members[0] + 1) - 1
                n_inside = _first_from(members, bounds[segment + 1])
                flat = sums[p].reshape(-1)[segment * LANES :]
                _add_rows(members[:n_inside], codes, places, first, keys, weights, flat)
                members = members[n_inside:]


@kernel
def weigh(counts: Ints, breaks: Ints, weights: Floats, sums: Floats) -> None:
    """What `add_up` gives, from counts[i, outcome]: the rows of set i that have each outcome."""
    for i in range(len(counts)):
        for segment in range(len(breaks) - 1):
            size = first = second = third = 0.0
            for key in range(np.uint64(breaks[segment]), np.uint64(breaks[segment + 1])):
                n_rows, lanes = float(counts[i, key]), _lanes(weights, key)
                first += n_rows * lanes[1]
                second += n_rows * lanes[2]
                third += n_rows * lanes[3]
                if weights.shape[1] == LANES:
                    third += n_rows * (size + (n_rows - 1) / 2) * weights[key, 3]
                size += n_rows
            own = sums[i, segment]
            own[0], own[1], own[2], own[3] = size, first, second, third


@kernel
def lowest_two(
    bitmaps: Words, keys: Keys, ranks: Ints, words: Ints, lowest: Ints, parents: Ints, found: Ints
) -> None:
    """Lowers found[p, :] to the two lowest distinct ranks among the rows of parent p.

    `words` are in the order of their rows' `lowest` ranks, so most need no visit.
    """
    for p in range(len(parents)):
        first, second = found[p, 0], found[p, 1]
        for at in range(len(words)):
            if lowest[at] >= second:
                break
            bits = bitmaps[0, words[at]]
            for position in range(parents.shape[1]):
                bits &= bitmaps[parents[p, position], words[at]]
            while bits:
                rank = ranks[keys[64 * words[at] + trailing_zeros(bits)]]
                if rank != first:
                    first, second = min(first, rank), min(second, max(first, rank))
                bits &= bits - _ONE
        found[p, 0], found[p, 1] = first, second


@kernel
def _first_from(ascending: NDArray[Any], least: int) -> int:
    """`np.searchsorted`, which would take Numba a second to compile."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < least else (low, middle)
    return low
