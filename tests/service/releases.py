"""Stores as an earlier release left them, and its answers. `fixtures/record.py` records them."""

import gzip
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.service import postgres

FIXTURES = Path(__file__).with_name("fixtures")
RELEASE_1, RELEASE_2 = (
    json.loads(gzip.decompress((FIXTURES / f"release-{version}.json.gz").read_bytes()))
    for version in (1, 2)
)
KINDS = ["sqlite", "postgres"]

_FOR_POSTGRES = {
    "INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT": "BIGSERIAL PRIMARY KEY",
    " BLOB": " BYTEA",
    " DOUBLE": " DOUBLE PRECISION",
    ",X'": r",'\\x",
    'DELETE FROM "sqlite_sequence";': "",
    r"INSERT INTO \"sqlite_sequence\" VALUES\('(\w+)'": r"SELECT setval('\1_position_seq'",
}


def empty_store(request):
    """For a fixture whose parameter is one of `KINDS`."""
    if request.param == "postgres":
        return request.getfixturevalue("database").new_database()
    return str(request.getfixturevalue("tmp_path_factory").mktemp("store"))


def execute(store, script):
    """Run SQL on a folder's database, or at a URL. Returns the rows of a lone query."""
    if "://" in str(store):
        return postgres.execute(store, script)
    with closing(sqlite3.connect(Path(store, "logitd.sqlite"), isolation_level=None)) as database:
        return (database.executescript if ";" in script else database.execute)(script).fetchall()


def restore(store, dump=RELEASE_1["sql"]):
    """Fill an empty folder, or an empty database at a URL, from a dump of SQLite's."""
    for pattern, replacement in _FOR_POSTGRES.items() if "://" in str(store) else ():
        dump = re.sub(pattern, replacement, dump)
    execute(store, dump)
    return str(store)
