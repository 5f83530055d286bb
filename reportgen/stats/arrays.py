"""Names for the array types, and the dot product of each row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# NumPy's stubs give the wrong kind for weighted counts and mixed arithmetic, so these two name the intent.
# mypy tries every overload for them, so a deeply nested expression can take it minutes. Name its parts.
Ints = NDArray[Any]
Floats = NDArray[Any]
Bools = NDArray[np.bool_]


def row_dot(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij,ij->i", left, right)
