"""`unmine methods`."""

import sys

from unmine.cli.options import (
    Json,
)
from unmine.methods.registry import usable_methods
from unmine.report.terminal import plain, print_json, table

_KEYS = ("name", "hides", "edits", "summary", "source")


def methods(*, json: Json = False) -> None:
    """List the hiding methods and installed plug-ins: what each hides and how it edits."""
    found = usable_methods(lambda problem: print("unmine:", plain(problem), file=sys.stderr))
    if json:
        print_json({"methods": [{key: getattr(method, key) for key in _KEYS} for method in found]})
        return
    rows = ((each.name, ", ".join(each.hides), ", ".join(each.edits), each.summary) for each in found)
    table(("Method", "Hides", "Edits", "Idea"), rows)
