"""The columns of `input`, read as a prediction reads a request's cells.

What a spelling means is asked of the converters and of `Levels`; the SQL only lists their answers.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from math import isnan
from typing import NamedTuple

from app.columns.conventions import usual_types
from app.columns.converters import Category
from app.columns.missing import MISSING_VALUES
from app.columns.numeric import Numeric
from app.documents.sql.steps import Steps
from core.data.levels import BLANK, NULL_WORDS, TRUTHS, UNSEEN, spelling_key, value_key
from core.data.table import Categories
from core.terms.encoding import Encoding
from core.terms.expressions import Cell

_SPACES = " \t\n\r\xa0\u3000"
_ALWAYS_LISTED = ("", ".", *sorted(NULL_WORDS), *TRUTHS, "True", "TRUE", "False", "FALSE")
_NUMERAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_WITHOUT_ZEROS = (
    "LTRIM(CASE WHEN {0} LIKE '%.%' THEN RTRIM(RTRIM({0}, '0'), '.') ELSE {0} END, '0')"
)


class _Form(NamedTuple):
    """A way to simplify a cell's text, in `sql` and as the function `of`; and what texts mean."""

    sql: str
    of: Callable[[str], str]
    meanings: dict[str, int]


class CellReader:
    def __init__(self, encoding: Encoding, steps: Steps) -> None:
        self._inputs, self._types = encoding.inputs, usual_types(encoding)
        self._steps, self._dialect = steps, steps.dialect
        self._spaces = self._dialect.text(_SPACES)
        self._read: dict[Cell, str] = {}

    def read(self, cell: Cell) -> str:
        """The name of the value in `steps`."""
        if cell not in self._read:
            name = self._inputs.names[cell.column]
            given, held = self._steps.read(name), self._types[name]
            if isinstance(held, Category):
                sql = self._code(given, held, cell.column)
            else:
                assert isinstance(held, Numeric)
                sql = (self._word if cell.reading == "words" else self._value)(given, held)
            self._read[cell] = self._steps.share(sql)
        return self._read[cell]

    def unsound(self) -> list[str]:
        """The conditions on which a prediction would refuse a row, for the numbers read so far."""
        numbers = {c.column: name for c, name in self._read.items() if c.reading == "values"}
        largest = self._dialect.double(1e308)
        return [
            f"ABS({name}) > {largest}" + f" OR {name} IS NULL" * isnan(self._inputs.mean[column])
            for column, name in numbers.items()
        ]

    def _value(self, given: str, held: Numeric) -> str:
        dialect = self._dialect
        if held.kind == "boolean":
            truths = (
                f"CASE {self._key(given)} WHEN 'true' THEN '1' WHEN 'false' THEN '0' "
                f"ELSE {self._text(given)} END"
            )
            given = self._steps.share(truths)
        if held.kind == "date":
            number = f"{dialect.seconds.format(given)} / {dialect.double(86_400)}"
        else:
            number = (dialect.number or dialect.write("CAST({0} AS DOUBLE)", "{0}")).format(given)
        words = _spellings([*MISSING_VALUES, *held.missing.spellings, *held.words])
        listed = ", ".join(map(dialect.text, sorted(set(map(_key, words)))))
        value = self._steps.share(
            f"CASE WHEN {dialect.is_text.format(given)} AND {self._key(given)} IN ({listed}) "
            f"THEN NULL ELSE {number} END"
        )
        gaps = [
            dialect.is_nan.format(value),
            *(f"{value} = {dialect.double(g)}" for g in held.gaps),
        ]
        return f"CASE WHEN {' OR '.join(gaps)} THEN NULL ELSE {value} END"

    def _word(self, given: str, held: Numeric) -> str:
        places = {spelling_key(word): place for place, word in enumerate(held.words)}
        meanings = {text: places.get(spelling_key(text), -1) for text in _spellings(held.words)}
        return self._lookup([_Form(self._key(given), _key, meanings)], -1)

    def _code(self, given: str, held: Category, column: int) -> str:
        levels = self._inputs.levels[column]
        spare = {UNSEEN: levels.slots, BLANK: levels.slots + (-1 if levels.missing else 1)}

        def code(text: str) -> int:
            cell = held.convert_one(text)
            slot = (
                levels.find(cell.levels[0])
                if isinstance(cell, Categories) and cell.levels
                else BLANK
            )
            return spare.get(slot, slot)

        own = [*levels.names, *sorted(held.missing.spellings)]
        texts = _spellings([*own, *map(value_key, own), *_ALWAYS_LISTED])
        # With a space before it, no text is a level's exact name.
        key, padded = f"COALESCE({self._key(given)}, '')", {t: code(f"\t{t}") for t in texts}
        exact = {text: code(text) for text in texts}
        forms = [_Form(key, _key, padded), _Form(self._text(given), str, exact)]
        if numerals := sorted(filter(_NUMERAL.fullmatch, own), key=len):
            # A numeric column spells 7 as 7.0 or 7.00, and has lost the zeros of 007.
            bare = self._dialect.write(_WITHOUT_ZEROS, self._steps.share(key))
            forms.insert(0, _Form(bare, _without_zeros, {t: exact[t] for t in numerals}))
        return self._lookup(forms, spare[UNSEEN])

    def _lookup(self, forms: list[_Form], otherwise: int) -> str:
        """From the loosest form to the strictest, each lists what those before it mistake."""
        sql = str(otherwise)
        tables: list[tuple[_Form, dict[str, int]]] = []
        for form in forms:
            table: dict[str, int] = {}
            for text, meaning in form.meanings.items():
                found = otherwise
                for looser, listed in tables:
                    found = listed.get(looser.of(text), found)
                if found != meaning and (self._dialect.holds_nul or "\0" not in text):
                    table.setdefault(form.of(text), meaning)
            tables.append((form, table))
            if table:
                cases = " ".join(f"WHEN {self._dialect.text(k)} THEN {v}" for k, v in table.items())
                sql = f"CASE {self._steps.share(form.sql)} {cases} ELSE {sql} END"
        return sql

    def _text(self, given: str) -> str:
        return self._dialect.write("CAST({0} AS TEXT)", given)

    def _key(self, given: str) -> str:
        return self._dialect.write("LOWER(TRIM({0}, {1}))", self._text(given), self._spaces)


def _key(text: str) -> str:
    return text.strip(_SPACES).encode().lower().decode()


def _without_zeros(text: str) -> str:
    key = _key(text)
    return (key.rstrip("0").rstrip(".") if "." in key else key).lstrip("0")


def _spellings(texts: Iterable[str]) -> list[str]:
    """Some engines lower only A to Z, so other alphabets are listed in their usual cases."""
    found = []
    for text in texts:
        found.append(text)
        if not text.isascii():
            cases = [
                text.lower(),
                text.upper(),
                text.title(),
                text.capitalize(),
                spelling_key(text),
            ]
            found += [*cases, *(unicodedata.normalize("NFD", case) for case in (text, cases[0]))]
    return list(dict.fromkeys(found))
