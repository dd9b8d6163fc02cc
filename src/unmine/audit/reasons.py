"""Why a secret stands out."""

from enum import StrEnum
from typing import NamedTuple


class Sign(StrEnum):
    """The kinds of thing that give a secret away."""

    NEAR = "near the threshold"
    LINKED = "still linked"
    HOLE = "a hole"


class Reason(NamedTuple):
    sign: Sign
    text: str
    """It finishes the sentence "The secret is ..."."""
