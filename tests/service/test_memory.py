"""With no limit set, work is stopped before the machine or the container runs out."""

import asyncio
import sys

import psutil
import pytest

from app.errors import ApiError
from app.settings import Settings
from app.workers import memory
from app.workers.process import Child

MIB = 1 << 20

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems swap")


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
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(text))
    assert [group.spare_bytes() for group in memory.groups(tmp_path)] == spare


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
