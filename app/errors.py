"""Refusals that carry an HTTP status. Bad data is a `core.errors.DataError`, answered with 422."""

from typing import Literal

from core.errors import DataCode

ErrorCode = Literal[
    DataCode,
    "bad_gzip",
    "bad_request",
    "bad_upload",
    "body_stalled",
    "breaking_change",
    "cluster_mismatch",
    "cluster_unavailable",
    "disconnected",
    "fit_timed_out",
    "forbidden",
    "headers_too_large",
    "host_not_allowed",
    "idempotency_key_reused",
    "internal_error",
    "invalid_json",
    "invalid_name",
    "job_cancelled",
    "job_finished",
    "job_not_found",
    "job_orphaned",
    "keys_required",
    "method_not_allowed",
    "model_damaged",
    "model_in_use",
    "model_not_found",
    "name_moved",
    "name_not_found",
    "no_space",
    "no_such_route",
    "no_workers",
    "origin_not_allowed",
    "out_of_memory",
    "outcome_unknown",
    "outside_data_root",
    "overloaded",
    "process_died",
    "queue_full",
    "shutting_down",
    "source_changed",
    "source_disabled",
    "source_unavailable",
    "store_full",
    "store_unavailable",
    "timed_out",
    "too_large",
    "too_many_cells",
    "unauthorized",
    "unsupported_encoding",
    "unsupported_media_type",
    "workers_died",
]


class ApiError(Exception):
    """`code` is for programs; `message` gives the cause, the place and the remedy."""

    def __init__(
        self, status: int, code: ErrorCode, message: str, retry_after: int | None = None
    ) -> None:
        super().__init__(status, code, message, retry_after)
        self.status = status
        self.code: ErrorCode = code
        self.message = message
        self.retry_after = retry_after

    def __str__(self) -> str:
        return self.message


def no_space(what: str, error: OSError) -> ApiError:
    message = f"{what} could not be kept on disk ({error.strerror}); free some room under TMPDIR"
    return ApiError(503, "no_space", message, retry_after=30)
