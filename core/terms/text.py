"""A term for each common n-gram of a column of prose."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import Floats, Integers
from core.matrix.blocks import Ragged
from core.terms.drawings import Drawing, Words
from core.terms.group import require
from core.terms.items import ItemCodes, tally
from core.terms.ngrams import UNSPACED, NgramCodes, is_piece, spell
from core.terms.vocabulary import Coder, VocabularyTerms

# The card lists about so many coefficients of a column, for so many n-grams at least and at most.
_LISTED_WEIGHTS, _LEAST_LISTED, _MOST_LISTED = 5_000, 20, 200
_has_digit = re.compile("[0-9]").search
_is_unspaced = re.compile(f"[{UNSPACED}]").search


@dataclass(frozen=True, eq=False)
class Text(VocabularyTerms):
    """Sublinear TF-IDF: (1 + ln count) × (1 − ln share), with each row scaled to length 1."""

    kind = "text"

    @staticmethod
    def coder(codes: ItemCodes) -> Coder:
        return NgramCodes(codes)

    def values(self, rows: Integers, terms: Integers, counts: Integers) -> Floats:
        values: Floats = (np.log(counts) + 1) * self._idf.take(terms)
        return values / np.sqrt(np.bincount(rows, values * values)).take(rows)

    def own_names(self) -> list[str]:
        return [f" has {spell(ngram)}" for ngram in self.vocabulary]

    def check(self) -> None:
        require(all(len(n) > 2 for n in self.vocabulary), "vocabulary", "has too short an n-gram")
        super().check()

    def unlisted(self, weights: Floats) -> Integers:
        """All but the strongest n-grams."""
        room = np.clip(_LISTED_WEIGHTS // len(weights), _LEAST_LISTED, _MOST_LISTED)
        strengths = np.abs(weights[:, : len(self.vocabulary)]).max(axis=0)
        return np.argsort(-strengths, kind="stable")[room:]

    def drawings(self, weights: Floats) -> Sequence[Drawing]:
        """What each word, with its pieces, or each pair adds to a text of the usual length.

        Numbers of one length have the same pieces, and would crowd the words out.
        """
        whole = (n for n in self.vocabulary if not is_piece(n) or _is_unspaced(n))
        words = [ngram for ngram in whole if not _has_digit(ngram)]
        rows, terms, counts = tally(list(map(NgramCodes(self.codes).with_pieces, words)))
        usual = np.sqrt(self.shares @ np.square(self._idf[:-1]))
        values = (np.log(counts) + 1) * self._idf.take(terms) / usual
        log_odds = Ragged(rows, terms, values, (len(words), self.width)).times_by_row(weights)
        shares = self.shares.take(np.frombuffer(self.codes(words), np.int32))
        return [Words(self.column, list(map(spell, words)), log_odds, shares)]

    @cached_property
    def _idf(self) -> Floats:
        """The blank's is last."""
        return np.append(1 - np.log(self.shares), 1)
