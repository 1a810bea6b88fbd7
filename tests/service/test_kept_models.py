"""The sizes by which models are cached, and the models that children keep."""

import asyncio
import gc
import pickle
import tracemalloc

import numpy as np
import pytest

from app.documents import packing
from app.settings import Settings
from app.workers import kept_models
from app.workers.footprint import Footprint
from app.workers.process import Child
from core.data.table import Categories, Numbers, Table
from tests.service.fits import train


def pickled_model(client, levels, **options):
    rows = [{"x": n % 7, "code": f"Level {n % levels}"} for n in range(6 * levels)]
    labels = np.random.default_rng(0).integers(0, 2, len(rows)).tolist()
    rows = [row | {"y": label} for row, label in zip(rows, labels, strict=True)]
    card = train(client, {"features": rows, "target": "y", "categorical": ["code"], **options})
    return pickle.dumps(
        packing.unpack(client.get(card["links"]["export"]).content), pickle.HIGHEST_PROTOCOL
    )


@pytest.mark.parametrize(
    "options", [{"l2": 1}, {"l2": 1, "formula": "y ~ x * code + s(x)"}, {"flexible": True}]
)
def test_a_models_size_is_what_it_allocates_before_and_after_use(client, options):
    pickled = pickled_model(client, 1500, **options)
    unseen = Table.from_columns(
        {"x": Numbers(np.ones(1)), "code": Categories(np.zeros(1, np.int32), ["other"])}, 1
    )
    pickle.loads(pickled).predict(unseen)
    tracemalloc.start()
    try:
        footprint = Footprint(pickle.loads(pickled))
        sizes = [(footprint.bytes(), tracemalloc.get_traced_memory()[0])]
        footprint.value.predict(unseen)
        gc.collect()
        sizes.append((footprint.bytes(), tracemalloc.get_traced_memory()[0]))
    finally:
        tracemalloc.stop()
    assert sizes[1][1] > 1.5 * sizes[0][1]
    for measured, allocated in sizes:
        assert measured == pytest.approx(allocated, rel=0.2)


@pytest.mark.parametrize("order", "CF")
def test_an_unpickled_arrays_memory_counts_once(order):
    array = pickle.loads(pickle.dumps(np.ones((500, 250), order=order), pickle.HIGHEST_PROTOCOL))
    assert Footprint([array, array.T, array[:9]]).bytes() == pytest.approx(1e6, rel=0.01)


def test_a_child_keeps_its_models_within_a_budget(client):
    pickled = pickled_model(client, 1000, l2=1)
    a, b, c = (kept_models.share(name, pickled) for name in "abc")
    room_for_two = Settings(model_cache_bytes=int(4 * 2.5 * Footprint(a).bytes()))

    async def scenario():
        child = Child(room_for_two)

        async def marked(model):
            """Whether the child's copy is one that it was handed before."""
            before = await child.call(hasattr, model, "mark")
            await child.call(object.__setattr__, model, "mark", True)
            return before

        try:
            await child.start(int)
            return [await marked(model) for model in (a, a, b, a, c, a, b)]
        finally:
            await child.stop()

    assert asyncio.run(scenario()) == [False, True, False, True, False, True, False]
