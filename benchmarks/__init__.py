"""logitd beside its peers. See docs/benchmarks.md."""

import os

# These force OpenBLAS onto older kernels. It reads them as it loads, so they go before NumPy does.
for _name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_name, None)
