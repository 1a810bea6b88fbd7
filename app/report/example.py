"""A curl command that scores one made-up row with a model."""

import json
import math
import shlex

import numpy as np

from app.report import wording
from app.schemas.conventions import conventions_of
from core.data.table import NUMERIC
from core.terms.encoding import Encoding

_MOST_COLUMNS = 100
_MOST_LEVELS = 20
_LONGEST_BODY = 8000


def curl_line(url: str, model_id: str, encoding: Encoding, needs_key: bool) -> str:
    key = ['-H "Authorization: Bearer $LOGITD_API_KEY"'] * needs_key
    rows = _rows(encoding)
    body = json.dumps({"model_id": model_id} | rows)
    if rows and len(body) <= _LONGEST_BODY:
        address, media_type, data = f"{url}/predict", "application/json", f"-d {shlex.quote(body)}"
    else:
        address, media_type = f"{url}/predict?model_id={model_id}", "text/csv"
        data = "--data-binary @rows.csv"
    lines = (f"curl {shlex.quote(address)}", *key, f"-H 'content-type: {media_type}'", data)
    return " \\\n  ".join(lines)


def _rows(encoding: Encoding) -> dict[str, object]:
    """A request's rows; none if even one would be too long to show."""
    if len(encoding.required) <= _MOST_COLUMNS:
        used = encoding.used.nonzero()[0].tolist()
        return {"features": [{encoding.names[c]: _typical(encoding, c) for c in used}]}
    if not NUMERIC.issuperset(encoding.kinds):
        return {}
    ends = conventions_of(encoding).indices or (1, len(encoding.names))
    shape = [1, ends[1] + 1 - ends[0]]
    return {"sparse": {"shape": shape, "indptr": [0, 1], "indices": [0], "data": [1]}}


def _typical(encoding: Encoding, column: int) -> object:
    """The commonest level, or the mean, rounded."""
    mean, kind = float(np.nan_to_num(encoding.inputs.mean[column])), encoding.kinds[column]
    if kind == "category":
        levels = encoding.inputs.levels[column]
        if levels.pooled or len(levels.names) > _MOST_LEVELS:
            return "example"  # Any one of so many might name a person.
        return max(zip(levels.shares, levels.names, strict=False), default=(0, None))[1]
    if kind == "vector":
        return [0] * round(min(mean, _LONGEST_BODY))
    if kind in ("text", "tags"):
        return "Some words" if kind == "text" else []
    if kind == "boolean":
        return mean >= 0.5
    if kind == "date":
        return wording.moment(mean).date().isoformat()
    deviation = float(encoding.inputs.deviation[column])
    if 0 < mean < 1 and math.isclose(deviation, math.sqrt(mean * (1 - mean))):
        return round(mean)  # The spread of a column of 0s and 1s, where 0.16 would be nonsense.
    value = round(mean, 1) if abs(mean) >= 1 else float(f"{mean:.2g}")
    return int(value) if value.is_integer() and abs(value) < 1e15 else value
