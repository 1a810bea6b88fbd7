import csv
import io
import random

from app.cli.noticed import NoticedRows


def test_the_count_is_right_whatever_the_cells_and_the_chunks():
    chance = random.Random(0)

    def cell():
        return "".join(chance.choices(',"\r\na', k=chance.randrange(4)))

    for _ in range(500):
        rows = [[cell(), "0.5", cell()] for _ in range(chance.randrange(8))]
        text = io.StringIO()
        csv.writer(text).writerows([[cell(), "probability", "notices"], *rows])
        content, size = text.getvalue().encode(), chance.randrange(1, 30)
        noticed = NoticedRows()
        for start in range(0, len(content), size):
            noticed.feed(content[start : start + size])
        assert (noticed.rows, noticed.count) == (len(rows), sum(bool(row[2]) for row in rows))
