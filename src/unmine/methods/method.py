"""What a method declares about itself."""

import inspect
import math
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from unmine.model.edits import Edits

Kind = Literal["itemsets", "rules", "paths", "path rules"]
Edit = Literal["removes items", "adds items", "adds rows", "blocks cells", "replaces every row"]


@dataclass(frozen=True, kw_only=True)
class Method:
    """A named function from `Problem` to `Edits`. Its keyword-only arguments are its parameters.

    Examples
    --------
    >>> import unmine
    >>> idle = unmine.Method(name="idle", summary="Edits nothing.", source="", function=lambda problem: unmine.Edits())
    >>> idle.hides, idle.edits
    (('itemsets',), ('removes items',))
    """

    name: str
    """What `--method` takes."""
    summary: str
    """One line, for `unmine methods`."""
    source: str
    """The authors and year of its paper, or where else it comes from."""
    function: "str | Callable[..., Edits]"
    """The function, or `module:name`, so that listing methods imports none of them."""
    hides: tuple[Kind, ...] = ("itemsets",)
    """The kinds of secret that it takes. A job with any other is refused."""
    edits: tuple[Edit, ...] = ("removes items",)
    """With "removes items", adding items or rows needs `--allow-add`."""
    needs_share: bool = False
    """It works by dilution, so a fixed `--min-count` defeats it."""
    takes_constraints: bool = False
    """It honours `--keep`, `--within` and `--max-gap`."""
    plans_views: bool = False
    """It meets the targets of every view. Any other method is given baskets alone."""
    needs_single_steps: bool = False
    """It takes only sequences with one item a step."""

    def load(self) -> "Callable[..., Edits]":
        return pkgutil.resolve_name(self.function) if isinstance(self.function, str) else self.function

    def parameters(self) -> dict[str, Any]:
        """The function's keyword-only parameters, with their defaults."""
        found = inspect.signature(self.load()).parameters.values()
        return {each.name: each.default for each in found if each.kind is each.KEYWORD_ONLY}


def plain_values(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters for the record: what JSON cannot hold becomes text."""

    def is_plain(value: object) -> bool:
        return value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value))

    return {name: value if is_plain(value) else str(value) for name, value in parameters.items()}
