"""Everything that an operator can set. Each field is also a LOGITD_* variable."""

import os
import re
import sys
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from core.options import Limits


def _split(value: object) -> object:
    if isinstance(value, str):
        return tuple(item.strip() for item in value.split(",") if item.strip())
    return value


def _prefix(path: str) -> str:
    if not re.fullmatch(r"[\w./~-]*", path, re.ASCII):
        raise ValueError("give a path such as /scoring")
    return f"/{path.strip('/')}".rstrip("/")


CommaList = Annotated[tuple[str, ...], BeforeValidator(_split)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    host: str = Field("127.0.0.1", description="Address to listen on.")
    port: int = Field(8000, ge=0, le=65535, description="Port to listen on.")
    workers: PositiveInt = Field(1, description="Processes that answer requests.")
    store: str = Field(
        "./logitd-data",
        repr=False,
        description="A folder, `memory`, or a PostgreSQL URL or connection string.",
    )
    root_path: Annotated[str, AfterValidator(_prefix)] = Field(
        "", description="The path prefix that a proxy in front strips."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="The least severe log lines to write."
    )
    drain_seconds: PositiveFloat = Field(
        30, description="How long requests and jobs, together, may take to finish after SIGTERM."
    )

    api_keys: CommaList = Field((), repr=False, description="Keys with full access.")
    predict_keys: CommaList = Field((), repr=False, description="Keys that may only predict.")
    allow_no_keys: bool = Field(False, description="Serve beyond loopback without any key.")
    allowed_hosts: CommaList = Field((), description="More host names to answer to without keys.")

    max_train_bytes: PositiveInt = Field(8 << 30, description="Largest training body.")
    max_predict_bytes: PositiveInt = Field(4 << 30, description="Largest prediction body.")
    max_terms: PositiveInt = Field(Limits.max_terms, description="Most coefficients in a model.")
    max_classes: PositiveInt = Field(Limits.max_classes, description="Most classes in a model.")
    max_cells: PositiveInt = Field(
        Limits.max_cells, description="Most rows × columns that a request may expand to."
    )
    max_stall_seconds: PositiveFloat = Field(
        60, description="Longest silence while a body arrives or a reply is read."
    )
    max_fit_seconds: PositiveFloat = Field(
        6 * 3600, description="Longest that one fit, or one batch of predictions, may run."
    )
    max_fit_memory_bytes: PositiveInt | None = Field(
        None, description="Most memory that one fit or batch may use, if not all that is left."
    )
    max_running_fits: PositiveInt = Field(2, description="Large fits at a time, for each worker.")
    max_queued_fits: int = Field(32, ge=0, description="Fits that may wait, for each worker.")
    warm_start: bool = Field(True, description="Start a child process before one is needed.")
    model_cache_bytes: PositiveInt = Field(
        512 << 20, description="Memory that each worker may spend on cached models."
    )
    drift_hours: int = Field(
        35 * 24, ge=0, le=1_000_000, description="How long counts of scored rows are kept; 0: none."
    )

    data_root: str | None = Field(
        None, repr=False, description="The folder or fsspec URL that `source` reads under."
    )
    dask_scheduler: str | None = Field(None, description="Where `source` fits run, if not here.")

    @model_validator(mode="after")
    def _workers_can_share_the_store(self) -> Self:
        self.check_workers(self.workers)
        return self

    def check_workers(self, count: int) -> None:
        if count > 1 and self.store == "memory":
            raise ValueError("workers share no memory; set LOGITD_STORE to a folder, or run one")

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.predict_keys)

    @property
    def limits(self) -> Limits:
        return Limits(self.max_terms, self.max_classes, self.max_cells)


def load_settings(**flags: Any) -> Settings:
    """Settings from `flags` and the environment. A wrong one ends the program with one line."""
    variables = {name: os.environ.get(f"LOGITD_{name.upper()}") for name in Settings.model_fields}
    try:
        return Settings.model_validate({k: v for k, v in variables.items() if v} | flags)
    except ValidationError as error:
        # The value is left out: it may be a key, or a URL with a password.
        fault = error.errors()[0]
        places = [
            f"--{n}".replace("_", "-") if n in flags else f"LOGITD_{n}".upper()
            for n in fault["loc"][:1]
        ]
        reason = fault["msg"].removeprefix("Value error, ")
        print("logitd", *places, reason, sep=": ", file=sys.stderr)
        raise SystemExit(2) from None
