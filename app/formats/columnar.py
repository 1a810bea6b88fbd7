"""Parquet and Arrow, whose columns come with types."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import polars as pl

from app.formats.cells import Role
from app.formats.frames import raw
from app.formats.payload import Payload
from app.formats.sheets import Loaded, Sheet, check_size
from app.formats.spelling import Spelling
from app.formats.text import stream
from core.errors import DataError
from core.options import Limits

_PANDAS_ROW_LABELS = "__index_level_"


def read_sheet(payload: Payload, spelling: Spelling) -> Sheet:
    with _refusing_damage(payload):
        if payload.format == "parquet":
            scan = pl.scan_parquet(stream(payload.content))
        elif stream(payload.content).read(6) == b"ARROW1":
            scan = pl.scan_ipc(stream(payload.content))
        else:
            scan = pl.read_ipc_stream(stream(payload.content)).lazy()
        every = scan.collect_schema().names()
    places = [at for at, name in enumerate(every) if not name.startswith(_PANDAS_ROW_LABELS)]

    def load(roles: Mapping[int, Role], limits: Limits) -> Loaded:
        wanted = [position for position, role in roles.items() if role != "skip"]
        with _refusing_damage(payload):
            # A small file can declare any number of rows, so count before unpacking.
            rows = scan.select(pl.len()).collect().item()
            check_size(rows, max(len(roles), 1), limits)
            frame = scan.select(pl.nth([places[position] for position in wanted])).collect()
        columns = dict(zip(wanted, frame.get_columns(), strict=True))
        return Loaded(rows, lambda position, role: raw(columns[position], role, spelling), spelling)

    return Sheet([every[at] for at in places], load)


@contextmanager
def _refusing_damage(payload: Payload) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        repeats = isinstance(error, pl.exceptions.DuplicateError)
        fault = "two columns share a name" if repeats else "it is damaged, or in another format"
        raise DataError(
            "unreadable_file",
            f"the data cannot be read as {payload.format.title()}: {fault}; "
            "check the file and its Content-Type, and with curl use --data-binary",
        ) from None
