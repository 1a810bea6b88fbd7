"""Fits on a real scheduler and two worker processes."""

from functools import partial
from operator import add, itemgetter, methodcaller

import numpy as np
import pytest
import statsmodels.api as sm
import threadpoolctl

from app.sources.cluster import connect
from app.sources.parts import spread
from core.errors import DataError
from tests.sources.clusters import until
from tests.sources.files import assert_same_fit, customers, from_source, from_upload, write_parts

BINARY = {"target": "left", "exclude": ["tier"]}
THREE = {"target": "tier", "exclude": ["left"]}


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("parquet", BINARY),
        ("csv/*.csv", BINARY | {"weight": "count", "class_weight": "balanced"}),
        ("sorted", BINARY | {"l2": 3, "standardize": True, "degree": 2}),
        ("sorted", THREE),
        ("sorted", THREE | {"multiclass": "softmax", "inference": True}),
        ("parquet", BINARY | {"l1": 20, "l2": 1, "categorical": ["count"]}),
        ("parquet", BINARY | {"firth": True}),
        ("parquet", BINARY | {"solver": "newton", "l2": 1, "folds": 2}),
        ("csv", BINARY | {"l2": "cv"}),
        ("sorted", {"formula": "left ~ s(age) + s(fee) + plan"}),
        ("parquet", THREE | {"flexible": True, "weight": "count"}),
        ("csv", {"formula": "left ~ log(fee) * C(count, ref=2) + age:plan", "drop_missing": True}),
        ("parquet", {"formula": "cbind(tier, count) ~ plan + offset(sqrt(fee))"}),
        ("parquet", {"target": "left", "exclude": ["tier", "plan", "count"]}),
    ],
)
def test_the_cluster_gives_the_local_fit(cluster, root, source, options):
    expected = from_upload((root / "whole.csv").read_bytes(), **options)
    for scheduler in (None, cluster.address):
        found = from_source(root, source, scheduler, **options)
        if source == "sorted":
            assert found.notices.pop(0).code == "dropped_rows"
        assert found.fit.converged
        assert_same_fit(found, expected)
        assert found.training.log_loss == pytest.approx(expected.training.log_loss, rel=1e-6)
        assert found.boundary == expected.boundary
        if "folds" in options:
            held_out = expected.cross_validated.log_loss
            assert found.cross_validated.log_loss == pytest.approx(held_out, rel=1e-6)
        if "inference" in options:
            errors = expected.inference.std_errors[1:]
            np.testing.assert_allclose(found.inference.std_errors[1:], errors, rtol=1e-6)
    until(cluster.is_empty)


def test_many_rows_agree_with_statsmodels_in_few_rounds(cluster, tmp_path):
    rows = customers(60_000).select("fee", "count", "left").sort("left")
    write_parts(tmp_path / "rows", rows.iter_slices(1500), "parquet")
    found = from_source(tmp_path, "rows", cluster.address, target="left", inference=True)
    design = sm.add_constant(rows.drop("left").to_numpy())
    expected = sm.Logit((rows["left"] == "yes").to_numpy(), design).fit(disp=False)
    np.testing.assert_allclose(found.coefficients[0], expected.params, rtol=1e-6)
    np.testing.assert_allclose(found.inference.std_errors[0], expected.bse, rtol=1e-6)
    _, traffic = cluster.client.get_events("logitd")[-1]
    assert traffic["rounds"] < 25
    assert traffic["median_received_bytes"] < 1000


def test_bad_data_on_a_worker_is_the_callers_error(cluster, root):
    with pytest.raises(DataError, match="did you mean 'left'"):
        from_source(root, "parquet", cluster.address, target="lefty")
    with pytest.raises(DataError, match=r"in row \d+, log\(-fee\) has no finite value"):
        from_source(root, "parquet", cluster.address, formula="left ~ log(-fee)")
    until(cluster.is_empty)


@pytest.fixture
def link(cluster):
    with connect(cluster.address, lambda: None) as link:
        yield link


def test_results_merge_in_order_through_a_tree(link):
    parts = spread(link, [[n] for n in range(300)], [1 << 40] * 300)
    assert parts.map_with(add, [[-n] for n in range(300)]).reduce(list, add) == [
        value for n in range(300) for value in (n, -n)
    ]


@pytest.mark.parametrize("size", [1, 1 << 40])
def test_pieces_come_together_on_a_worker_in_order(link, size):
    views = spread(link, range(2, 9), [size] * 7).map(np.arange).map(itemgetter(slice(1, None)))
    assert views.together(methodcaller("reduce", np.ndarray.tolist, add)) == [
        value for stop in range(2, 9) for value in range(1, stop)
    ]


def test_only_new_memory_is_held_and_only_while_in_use(cluster, link):
    def held():
        """Megabytes, by Dask's own count, in which a copy on a second worker counts once."""
        sizes = cluster.client.nbytes(summary=False)
        keys = set().union(*cluster.client.has_what().values())
        return sum(sizes.get(key, 0) for key in keys) // 1_000_000

    arrays = spread(link, [125_000] * 4, [1 << 40] * 4).map(np.ones)
    views = arrays.map(itemgetter(slice(1, None)))
    assert views.reduce(np.sum, add) == 4 * 124_999
    assert held() == 4
    copies = views.map(np.negative)
    assert copies.reduce(np.sum, add) == -4 * 124_999
    assert held() == 8
    del arrays, views
    until(lambda: held() == 4)
    del copies
    until(cluster.is_empty)


def test_a_large_argument_is_one_node_that_all_tasks_share(cluster, link):
    parts = spread(link, range(40), [1 << 40] * 40)
    assert parts.reduce(partial(np.take, np.arange(100_000.0)), add) == sum(range(40))
    log = cluster.client.run_on_scheduler(
        lambda dask_scheduler: list(dask_scheduler.transition_log)
    )
    name = log[-1][0][0].partition("-")[2]
    assert len({entry[0] for entry in log if entry[0][0] == f"argument-{name}"}) == 1


def test_workers_use_one_blas_thread(cluster, link):
    assert spread(link, range(8), [1 << 40] * 8).reduce(abs, add) == 28
    pools = cluster.client.run(threadpoolctl.threadpool_info).values()
    assert {p["num_threads"] for own in pools for p in own if p["user_api"] == "blas"} == {1}
