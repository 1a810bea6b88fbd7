"""How much memory is left before Linux starts to kill: on the machine, and in a container."""

import math
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

# Version 1 writes "no limit" as a number just under 2^63.
_UNLIMITED = 1 << 60


class Group(NamedTuple):
    """The files of a control group that limits this process."""

    limit: Path
    usage: Path
    stat: Path

    def spare_bytes(self) -> float:
        """Cached files count as used, but the kernel drops them before it kills."""
        with suppress(OSError, ValueError):
            stat = dict(line.split() for line in self.stat.read_text().splitlines())
            cached = (
                stat.get(f"total_{k}", stat.get(k, 0)) for k in ("active_file", "inactive_file")
            )
            return int(self.limit.read_text()) - int(self.usage.read_text()) + sum(map(int, cached))
        return math.inf


def spare_bytes() -> float:
    """Other systems swap where Linux kills, so there the answer is infinity."""
    if sys.platform != "linux":
        return math.inf
    return min([float(psutil.virtual_memory().available), *map(Group.spare_bytes, groups())])


@cache
def groups(root: Path = Path("/")) -> list[Group]:
    """Those with a limit, among this process's own group and all above it."""
    found = []
    mount = root / "sys/fs/cgroup"
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers:
                top, files = mount, ("memory.max", "memory.current")
            elif "memory" in controllers.split(","):
                top, files = mount / "memory", ("memory.limit_in_bytes", "memory.usage_in_bytes")
            else:
                continue
            # A container may see its own group at the top, whatever its path is on the host.
            own = Path(path.lstrip("/"))
            for folder in (top / step for step in (own, *own.parents)):
                found.append(Group(folder / files[0], folder / files[1], folder / "memory.stat"))
    return [group for group in found if group.spare_bytes() < _UNLIMITED]
