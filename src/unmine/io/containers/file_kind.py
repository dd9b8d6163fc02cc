"""Refusing a file that cannot be read, and telling the user what it is instead."""

import os
import re
from pathlib import Path

import filetype

from unmine.errors import InputError

_HEAD = 8192
_ADVICE = "Export the data as CSV, Parquet, xlsx or JSON lines."
_TEXT_KINDS = {
    rb"%PDF-\d": "a PDF document",
    rb"(?is)(<\?xml[^>]*>\s*|<!--.*?-->\s*)*<(!doctype html|html|head|body|table|meta|div)\b": "an HTML page",
    rb"<\?xml\b|<svg\b": "an XML document",
    rb"\{\\rtf": "an RTF document",
    rb'\[\s*(\{\s*"[^"\r\n]*"\s*:|\[\s*["\d])|[\[{][ \t]*[\r\n]\s*"': "one JSON document",
    rb"version https://git-lfs": "a Git LFS pointer, which stands for a file that was not downloaded",
}
_READABLE = {"gz", "zip", "xlsx", "ods"}
"""Any zip archive may be a workbook."""


def existing_file(name: str | os.PathLike[str], field: str) -> Path:
    """A path that can be read, and read again: a pipe cannot."""
    path = Path(name)
    if not path.is_file():
        raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}.", field)
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: no permission to read it.", field)
    return path


def check_kind(path: Path) -> None:
    """Refuse an image, a document, an archive and the like."""
    with path.open("rb") as file:
        head = file.read(_HEAD)
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    kind = next((name for start, name in _TEXT_KINDS.items() if re.match(start, text)), None)
    # Some magic numbers are letters that a name can start with, so only a file that is no text is asked about.
    if not kind and b"\0" in head and (found := filetype.guess(head)) and found.extension not in _READABLE:
        family = {"image": "an image", "audio": "a recording", "video": "a video"}.get(found.mime.partition("/")[0])
        kind = f"{family} ({found.extension})" if family else f"a file of the type {found.extension}"
    if kind:
        raise InputError(f"{path} is {kind}, which unmine does not read. {_ADVICE}", "data")
