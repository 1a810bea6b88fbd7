"""How a command ends when it cannot do its job."""

from enum import IntEnum


class Exit(IntEnum):
    """Exit codes, by what a script would do next."""

    OK = 0
    REFUSED = 1
    USAGE = 2
    UNAVAILABLE = 3
    NOT_ALLOWED = 4
    NOT_FOUND = 5
    NOT_CONVERGED = 6
    INTERRUPTED = 130


class Failure(Exception):
    """`message` gives the cause and the remedy; `code` is the service's, if it refused."""

    def __init__(self, status: Exit, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.code = code or status.name.lower()
