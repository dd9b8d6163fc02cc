"""Text files as streams of UTF-8 chunks that end at line ends, and the way back to their own encoding."""

import codecs
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from unmine.errors import InputError

CHUNK = 1 << 22
MAX_LINE = 1 << 24
_MARK = "\ufeff"
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
"""On a short file every one-byte code page fits, so only the usual ones are tried."""


class TextFile:
    """A file that can be streamed more than once, and that notices if it changed in between."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self.encoding = _checked(encoding) if encoding else self._detect()
        self.mark = ""
        """The byte order mark, if the file has one."""
        self._checksum: int | None = None

    def _detect(self) -> str:
        with self.path.open("rb") as file:
            blocks = iter(lambda: file.read(CHUNK) + file.readline(CHUNK), b"")
            sample = next((block for block in blocks if not block.isascii() or b"\0" in block), None)
        if sample is None:
            return "utf-8"
        from charset_normalizer import from_bytes

        match = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10, language_threshold=10).best()
        if match is None:
            raise InputError(f"{self.path}: this is not text in a usual encoding. Name it with --encoding.", "encoding")
        return _checked(match.encoding)

    def chunks(self) -> Iterator[bytes]:
        """The text without its byte order mark. Only the last chunk can lack a line end."""
        checksum = 0
        try:
            with self.path.open(encoding=self.encoding, newline="") as file:
                first = file.read(1)
                self.mark = first if first == _MARK else ""
                text = first.removeprefix(_MARK) + file.read(CHUNK)
                while text:
                    chunk = (text + (rest := file.readline(MAX_LINE))).encode()
                    if len(rest) == MAX_LINE:
                        raise InputError(f"{self.path}: a line is longer than {MAX_LINE:,} characters.", "data")
                    if b"\0" in chunk:
                        raise InputError(f"{self.path}: this is a binary file, not text.", "data")
                    checksum = zlib.crc32(chunk, checksum)
                    yield chunk
                    text = file.read(CHUNK)
        except UnicodeError:
            raise InputError(f"{self.path}: this is not {self.encoding} text. Use --encoding.", "encoding") from None
        if self._checksum not in (None, checksum):
            raise InputError(f"{self.path} changed while it was in use. Run the job again.", "data")
        self._checksum = checksum

    def lines(self) -> list[str]:
        """The whole of a small file."""
        return [line.decode() for chunk in self.chunks() for line in chunk.splitlines()]

    def write_like(self, path: Path, chunks: Iterable[bytes]) -> None:
        """Write UTF-8 chunks to another file, in this one's encoding."""
        with path.open("w", encoding=self.encoding, newline="") as file:
            file.write(self.mark)
            file.writelines(chunk.decode() for chunk in chunks)


def _checked(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"There is no text encoding {encoding!r}. Try utf-8 or cp1252.", "encoding") from None
    return codecs.lookup(encoding).name
