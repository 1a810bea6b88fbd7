"""Files to partitions. Only what describes a file comes back from the process that opens it."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from operator import add
from typing import Any, TypeAlias

from app.formats.media import format_for_filename
from app.formats.sheets import no_rows, refuse_repeats
from app.formats.spelling import Spelling
from app.formats.training import expected_header
from app.schemas.train import TrainOptions
from app.sources import cuts, delimited, parquet
from app.sources.partition import Partition, located
from app.sources.root import File
from core.data.parts import Parts
from core.errors import DataError, quote, some

# Makes `Parts` of some small values, given the bytes of data that each stands for.
Spread: TypeAlias = Callable[[Sequence[Any], Sequence[int]], Parts[Any]]


def check_formats(files: Sequence[File]) -> None:
    formats = {format_for_filename(file.name): file.name for file in reversed(files)}
    for format, name in formats.items():
        if format not in ("parquet", "csv", "tsv"):
            raise DataError(
                "unsupported_source",
                f"{quote(name)} is {format}, and `source` reads only Parquet, CSV and TSV; "
                "narrow `source`, or send the file as the request's body",
            )
    if "parquet" in formats and len(formats) > 1:
        raise DataError(
            "unsupported_source",
            f"`source` mixes Parquet and text, in {some(formats.values(), len(formats))}; "
            "narrow it to one of them, as in *.parquet",
        )


def lay_out(
    files: Sequence[File], options: TrainOptions, spread: Spread, size: int, max_bytes: int
) -> Sequence[Partition]:
    """Partitions of about `size` bytes, in the files' order, that all have the same columns."""
    each = spread(files, [0] * len(files))
    if format_for_filename(files[0].name) == "parquet":
        groups = each.reduce(partial(parquet.cut, Spelling.of("typed file", options), size), add)
        _check_columns([(part.file, part.names) for part in groups])
        return groups  # type: ignore[no-any-return]

    expected = expected_header(options)
    wholes = each.reduce(partial(delimited.inspect, options, expected, max_bytes), add)
    _check_columns([(whole.file, whole.dialect.names) for whole in wholes])
    wholes = [whole.spelt_as(wholes[0].dialect) for whole in wholes]
    stretches = [whole.stretches(size) for whole in wholes]
    every = [stretch for own in stretches for stretch in own]
    scans = iter(spread(every, [size] * len(every)).reduce(cuts.scan, add) if every else [])
    return [
        part
        for whole, own in zip(wholes, stretches, strict=True)
        for part in whole.divided(cuts.safe_cuts(list(islice(scans, len(own)))))
    ]


def _check_columns(headers: Sequence[tuple[File, Sequence[str]]]) -> None:
    if not headers:
        raise no_rows()
    first, wanted = headers[0]
    for file, names in headers:
        with located(file.quoted):
            refuse_repeats(names)
        if odd := sorted(set(names) ^ set(wanted)):
            raise DataError(
                "mismatched_columns",
                f"only one of {first.quoted} and {file.quoted} has "
                f"{some(odd, len(odd))}; give every file the same columns, or narrow `source`. "
                "If a file was misread, set `header` or `delimiter`",
            )
