"""Files to pieces. Only what describes a file comes back from the process that opens it."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from operator import add
from typing import Any, TypeAlias

from app.formats.media import format_for_filename
from app.formats.payload import ByteLimit
from app.formats.sheet import no_rows, refuse_repeats
from app.schemas.train import TrainOptions
from app.sources import csv, cuts, parquet, whole
from app.sources.folders import folder_columns
from app.sources.piece import FilePiece, located
from app.sources.root import File
from app.tables.training import expected_header
from core.data.parts import Parts
from core.errors import DataError, quote, some

# Makes `Parts` of some small values, given the bytes of data that each stands for.
Spread: TypeAlias = Callable[[Sequence[Any], Sequence[int]], Parts[Any]]


def check_formats(files: Sequence[File]) -> None:
    formats: dict[str, str] = {}
    for file in files:
        with located(file.quoted):
            formats.setdefault(format_for_filename(file.name), file.name)
    for format, name in formats.items():
        if format in ("json", "libsvm"):
            raise DataError(
                "unsupported_source",
                f"{quote(name)} is {format}, which `source` does not read; "
                "narrow `source`, or send the file as the request's body",
            )
    if len(formats) > 1 and formats.keys() != {"csv", "tsv"}:
        raise DataError(
            "unsupported_source",
            f"`source` mixes formats, in {some(formats.values(), len(formats))}; "
            "narrow it to one of them, as in *.parquet",
        )


def lay_out(
    files: Sequence[File], options: TrainOptions, spread: Spread, size: int, max_bytes: int
) -> Sequence[FilePiece]:
    """Pieces of about `size` bytes, in the files' order, that all have the same columns."""
    format = format_for_filename(files[0].name)
    inspect: Callable[[File], Sequence[FilePiece]] = partial(parquet.cut, size)
    if format != "parquet":
        inspect = partial(
            csv.inspect if format in ("csv", "tsv") else whole.inspect,
            options,
            expected_header(options),
            ByteLimit(max_bytes, "max_train_bytes"),
        )
    found: Sequence[FilePiece] = spread(files, [0] * len(files)).reduce(partial(_in, inspect), add)
    _check_columns(found)
    texts = [piece for piece in found if isinstance(piece, csv.Lines)]
    return _cut([text.spelt_as(texts[0].dialect) for text in texts], spread, size) or found


def _in(inspect: Callable[[File], Sequence[FilePiece]], file: File) -> Sequence[FilePiece]:
    with located(file.quoted):
        return inspect(file)


def _cut(texts: list[csv.Lines], spread: Spread, size: int) -> list[csv.Lines]:
    stretches = [text.stretches(size) for text in texts]
    every = [stretch for own in stretches for stretch in own]
    scans = iter(spread(every, [size] * len(every)).reduce(cuts.scan, add) if every else [])
    return [
        part
        for text, own in zip(texts, stretches, strict=True)
        for part in text.divided(cuts.safe_cuts(list(islice(scans, len(own)))))
    ]


def _check_columns(pieces: Sequence[FilePiece]) -> None:
    if not pieces:
        raise no_rows()
    first = pieces[0]
    wanted = {*first.names, *folder_columns(first.file.name)}
    for piece in pieces:
        file = piece.file
        with located(file.quoted):
            refuse_repeats(piece.names)
        if odd := sorted({*piece.names, *folder_columns(file.name)} ^ wanted):
            raise DataError(
                "mismatched_columns",
                f"only one of {first.file.quoted} and {file.quoted} has "
                f"{some(odd, len(odd))}; give every file the same columns, or narrow `source`. "
                "If a file was misread, set `header` or `delimiter`",
            )
