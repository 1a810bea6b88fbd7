"""Names for the array types that core passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
# A row each: texts or lists of tags, as objects with None for a blank; or vectors, as a matrix.
Sequences: TypeAlias = NDArray[Any]

# A scipy.sparse.csr_array of float64. SciPy is not imported here, because a process that only
# scores dense rows starts faster and smaller without it.
Csr: TypeAlias = Any
