"""What a fit takes from earlier models: the one in `like`, and the one that its name serves.

This runs in the fit's child process, since only that can tell which models a body names.
"""

from collections.abc import Callable
from typing import Any, TypeVar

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

T = TypeVar("T")

# Each pair says one thing in two ways, so a request that gives either takes neither.
_ALTERNATIVES = [{"target", "labels"}, {"source", "data"}]


def fill_in(options: TrainOptions, sent: set[str]) -> TrainOptions:
    """With what the request leaves out: from `like`, or else what the name's callers rely on.

    `sent` names the request's other parts, and any options that they rule out.
    """
    served = served_by(options.name)
    inherited: dict[str, Any] = {}
    if served:
        inherited = {"threshold": served.threshold, "missing": served.conventions.missing}
    if options.like is not None:
        card = orjson.loads(child_main.ask(options.like, "card"))
        defaults = validated(TrainOptions, {}).model_dump(mode="json")
        theirs = card["options"] | {"threshold": card["threshold"]}
        inherited |= {k: v for k, v in theirs.items() if v != defaults.get(k, v)}
    if not inherited:
        return options
    given = options.model_dump(mode="json", exclude_unset=True)
    taken = sent | given.keys()
    taken = taken.union(*(pair for pair in _ALTERNATIVES if pair & taken))
    if options.target is not None:  # It may have come from a formula.
        taken.add("target")
    if given.get("inference") is False:  # An inherited `errors` would turn it on again.
        taken.add("errors")
    return validated(TrainOptions, {k: v for k, v in inherited.items() if k not in taken} | given)


def served_by(name: str | None) -> Signature | None:
    try:
        return signatures.read(child_main.ask(name, "signature")) if name else None
    except ApiError as error:
        if error.code in ("model_not_found", "model_damaged"):
            return None
        raise


def refit(
    fit: Callable[[TrainOptions, bool], T], options: TrainOptions, served: Signature | None
) -> tuple[T, TrainOptions]:
    """The fit that is to succeed `served`, and the options that it was made with.

    `fit` also takes whether the model will have to show that it beats the base rate.
    """
    if served is None:
        return fit(options, False), options
    vet, classes = signatures.has_skill(served) and not options.force, served.classes
    chosen = len(classes) == 2 and [*order_classes(set(classes), None)] != classes
    if chosen and "positive" not in options.model_fields_set:
        carrying = options.model_copy(update={"positive": classes[1]})
        try:
            return fit(carrying, vet), carrying
        except DataError as error:
            # The labels may lack that class, which is for the name to refuse.
            if error.code != "invalid_option":
                raise
    return fit(options, vet), options


def carried_conventions(
    own: Conventions, options: TrainOptions, served: Signature | None
) -> Conventions:
    """Where the new data shows no spelling of its own, callers keep the one that they use."""
    if served is None:
        return own
    old, as_they_stand = served.conventions, {*options.include, *options.numeric}
    sentinels = {k: v for k, v in old.sentinels.items() if k not in as_they_stand}
    update: dict[str, Any] = {
        "date_formats": old.date_formats | own.date_formats,
        "sentinels": sentinels | own.sentinels,
    }
    if old.decimal and not own.decimal and old.delimiter != own.delimiter:
        update |= {"decimal": old.decimal, "delimiter": old.delimiter}
    return own.model_copy(update=update)
