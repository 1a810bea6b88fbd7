"""Explanations and reasons as JSON objects. A template takes a whole batch's numbers at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from app.replies.writer import dumps, spelt
from core.arrays import Integers, Mask
from core.model import Prediction
from core.stats.reasons import largest


def explanations(prediction: Prediction, good: Mask | None) -> bytes:
    explanation, binary = prediction.explanation, prediction.probabilities.ndim == 1
    assert explanation
    baseline = dumps(explanation.baseline[0].item() if binary else explanation.baseline.tolist())
    by_class, same = explanation.contributions, np.zeros(len(prediction.indices), int)
    if isinstance(by_class, list):
        inside, cells = b"%s", list(map(dumps, _sparse(explanation.columns, by_class, binary)))
    else:
        slot = b":%s" if binary else b":[%s]"
        names = (dumps(name).replace(b"%", b"%%") for name in explanation.columns)
        inside = b"{%s}" % b",".join(name + slot for name in names)
        by_cell = by_class.reshape(len(by_class), -1)
        cells = spelt(by_cell[0] if binary else by_cell.T)
    return _filled([b'{"baseline":%s,"contributions":%s}' % (baseline, inside)], same, cells, good)


def reasons(prediction: Prediction, count: int, good: Mask | None) -> bytes:
    assert prediction.explanation
    columns, values = largest(prediction.explanation, prediction.indices, count)
    present, known = columns >= 0, prediction.explanation.columns
    distinct, codes = np.unique(columns[present], return_inverse=True)
    cells: list[bytes] = [b""] * (2 * len(codes))
    cells[::2] = np.array([dumps(known[at]) for at in distinct], object).take(codes).tolist()
    cells[1::2] = spelt(values[present])
    templates = [b"[%s]" % b",".join([b'{"column":%s,"value":%s}'] * n) for n in range(count + 1)]
    return _filled(templates, present.sum(axis=1), cells, good)


def _filled(
    templates: list[bytes], chosen: Integers, cells: Sequence[bytes], good: Mask | None
) -> bytes:
    """Each `good` row's `chosen` template, filled from `cells` in turn; null for the others."""
    if good is not None:
        chosen, given = np.full(len(good), -1), chosen
        chosen[good] = given
    rows = np.array([*templates, b"null"], object).take(chosen).tolist()
    return b"[%s]" % b",".join(rows) % tuple(cells)


def _sparse(columns: tuple[str, ...], matrices: list[Any], binary: bool) -> list[dict[str, Any]]:
    """Only the columns that a row has: the rest contribute nothing."""
    rows: list[dict[str, Any]] = [{} for _ in range(matrices[0].shape[0])]
    for index, matrix in enumerate(matrices):
        entries = matrix.tocoo()
        for row, column, value in zip(
            entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), strict=True
        ):
            if binary:
                rows[row][columns[column]] = value
            else:
                rows[row].setdefault(columns[column], [0.0] * len(matrices))[index] = value
    return rows
