"""The loops that touch every row.

Rows are sorted by outcome. Bit i of a bitmap is row i, and bitmap 0 has every row. A parent is a
row of bitmap numbers, to be ANDed. `bounds` cuts the rows into segments, and each kernel reports
on each segment apart. The work goes block by block, so that all parents share the cached block.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Codes, Floats, Ints, Words
from sdql.index.intrinsics import LANES, accumulate, kernel, popcount, trailing_zeros

Keys = NDArray[np.int32]

_COUNT_BLOCK_WORDS = 512
_SUM_BLOCK_WORDS = 128
_ONE = np.uint64(1)


@kernel
def scatter(batch: Codes, keys: Keys, next_row: Ints, codes: Codes) -> None:
    """A counting sort: move a batch (attribute × row) into `codes` (row × attribute)."""
    for source in range(batch.shape[1]):
        row = next_row[keys[source]]
        next_row[keys[source]] += 1
        for attribute in range(batch.shape[0]):
            codes[row, attribute] = batch[attribute, source]


@kernel
def pack(codes: Codes, offsets: Ints, first_word: int, last_word: int, bitmaps: Words) -> None:
    """Fill bitmap 0, and bitmap `offsets[attribute] + code` for each code."""
    words = np.zeros(offsets[-1], np.uint64)
    for word in range(first_word, last_word):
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
def count(bitmaps: Words, bounds: Ints, parents: Ints, firsts: Ints, counts: Ints) -> None:
    """counts[p, s, g]: the rows of segment g in parent p and in selector s.

    Fills s = 0, which is the parent itself, and each s from `firsts[p]` on.
    """
    n_words = bitmaps.shape[1]
    buffer = np.empty(_COUNT_BLOCK_WORDS, np.uint64)
    first_segment = 0
    for start in range(0, n_words, _COUNT_BLOCK_WORDS):
        cover = buffer[: min(_COUNT_BLOCK_WORDS, n_words - start)]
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
def add_up(
    bitmaps: Words,
    codes: Codes,
    offsets: Ints,
    keys: Keys,
    weights: Floats,
    bounds: Ints,
    parents: Ints,
    firsts: Ints,
    sums: Floats,
) -> None:
    """sums[p, s, g, :]: the weights of the rows that `count` would count, added in row order.

    A row's weights are `weights[keys[row]]`, and lane 0 counts the rows. A fourth weight is a
    slope: it adds to the last lane once for each row that came before in the same sum.
    """
    n_words, n_attributes = bitmaps.shape[1], codes.shape[1]
    has_slope = weights.shape[1] == LANES
    per_selector = sums.shape[2] * LANES
    buffer = np.empty(_SUM_BLOCK_WORDS, np.uint64)
    for start in range(0, n_words, _SUM_BLOCK_WORDS):
        cover = buffer[: min(_SUM_BLOCK_WORDS, n_words - start)]
        for p in range(len(parents)):
            _intersect(bitmaps, parents[p], start, cover)
            flat = sums[p].reshape(-1)
            first_attribute = 0
            while first_attribute < n_attributes and offsets[first_attribute] < firsts[p]:
                first_attribute += 1
            attributes = range(np.uint64(first_attribute), np.uint64(n_attributes))
            segment = 0
            for word in range(len(cover)):
                bits = cover[word]
                while bits:
                    row = np.uint64(64 * (start + word) + trailing_zeros(bits))
                    bits &= bits - _ONE
                    while bounds[segment + 1] <= np.int64(row):
                        segment += 1
                    key, at = np.uint64(keys[row]), segment * LANES
                    lanes = (1.0, weights[key, 0], weights[key, 1], weights[key, 2])
                    if has_slope:
                        slope = weights[key, 3]
                        accumulate(flat, at, lanes, slope)
                        for attribute in attributes:
                            selector = offsets[attribute] + codes[row, attribute]
                            accumulate(flat, at + selector * per_selector, lanes, slope)
                    else:
                        accumulate(flat, at, lanes, None)
                        for attribute in attributes:
                            selector = offsets[attribute] + codes[row, attribute]
                            accumulate(flat, at + selector * per_selector, lanes, None)
