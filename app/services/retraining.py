"""What a fit takes from earlier models: the one in `like`, and the one that its name serves.

This runs in the fit's child process, since only that can tell which models a body names.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

import orjson

from app.documents import signatures
from app.documents.signatures import Signature
from app.errors import ApiError
from app.schemas.conventions import Conventions
from app.schemas.query import validated
from app.schemas.train import TrainOptions
from app.workers import child_main
from core.data.classes import order_classes
from core.errors import DataError
from core.metrics.skill import skill

if TYPE_CHECKING:
    from core.train import Trained

T = TypeVar("T", bound="Trained")

_FOLDS = 3
# Each pair says one thing in two ways, so a request that gives either takes neither.
_ALTERNATIVES = [{"target", "labels"}, {"source", "data"}]


def fill_in(options: TrainOptions, sent: set[str]) -> TrainOptions:
    """With the options of `like` where the request gives none. `sent` names its other parts."""
    if options.like is None:
        return options
    card = orjson.loads(child_main.ask(options.like, "card"))
    given = options.model_dump(mode="json", exclude_unset=True)
    taken = sent | given.keys()
    taken = taken.union(*(pair for pair in _ALTERNATIVES if pair & taken))
    if options.target is not None:  # It may have come from a formula.
        taken.add("target")
    defaults = validated(TrainOptions, {}).model_dump(mode="json")
    theirs = card["options"] | {"threshold": card["threshold"]}
    inherited = {k: v for k, v in theirs.items() if k not in taken and v != defaults.get(k, v)}
    return validated(TrainOptions, inherited | given)


def served_by(name: str | None) -> Signature | None:
    try:
        return signatures.read(child_main.ask(name, "signature")) if name else None
    except ApiError as error:
        if error.code in ("model_not_found", "model_damaged"):
            return None
        raise


def refit(
    fit: Callable[[TrainOptions], T], options: TrainOptions, served: Signature | None
) -> tuple[T, TrainOptions]:
    """The fit that is to succeed `served`, and the options that it was made with."""
    if served is None:
        return fit(options), options
    carrying = options.model_copy(update=_carried_options(options, served))
    try:
        trained, options = fit(carrying), carrying
    except DataError as error:
        # The labels may lack the served model's positive class, which is for the name to refuse.
        if error.code != "invalid_option" or carrying.positive == options.positive:
            raise
        trained = fit(options)
    found = skill(trained.training, len(trained.terms) - 1)
    doubtful = found and not found.beats_chance and trained.fit.converged
    if doubtful and signatures.has_skill(served) and not (options.folds or options.force):
        # The training rows cannot tell this model from chance; held-out rows can.
        with suppress(DataError):  # Some class, or the groups, may be too few to fold.
            trained = fit(options.model_copy(update={"folds": _FOLDS}))
    return trained, options


def carried_conventions(own: Conventions, served: Signature | None) -> Conventions:
    """Where the new data shows no spelling of its own, callers keep the one that they use."""
    if served is None:
        return own
    old = served.conventions
    update: dict[str, Any] = {"date_formats": old.date_formats | own.date_formats}
    if old.decimal and not own.decimal and old.delimiter != own.delimiter:
        update |= {"decimal": old.decimal, "delimiter": old.delimiter}
    return own.model_copy(update=update)


def _carried_options(options: TrainOptions, served: Signature) -> dict[str, Any]:
    carried: dict[str, Any] = {"threshold": served.threshold}
    if len(served.classes) == 2 and [*order_classes(set(served.classes), None)] != served.classes:
        carried["positive"] = served.classes[1]
    return {key: value for key, value in carried.items() if key not in options.model_fields_set}
