"""How much memory is left before Linux starts to kill: on the machine, and in a container."""

import math
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

from app import cgroups

# Version 1 writes "no limit" as a number just under 2^63.
_UNLIMITED = 1 << 60
_FILES = {
    1: ("memory.limit_in_bytes", "memory.usage_in_bytes"),
    2: ("memory.max", "memory.current"),
}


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
    found = [
        Group(*(folder / name for name in (*_FILES[version], "memory.stat")))
        for version, folder in cgroups.folders("memory", root)
    ]
    return [group for group in found if group.spare_bytes() < _UNLIMITED]
