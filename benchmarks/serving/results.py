"""The row that every serving benchmark gives."""

from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.tables import against

HEADER = ["workload", "logitd", "peer", "its figure", "ratio", "target", "remarks"]


@dataclass(frozen=True)
class Comparison:
    """Our figure beside the best peer's. Text in place of a figure says what went wrong."""

    title: str
    target: float
    ours: float | str
    peers: dict[str, float | str]
    show: Callable[[float], str]
    more_is_better: bool = False
    remarks: list[str] = field(default_factory=list)

    def cells(self):
        figures = {name: value for name, value in self.peers.items() if not isinstance(value, str)}
        best = (max if self.more_is_better else min)(figures, key=figures.get, default=None)
        others = [f"{name} {self._cell(self.peers[name])}" for name in self.peers if name != best]
        verdict = "", f"{self.target:g}x"
        if best and not isinstance(self.ours, str):
            ratio = self.ours / figures[best] if self.more_is_better else figures[best] / self.ours
            verdict = against(ratio, self.target)
        peer = (best, self.show(figures[best])) if best else ("", "")
        remarks = "; ".join(others + self.remarks)
        return [self.title, self._cell(self.ours), *peer, *verdict, remarks]

    def _cell(self, value):
        return value if isinstance(value, str) else self.show(value)
