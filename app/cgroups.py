"""Linux control groups, by which a container limits this process's memory and processor time."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def folders(controller: str, root: Path = Path("/")) -> Iterator[tuple[int, Path]]:
    """The version and folder of this process's own group, and of each above it.

    A container may see its own group at the top, whatever its path is on the host, so some of
    these may not exist.
    """
    mount = root / "sys/fs/cgroup"
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                version, top = (1, mount / controller) if controllers else (2, mount)
                own = Path(path.lstrip("/"))
                yield from ((version, top / step) for step in (own, *own.parents))


def cpu_quota(root: Path = Path("/")) -> int | None:
    """The tightest quota, in cores, rounded up; None if there is none."""
    quotas = []
    for version, folder in folders("cpu", root):
        files = ["cpu.max"] if version == 2 else ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        with suppress(OSError, ValueError):  # No quota is written "max", or -1.
            quota, period = map(int, " ".join((folder / f).read_text() for f in files).split())
            if quota > 0:
                quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)
