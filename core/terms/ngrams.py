"""The n-grams of a text, in any script: its words, pairs of words, and pieces of words.

"Win £50!" has the words `win`, `£`, `50` and `!`, pairs such as `win £`, and the pieces `wi*`,
`*in`, `win*` and so on, where * stands for the rest of a word, if it has any.
"""

import re
import unicodedata
from itertools import pairwise

from core.terms.items import ItemCodes

# Chinese and Japanese have no spaces, and about a word in each character or two.
IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# Nor have Thai, Lao, Burmese and Khmer. A phrase is then one word, known by its pieces.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"

_MARKS = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
_LETTER = rf"[^\W{IDEOGRAPHS}]"
# A vowel sign or an accent belongs to its word, though it is no \w.
find_words = re.compile(rf"{_LETTER}++(?:[{_MARKS}]++{_LETTER}*+)*+|\S").findall
_ZEROS = str.maketrans("123456789", "0" * 9)


def words_of(text: str) -> list[str]:
    """Without case. Each punctuation mark, symbol and ideograph is a word."""
    return find_words(unicodedata.normalize("NFKC", text).casefold())


def pieces_of(word: str) -> list[str]:
    """Its runs of 3 and 4 characters, counting each end as one. All digits are alike in them."""
    word = word.translate(_ZEROS)
    pieces: list[str] = []
    for size in (3, 4) if len(word) > 2 else (3,) * (len(word) - 1):
        pieces += f"{word[: size - 1]}*", f"*{word[1 - size :]}"
        pieces += [f"*{word[at : at + size]}*" for at in range(len(word) - size + 1)]
    return pieces


def is_piece(ngram: str) -> bool:
    return len(ngram) > 1 and "*" in ngram and " " not in ngram


class NgramCodes(dict[str, bytes]):
    """Gives a text's n-grams as their `codes`, end to end. One that has no code is left out.

    It keeps the codes of each known word and its pieces, so most words cost a single look-up.
    """

    def __init__(self, codes: ItemCodes) -> None:
        self.codes = codes

    def __missing__(self, word: str) -> bytes:
        found = self.codes([word, *pieces_of(word)])
        if word in self.codes.by_item:
            self[word] = found
        return found

    def with_pieces(self, ngram: str) -> bytes:
        """Its own code and, for a single word, those of its pieces."""
        return self.codes([ngram]) if " " in ngram or is_piece(ngram) else self[ngram]

    def __call__(self, text: str) -> bytes:
        words = words_of(text)
        return b"".join(map(self.__getitem__, words)) + self.codes(map(" ".join, pairwise(words)))
