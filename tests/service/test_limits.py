"""Work keeps within the memory and the processors that the machine or the container has."""

import asyncio
import os
import subprocess
import sys

import psutil
import pytest

from app import cgroups
from app.errors import ApiError
from app.settings import Settings
from app.workers import memory
from app.workers.process import Child

MIB = 1 << 20

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems swap")


def lay_out(root, membership, files):
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(str(text))


def version_2(folder, limit, used=300):
    stat = "anon 200\nfile 90\nshmem 20\nactive_file 30\ninactive_file 40\n"
    files = {"memory.max": limit, "memory.current": used, "memory.stat": stat}
    return {f"sys/fs/cgroup/{folder}/{name}": text for name, text in files.items()}


def version_1(folder, limit):
    stat = "active_file 1\ninactive_file 2\ntotal_active_file 30\ntotal_inactive_file 40\n"
    files = {"memory.limit_in_bytes": limit, "memory.usage_in_bytes": 300, "memory.stat": stat}
    return {f"sys/fs/cgroup/memory/{folder}/{name}": text for name, text in files.items()}


@pytest.mark.parametrize(
    ("membership", "files", "spare"),
    [
        ("0::/", version_2(".", 1000), [770]),
        ("0::/", version_2(".", "max"), []),
        ("0::/pod/app", version_2("pod/app", 1000) | version_2("pod", 1000, 900), [770, 170]),
        ("4:memory:/docker/abc\n1:cpu:/\n0::/", version_1(".", 1000), [770]),
        ("4:memory:/a", version_1("a", 2**63 - 4096), []),
        ("0::/", {}, []),
    ],
)
def test_what_a_control_group_has_left(tmp_path, membership, files, spare):
    lay_out(tmp_path, membership, files)
    assert [group.spare_bytes() for group in memory.groups(tmp_path)] == spare


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/pod/app", {"pod/app/cpu.max": "400000 100000", "pod/cpu.max": "5000 50000"}, 1),
        ("3:cpu,cpuacct:/a", {"cpu/cpu.cfs_quota_us": 250, "cpu/cpu.cfs_period_us": 100}, 3),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, None),
    ],
)
def test_a_control_groups_quota(tmp_path, membership, files, cores):
    lay_out(tmp_path, membership, {f"sys/fs/cgroup/{name}": text for name, text in files.items()})
    assert cgroups.cpu_quota(tmp_path) == cores


def test_every_pool_of_threads_keeps_to_the_quota():
    program = """
from app import cgroups, startup
cgroups.cpu_quota = lambda: 1
startup.begin()
import numpy, polars, threadpoolctl
from core.data.parts import cores
blas = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
print({cores(), polars.thread_pool_size(), *blas})
"""
    env = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    assert subprocess.check_output([sys.executable, "-c", program], env=env) == b"{1}\n"


def test_the_machine_bounds_what_is_left():
    assert 0 < memory.spare_bytes() < psutil.virtual_memory().total


def test_a_child_is_stopped_while_there_is_still_room(monkeypatch):
    def hold(size, seconds):
        return f"import time; held = b'x' * {size}; time.sleep({seconds})", {}

    async def scenario():
        child = Child(Settings())
        try:
            await child.start(int)
            monkeypatch.setattr(memory, "spare_bytes", lambda: 0)
            await child.call(exec, *hold(MIB, 0.1))
            monkeypatch.setattr(memory, "spare_bytes", lambda: 150 * MIB - child.memory_bytes())
            await child.call(exec, *hold(64 * MIB, 0.1))
            with pytest.raises(ApiError) as caught:
                await child.call(exec, *hold(128 * MIB, 60))
            assert (caught.value.status, caught.value.code) == (413, "out_of_memory")
            assert child.busy  # So the pool will not lend it again.
        finally:
            await child.stop()

    asyncio.run(scenario())
