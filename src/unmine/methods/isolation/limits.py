"""What a run may use, and how it can fail."""

import re
from dataclasses import dataclass
from typing import Literal

from unmine.errors import InputError, UnmineError
from unmine.model.thresholds import positive_seconds

Failure = Literal["timeout", "memory", "crashed", "invalid"]

_SIZE = re.compile(r"(\d{1,15}(?:\.\d{1,9})?)\s*([KMGT])(?:i?B)?", re.IGNORECASE | re.ASCII)


class MethodFailedError(UnmineError):
    """A method overran a limit, crashed or broke its contract."""

    def __init__(self, message: str, failure: Failure = "crashed") -> None:
        super().__init__(message)
        self.failure = failure


@dataclass(frozen=True)
class Limits:
    seconds: float
    """Of wall time, less any spent compiling kernels."""
    memory: int
    """Resident bytes, with those of the interpreter and of any process that the run starts."""

    @staticmethod
    def parse(timeout: object, memory_limit: object = None) -> "Limits":
        """From what a user typed. Memory defaults to half of the machine's."""
        seconds = positive_seconds(timeout, "timeout")
        if memory_limit is None:
            import psutil

            return Limits(seconds, psutil.virtual_memory().total // 2)
        match = _SIZE.fullmatch(str(memory_limit).strip())
        if not match or not float(match[1]):
            raise InputError(f"--memory-limit is a size such as 500MB or 4GB, not {memory_limit}.", "memory_limit")
        return Limits(seconds, int(float(match[1]) * 1024 ** (1 + "KMGT".index(match[2].upper()))))
