"""Names for NumPy's array types."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Codes = NDArray[np.uint8]
Keys = NDArray[np.int32]
Words = NDArray[np.uint64]
