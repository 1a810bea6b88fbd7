"""Predictions to bytes: JSON as `PredictResponse` describes it, or CSV."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import orjson

from core.data.table import level_text
from core.model import Explanation, Model, Prediction

_COLUMNS_A_NOTICE = 5
_is_formula = re.compile(r"[\t\r]|\s*[=+\-@](?![0-9.]*\Z)").match


def json_reply(model_id: str, model: Model, prediction: Prediction) -> bytes:
    classes = model.classes
    binary = len(classes) == 2
    reply: dict[str, Any] = {
        "model_id": model_id,
        "classes": classes,
        "predictions": [classes[index] for index in prediction.indices.tolist()],
        "probabilities" if binary else "class_probabilities": np.ascontiguousarray(
            prediction.probabilities
        ),
        "notices": prediction.notices,
    }
    if prediction.explanation is not None:
        reply["explanations"] = _explanations(prediction.explanation, binary)
    return orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)


def csv_reply(model: Model, prediction: Prediction, kept: Mapping[str, list[str]]) -> bytes:
    """Kept cells are the caller's own, and go back verbatim. Names and classes are made inert."""
    classes = [level_text(label) for label in model.classes]
    shown = [_inert(name) for name in classes]
    names = ["probability"] if len(classes) == 2 else [f"probability_{name}" for name in classes]
    rows = len(prediction.indices)
    probabilities = [
        orjson.dumps(column, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].decode().split(",")
        for column in np.ascontiguousarray(prediction.probabilities.reshape(rows, -1).T)
    ]
    predictions = map(shown.__getitem__, prediction.indices.tolist())
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*map(_inert, kept), "prediction", *names, "notices"])
    writer.writerows(
        zip(*kept.values(), predictions, *probabilities, _row_notices(prediction), strict=True)
    )
    return text.getvalue().encode()


def _inert(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if _is_formula(text) else text


def _row_notices(prediction: Prediction) -> list[str]:
    found: dict[int, list[str]] = defaultdict(list)
    for code, column, mask in prediction.flags:
        item = f"{code}: {column[:60]}"
        for row in np.flatnonzero(mask).tolist():
            found[row].append(item)
    cells = [""] * len(prediction.indices)
    for row, items in found.items():
        more = len(items) - _COLUMNS_A_NOTICE
        cells[row] = "; ".join(items[:_COLUMNS_A_NOTICE]) + (f"; {more} more" if more > 0 else "")
    return cells


def _explanations(explanation: Explanation, binary: bool) -> list[dict[str, Any]]:
    baseline = explanation.baseline[0].item() if binary else explanation.baseline.tolist()
    parts: Iterable[dict[str, Any]]
    if isinstance(explanation.contributions, list):
        parts = _sparse_contributions(explanation.columns, explanation.contributions, binary)
    else:
        by_class = explanation.contributions
        by_row = by_class[0] if binary else by_class.transpose(1, 2, 0)
        parts = (dict(zip(explanation.columns, row, strict=True)) for row in by_row.tolist())
    return [{"baseline": baseline, "contributions": part} for part in parts]


def _sparse_contributions(
    columns: tuple[str, ...], matrices: list[Any], binary: bool
) -> list[dict[str, Any]]:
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
