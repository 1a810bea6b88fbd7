"""What the store is given. It stands apart so that a child process need not load SQLAlchemy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Packed:
    """A model as the store keeps it: the document, and views of it that are ready to send."""

    document: bytes
    card: bytes
    summary: bytes
    signature: bytes
    converged: bool
