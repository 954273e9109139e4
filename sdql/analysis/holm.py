"""Holm's correction, for tests that were all chosen before the rows were seen."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from sdql.arrays import Floats


def holm(p_values: ArrayLike) -> Floats:
    """Adjusted p-values, in the order given. A NaN counts as a test, and stays NaN.

    >>> holm([0.01, 0.04, 0.03]).round(3).tolist()
    [0.03, 0.06, 0.06]
    """
    plain = np.asarray(p_values, float)
    order = np.argsort(plain)
    adjusted = np.empty_like(plain)
    adjusted[order] = np.maximum.accumulate(plain[order] * np.arange(len(plain), 0, -1))
    return adjusted.clip(max=1)
