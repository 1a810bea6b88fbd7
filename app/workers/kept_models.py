"""Models that a child keeps between calls, so that each is sent to it only once."""

import pickle
from weakref import WeakKeyDictionary

from app.workers.footprint import Footprint
from core.model import Model

_MOST_KEPT = 16

# In the worker: each stored model's ID and pickle. Pickling it anew would hold up the event loop.
shared: WeakKeyDictionary[Model, tuple[str, bytes]] = WeakKeyDictionary()
# In a child, with the least recently used first.
_kept: dict[str, Footprint[Model]] = {}


def share(model_id: str, pickled: bytes) -> Model:
    """The model, which from now on travels by its ID to any child that has it."""
    model: Model = pickle.loads(pickled)
    shared[model] = model_id, pickled
    return model


def recall(model_id: str, pickled: bytes | None) -> Model:
    """What a shared model among a call's arguments unpickles to."""
    _kept[model_id] = Footprint(pickle.loads(pickled)) if pickled else _kept.pop(model_id)
    return _kept[model_id].value


def trim(budget_bytes: int) -> dict[str, int]:
    """Drop models past the budget, but never the last used. Returns the sizes of those kept."""
    sizes = {model_id: footprint.bytes() for model_id, footprint in _kept.items()}
    while len(sizes) > (1 if sum(sizes.values()) > budget_bytes else _MOST_KEPT):
        oldest = next(iter(sizes))
        del sizes[oldest], _kept[oldest]
    return sizes
