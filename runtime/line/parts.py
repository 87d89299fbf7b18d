"""A part's id: which texts can be one, and how it stays text in a file's name or a spreadsheet."""

import re

from .shots import LineError

MOST_BYTES = 64  # in UTF-8; every output can show that many
_MOST_IN_A_NAME = 100  # characters, which leaves room for the rest of a file's name
_NOT_KEPT_AS_TEXT = re.compile(
    r"[\W\d]|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d", re.I
)


def unfit(part: str) -> str | None:
    """Why this text cannot be a part's id."""
    if not part.isprintable() or "\N{REPLACEMENT CHARACTER}" in part:
        return f"the part's id {part[:MOST_BYTES]!a} is not printable text in UTF-8"
    if len(part.encode()) > MOST_BYTES:
        return f"the part's id {part[:MOST_BYTES]!r}... is longer than {MOST_BYTES} bytes"
    return None


def name_pattern(text: str) -> re.Pattern[str]:
    """`{part}` stands for the id, which takes all that it can, and `*` for anything."""
    if text.count("{part}") != 1:
        raise LineError("expected --part-in-name with one {part}, as in {part}_top.png")
    before, after = (".*?".join(map(re.escape, side.split("*"))) for side in text.split("{part}"))
    return re.compile(f"{before}(.+){after}", re.IGNORECASE)


def in_file_name(part: str) -> str:
    """Escaped as in a URL, so that `A/1` is `A%2F1` on every file system."""
    escaped = re.sub(rb"[^\w-]", lambda byte: b"%%%02X" % ord(byte[0]), part.encode())
    return escaped.decode()[:_MOST_IN_A_NAME]


def in_spreadsheet(part: str) -> str:
    """With an apostrophe in front if it could be read as a number, a date or a formula."""
    return f"'{part}" if _NOT_KEPT_AS_TEXT.match(part) else part
