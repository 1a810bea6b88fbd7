"""Whether a column of text holds sentences, rather than names, addresses, codes or labels."""

import re

from app.columns.identifiers import text_reason
from app.columns.sample import Sample
from core.terms.ngrams import IDEOGRAPHS, UNSPACED, find_words

# Fewer texts than this, or more rows for each, are the levels of a category.
_FEW_TEXTS, _ROWS_A_TEXT = 50, 20
_SENTENCE_SHARE = 1 / 3
_LOOKED_AT = 300
# In words: no name or address is as long as the first, and few names are as the second.
_LONG, _LONG_NAME, _SHORT = 15, 7, 4

_ideographs = re.compile(f"[{IDEOGRAPHS}]").subn
_unspaced = re.compile(f"[{UNSPACED}]").subn
_has_digit = re.compile(r"\d").search
_is_address = re.compile(r"\W*\d.*|(?:.*[,，\n]){2}.*", re.DOTALL).fullmatch


def is_prose(texts: Sample) -> bool:
    varied = texts.distinct > max(_FEW_TEXTS, texts.rows / _ROWS_A_TEXT)
    if not (varied or text_reason(texts) == "unique text"):
        return False
    seen = sorted(filter(str.strip, texts.counts))
    seen = seen[:: len(seen) // _LOOKED_AT + 1]
    return sum(_is_sentence(text[:500]) for text in seen) > _SENTENCE_SHARE * len(seen)


def _is_sentence(text: str) -> bool:
    rest, ideographs = _ideographs(" ", text)
    rest, letters = _unspaced(" ", rest)
    # Only the first word between two spaces counts, so a path or a code is one word at most.
    firsts = (next(filter(_is_word, find_words(run)), "") for run in rest.split())
    words = list(filter(None, firsts))
    count = len(words) + ideographs / 1.6 + letters / 5
    lower = sum(map(str.islower, words))
    # Names and addresses are in capitals, where the script has them.
    uncapitalised = count >= _SHORT and lower > len(words) / 2 and lower > 1
    if count >= _LONG:
        return True
    if _has_digit(text):
        return uncapitalised and lower >= _SHORT and not _is_address(text)
    caseless = text.lower() == text.upper()
    return uncapitalised or count >= (_SHORT + 1 if caseless else _LONG_NAME)


def _is_word(word: str) -> bool:
    return word[0].isalpha() and not _has_digit(word)
