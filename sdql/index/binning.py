"""Where to cut a column of numbers into bins.

A rule takes the column's sorted values and a number of bins. It returns the positions in those
values at which a new bin starts, so equal values never part.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sdql.index.numbers import Sorted as Sorted

CutRule = Callable[[Sorted, int], list[int]]


def equal_frequency(values: Sorted, n_bins: int) -> list[int]:
    """Cut at each quantile; where that value is a cut already, at the next larger one.

    >>> equal_frequency(np.array([1, 1, 1, 1, 1, 2, 3, 4, 5, 6]), 5)
    [5, 6, 8]
    """
    quantiles = values[np.arange(1, n_bins) * len(values) // n_bins]
    cuts: list[int] = []
    for cut in values.searchsorted(quantiles).tolist():
        if cuts and cut <= cuts[-1]:
            cut = int(values.searchsorted(values[cuts[-1]], side="right"))
        if cut < len(values):
            cuts.append(cut)
    return [cut for cut in cuts if cut > 0]


def common_values_apart(values: Sorted, n_bins: int) -> list[int]:
    """Give a value that fills more than a bin its own; the other values share the other bins.

    >>> common_values_apart(np.array([0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6]), 4)
    [6, 8, 10]
    """
    # Any value that fills more than a bin is one of the quantiles.
    quantiles = values[np.arange(n_bins) * len(values) // n_bins]
    starts, ends = values.searchsorted(quantiles), values.searchsorted(quantiles, "right")
    common = {
        start: end
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
        if (end - start) * n_bins > len(values)
    }
    if not common:
        return equal_frequency(values, n_bins)

    gaps = zip([0, *common.values()], [*common, len(values)], strict=True)
    shares = {range(start, end): 1 for start, end in gaps if start < end}
    for _ in range(n_bins - len(common) - len(shares) if shares else 0):
        shares[max(shares, key=lambda gap: len(gap) / shares[gap])] += 1
    cuts = {*common, *common.values()}
    for gap, share in shares.items():
        cuts.update(gap.start + cut for cut in equal_frequency(values[gap.start : gap.stop], share))
    return sorted(cuts - {0, len(values)})
