"""A model's answers for labelled rows, from which its metrics follow."""

from dataclasses import replace

import numpy as np

from core.data.classes import find_class
from core.data.labels import Piece, dropped_rows, resolve, to_piece
from core.data.table import Examples, Label
from core.errors import DataError, quote, some
from core.formula.formula import counts_in
from core.formula.rows import as_trials
from core.metrics.tally import Scored
from core.model import Model
from core.notices import Notice


def score_examples(
    model: Model, examples: Examples, target: str | None, weight: str | None
) -> tuple[Scored, int, list[Notice]]:
    """The scores, and of how many of the caller's rows: those with a label and a weight."""
    table, aside = examples.table, {target, weight}
    if target not in table.names and (counts := counts_in(target)):
        aside |= {name for count in counts for name in count.columns} - set(model.encoding.names)
        trials = as_trials(counts, weight, examples, np.arange(table.rows))
        resolved = resolve(None, None, trials)
    else:
        resolved = resolve(target, weight, examples)
    if not table.named:
        table = replace(table, names=_by_position(model, table.names, aside), named=True)
        resolved = resolved._replace(table=replace(resolved.table, names=table.names))
    piece = to_piece(None, resolved, [_class_of(v, model) for v in resolved.labels.levels])
    if not len(piece.labels):
        raise DataError("no_rows", "there are no labelled rows to evaluate")
    try:
        scored, notices = score_piece(model, piece)
    except DataError:
        model.scores(table)  # To name the row as the caller counts it.
        raise
    if dropped := resolved.table.rows - len(piece.labels):
        notices.append(dropped_rows(dropped, [target]))
    return scored, len(piece.labels if piece.groups is None else np.unique(piece.groups)), notices


def score_piece(model: Model, piece: Piece) -> tuple[Scored, list[Notice]]:
    """The model's answers for the rows, and notices of what it never saw in training."""
    scores, unseen = model.scores(piece.table)
    log_probabilities = model.loss.log_probabilities(scores)
    scored = Scored(log_probabilities, piece.labels, piece.weights, model.threshold)
    return scored, unseen.notices() if unseen else []


def _by_position(model: Model, given: tuple[str, ...], labels: set[str | None]) -> tuple[str, ...]:
    """Unnamed columns are the model's, in order, once the target and weight are set aside."""
    count, wanted = sum(name not in labels for name in given), model.encoding.names
    if count != len(wanted):
        raise DataError(
            "wrong_feature_count", f"each row has {count} features; the model takes {len(wanted)}"
        )
    names = iter(wanted)
    return tuple("\0" + name if name in labels else next(names) for name in given)


def _class_of(value: Label, model: Model) -> int:
    if (index := find_class(value, model.classes)) is not None:
        return index
    if isinstance(value, str) and not value.strip():
        return -1
    raise DataError(
        "unknown_label",
        f"the label {quote(value)} is not one of the model's classes, "
        f"{some(model.classes, len(model.classes))}",
    )
