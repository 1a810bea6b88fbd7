"""Excel workbooks. A worksheet is written out as CSV, so that it is laid out by the same rules."""

import codecs
import csv
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple
from zipfile import BadZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from app.formats.csv.dialect import Dialect, detect
from app.formats.csv.reader import sheet_of_text
from app.formats.payload import Payload, filling, stream
from app.formats.sheet import Sheet, no_rows
from app.formats.zip import opened
from app.schemas.rows import TextOptions
from core.errors import DataError, quote, some
from core.notices import notice


class _Table(NamedTuple):
    title: str
    text: IO[bytes]
    dialect: Dialect


def read_sheet(payload: Payload, options: TextOptions, expected: Sequence[str]) -> Sheet:
    """The worksheet that is named; else the first that has an `expected` column, or any rows."""
    with opened(payload) as archive:
        size = sum(member.file_size for member in archive.infolist())
        payload.limit.check(size, "once unpacked, the workbook")
        if archive.testzip():  # Calamine would unpack more than a member declares.
            raise BadZipFile
    try:
        workbook = CalamineWorkbook.from_filelike(stream(payload.content))
        titles, found = _titles(workbook, options.sheet), None
        for table in _tables(workbook, titles, options, expected):
            found = found or table
            if not set(table.dialect.names).isdisjoint(expected):
                found = table
                break
    except CalamineError as error:
        raise DataError(
            "unreadable_file",
            f"the workbook cannot be read ({str(error)[:100]}); delete any cells that lie far "
            "from the table, or save it as CSV",
        ) from None
    if found is None:
        raise no_rows()
    message = f"Of the workbook's {len(titles)} sheets, {quote(found.title)} was read; see `sheet`."
    notices = [notice("chosen_sheet", message)] if len(titles) > 1 else []
    return sheet_of_text(found.text, found.dialect, notices)


def _titles(workbook: CalamineWorkbook, chosen: str | None) -> list[str]:
    sheets = {s.name: s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet}
    if chosen is None:
        return [title for title, s in sheets.items() if s.visible == SheetVisibleEnum.Visible]
    if chosen not in sheets:
        message = f"the workbook has no sheet {quote(chosen)}; it has {some(sheets, len(sheets))}"
        raise DataError("invalid_option", message)
    return [chosen]


def _tables(
    workbook: CalamineWorkbook, titles: list[str], options: TextOptions, expected: Sequence[str]
) -> Iterator[_Table]:
    options = options.model_copy(update={"delimiter": ","})
    for title in titles:
        worksheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
        if worksheet.start:
            text = _as_csv(worksheet.iter_rows(), options.decimal or ".")
            yield _Table(title, text, detect(text, options, expected))


def _as_csv(rows: Iterator[Sequence[object]], decimal: str) -> IO[bytes]:
    """Excel has only floats, so whole ones are written as it shows them: 7, not 7.0."""

    def spelt(number: float) -> object:
        return int(number) if number.is_integer() else repr(number).replace(".", decimal)

    with filling("the worksheet") as text:
        writer = csv.writer(codecs.getwriter("utf-8")(text))
        writer.writerows([spelt(c) if type(c) is float else c for c in row] for row in rows)
    return text
