"""Text files as streams of UTF-8 chunks that end at line ends, and the way back to their own encoding."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from unmine.errors import InputError

CHUNK = 1 << 22
MAX_LINE = 1 << 24
MAX_UNPACKED = 1 << 33
SAMPLE_BYTES = 1 << 16
LARGE_BYTES = 1 << 25
_USUAL_PACKING = 8
_MARK = "\ufeff"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""On a short file every one-byte code page fits, so only the usual ones are tried."""


class TextFile:
    """A file that can be streamed more than once, and that notices if it changed in between."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self.encoding = _checked(encoding) if encoding else self._detect()
        if self.encoding == "utf-16":  # This codec would write the machine's byte order, not the file's.
            with self._open() as file:
                self.encoding = "utf-16-be" if file.read(2) == codecs.BOM_UTF16_BE else "utf-16-le"
        self.mark = ""
        """The byte order mark, if the file has one."""
        self._checksum: int | None = None

    @contextmanager
    def _open(self) -> Iterator[Any]:
        """The bytes, unpacked if they are gzipped."""
        try:
            with self.path.open("rb") as file:
                yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError(f"{self.path}: this gzip file is damaged or cut short.", "data") from None

    @property
    def is_large(self) -> bool:
        """Whether a table in it is better read in batches."""
        with self._open() as file:
            return self.path.stat().st_size * (_USUAL_PACKING if isinstance(file, gzip.GzipFile) else 1) >= LARGE_BYTES

    def _limited(self, file: Any) -> None:
        if isinstance(file, gzip.GzipFile) and file.tell() > min(
            MAX_UNPACKED, 16 * CHUNK + 500 * self.path.stat().st_size
        ):
            raise InputError(f"{self.path} unpacks to more than 8 GB, or 500 times its size. Unpack it first.", "data")

    def _blocks(self, file: Any) -> Iterator[bytes]:
        while block := file.read(CHUNK) + file.readline(CHUNK):
            self._limited(file)
            yield block

    def _detect(self) -> str:
        with self._open() as file:
            blocks = self._blocks(file)
            sample = next((block for block in blocks if not block.isascii() or b"\0" in block), None)
        if sample is None:
            return "utf-8"
        from charset_normalizer import from_bytes

        if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # A block may end inside a character.
            sample = sample[: len(sample) // 2 * 2]
        matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10, language_threshold=10)
        # cp1252 fits most UTF-8 too and can score better, but other text is hardly ever valid UTF-8.
        match = min(matches, key=lambda each: each.encoding != "utf_8", default=None)
        if match is None:
            raise InputError(f"{self.path}: this is not text in a usual encoding. Name it with --encoding.", "encoding")
        return _checked(match.encoding)

    def chunks(self) -> Iterator[bytes]:
        """The text without its byte order mark. Only the last chunk can lack a line end."""
        checksum = 0
        try:
            with self._open() as raw, io.TextIOWrapper(raw, self.encoding, newline="") as file:
                first = file.read(1)
                self.mark = first if first == _MARK else ""
                text = first.removeprefix(_MARK) + file.read(CHUNK)
                while text:
                    chunk = (text + (rest := file.readline(MAX_LINE))).encode()
                    if len(rest) == MAX_LINE:
                        raise InputError(f"{self.path}: a line is longer than {MAX_LINE:,} characters.", "data")
                    if b"\0" in chunk:
                        raise InputError(f"{self.path}: this is a binary file, or needs --encoding.", "data")
                    self._limited(raw)
                    checksum = zlib.crc32(chunk, checksum)
                    yield chunk
                    text = file.read(CHUNK)
        except UnicodeError:
            raise InputError(f"{self.path}: this is not {self.encoding} text. Use --encoding.", "encoding") from None
        if self._checksum not in (None, checksum):
            raise InputError(f"{self.path} changed while it was in use. Run the job again.", "data")
        self._checksum = checksum

    def sample(self) -> bytes:
        return first_lines(next(self.chunks(), b""))

    def lines(self, keepends: bool = False) -> list[str]:
        """The whole file, in memory."""
        return [line.decode() for chunk in self.chunks() for line in chunk.splitlines(keepends)]

    def write_like(self, path: Path, chunks: Iterable[bytes]) -> None:
        """Write UTF-8 chunks to another file, in this one's encoding, and gzipped if its name says so."""
        with path.open("wb") as raw:
            packed: Any = gzip.GzipFile("", "wb", 6, raw, mtime=0) if path.suffix.lower() == ".gz" else nullcontext(raw)
            with packed as stream, io.TextIOWrapper(stream, self.encoding, newline="") as file:
                file.write(self.mark)
                file.writelines(chunk.decode() for chunk in chunks)


def first_lines(chunk: bytes) -> bytes:
    """The sample from which a file's format is told."""
    if len(chunk) <= SAMPLE_BYTES:
        return chunk
    return chunk[: max(chunk.rfind(end, 0, SAMPLE_BYTES) for end in b"\r\n") + 1 or SAMPLE_BYTES]


def line_end_of(sample: bytes) -> bytes:
    return found[0] if (found := re.search(rb"\r\n?|\n", sample)) else b"\n"


def with_line_ends(lines: Iterable[str], like: Sequence[str]) -> list[str]:
    """Each line with an end, but the last only if the last of `like` has one. Edits may have changed which is last."""
    end = line_end_of(like[0].encode()).decode()
    ended = [line if line.endswith(("\n", "\r")) else line + end for line in lines]
    if ended and not like[-1].endswith(("\n", "\r")):
        ended[-1] = ended[-1].rstrip("\r\n")
    return ended


def _checked(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"There is no text encoding {encoding!r}. Try utf-8 or cp1252.", "encoding") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")
