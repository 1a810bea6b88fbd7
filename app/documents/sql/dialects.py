"""What differs between engines. Every name and text of the caller's is quoted here, by SQLGlot."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf, isinf

import sqlglot
from sqlglot import exp

from app.schemas.export import DialectName
from core.errors import DataError, quote

# Spark substitutes ${…} before it parses, even inside quotes.
_UNQUOTABLE = re.compile(r"([\x00-\x1f\x7f-\xa0]|\$(?=\{))")
_LONGEST_DOUBLE = 25
_ZONED = r"':[0-9.]+ ?[-+Z]'"


@dataclass(frozen=True)
class Dialect:
    """The templates take a column as {0}, but `array` takes an index, from 0, into the list {1}.

    `is_text` may be true of any column. `number` and `seconds` (since 1970, in UTC) fail on
    unreadable text, or else give infinity. `fence` stops the engine from pasting a subquery's
    expressions into each place that uses them. Without `float_literals`, 1e0 is a decimal.
    """

    name: DialectName
    array: str
    seconds: str
    is_nan: str
    is_text: str = "TRUE"
    number: str | None = None
    fence: str = ""
    float_literals: bool = True
    holds_nul: bool = True
    most_columns: float = inf
    folds_case: bool = True
    name_bytes: int | None = None
    not_in_names: str = r"\x00"
    _templates: dict[str, str] = field(default_factory=dict)

    def write(self, template: str, *arguments: str) -> str:
        """A template in DuckDB's SQL, with {0} and so on for arguments that are in this one."""
        if template not in self._templates:
            marked = template.format(*(f"argument{at}" for at in range(len(arguments))))
            written = sqlglot.transpile(marked, read="duckdb", write=self.name)[0]
            self._templates[template] = re.sub(r"argument(\d+)", r"{\1}", written)
        return self._templates[template].format(*arguments)

    def double(self, value: float) -> str:
        """Never an integer or a decimal, whose arithmetic differs."""
        text = repr(float(value))
        if isinf(value) and self.name == "sqlite":
            return text.replace("inf", "9e999")
        if isinf(value) or not self.float_literals:
            return self.write("CAST({0} AS DOUBLE)", f"'{text}'")
        return _with_exponent(value)

    def entry(self, index: str, table: Sequence[float]) -> str:
        """One constant, however long: a CASE for each would take engines minutes to plan."""
        width = _LONGEST_DOUBLE if self.name == "sqlite" else 0
        numbers = ",".join(_with_exponent(number).ljust(width) for number in table)
        return self.array.format(index, numbers)

    def text(self, value: str) -> str:
        if "\0" in value and not self.holds_nul:
            raise self.refusal(f"{quote(value)} has a NUL character", "train again without it")
        parts = [
            self.write("CHR({0})", str(ord(part)))
            if at % 2
            else exp.Literal.string(part).sql(self.name, copy=False)
            for at, part in enumerate(_UNQUOTABLE.split(value))
            if part
        ]
        return f"({' || '.join(parts)})" if len(parts) > 1 else "".join(parts) or "''"

    def identifier(self, name: str) -> str:
        if not name or re.search(self.not_in_names, name):
            reason = f"no column can be named {quote(name)}"
            raise self.refusal(reason, "rename it and train again")
        return exp.to_identifier(name, quoted=True).sql(self.name, copy=False)

    def identity(self, name: str) -> bytes:
        """What two names share if the engine takes them for one."""
        return (name.encode().lower() if self.folds_case else name.encode())[: self.name_bytes]

    def refusal(self, reason: str, remedy: str) -> DataError:
        message = f"this model cannot be written for {self.name}, since {reason}; {remedy}"
        return DataError("not_exportable", f"{message}, or choose another `dialect`")


def _with_exponent(value: float) -> str:
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


_DIALECTS = (
    Dialect(
        "duckdb",
        array="CAST('[{1}]' AS DOUBLE[])[CAST({0} AS INT) + 1]",
        seconds=f"CASE WHEN REGEXP_MATCHES(CAST({{0}} AS TEXT), {_ZONED}) "
        "THEN EPOCH(CAST({0} AS TIMESTAMPTZ)) ELSE EPOCH(CAST({0} AS TIMESTAMP)) END",
        is_nan="ISNAN({0})",
        is_text="TYPEOF({0}) = 'VARCHAR'",
    ),
    Dialect(
        "sqlite",
        # It has no arrays. Bytes are found without a scan, and a cast stops at the comma.
        array="CAST(SUBSTR(CAST('{1}' AS BLOB), "
        f"1 + {{0}} * {_LONGEST_DOUBLE + 1} * LENGTH(CAST(' ' AS BLOB)), "
        f"{2 * _LONGEST_DOUBLE}) AS REAL)",
        # A Julian day is rounded, but SQLite makes it from whole milliseconds.
        seconds="COALESCE(CASE WHEN TRIM({0}) LIKE '____-__-__%' "
        "THEN ROUND((JULIANDAY(TRIM({0})) - 2440587.5) * 86400000) / 1000 END, {0} * 0 + 9e999)",
        is_nan="FALSE",
        is_text="TYPEOF({0}) = 'text'",
        # A bare cast would take any text for 0.
        number="CASE WHEN CAST({0} AS NUMERIC) <> {0} THEN 9e999 ELSE CAST({0} AS REAL) END",
        fence=" LIMIT -1 OFFSET 0",
        most_columns=2000,
    ),
    Dialect(
        "postgres",
        array="(CAST('{{{1}}}' AS DOUBLE PRECISION[]))[CAST({0} AS INT) + 1]",
        seconds=f"CAST(CASE WHEN CAST({{0}} AS TEXT) ~ {_ZONED} "
        "THEN EXTRACT(EPOCH FROM CAST({0} AS TIMESTAMPTZ)) "
        "ELSE EXTRACT(EPOCH FROM CAST({0} AS TIMESTAMP)) END AS DOUBLE PRECISION)",
        is_nan="{0} = 'NaN'",
        is_text="PG_TYPEOF({0}) IN ('text', 'varchar', 'bpchar')",
        fence=" OFFSET 0",
        float_literals=False,
        holds_nul=False,
        most_columns=1664,
        folds_case=False,
        name_bytes=63,
    ),
    Dialect(
        "bigquery",
        array="[{1}][OFFSET(CAST({0} AS INT64))]",
        seconds="UNIX_MICROS(CAST({0} AS TIMESTAMP)) / 1e6",
        is_nan="IS_NAN({0})",
        most_columns=10_000,
        not_in_names=r"""[\x00-\x1f!"$()*,./;?@[\\\]^`{}~]""",
    ),
    Dialect(
        "snowflake",
        array="CAST(GET(PARSE_JSON('[{1}]'), CAST({0} AS INT)) AS DOUBLE)",
        seconds="CAST(DATE_PART(EPOCH_MICROSECOND, CAST({0} AS TIMESTAMP_TZ)) AS DOUBLE) / 1000000",
        is_nan="{0} = 'NaN'",
        float_literals=False,
        folds_case=False,
    ),
    Dialect(
        "spark",
        array="ARRAY({1})[CAST({0} AS INT)]",
        seconds="UNIX_MICROS(CAST({0} AS TIMESTAMP)) / 1e6",
        is_nan="ISNAN({0})",
        is_text="TYPEOF({0}) = 'string'",
        # Outside ANSI mode, a cast that fails gives null, which would pass for a gap.
        number="COALESCE(TRY_CAST({0} AS DOUBLE), IF({0} IS NULL, NULL, DOUBLE('inf')))",
        not_in_names=r"\x00|\$\{",
    ),
)
DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}
