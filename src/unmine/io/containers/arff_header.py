"""The tokens and the header of an ARFF file, as Weka's `ArffLoader` reads them.

No library will do: liac-arff and SciPy each refuse files that Weka reads, and neither keeps a value's spelling.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from unmine.errors import InputError
from unmine.io.grid import cell_text

MISSING = "?"
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
TOKEN = rf"""{_QUOTED}|[^\x00-\x20,%{{}}'"]+|[{{}}'"]"""
"""A value, a brace, or a quote that is not closed. Commas and spaces alike only separate."""
COMMENT = rf"""^((?:{_QUOTED}|[^%'"])*?)[ \t]*%[^\r\n]*"""
"""A line with a comment. The group is what comes before that."""
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|.)")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_KINDS = {
    "{": "nominal",
    "numeric": "numeric",
    "real": "numeric",
    "integer": "numeric",
    "string": "text",
    "date": "text",
}


class Attribute(NamedTuple):
    name: str
    kind: str
    """Nominal, numeric or text."""
    spellings: list[str]
    """The values of a nominal attribute."""
    line: int

    @property
    def values(self) -> list[str]:
        return list(map(value_text, self.spellings))

    @property
    def is_flag(self) -> bool:
        """Whether it says only that an item is there."""
        values = {value.lower() for value in self.values} - {MISSING}
        return len(values) == 1 or values in ({"0", "1"}, {"true", "false"})

    @property
    def absent(self) -> str:
        """How a flag or a quantity says that its item is not there."""
        noes = (each for each in self.spellings if value_text(each).lower() in ("0", "false"))
        return next(noes, MISSING) if self.spellings else "0"

    @property
    def omitted(self) -> str:
        """What a sparse row means by leaving it out."""
        return self.spellings[0] if self.spellings else "0" if self.kind == "numeric" else MISSING


def value_text(spelling: str) -> str:
    if spelling[:1] not in ("'", '"'):
        return cell_text(spelling)
    return cell_text(_ESCAPE.sub(lambda found: _unescaped(found[1]), spelling[1:-1]))


def _unescaped(code: str) -> str:
    return chr(int(code, 8)) if code[0] in "01234567" else _CONTROLS.get(code, code)


def spelling_of(text: str) -> str:
    if re.fullmatch(r"[^\s,%{}'\"\\]+", text):
        return text
    return "'" + re.sub(r"(['\\])", r"\\\1", text).replace("\n", r"\n").replace("\r", r"\r") + "'"


def read_header(path: Path, lines: Sequence[str]) -> tuple[list[Attribute], int]:
    """From lines without comments: the attributes, and the number of lines above the data."""
    attributes: list[Attribute] = []
    for place, line in enumerate(lines):
        keyword, *tokens = re.findall(TOKEN, line) or ["@relation"]
        if keyword.lower() == "@attribute":
            attributes.append(_attribute(f"{path}, line {place + 1}", tokens, place))
        elif keyword.lower() == "@data" and attributes and not tokens:
            return attributes, place + 1
        elif keyword.lower() != "@relation":
            raise InputError(f"{path}, line {place + 1}: an ARFF file needs @attribute or @data here.", "data")
    raise InputError(f"{path}: an ARFF file needs @attribute lines and a @data line.", "data")


def _attribute(where: str, tokens: list[str], line: int) -> Attribute:
    name, kind, *rest = tokens if len(tokens) > 1 else ["", ""]
    if kind.lower() == "relational":
        fault = f"{where}: {name} is relational, and the rows inside its values cannot be edited."
        raise InputError(f"{fault} Flatten it first, as Weka's filter MultiInstanceToPropositional does.", "data")
    if kind.lower() not in _KINDS or (kind == "{" and rest[-1:] != ["}"]):
        raise InputError(f"{where}: an attribute needs a name, then numeric, string, date or {{its,values}}.", "data")
    return Attribute(value_text(name), _KINDS[kind.lower()], rest[:-1] if kind == "{" else [], line)
