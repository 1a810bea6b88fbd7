"""A term for each tag of a column whose cells are lists of strings."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from core.arrays import Floats, Integers
from core.data.levels import spelling_key
from core.terms.items import ItemCodes
from core.terms.vocabulary import Coder, VocabularyTerms


@dataclass(frozen=True, eq=False)
class Tags(VocabularyTerms):
    """A 0 or 1 for each tag of the vocabulary, whatever its case or outer spaces."""

    kind = "tags"

    @staticmethod
    def coder(codes: ItemCodes) -> Coder:
        return partial(_tag_codes, codes)

    def values(self, rows: Integers, terms: Integers, counts: Integers) -> Floats:
        return np.ones(len(terms))

    def own_names(self) -> list[str]:
        return [f"={tag}" for tag in self.vocabulary]

    @property
    def variances(self) -> Floats:
        return self.means * (1 - self.means)


def _tag_codes(codes: ItemCodes, tags: Iterable[str]) -> bytes:
    return codes(map(spelling_key, tags))
