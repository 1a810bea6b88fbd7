"""Prometheus series for each served name, from the totals that `Monitor` keeps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily

_COUNTERS = {
    "rows": ("rows", "Rows scored."),
    "class": ("predictions", "Rows predicted as each class."),
    "missing": ("missing_cells", "Cells with no value."),
    "unseen": ("unseen_cells", "Cells with a level that the model does not know."),
    "out_of_range": ("out_of_range_cells", "Cells far outside what training saw."),
}


@dataclass
class NameMetrics:
    totals: Mapping[str, Mapping[str, float]]

    def collect(self) -> Iterator[Metric]:
        counters = {
            kind: CounterMetricFamily(f"logitd_name_{ending}", meaning, labels=("name", "class"))
            for kind, (ending, meaning) in _COUNTERS.items()
        }
        meaning = "P(y = 1) or, with more than two classes, the greatest probability."
        scores = HistogramMetricFamily("logitd_name_score", meaning, labels=("name",))
        for name, series in self.totals.items():
            buckets = []
            for key, value in series.items():
                kind, *label = key.split(":", 1)
                if kind in counters:
                    counters[kind].add_metric((name, *label), value)
                elif kind == "score":
                    buckets.append((label[0], value))
            scores.add_metric((name,), [*buckets, ("+Inf", series["rows"])], series["score_sum"])
        yield from (*counters.values(), scores)
