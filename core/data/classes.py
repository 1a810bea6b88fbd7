"""From the labels that occur to a model's classes, in order, and any doubts about them."""

import re
from collections import Counter

from core.data.levels import commonest_spellings, in_order, spelling_key, value_key
from core.data.table import Label, level_text
from core.errors import DataError, near_miss, quote, some
from core.notices import Notice, notice

_YES = frozenset({"yes", "y", "true", "t", "1", "1.0"})
_NO = frozenset({"no", "n", "false", "f", "0", "0.0"})
_SAYS_POSITIVE = _YES | {"positive", "pos", "present", "success"}
_PUNCTUATION = re.compile(r"(?<=[^\W\d])[\s_-]+(?=[^\W\d])|[.!'\"]+$|^['\"]+")
_LONGEST_ABBREVIATION = 3
# A label may be a slip for one that is this many times as common, among so few classes.
_SLIP_RATIO, _SLIP_CLASSES = 20, 50


def merge_spellings(
    rows: Counter[Label], target: str | None, *, merge: bool
) -> tuple[dict[Label, Label], list[Notice]]:
    """Each label as given, and the class that it means."""
    if not merge or not any(isinstance(value, str) for value in rows):
        return {value: value for value in rows}, []
    names = commonest_spellings({str(value): count for value, count in rows.items()})
    spelling: dict[Label, Label] = {text: name for text, name in names.items() if name}
    if _are_symbols(set(spelling.values())):
        spelling = {text: text.strip() for text, name in names.items() if name}
    if len(set(spelling.values())) == len(spelling):
        return spelling, []
    message = f"Labels in {quote(target)} that differ only in case or outer spaces were merged."
    return spelling, [notice("merged_levels", message, [str(target)])]


def _are_symbols(merged: set[Label]) -> bool:
    """Whether case is all that tells the classes apart, as in the genotypes AA, Aa and aa."""
    key = spelling_key(str(next(iter(merged)))) if len(merged) == 1 else ""
    return 0 < len(key) <= 2 and key not in _YES | _NO


def order_classes(found: set[Label], positive: Label | None) -> tuple[Label, ...]:
    """Sorted in the same way whatever format they came in, but with `positive` last."""
    texts = in_order(value for value in found if isinstance(value, str))
    classes = (*sorted(value for value in found if not isinstance(value, str)), *texts)
    if positive is None or len(classes) < 2:
        return classes
    index = find_class(positive, classes)
    if index is None or len(classes) > 2:
        raise DataError(
            "invalid_option",
            f"positive is {quote(positive)}, but it must be one of exactly two classes; "
            f"the labels are {some(classes, len(classes))}",
        )
    return classes[1 - index], classes[index]


def check_classes(classes: tuple[Label, ...], rows: int, max_classes: int) -> None:
    """Refuse labels that cannot be classes: too few, too many, or measurements."""
    count = len(classes)
    if count == 0:
        raise DataError("no_rows", "there are no labelled rows to learn from")
    if count == 1:
        raise DataError(
            "one_class",
            f"every label is {quote(classes[0])}: one class only, and a model needs at least two",
        )
    fractional = any(isinstance(value, float) and not value.is_integer() for value in classes)
    crowded = count > rows / 2
    if (fractional and count > 2 and (count > 10 or crowded)) or (count > 10 and crowded):
        raise DataError(
            "continuous_label",
            f"the label has {count:,} distinct values in {rows:,} rows, so it looks continuous or "
            "like an ID; logistic regression needs classes, so choose another target or bin it",
        )
    if count > max_classes:
        raise DataError(
            "too_many_classes",
            f"the label has {count:,} distinct values, over the limit of {max_classes:,} classes "
            "(LOGITD_MAX_CLASSES); if it is continuous, bin it",
        )


def find_class(value: Label, classes: tuple[Label, ...]) -> int | None:
    """Which class a value names, even if a query string or a file has lost its type or case."""
    texts = [level_text(name) for name in classes]
    for key in (str, lambda text: value_key(spelling_key(text))):
        keys = [key(text) for text in texts]
        if keys.count(wanted := key(level_text(value))) == 1:
            return keys.index(wanted)
    return classes.index(value) if value in classes else None


def doubt_classes(
    rows: dict[Label, int], target: str | None, positive: Label | None
) -> list[Notice]:
    """Notices about word labels. `rows` counts each class's rows, in the classes' order."""
    words = {name: count for name, count in rows.items() if isinstance(name, str)}
    columns, notices = [target] if target else [], []
    if pairs := _lookalikes(words):
        shown = "; ".join(f"{quote(one)} and {quote(other)}" for one, other in pairs[:10])
        message = (
            f"These labels may be spellings of one class, yet each is a class of its own: {shown}. "
            "If they mean the same, spell them alike and train again."
        )
        notices.append(notice("similar_labels", message, columns))
    if len(words) == 2 and positive is None:
        first, second = words
        plain = spelling_key(second) in _SAYS_POSITIVE or not any(map(str.isalpha, second))
        if words[second] > words[first] and not plain:
            message = (
                f"The probabilities are of {quote(second)}, which sorts last but is the commoner "
                f"class. For those of {quote(first)}, name it in `positive`."
            )
            notices.append(notice("positive_class", message, columns))
    return notices


def _lookalikes(rows: dict[str, int]) -> list[tuple[str, str]]:
    """Pairs that differ in case or punctuation, as words for yes or no, by a cut, or by a slip."""
    keys = {name: _PUNCTUATION.sub("", spelling_key(name)) for name in rows}
    found = set(keys.values())
    # Among other grades or characters, a T and a 1 are not answers.
    if found <= _YES | _NO or found & {"yes", "no", "true", "false"}:
        keys = {n: "yes" if key in _YES else "no" if key in _NO else key for n, key in keys.items()}
    owners = {key: name for name, key in reversed(keys.items())}
    pairs = []
    for name, key in keys.items():
        twins = [key]
        # Capitals that begin one another, such as A and AAA, are grades.
        if key.isalpha() and not (name.isupper() and len(key) <= _LONGEST_ABBREVIATION):
            twins += [key[:cut] for cut in range(1, min(_LONGEST_ABBREVIATION + 1, len(key) - 1))]
        if key.isalpha() and len(rows) <= _SLIP_CLASSES:
            common = (k for k, n in owners.items() if rows[n] >= _SLIP_RATIO * rows[name])
            twins.append(near_miss(key, (k for k in common if abs(len(k) - len(key)) < 2)) or key)
        if twin := next((owners[k] for k in twins if owners.get(k, name) != name), None):
            pairs.append((twin, name))
    return pairs
