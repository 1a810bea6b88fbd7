"""How a command ends when it cannot do its job."""

import re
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
    NOT_SERVED = 7
    DRIFTED = 8
    INTERRUPTED = 130


class Failure(Exception):
    """`message` gives the cause and the remedy; `code` is the service's, if it refused."""

    def __init__(self, status: Exit, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.code = code or status.name.lower()


def refusal(status: int, code: str, message: str) -> Failure:
    """What the service said, with the exit code for its HTTP status."""
    if status == 401:
        return Failure(Exit.NOT_ALLOWED, "the service wants a valid key; set LOGITD_API_KEY", code)
    if status == 429 or status >= 500:
        return Failure(Exit.UNAVAILABLE, message, code)
    known = {403: Exit.NOT_ALLOWED, 404: Exit.NOT_FOUND}
    return Failure(known.get(status, Exit.REFUSED), _in_commands(code, message), code)


def _in_commands(code: str, message: str) -> str:
    """The service gives these remedies as routes and query strings, which nobody typed."""
    match code:
        case "no_labels":
            return message.replace("?target=<column>", "--target COLUMN")
        case "model_not_found" | "name_not_found":
            return f"{message.rpartition('; ')[0] or message}; `logitd models` lists them"
        case "model_in_use":
            message = message.replace("force=true", "--force")
            return re.sub(
                r"PUT /names/(\S+), or delete the name",
                r"`logitd promote`, or run `logitd delete --name \1`",
                message,
            )
        case "breaking_change":
            return f"{message}; or run this again with --force"
    return message
