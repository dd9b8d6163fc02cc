"""`unmine methods`."""

from unmine.cli.options import Flag
from unmine.cli.terminal import print_json, table
from unmine.methods.registry import all_methods

_KEYS = ("name", "hides", "edits", "summary", "source")


def methods(*, json: Flag = False) -> None:
    """List the hiding methods, what each hides and how it edits.

    Parameters
    ----------
    json
        Print one JSON object.
    """
    if json:
        print_json({"methods": [{key: getattr(method, key) for key in _KEYS} for method in all_methods()]})
        return
    rows = ((each.name, ", ".join(each.hides), ", ".join(each.edits), each.summary) for each in all_methods())
    table(("Method", "Hides", "Edits", "Idea"), rows)
