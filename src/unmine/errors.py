"""The errors that users see. Each message names the cause and, where there is one, the remedy."""


class UnmineError(Exception):
    """Base of every error that unmine raises on purpose."""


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


def not_on_spark(keyword: str) -> InputError:
    return InputError(f"{option_name(keyword)} is not available on Spark.", keyword)


def option_name(keyword: str) -> str:
    """As messages name it: the command line's spelling."""
    return "--" + keyword.replace("_", "-")
