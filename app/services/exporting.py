"""A stored document as SQL. It runs in a child, so the serving process never loads SQLGlot."""

from app.documents import packing
from app.schemas.export import ExportOptions


def as_sql(document: bytes, options: ExportOptions) -> bytes:
    from app.documents.sql import query

    return query.write(packing.unpack(document), options).encode()
