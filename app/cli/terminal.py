"""Writing text that came from users' data, which must not be able to command a terminal."""

import json
import sys

# Control characters, and those that reverse the direction of text. The escapes are JSON's, so
# that a JSON reply stays valid.
_UNSAFE = (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_IN_A_LINE = {point: f"\\u{point:04x}" for point in _UNSAFE}
_IN_A_PAGE = {point: text for point, text in _IN_A_LINE.items() if chr(point) not in "\t\n"}


def harmless(value: object) -> str:
    """`value` as one line of plain text."""
    return (json.dumps(value) if isinstance(value, bool) else str(value)).translate(_IN_A_LINE)


def harmless_lines(text: str) -> str:
    return text.replace("\r\n", "\n").translate(_IN_A_PAGE)


def say(message: str) -> None:
    """A remark for the person, kept out of the output that a script would read."""
    print(harmless(message), file=sys.stderr)


def show_json(value: object) -> None:
    print(json.dumps(value))
