"""`np.unique` from the top down, in time that grows about as the rows do."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Flags, Ints, Keys
from sdql.index.intrinsics import kernel
from sdql.index.numbers import first_of_each

_LARGEST = 1e307  # The gap between two of these is still finite.
_SPARE_SLOTS, _MOST_SLOTS = 256, 1 << 30


class Unique(NamedTuple):
    values: NDArray[Any]  # From the highest down.
    counts: Ints
    keys: Keys  # Each row's position among the values.


def unique(column: NDArray[Any]) -> Unique:
    """
    >>> [each.tolist() for each in unique(np.array([0.5, 2.0, 0.5]))]
    [[2.0, 0.5], [1, 2], [1, 0, 1]]
    """
    top, bottom = column.max(), column.min()
    is_narrow = float(top) - float(bottom) < min(4 * len(column) + _SPARE_SLOTS, _MOST_SLOTS)
    if is_narrow and (column.dtype.kind != "f" or (top % 1 == 0 and _are_whole(column))):
        return _by_counting(column, top, int(top - bottom) + 1)
    return _by_sorting(column)


def _are_whole(column: NDArray[Any]) -> bool:
    return bool((np.floor(column) == column).all())


def _by_counting(column: NDArray[Any], top: Any, n_slots: int) -> Unique:
    """For classes, and for times, which are often whole numbers."""
    depths, slots = np.empty(len(column), np.int32), np.zeros(n_slots, np.int32)
    np.subtract(top, column, out=depths, casting="unsafe")
    _count_into(slots, depths)
    n_values = np.count_nonzero(slots)
    occurring, counts = np.empty(n_values, np.int32), np.empty(n_values, np.int64)
    _number_slots(slots, depths, occurring, counts)
    return Unique((top - occurring).astype(column.dtype, copy=False), counts, depths)


@kernel
def _count_into(slots: Keys, depths: Keys) -> None:
    """On long columns, the copies that NumPy would make cost more than the work."""
    for row in range(len(depths)):
        slots[np.uint64(depths[row])] += 1


@kernel
def _number_slots(slots: Keys, depths: Keys, occurring: Keys, counts: Ints) -> None:
    """Lists the filled slots with their counts, and turns each depth into its place in the list."""
    key = slot = 0
    while key < len(counts):
        occurring[key], counts[key] = slot, slots[slot]
        slots[slot] = key
        key, slot = key + (counts[key] > 0), slot + 1
    for row in range(len(depths)):
        depths[row] = slots[np.uint64(depths[row])]


def _by_sorting(column: NDArray[Any]) -> Unique:
    order = _nearly_in_order(column)
    values = column.take(order)
    if (values[1:] < values[:-1]).any():
        # A stable sort takes one pass where few are out of place.
        order = order[np.argsort(values, kind="stable")]
        values.sort(kind="stable")
    is_new = first_of_each(values[::-1])
    values = values[::-1][is_new]
    counts, keys = np.zeros(len(values), np.int64), np.empty(len(column), np.int32)
    _number_rows(order[::-1], is_new, counts, keys)
    return Unique(values, counts, keys)


@kernel
def _number_rows(order: Keys, is_new: Flags, counts: Ints, keys: Keys) -> None:
    key = -1
    for position in range(len(order)):
        key += is_new[position]
        counts[key] += 1
        keys[np.uint64(order[position])] = key


def _nearly_in_order(column: NDArray[Any]) -> Keys:
    """An `argsort` that may mix up very close numbers, at a fifth of the cost on long columns.

    Each row's number takes the place of its value's last bits, and travels with it in a plain sort.
    """
    values = np.clip(column, -_LARGEST, _LARGEST, dtype=float)
    values -= values[len(values) // 2]  # Leading digits that all share would waste bits.
    bits, last_bits = values.view(np.int64), (1 << len(column).bit_length()) - 1
    bits &= ~last_bits
    bits |= np.arange(len(column), dtype=np.int32)
    values.sort()
    bits &= last_bits
    order: Keys = bits.astype(np.int32)
    return order
