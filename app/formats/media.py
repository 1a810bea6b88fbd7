"""Which format a Content-Type or a file's name stands for."""

from email.message import Message
from functools import lru_cache

from app.errors import ApiError
from app.formats.payload import Format
from app.formats.unsupported import refuse_by_ending
from core.errors import quote

MEDIA_TYPES: dict[str, Format] = {
    "application/json": "json",
    "text/csv": "csv",
    "text/tab-separated-values": "tsv",
    "application/x-ndjson": "ndjson",
    "application/vnd.apache.parquet": "parquet",
    "application/vnd.apache.arrow.stream": "arrow",
    "text/x-libsvm": "libsvm",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
    "application/zip": "zip",
}

_FILE_TYPES: dict[str, Format] = {
    **MEDIA_TYPES,
    "application/csv": "csv",
    "application/jsonl": "ndjson",
    "application/x-parquet": "parquet",
    "application/vnd.apache.arrow.file": "arrow",
    "application/x-zip-compressed": "zip",
}

_BODY_TYPES: dict[str, Format | None] = {
    **_FILE_TYPES,
    "": "json",
    "application/x-www-form-urlencoded": "json",  # what `curl -d` sends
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
    "xlsx": "xlsx",
    "xlsm": "xlsx",
    "zip": "zip",
}


@lru_cache(maxsize=32)
def parse(content_type: str) -> tuple[str, str | None]:
    """A Content-Type's media type and charset."""
    message = Message()
    message["content-type"] = content_type
    return content_type.partition(";")[0].strip().lower(), message.get_content_charset() or None


def format_for(content_type: str | None) -> Format | None:
    """The format of a body of this type; None for an upload, which holds a file."""
    media_type, _ = parse(content_type or "")
    if media_type not in _BODY_TYPES:
        raise ApiError(
            415,
            "unsupported_media_type",
            f"Content-Type {quote(media_type)} cannot be read; "
            f"send {', '.join(MEDIA_TYPES)}, or a multipart/form-data upload",
        )
    return _BODY_TYPES[media_type]


def format_for_filename(name: str, media_type: str = "") -> Format:
    """The format that a name's ending stands for, ignoring .gz; else the type's; else CSV."""
    _, dot, ending = name.lower().removesuffix(".gz").rpartition(".")
    refuse_by_ending(ending if dot else "")
    return _ENDINGS.get(ending) or _FILE_TYPES.get(media_type, "csv")
