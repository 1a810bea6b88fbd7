"""Workers and schedulers that die, are missing or are set up wrongly."""

import os
import signal

import dask
import pytest

from app.errors import ApiError
from tests.running import free_port
from tests.sources.clusters import clustered
from tests.sources.files import assert_same_fit, from_source

OPTIONS = {"target": "left", "exclude": ["tier"]}


def failure(root, address, watch=lambda _: None):
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
        pytest.raises(ApiError) as caught,
    ):
        from_source(root, "parquet", address, watch, **OPTIONS)
    assert caught.value.status == 503
    return caught.value


def in_mid_fit(action):
    """A watcher that acts once, at the second iteration."""
    waiting = [action]
    return lambda progress: progress.iteration == 2 and waiting and waiting.pop()()


def test_losing_a_worker_gives_the_same_model(cluster, root):
    expected = from_source(root, "parquet", cluster.address, **OPTIONS)
    pids = cluster.client.run(os.getpid)
    killed = []

    def kill():
        address, keys = max(cluster.client.has_what().items(), key=lambda pair: len(pair[1]))
        assert keys
        killed.extend(process for process in cluster.processes if process.pid == pids[address])
        killed[0].kill()
        cluster.add_worker()

    found = from_source(root, "parquet", cluster.address, in_mid_fit(kill), **OPTIONS)
    assert killed[0].wait() == -signal.SIGKILL
    assert_same_fit(found, expected)
    assert found.fit.cost_history == expected.fit.cost_history
    cluster.await_workers(2)


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{port}", "nonsense://127.0.0.1:{port}"])
def test_an_unreachable_scheduler(root, address):
    error = failure(root, address.format(port=free_port()))
    assert error.code == "cluster_unavailable"
    assert "LOGITD_DASK_SCHEDULER" in error.message


def test_a_scheduler_that_freezes(cluster, root):
    try:
        freeze = in_mid_fit(lambda: cluster.scheduler.send_signal(signal.SIGSTOP))
        assert "stopped answering" in failure(root, cluster.address, freeze).message
    finally:
        cluster.scheduler.send_signal(signal.SIGCONT)


def test_no_workers_then_a_wrong_one_then_no_scheduler(root, tmp_path):
    def pose_as_python_3_9():
        from distributed import versions

        versions.get_system_info = lambda: {"python": "3.9.1.final.0"}

    (tmp_path / "other/core").mkdir(parents=True)
    (tmp_path / "other/core/__init__.py").touch()
    with clustered(tmp_path, workers=0) as cluster:
        assert failure(root, cluster.address).code == "no_workers"

        cluster.add_worker(PYTHONPATH=str(tmp_path / "other"))
        cluster.await_workers(1)
        with pytest.raises(ApiError, match="a Dask worker cannot import logitd"):
            from_source(root, "parquet", cluster.address, **OPTIONS)

        cluster.client.run(pose_as_python_3_9)
        error = failure(root, cluster.address)
        assert (error.code, "worker runs Python 3.9" in error.message) == ("cluster_mismatch", True)

        cluster.processes[-1].kill()
        cluster.await_workers(0)
        cluster.client.close()
        error = failure(root, cluster.address, lambda _: cluster.scheduler.kill())
        assert error.code == "cluster_unavailable"
