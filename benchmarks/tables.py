"""Markdown tables on standard output, progress on standard error."""

import sys
from collections.abc import Iterable, Sequence


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def against(ratio: float, target: float) -> tuple[str, str]:
    """The cells for a ratio and its target. A ratio that falls short is marked."""
    return f"{ratio:.2f}x" + ("" if ratio >= target else " (short)"), f"{target:g}x"
