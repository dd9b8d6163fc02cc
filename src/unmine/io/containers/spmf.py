"""The lines of a basket file that are no baskets: comments, and SPMF's metadata."""

import re

LEADING_LINES = re.compile(rb"(?:(?:@CONVERTED_\w+|@[A-Z_]+=[^\r\n]*|[#%](?: [^\r\n]*)?|sep=.|)(?:\r\n?|\n))*+")
"""What any basket file may have above its baskets."""
_SKIPPED = re.compile(rb"(?<![^\r\n])[#%@][^\r\n]*(?:\r\n?|\n|\Z)")
_NEEDED = re.compile(rb"@CONVERTED_|@ITEM=|sep=|[\r\n]")
_ITEM_NAME = re.compile(r"(?<![^\r\n])@ITEM=([^=\r\n]+)=([^\r\n]*)")


def is_spmf(sample: bytes) -> bool:
    """Whether the lines that SPMF would read are whole numbers. In other files `#tag` may be an item."""
    baskets = split_skipped(sample)[0]
    return bool(re.fullmatch(rb"[\d\s]*", baskets)) and (bool(baskets.strip()) or b"@ITEM=" in sample)


def split_skipped(text: bytes) -> tuple[bytes, bytes]:
    """The lines that SPMF reads, and those that it skips: any that starts with `#`, `%` or `@`."""
    if not any(mark in text for mark in b"#%@"):
        return text, b""
    return _SKIPPED.sub(b"", text), b"".join(_SKIPPED.findall(text))


def without_comments(lines: bytes, line_end: bytes) -> bytes:
    """The lines that a reader needs, with no comment: one may hold the original's counts, or a basket."""
    needed = filter(_NEEDED.match, lines.splitlines(keepends=True))
    return b"".join(line if line.endswith((b"\r", b"\n")) else line + line_end for line in needed)


def item_names(lines: bytes) -> dict[str, str]:
    """The name that `@ITEM` lines give to each id."""
    return {item.strip(): name.strip() for item, name in _ITEM_NAME.findall(lines.decode())}
