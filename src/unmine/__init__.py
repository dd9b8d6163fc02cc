"""Hide sensitive itemsets and association rules in basket data, and prove it.

Names are imported on first use, so that `unmine --help` loads no compiler.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unmine.errors import CannotHideError, InputError, TooManyPatternsError, UnmineError

if TYPE_CHECKING:
    from unmine.api import hide, mine, read, verify, write_report
    from unmine.comparison.compare import compare
    from unmine.job.audit import Audit
    from unmine.job.result import Result
    from unmine.methods.method import Method
    from unmine.model.baskets import Baskets
    from unmine.model.edits import Edits
    from unmine.model.problem import Problem
    from unmine.patterns.listing import Patterns

__all__ = [
    "Audit",
    "Baskets",
    "CannotHideError",
    "Edits",
    "InputError",
    "Method",
    "Patterns",
    "Problem",
    "Result",
    "TooManyPatternsError",
    "UnmineError",
    "compare",
    "hide",
    "mine",
    "read",
    "verify",
    "write_report",
]

_HOMES = {
    "Audit": "job.audit",
    "Baskets": "model.baskets",
    "Edits": "model.edits",
    "Method": "methods.method",
    "Patterns": "patterns.listing",
    "Problem": "model.problem",
    "Result": "job.result",
    "compare": "comparison.compare",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'unmine' has no attribute {name!r}")
    return getattr(import_module(f"unmine.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
