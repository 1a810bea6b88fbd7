"""Prometheus metrics. Those of requests are known at start-up, so no caller can add a label."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from app.edge.counters import SharedCounters

if TYPE_CHECKING:
    from prometheus_client import Metric

Operation = tuple[str, str]  # A method and a route's template.
UNROUTED: Operation = ("other", "other")

_STATUSES = (200, 201, 202, 204, 304, 307, 400, 401, 403, 404, 405, 408, 409, 413, 415, 422, 429)
_STATUS_LABELS = (*map(str, _STATUSES), "500", "503", "other")
_BOUNDS = (1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 600)

# The cells: two for the whole worker, then a block for each operation.
_IN_FLIGHT, _ROWS, _FIRST_BLOCK = range(3)
_STATUS_CELLS = {int(label): cell for cell, label in enumerate(_STATUS_LABELS[:-1])}
_BUCKETS = len(_STATUS_LABELS)
_SECONDS = _BUCKETS + len(_BOUNDS) + 1
_BLOCK = _SECONDS + 1


class Metrics:
    def __init__(self, operations: Iterable[Operation]) -> None:
        known = sorted({*operations, UNROUTED})
        self._blocks = {name: _FIRST_BLOCK + index * _BLOCK for index, name in enumerate(known)}
        self._counters = SharedCounters(_FIRST_BLOCK + len(known) * _BLOCK)
        self._cells = self._counters.cells

    def begin(self) -> None:
        self._cells[_IN_FLIGHT] += 1

    def end(self, operation: Operation, status: int, seconds: float) -> None:
        cells = self._cells
        block = self._blocks.get(operation) or self._blocks[UNROUTED]
        cells[_IN_FLIGHT] -= 1
        cells[block + _STATUS_CELLS.get(status, _BUCKETS - 1)] += 1
        cells[block + _BUCKETS + bisect_left(_BOUNDS, seconds)] += 1
        cells[block + _SECONDS] += seconds

    def count_rows(self, rows: int) -> None:
        self._cells[_ROWS] += rows

    def workers(self) -> int:
        return len(self._counters.live_rows())

    def close(self) -> None:
        self._counters.close()

    def render(self, by_name: Mapping[str, Mapping[str, float]]) -> bytes:
        # Slow to import, and start-up can do without.
        from prometheus_client import generate_latest

        from app.edge.name_metrics import NameMetrics

        return generate_latest(self) + generate_latest(NameMetrics(by_name))

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client import core

        totals = self._counters.rows().sum(axis=0)
        requests = core.CounterMetricFamily(
            "logitd_requests", "Requests answered.", labels=("method", "route", "status")
        )
        durations = core.HistogramMetricFamily(
            "logitd_request_duration_seconds", "Time to answer.", labels=("method", "route")
        )
        for operation, start in self._blocks.items():
            block = totals[start : start + _BLOCK]
            for status, count in zip(_STATUS_LABELS, block[:_BUCKETS], strict=True):
                if count:
                    requests.add_metric((*operation, status), count)
            if block.any():
                bounds = (*(str(float(bound)) for bound in _BOUNDS), "+Inf")
                buckets = zip(bounds, block[_BUCKETS:_SECONDS].cumsum(), strict=True)
                durations.add_metric(operation, list(buckets), block[_SECONDS])
        yield requests
        yield durations
        yield core.CounterMetricFamily("logitd_predicted_rows", "Rows scored.", totals[_ROWS])

        live = self._counters.live_rows()
        in_flight = live[:, _IN_FLIGHT].sum()
        yield core.GaugeMetricFamily("logitd_requests_in_flight", "Requests under way.", in_flight)
        yield core.GaugeMetricFamily("logitd_workers", "Worker processes running.", len(live))
