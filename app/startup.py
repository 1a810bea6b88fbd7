"""Starting a worker or a child: quickly, and with no more threads than it may run."""

import gc
import os

from app import cgroups

_LARGEST_REUSED_BYTES = 16 << 20
# Read by `core.data.parts.cores`, by OpenBLAS and Arrow, and by Polars, as each loads.
_THREAD_VARIABLES = ("PYTHON_CPU_COUNT", "OMP_NUM_THREADS", "POLARS_MAX_THREADS")


def begin() -> None:
    """Call it before the imports, in a process that is logitd's own."""
    gc.disable()  # Imports make much for the collector to walk, and no garbage.
    obey_cpu_quota()


def obey_cpu_quota() -> None:
    """A container sees every core of its host. Children inherit the number that it may use."""
    if (quota := cgroups.cpu_quota()) and quota < len(os.sched_getaffinity(0)):
        for name in _THREAD_VARIABLES:
            os.environ.setdefault(name, str(quota))


def end() -> None:
    # What exists now lasts as long as the process; walking it would only lengthen pauses.
    gc.freeze()
    gc.enable()
    # glibc learns from the largest block freed how much to keep at hand. Untaught, it gives a
    # batch's buffers back to the kernel after each request, and pays for their pages again.
    bytes(_LARGEST_REUSED_BYTES)
