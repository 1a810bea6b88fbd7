"""What callers rely on in a model, and whether another model keeps it."""

import re
from dataclasses import dataclass
from enum import IntFlag

from pydantic import TypeAdapter

from app.columns.missing import Missing
from app.schemas.conventions import Conventions
from app.schemas.document import PortableModel
from core.data.table import Kind, Label
from core.errors import quote, some
from core.metrics.skill import Skill, skill
from core.model import Model

_ISO_PATTERN = re.compile(r"%Y-%m-%d.*")
_DAY_AND_MONTH = re.compile(r"%([dm])[-/.]%[dm][-/.]%[Yy].*")
# The second type reads every value that the first does.
_WIDENINGS = {("boolean", "number"), ("category", "text")}


class Callers(IntFlag):
    """How a name's callers have been seen to send their rows."""

    BY_NAME = 1
    BY_POSITION = 2


@dataclass(frozen=True)
class Signature:
    """`declined` columns were left out on request, so nobody is expected to send them."""

    classes: list[Label]
    threshold: float
    target: str | None
    names: list[str]
    kinds: list[Kind]
    used: list[bool]
    declined: list[str]
    positional: bool
    conventions: Conventions
    skill: Skill | None

    def columns_in_use(self) -> dict[str, Kind]:
        columns = zip(self.names, self.kinds, self.used, strict=True)
        return {name: kind for name, kind, used in columns if used}


_JSON = TypeAdapter(Signature)


def read(stored: bytes) -> Signature:
    return _JSON.validate_json(stored)


def write(document: PortableModel, model: Model) -> bytes:
    encoding, target = model.encoding, document.options.get("target")
    names, used = list(encoding.names), encoding.used.tolist()
    unused = [name for name, in_use in zip(names, used, strict=True) if not in_use]
    signature = Signature(
        classes=list(model.classes),
        threshold=model.threshold,
        target=target if isinstance(target, str) else None,
        names=names,
        kinds=list(encoding.kinds),
        used=used,
        declined=_declined(document, unused),
        positional=document.positional,
        conventions=document.conventions,
        skill=_skill(document, encoding.width - 1),
    )
    return _JSON.dump_json(signature)


def breakage(old: Signature, new: Signature, callers: Callers) -> str | None:
    """Why a caller of the served model would fail, or be misled, by the new one."""
    if old.conventions.indices or new.conventions.indices:
        return _other_question(old, new) or _other_indices(old, new)
    return (
        _other_question(old, new)
        or _other_vectors(old, new, callers)
        or _other_columns(old, new)
        or _other_spelling(old, new)
    )


def has_skill(signature: Signature) -> bool:
    """A model with no record, or too few rows to judge it by, is taken on trust."""
    return signature.skill is None or signature.skill.likely


def lost_skill(old: Signature, new: Signature) -> str | None:
    """Says so if the new model might be chance, and lies nearer to that than to the served one."""
    if not has_skill(old) or new.skill is None or new.skill.beats_chance:
        return None
    if new.skill.auc >= (0.5 + (old.skill.auc if old.skill else 1)) / 2:
        return None
    return (
        f"it is no better than the base rate (AUC {new.skill.auc:.2f}), and the served model was; "
        "check its labels"
    )


def _declined(document: PortableModel, unused: list[str]) -> list[str]:
    if document.options.get("formula"):
        dropped = {c for n in document.notices if n.code == "dropped_column" for c in n.columns}
        return [name for name in unused if name not in dropped]
    excluded = document.options.get("exclude")
    return sorted(set(unused).intersection(excluded)) if isinstance(excluded, list) else []


def _skill(document: PortableModel, terms: int) -> Skill | None:
    fit, metrics = document.fit, document.metrics
    if metrics.cross_validated:
        return skill(metrics.cross_validated, terms, held_out=True)
    if fit and metrics.training:
        return skill(metrics.training, terms, penalised=bool(fit.l1 or fit.l2))
    return None


def _other_question(old: Signature, new: Signature) -> str | None:
    if old.target and new.target and old.target != new.target:
        return f"it predicts {quote(new.target)}, not {quote(old.target)}"
    # In Python True == 1, but to a JSON client they differ.
    was, now = ([(isinstance(c, bool), c) for c in s.classes] for s in (old, new))
    if was == now:
        return None
    listed = [some(s.classes, len(s.classes)) for s in (new, old)]
    return f"its classes are {listed[0]}, not {listed[1]}"


def _other_vectors(old: Signature, new: Signature, callers: Callers) -> str | None:
    sent = old.positional or Callers.BY_POSITION in callers
    numeric = {"number", "boolean", "date"}.issuperset(old.columns_in_use().values())
    if len(old.names) != len(new.names):
        # Until callers show otherwise, a table of numbers is taken to be sent as vectors.
        if sent or (numeric and not callers and len(new.names) < len(old.names)):
            return f"it takes vectors of {len(new.names):,} features, not {len(old.names):,}"
    # Where the types line up, a vector in the old order is accepted, and silently misread.
    elif sent or numeric or old.kinds == new.kinds:
        known = set(old.names)
        for place, (was, now) in enumerate(zip(old.names, new.names, strict=True), 1):
            if was != now and now in known:
                return f"its feature {place} is {quote(now)}, where vectors now hold {quote(was)}"
    return None


def _other_indices(old: Signature, new: Signature) -> str | None:
    """Callers of a wide sparse model send every index, whichever of them it has found a use for."""
    was, now = (s.conventions.indices or [1, len(s.names)] for s in (old, new))
    return None if was == now else "it takes the indices {} to {}, not {} to {}".format(*now, *was)


def _other_columns(old: Signature, new: Signature) -> str | None:
    """A column that was constant or empty is still one that callers have, of a type unknown."""
    had = set(old.names).difference(() if old.positional else old.declined)
    read, needed = old.columns_in_use(), new.columns_in_use()
    if added := [name for name in needed if name not in had]:
        return f"it requires the new column {some(added, len(added))}"
    for name, kind in needed.items():
        if (was := read.get(name, kind)) != kind and (was, kind) not in _WIDENINGS:
            return f"its column {quote(name)} is a {kind}, not a {was}"
    return None


def _other_spelling(old: Signature, new: Signature) -> str | None:
    was, now = old.conventions, new.conventions
    if was.delimiter == now.delimiter and {was.decimal, now.decimal} == {".", ","}:
        return f"its decimal mark is {quote(now.decimal)}, not {quote(was.decimal)}"
    kept = Missing(frozenset(now.missing))
    if lost := [spelling for spelling in was.missing if spelling and not kept.has(spelling)]:
        return f"it does not read {some(lost, len(lost))} as missing"
    needed = new.columns_in_use()
    for name, pattern in was.date_formats.items():
        other = now.date_formats.get(name, "%Y-%m-%d")
        if name in needed and _order(pattern) not in ("ISO", _order(other)):
            return f"it reads the dates in {quote(name)} as {quote(other)}, not {quote(pattern)}"
    return None


def _order(pattern: str) -> str:
    """Alike for patterns that read each other's dates alike. Every model reads ISO dates."""
    if found := _DAY_AND_MONTH.fullmatch(pattern):
        return found[1]
    return "ISO" if _ISO_PATTERN.fullmatch(pattern) else pattern
