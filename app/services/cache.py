"""The models that a worker keeps ready, and the references that lead to them."""

from collections import OrderedDict
from dataclasses import dataclass, replace
from itertools import islice

from app.schemas.models import Identity
from app.schemas.names import is_model_id
from app.workers.footprint import Footprint
from core.model import Model

_RECENT = 64


class Served:
    """`name` and `version` are None when the model was asked for by ID.

    `model` has the version's threshold, if that has one. `forms_seen` holds the values of
    `Table.named` that callers have sent it.
    """

    __slots__ = ("_origin", "forms_seen", "model", "model_id", "name", "version")

    def __init__(self, identity: Identity, stored: Model, by_name: bool) -> None:
        self._origin = identity, stored, by_name
        self.model_id = identity.model_id
        self.name, self.version = (identity.name, identity.version) if by_name else (None, None)
        threshold = identity.threshold if by_name else None
        self.model = stored if threshold is None else replace(stored, threshold=threshold)
        self.forms_seen: set[bool] = set()

    def __reduce__(self) -> tuple[object, ...]:
        return Served, self._origin  # A child already has the model as it was stored.


@dataclass(slots=True)
class _Entry:
    model: Model
    footprint: Footprint[object]
    # The model of each reference by name, which is a copy if its version has a threshold.
    refs: dict[str, Model]
    size: int = 0


class ModelCache:
    """Past its budget it drops the least recently used model, but never the only one."""

    def __init__(self, budget_bytes: int) -> None:
        self._room = budget_bytes
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._served: dict[str, Served] = {}
        self._refs_of_name: dict[str, set[str]] = {}

    def get(self, ref: str) -> Served | None:
        served = self._served.get(ref)
        if served is not None:
            self._entries.move_to_end(served.model_id)
        return served

    def add(self, model_id: str, model: Model, beside: object = None) -> None:
        """`beside` is whatever else lives as long as the model, and counts with it."""
        refs: dict[str, Model] = {}
        self._entries[model_id] = _Entry(model, Footprint((model, beside, refs)), refs)
        self.trim()

    def trim(self) -> None:
        """Models grow in use, so call this often. Only the recently used can have grown."""
        for entry in islice(reversed(self._entries.values()), _RECENT):
            size = entry.footprint.bytes()
            self._room -= size - entry.size
            entry.size = size
        while self._room < 0 and len(self._entries) > 1:
            self._drop(next(iter(self._entries)))

    def model(self, model_id: str) -> Model | None:
        entry = self._entries.get(model_id)
        return entry.model if entry else None

    def point(self, ref: str, identity: Identity) -> None:
        """Remember that `ref`, like the ID itself, stands for a model, if it is still here."""
        model_id = identity.model_id
        if (entry := self._entries.get(model_id)) is None:
            return
        self._served[model_id] = Served(identity, entry.model, by_name=False)
        if identity.name and ref != model_id:
            self._unpoint(ref)
            self._served[ref] = Served(identity, entry.model, by_name=True)
            self._refs_of_name.setdefault(identity.name, set()).add(ref)
            entry.refs[ref] = self._served[ref].model
            entry.footprint = Footprint(entry.footprint.value)

    def forget(self, subjects: set[str] | None) -> set[str]:
        """Drop what is known of these names and IDs, or of all. Returns the names' references."""
        refs: set[str] = set()
        for subject in [*self._refs_of_name, *self._entries] if subjects is None else subjects:
            if not is_model_id(subject):
                refs |= self._refs_of_name.get(subject, set())
            elif subject in self._entries:
                self._drop(subject)
        for ref in refs:
            self._unpoint(ref)
        return refs

    def _drop(self, model_id: str) -> None:
        for ref in list(self._entries[model_id].refs):
            self._unpoint(ref)
        self._served.pop(model_id, None)
        self._room += self._entries.pop(model_id).size

    def _unpoint(self, ref: str) -> None:
        served = self._served.pop(ref, None)
        if served and served.name:
            del self._entries[served.model_id].refs[ref]
            self._refs_of_name[served.name].remove(ref)
            if not self._refs_of_name[served.name]:
                del self._refs_of_name[served.name]
