"""A column's distinct texts with their counts, or a sample of them that no split of rows changes.

The sample is the texts of least hash. How small those hashes are tells how many texts there are.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from core.arrays import Integers
from core.data.table import Label, level_text

if TYPE_CHECKING:
    import polars as pl

_SIZE = 1024


@dataclass(frozen=True)
class Sample:
    """`counts` has the rows of each text in the sample, which is this `share` of all the texts."""

    counts: Counter[str] = field(default_factory=Counter)
    rows: int = 0
    share: float = 1.0

    @classmethod
    def of(cls, values: "list[Label] | pl.Series", counts: Integers) -> "Sample":
        rows, share = int(counts.sum()), 1.0
        if len(values) > _SIZE or not isinstance(values, list):
            import polars as pl

            texts = pl.Series(list(map(level_text, values))) if isinstance(values, list) else values
            hashes = texts.hash().to_numpy()
            ordered = np.sort(hashes)
            if len(starts := np.flatnonzero(ordered[1:] != ordered[:-1])) >= _SIZE:
                limit = ordered[starts[_SIZE - 1]]
                kept, share = np.flatnonzero(hashes <= limit), float(limit) / 2**64
                texts, counts = texts.gather(kept), counts[kept]
            totals = pl.DataFrame({"text": texts, "rows": counts}).group_by("text").sum()
            return cls(Counter(dict(totals.rows())), rows, share)
        found: Counter[str] = Counter()
        for value, count in zip(values, counts.tolist(), strict=True):
            found[level_text(value)] += count
        return cls(found, rows, share)

    def __add__(self, other: "Sample") -> "Sample":
        both = self.counts + other.counts
        least = Sample.of(list(both), np.array(list(both.values()), int))
        share = min(self.share, other.share, least.share)
        return Sample(least.counts, self.rows + other.rows, share)

    @property
    def distinct(self) -> float:
        """Exact for up to 1,024 texts, and usually within 3% beyond."""
        return min(len(self.counts) / self.share, self.rows)
