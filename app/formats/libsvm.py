"""LIBSVM text: a label, then index:value pairs, on each line."""

from typing import NamedTuple, NoReturn

import numpy as np
import polars as pl

from app.columns.cells import column_of
from app.columns.decision import label_type
from app.columns.faults import Faults
from app.columns.spelling import Spelling
from app.formats.payload import Payload
from app.formats.sheet import check_size, no_rows
from app.formats.sparse import canonical
from app.formats.text import lines, utf8
from app.schemas.rows import NO_TEXT_OPTIONS
from core.arrays import Csr
from core.data.table import Categories, categorise
from core.errors import DataCode, DataError, quote
from core.options import Limits

_BATCH_CHARACTERS = 1 << 23


class Lines(NamedTuple):
    """A file's rows, whose columns count from the index `first`."""

    matrix: Csr
    first: int
    labels: Categories


def read_lines(
    payload: Payload, encoding: str | None, limits: Limits, known: range | None
) -> Lines:
    """With a model's `known` indices, the rows have no say in their width or first index."""
    with lines(utf8(payload.content, encoding)) as text:
        batches, line = [], 1
        while batch := text.readlines(_BATCH_CHARACTERS):
            batches.append(_parse(batch, line))
            line += len(batch)
    if not any(len(heads) for heads, _ in batches):
        raise no_rows()
    heads, pairs = (pl.concat(frames) for frames in zip(*batches, strict=True))
    indices = pairs["index"].to_numpy()
    if known is None:
        first = int(indices.min(initial=1))
        width = int(indices.max(initial=1)) + 1 - first
        check_size(1, width, limits)
    else:
        first, width = known.start, len(known)
        if len(outside := pairs.filter(~pl.col("index").is_between(first, first + width - 1))):
            raise DataError(
                "wrong_feature_count",
                f"line {outside['line'][0]} has index {outside['index'][0]}; "
                f"the model takes {first} to {first + width - 1}",
            )
    indptr = np.concatenate([[0], heads["pairs"].to_numpy().cumsum(dtype=np.int64)])
    _refuse_repeats(pairs)
    matrix = canonical(pairs["value"].to_numpy(writable=True), indices - first, indptr, width)
    spelling = Spelling.of("text", NO_TEXT_OPTIONS.model_copy(update={"decimal": "."}))
    cells = column_of(heads["label"], "label", False)
    labels = label_type("label", cells, spelling).convert(cells, Faults("label"))
    return Lines(matrix, first, categorise(labels))


def _parse(batch: list[str], first_line: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One row a line, with its label and number of pairs; and one row a pair."""
    words, word = pl.col("words"), pl.col("words").str
    split = (
        pl.DataFrame({"words": batch})
        .with_row_index("line", first_line)
        .with_columns(word.replace(r"(?s)#.*|\sqid:\S+", "").str.extract_all(r"\S+"))
        .filter(words.list.len() > 0)
        .with_columns(label=pl.when(~words.list.first().str.contains(":")).then(words.list.first()))
        .with_columns(words.list.slice(pl.col("label").is_not_null().cast(pl.Int64)))
    )
    halves = word.splitn(":", 2).struct
    pairs = (
        split.filter(words.list.len() > 0)
        .select("line", "words")
        .explode("words")
        .with_columns(
            index=halves.field("field_0").cast(pl.UInt32, strict=False).cast(pl.Int64),
            value=halves.field("field_1").cast(pl.Float64, strict=False),
        )
    )
    bad = pairs.filter(pl.col("index").is_null() | ~pl.col("value").is_finite().fill_null(False))
    if len(bad):
        line, word, index, value = bad.select("line", "words", "index", "value").row(0)
        fault = f"{quote(word)} is not an index and a finite number"
        if index is None or ":" not in word:
            _refuse(line, fault)
        _refuse(line, fault, "invalid_value" if value is None else "not_finite")
    listed = split.filter(pl.col("label").str.contains("[,;]"))
    if len(listed):
        _refuse(listed["line"][0], f"{quote(listed['label'][0])} is not a single label")
    return split.select("label", pairs=words.list.len()), pairs.drop("words")


def _refuse_repeats(pairs: pl.DataFrame) -> None:
    keys = np.sort(pairs["line"].to_numpy().astype(np.int64) << 32 | pairs["index"].to_numpy())
    if len(repeated := keys[1:][keys[1:] == keys[:-1]]):
        line, index = divmod(int(repeated[0]), 1 << 32)
        _refuse(line, f"index {index} is there twice")


def _refuse(line: int, fault: str, code: DataCode = "invalid_libsvm") -> NoReturn:
    raise DataError(code, f"line {line}: {fault}; write lines as in '1 3:0.5 7:2'")
