"""Which format a Content-Type or a file's name stands for."""

from functools import lru_cache

from app.errors import ApiError
from app.formats.payload import Format
from core.errors import quote

MEDIA_TYPES: dict[str, Format] = {
    "application/json": "json",
    "text/csv": "csv",
    "text/tab-separated-values": "tsv",
    "application/x-ndjson": "ndjson",
    "application/vnd.apache.parquet": "parquet",
    "application/vnd.apache.arrow.stream": "arrow",
    "text/x-libsvm": "libsvm",
}

_ACCEPTED: dict[str, Format | None] = {
    **MEDIA_TYPES,
    "": "json",
    "application/x-www-form-urlencoded": "json",  # what `curl -d` sends
    "application/csv": "csv",
    "application/jsonl": "ndjson",
    "application/x-parquet": "parquet",
    "application/vnd.apache.arrow.file": "arrow",
    "multipart/form-data": None,
}

_ENDINGS: dict[str, Format] = {
    "json": "json",
    "tsv": "tsv",
    "tab": "tsv",
    "jsonl": "ndjson",
    "ndjson": "ndjson",
    "parquet": "parquet",
    "pq": "parquet",
    "arrow": "arrow",
    "arrows": "arrow",
    "feather": "arrow",
    "ipc": "arrow",
    "libsvm": "libsvm",
    "svm": "libsvm",
    "svmlight": "libsvm",
}


@lru_cache(maxsize=32)
def format_for(content_type: str | None) -> Format | None:
    """The format of a body with this Content-Type; None for an upload, which holds a file."""
    media_type = (content_type or "").partition(";")[0].strip().lower()
    if media_type not in _ACCEPTED:
        raise ApiError(
            415,
            "unsupported_media_type",
            f"Content-Type {quote(media_type)} cannot be read; "
            f"send {', '.join(MEDIA_TYPES)}, or a multipart/form-data upload",
        )
    return _ACCEPTED[media_type]


def format_for_filename(name: str) -> Format:
    """The format that a name's ending stands for, ignoring .gz; CSV if it is unknown."""
    return _ENDINGS.get(name.lower().removesuffix(".gz").rpartition(".")[2], "csv")
