"""Reading a document from outside. What passes here must be safe to score, show and report on."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from pydantic import ValidationError

from app.schemas.document import FORMAT_VERSION, EncodedFeature, PortableModel, describe
from app.schemas.query import validated
from app.schemas.train import TrainOptions
from core.boundary import CELLS, Boundary
from core.encoding import Encoding
from core.errors import DataError, quote, some
from core.metrics import Metrics
from core.options import Limits


def read_document(content: bytes, limits: Limits) -> PortableModel:
    """The document, checked, and with whatever a hand-written one leaves out filled in."""
    try:
        document = PortableModel.model_validate_json(content)
    except ValidationError as error:
        raise _unreadable(error) from None
    return document
