"""Names for the types that recur."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.int16]  # Positions in `classes_`.
Indices: TypeAlias = NDArray[np.int32]
Seed: TypeAlias = "int | np.random.RandomState | np.random.Generator | None"

# Whatever the caller passes as X, y or weights: an array, a list, a table, a sparse matrix.
Data: TypeAlias = Any
