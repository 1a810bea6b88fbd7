"""What callers rely on in a model, and whether another model keeps it."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from core.data.table import Kind, Label
from core.errors import quote, some
from core.model import Model


@dataclass(frozen=True)
class _Signature:
    classes: list[Label]
    names: list[str]
    kinds: list[Kind]
    used: list[bool]
    positional: bool


_JSON = TypeAdapter(_Signature)


def signature(model: Model, positional: bool) -> bytes:
    """`positional` says that the model was made from vectors, so its callers send vectors."""
    encoding = model.encoding
    names, kinds, used = list(encoding.names), list(encoding.kinds), encoding.used.tolist()
    return _JSON.dump_json(_Signature(list(model.classes), names, kinds, used, positional))


def breakage(served: bytes, candidate: bytes) -> str | None:
    """Why a caller of the served model would fail, or be misled, by the candidate."""
    if served == candidate:
        return None
    old, new = _JSON.validate_json(served), _JSON.validate_json(candidate)
    return _other_classes(old, new) or _other_vectors(old, new) or _other_columns(old, new)


def _other_classes(old: _Signature, new: _Signature) -> str | None:
    # In Python True == 1, but to a JSON client they differ.
    was, now = ([(isinstance(c, bool), c) for c in s.classes] for s in (old, new))
    if was == now:
        return None
    listed = [some(s.classes, len(s.classes)) for s in (new, old)]
    return f"its classes are {listed[0]}, not {listed[1]}"


def _other_vectors(old: _Signature, new: _Signature) -> str | None:
    if len(old.names) != len(new.names):
        width = f"it takes vectors of {len(new.names):,} features, not {len(old.names):,}"
        return width if old.positional else None
    # Vectors of numbers in the old order would still be accepted, and silently misread.
    if old.positional or "category" not in old.kinds:
        known = set(old.names)
        for place, (was, now) in enumerate(zip(old.names, new.names, strict=True), 1):
            if was != now and now in known:
                return f"its feature {place} is {quote(now)}, where vectors now hold {quote(was)}"
    return None


def _other_columns(old: _Signature, new: _Signature) -> str | None:
    columns = zip(old.names, old.kinds, old.used, strict=True)
    sent = {name: kind for name, kind, used in columns if used or old.positional}
    needed = [(n, k) for n, k, used in zip(new.names, new.kinds, new.used, strict=True) if used]
    if added := [name for name, _ in needed if name not in sent]:
        return f"it requires the new column {some(added, len(added))}"
    for name, kind in needed:
        if kind != sent[name] and (sent[name], kind) != ("boolean", "number"):
            return f"its column {quote(name)} is a {kind}, not a {sent[name]}"
    return None
