"""Which classes a page has room for, and the colour of each."""

from collections.abc import Sequence

from core.data.table import Label
from core.metrics.summary import Metrics

COLOURS = 10


class Palette:
    """The ten largest classes, in their own order. A colour is a class of the style sheet."""

    def __init__(self, classes: Sequence[Label], metrics: Metrics | None) -> None:
        support = {entry.label: entry.support for entry in metrics.per_class} if metrics else {}
        largest = sorted(range(len(classes)), key=lambda code: -support.get(classes[code], 0))
        self.codes = sorted(largest[:COLOURS])
        self.others = len(classes) - len(self.codes)

    def colour(self, code: int) -> str:
        return f"c{self.codes.index(code)}" if code in self.codes else "other"
