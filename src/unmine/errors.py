"""The errors that users see. Each message names the cause and, where there is one, the remedy."""

import re

_URL = re.compile(r"[A-Za-z][\w+.:-]+://")
_PASSWORD = re.compile(
    r"(\w\w:/{1,2}[^\s:/]*:).*(?=@)"  # In a URL, also once a Path has made one slash of its two.
    r"|(^(?!\w:\\)\w+:)[^\s/]\S*(?=@\S+[:/])"  # In one that lacks its scheme, which C:\ does not start.
    r"|((?:password|pwd)\s*=\s*)(?:'[^']*'|\S+)",
    re.IGNORECASE,
)


class UnmineError(Exception):
    """Base of every error that unmine raises on purpose. None repeats a password."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))


class InputError(UnmineError, ValueError):
    """Bad data, secrets or options. The command line exits with 2.

    `field` is the keyword argument at fault, so that a form can show the message beside it.
    """

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class TooManyPatternsError(InputError):
    """The patterns at these thresholds are too many to hold."""


class CannotHideError(UnmineError):
    """A secret would stay minable, so nothing is released. The command line exits with 1."""


def is_url(data: object) -> bool:
    return isinstance(data, str) and bool(_URL.match(data))


def without_passwords(message: str) -> str:
    """A URL that is given in the wrong place is named in a message like any other file."""
    return _PASSWORD.sub(r"\1\2\3***", message)


def not_on_spark(keyword: str) -> InputError:
    return InputError(f"{option_name(keyword)} is not available on Spark.", keyword)


def option_name(keyword: str) -> str:
    """As messages name it: the command line's spelling."""
    return "--" + keyword.replace("_", "-")
