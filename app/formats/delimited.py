"""CSV and its relatives. Polars reads them; the csv module first rewrites any it would misread."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import IO

import numpy as np
import polars as pl

from app.formats.cells import Role
from app.formats.dialect import Dialect, detect, records
from app.formats.frames import loaded
from app.formats.numerals import point_is_decimal
from app.formats.payload import Payload
from app.formats.sheets import Loaded, Sheet, check_size, refuse_repeats
from app.formats.text import chunks, decoded, lines, stream
from app.schemas.conventions import Habits
from app.schemas.rows import TextOptions
from core.errors import DataError, quote
from core.options import Limits

_is_total = re.compile(r"\s*(grand )?totals?:?\s*", re.IGNORECASE).fullmatch
# A last line for the csv module that no valid text can equal.
_END = "\ud800"


def read_sheet(
    payload: Payload, options: TextOptions, expected: Sequence[str], habits: Habits
) -> Sheet:
    source, encoding = decoded(payload.content, options.encoding, habits.encoding)
    if payload.format == "tsv" and not options.delimiter:
        options = options.model_copy(update={"delimiter": "\t"})
    dialect = detect(source, options, expected, habits)
    spelling = replace(dialect.spelling, encoding=encoding)
    return sheet_of_text(source, replace(dialect, spelling=spelling))


def sheet_of_text(source: IO[bytes], dialect: Dialect) -> Sheet:
    """The columns of UTF-8 `source`, whose dialect is known."""
    return Sheet(dialect.names, partial(_load, source, dialect), dialect.named)


def _load(source: IO[bytes], dialect: Dialect, roles: Mapping[int, Role], limits: Limits) -> Loaded:
    refuse_repeats([dialect.names[at] for at, role in roles.items() if role != "skip"])
    check_size(1, len(dialect.names), limits)
    numeric = {at: role for at, role in roles.items() if role in ("guess", "number")}
    spelling = dialect.spelling_in(numeric)
    floats = _floats(source, dialect, numeric) if point_is_decimal(spelling) else set()
    frame = _read(source, dialect, floats, limits) if dialect.regular else None
    if frame is None:
        plain = replace(dialect, delimiter=",", quote='"', skip_lines=1)
        frame = _read(_rewritten(source, dialect), plain, floats, limits, rewritten=True)
    if frame is None:
        raise DataError("unreadable_file", "the text cannot be read as a table; set `delimiter`")
    label = next((at for at, role in roles.items() if role == "label"), None)
    frame = _without_empty_rows(frame, labelled=label is not None)
    if label:
        _refuse_totals(frame.to_series(0), frame.to_series(label))
    return loaded(frame, spelling)


def _floats(source: IO[bytes], dialect: Dialect, numeric: Mapping[int, Role]) -> set[int]:
    """The columns that Polars may parse as it reads, which is much faster than a later cast."""
    bare = {at for at in numeric if at in dialect.numeric and dialect.numeric[at].bare}
    # Among whole numbers, a leading zero anywhere would make the column one of codes.
    whole = {at for at in bare if numeric[at] == "guess" and not dialect.numeric[at].marks}
    if len(whole) * 5 < len(dialect.names) or _has_leading_zero(source, dialect.delimiter):
        return bare - whole
    return bare


def _has_leading_zero(source: IO[bytes], delimiter: str) -> bool:
    carried = b"\n"
    for chunk in chunks(source):
        codes = np.frombuffer(carried + chunk, np.uint8)
        before, after = codes[:-2], codes[2:]
        opens = (before == ord(delimiter)) | (before <= ord("'"))  # line ends, spaces and quotes
        if (opens & (codes[1:-1] == ord("0")) & (after - ord("0") < 10)).any():
            return True
        carried = chunk[-2:]
    return False


def _read(
    source: IO[bytes], dialect: Dialect, floats: set[int], limits: Limits, rewritten: bool = False
) -> pl.DataFrame | None:
    """The rows, or None unless each has exactly its cells: Polars would pad a short one."""
    width = len(dialect.names)
    delimiters, line_ends = _count(source, dialect)
    if not rewritten and line_ends * (width - 1) > 2 * delimiters + width:
        return None
    check_size(delimiters // max(width - 1, 1), width, limits)
    for typed in (floats, set()) if floats else (floats,):
        try:
            frame = pl.read_csv(
                stream(source),
                has_header=False,
                separator=dialect.delimiter,
                quote_char=dialect.quote,
                skip_lines=dialect.skip_lines,
                schema={str(at): pl.Float64 if at in typed else pl.String for at in range(width)},
                raise_if_empty=False,
            )
        except pl.exceptions.PolarsError:
            continue
        if rewritten:
            return frame
        frame = frame.head(max(frame.height - _blank_last_lines(source), 0))
        if not frame.to_series(-1).has_nulls():  # as a padded row would have
            return frame
        inside = pl.col(pl.String).str.count_matches(dialect.delimiter, literal=True).sum()
        between = delimiters - int(frame.select(inside).to_numpy().sum())
        return frame if between == frame.height * (width - 1) else None
    return None


def _count(source: IO[bytes], dialect: Dialect) -> tuple[int, int]:
    """The delimiters and line ends below the header."""
    above = b"".join(islice(stream(source), dialect.skip_lines))
    delimiter = ord(dialect.delimiter)
    delimiters, line_ends = -above.count(delimiter), -above.count(b"\n")
    for chunk in chunks(source):
        codes = np.frombuffer(chunk, np.uint8)
        delimiters += int(np.count_nonzero(codes == delimiter))
        line_ends += int(np.count_nonzero(codes == ord("\n")))
    return delimiters, line_ends


def _blank_last_lines(source: IO[bytes]) -> int:
    source.seek(max(source.seek(0, io.SEEK_END) - 1000, 0))
    tail = source.read()
    return max(tail[len(tail.rstrip(b"\r\n")) :].count(b"\n") - 1, 0)


def _rewritten(source: IO[bytes], dialect: Dialect) -> IO[bytes]:
    """The rows as plain CSV under a one-line header, or an error that names a ragged one."""
    width = len(dialect.names)
    plain = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    plain.write("-\n")
    writer = csv.writer(plain)
    with lines(source) as text:
        # A quote that is never closed would swallow the rest of the file, and this line with it.
        below = chain(islice(text, dialect.skip_lines, None), [_END])
        reader = records(below, dialect.delimiter, dialect.quote, dialect.padded)
        line = dialect.skip_lines + 1
        for cells in reader:
            if cells == [_END]:
                return plain.detach()
            if cells and cells[-1].rstrip().endswith(_END):
                break
            if len(cells) == width or (len(cells) > width and not "".join(cells[width:]).strip()):
                writer.writerow(cells[:width])
            elif "".join(cells).strip():
                raise _ragged(line, len(cells), dialect)
            line = dialect.skip_lines + reader.line_num + 1
    raise DataError(
        "unreadable_file",
        f"line {line} opens a quote that is never closed; close it, or double it inside quotes",
    )


def _ragged(line: int, found: int, dialect: Dialect) -> DataError:
    return DataError(
        "ragged_row",
        f"line {line} has {found:,} cell{'s' * (found != 1)}, but the "
        f"{'header' if dialect.named else 'first row'} has {len(dialect.names):,} when split at "
        f"{dialect.delimiter!r}; correct or remove the line, quote cells that hold the "
        "delimiter, or set `delimiter`",
    )


def _refuse_totals(first: pl.Series, labels: pl.Series) -> None:
    """A spreadsheet's row of sums would otherwise pass for a class of its own."""
    if len(first) < 2 or not _is_total(str(first[-1])) or labels[-1] is None:
        return
    if (first == first[-1]).sum() == 1:
        raise DataError(
            "invalid_value", f"the last row, {quote(first[-1])}, looks like totals; remove it"
        )


def _without_empty_rows(frame: pl.DataFrame, labelled: bool) -> pl.DataFrame:
    """Empty rows teach nothing. Among rows to score they stay, so that the reply lines up."""
    if not all(column.null_count() for column in frame.get_columns()):
        return frame
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    if labelled:
        return frame.filter(filled)
    return frame.head(int(filled.arg_true()[-1]) + 1) if filled.any() else frame
