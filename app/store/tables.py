"""The schema. What callers wrote is kept as JSON bytes, since SQL text cannot hold a NUL."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
)

SCHEMA_VERSION = 2

metadata = MetaData()

# SQLite numbers rows by itself only in a column of type INTEGER.
_Serial = BigInteger().with_variant(Integer, "sqlite")

# One row. Every write starts by locking it, so that writers take turns on any database.
store = Table(
    "logitd_store",
    metadata,
    Column("schema_version", Integer, primary_key=True, autoincrement=False),
)

models = Table(
    "logitd_models",
    metadata,
    Column("position", _Serial, primary_key=True),
    Column("model_id", String, nullable=False, unique=True),
    Column("created_at", String, nullable=False),
    Column("name", String, index=True),
    Column("version", Integer),
    Column("summary", LargeBinary, nullable=False),
    Column("withheld", String),
    sqlite_autoincrement=True,
)

# Apart from `models`, so that listing and naming never read or rewrite a large row.
contents = Table(
    "logitd_contents",
    metadata,
    Column("model_id", String, primary_key=True),
    Column("interface", LargeBinary, nullable=False, key="signature"),
    Column("card", LargeBinary, nullable=False),
    Column("document", LargeBinary, nullable=False),
    # Each part's CRC-32; null for a model that was found damaged in an upgrade.
    Column("signature_crc", BigInteger),
    Column("card_crc", BigInteger),
    Column("document_crc", BigInteger),
)

# A row outlives its name's deletion, so that version numbers are never reused.
names = Table(
    "logitd_names",
    metadata,
    Column("name", String, primary_key=True),
    Column("last_version", Integer, nullable=False),
    # By the database's clock: when it was last moved by hand, and when the request began that last
    # trained it.
    Column("moved_at", Double, nullable=False, server_default="0"),
    Column("trained_at", Double, nullable=False, server_default="0"),
    Column("callers", Integer, nullable=False, server_default="0"),
)

versions = Table(
    "logitd_versions",
    metadata,
    Column("name", String, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("model_id", String, nullable=False, index=True),
    Column("created_at", String, nullable=False),
    Column("threshold", Double),
)

# Counts of the rows that a model scored in an hour since 1970, by the database's clock.
histograms = Table(
    "logitd_histograms",
    metadata,
    Column("model_id", String, primary_key=True),
    Column("hour", Integer, primary_key=True, autoincrement=False, index=True),
    Column("counts", LargeBinary, nullable=False),
)

# What /metrics gives for a name on one host and port, and the hour in which it last grew.
totals = Table(
    "logitd_totals",
    metadata,
    Column("instance", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("hour", Integer, nullable=False),
    Column("series", LargeBinary, nullable=False),
)

changes = Table(
    "logitd_changes",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("subject", String, nullable=False),
)

jobs = Table(
    "logitd_jobs",
    metadata,
    Column("job_id", String, primary_key=True),
    Column("created_at", String, nullable=False),
    Column("status", String, nullable=False),
    Column("touched", Double, nullable=False, index=True),
    Column("idempotency_key", String, unique=True),
    Column("fingerprint", String),
    Column("model_id", String, index=True),
    Column("progress", LargeBinary),
    Column("error", LargeBinary),
)
