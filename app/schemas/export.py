"""The options of an export."""

from typing import Literal

from pydantic import BaseModel, Field

from app.schemas.rows import Names

DialectName = Literal["duckdb", "sqlite", "postgres", "bigquery", "snowflake", "spark"]


class ExportOptions(BaseModel):
    """Every export option, in the query string."""

    format: Literal["json", "sql"] = Field(
        "json", description="A document to import, or one SELECT over a table named `input`."
    )
    dialect: DialectName = Field("duckdb", description="The engine that is to run the SQL.")
    keep: Names | None = Field(None, description="Columns for the SQL to copy, such as a key.")
