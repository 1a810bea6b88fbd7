"""One small table, whose answers are known, and the containers that people put tables in."""

import io
import zipfile

import pytest
import xlsxwriter

LABELS = [0, 0, 0, 1, 0, 1, 1, 1]
# ln(1/3) at x = 1.5 and ln(3) at x = 2.5
COEFFICIENTS = pytest.approx([-4.394449, 2.197225], abs=1e-5)
ROWS = [["x", "y"], *map(list, zip([1.5] * 4 + [2.5] * 4, LABELS, strict=True))]
TEXT = "".join(f"{x},{y}\n" for x, y in ROWS)


def zipped(members):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return sink.getvalue()


def workbook(corner=(0, 0), **sheets):
    sink = io.BytesIO()
    with xlsxwriter.Workbook(sink, {"default_date_format": "d mmm yy"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for at, row in enumerate(rows, corner[0]):
                sheet.write_row(at, corner[1], row)
    return sink.getvalue()
