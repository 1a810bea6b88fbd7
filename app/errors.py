"""Refusals that carry an HTTP status. Bad data is a `core.errors.DataError`, answered with 422."""


class ApiError(Exception):
    """`code` is for programs; `message` gives the cause, the place and the remedy."""

    def __init__(
        self, status: int, code: str, message: str, retry_after: int | None = None
    ) -> None:
        super().__init__(status, code, message, retry_after)
        self.status = status
        self.code = code
        self.message = message
        self.retry_after = retry_after

    def __str__(self) -> str:
        return self.message


def no_space(what: str, error: OSError) -> ApiError:
    message = f"{what} could not be kept on disk ({error.strerror}); free some room under TMPDIR"
    return ApiError(503, "no_space", message, retry_after=30)
