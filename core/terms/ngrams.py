"""The n-grams of a text, in any script: its words, pairs of words, and pieces of words.

A word has a space on each side, and its pieces are the runs of 3 and 4 characters in that, with 0
for any digit. So "Win 25!" has " win ", " wi", "win", "in ", " win", "win ", " 25 ", " 00", "00 "
and " ! ", and the pairs "win 25" and "25 !".
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import pairwise
from operator import itemgetter

from core.terms.items import ItemCodes

# Chinese and Japanese have no spaces, and about a word in each character or two.
IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# Nor have Thai, Lao, Burmese and Khmer. A phrase is then one word, known by its pieces.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"

_MARKS = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
_LETTER = rf"[^\W{IDEOGRAPHS}]"
# A vowel sign or an accent belongs to its word, though it is no \w.
find_words = re.compile(rf"{_LETTER}++(?:[{_MARKS}]++{_LETTER}*+)*+|\S").findall
_BETWEEN_IDEOGRAPHS = re.compile(f"(?<=[{IDEOGRAPHS}]) (?=[{IDEOGRAPHS}])")
_ZEROS = str.maketrans("123456789", "0" * 9)


def words_of(text: str) -> list[str]:
    """Without case. Each punctuation mark, symbol and ideograph is a word."""
    return find_words(unicodedata.normalize("NFKC", text).casefold())


def spell(ngram: str) -> str:
    """As people are shown it: a word or a pair bare, and a piece with * where its word goes on."""
    if not is_piece(ngram):
        return _BETWEEN_IDEOGRAPHS.sub("", ngram.strip())
    return f"*{ngram}*".replace("* ", "").replace(" *", "")


def is_piece(ngram: str) -> bool:
    return " " not in ngram[1:-1] and not ngram[0] == ngram[-1] == " "


class NgramCodes(dict[str, bytes]):
    """Gives a text's n-grams as their `codes`, end to end. One that has no code is left out.

    It keeps the codes of each known word and its pieces, so most words cost a single look-up.
    """

    def __init__(self, codes: ItemCodes) -> None:
        self.codes = codes

    def __missing__(self, word: str) -> bytes:
        whole = f" {word} "
        cut = _CUTTERS[len(whole)] if len(whole) < len(_CUTTERS) else _cutter(len(whole))
        found = self.codes((whole, *cut(whole if word.isalpha() else whole.translate(_ZEROS))))
        if whole in self.codes.by_item:
            self[word] = found
        return found

    def with_pieces(self, ngram: str) -> bytes:
        """Its own code and, for a single word, those of its pieces."""
        return self[ngram[1:-1]] if ngram[0] == ngram[-1] == " " else self.codes((ngram,))

    def __call__(self, text: str) -> bytes:
        words = words_of(text)
        return b"".join(map(self.__getitem__, words)) + self.codes(map(" ".join, pairwise(words)))


def _cutter(length: int) -> Callable[[str], Sequence[str]]:
    """What gives the shorter runs of 3 and 4 characters in a string of this length."""
    runs = [slice(at, at + n) for n in (3, 4) if n < length for at in range(length - n + 1)]
    return itemgetter(*runs) if runs else lambda _: ()


_CUTTERS = list(map(_cutter, range(40)))
