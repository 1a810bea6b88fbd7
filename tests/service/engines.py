"""Running a query over a table named `input`, in each engine that the tests have."""

import sqlite3
from contextlib import closing, contextmanager

import duckdb

RUN = ("duckdb", "sqlite", "postgres")


@contextmanager
def connected(dialect, request):
    """The servers are far from UTC, which must not matter."""
    if dialect == "sqlite":
        connection = sqlite3.connect(":memory:")
    elif dialect == "duckdb":
        connection = duckdb.connect(config={"threads": 1})
    else:
        url = request.getfixturevalue("database").url
        import psycopg

        connection = psycopg.connect(url, autocommit=True)
    with closing(connection):
        if dialect != "sqlite":
            connection.execute("SET TimeZone = 'Asia/Kathmandu'")
        yield connection


def run(connection, dialect, sql, types, rows):
    """The query's rows as records. `types` has each column's SQL type, and `rows` are records."""
    columns = ", ".join('"' + name.replace('"', '""') + f'" {held}' for name, held in types.items())
    connection.execute("DROP TABLE IF EXISTS input")
    connection.execute(f"CREATE TEMPORARY TABLE input ({columns})")
    marks = f"({', '.join(['%s' if dialect == 'postgres' else '?'] * len(types))})"
    cells = [row[name] for row in rows for name in types]
    connection.execute(f"INSERT INTO input VALUES {', '.join([marks] * len(rows))}", cells)
    cursor = connection.execute(sql)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
