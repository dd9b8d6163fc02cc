"""The syntax of paths, such as `a >> b, c >> d`, and of path rules, such as `a >> b ==>> c`."""

import re
from collections.abc import Callable

from unmine.errors import InputError
from unmine.model.pattern import ARROW, MAX_STEPS

_MARK = re.compile(r"(==>>|>>)")


def path_steps(text: str, is_names: Callable[[str], bool]) -> tuple[list[str], int] | None:
    """The text of each step, and the number on a rule's left; or None if this is no path.

    `is_names` tells whether some text names items. An item whose name holds `>>` wins over a path.
    """
    if ">>" not in text or all(map(is_names, re.split(rf"{ARROW.pattern}|\s~\s", text))):
        return None
    parts = _MARK.split(text)
    steps, marks = parts[::2], parts[1::2]
    if not all(step.strip(",; \t") for step in steps):
        raise InputError("a path needs an item on each side of each >>.")
    if len(steps) > MAX_STEPS:
        raise InputError(f"a path may have at most {MAX_STEPS} steps.")
    if marks.count("==>>") > 1:
        raise InputError("a path rule has one ==>>.")
    if any((ARROW.search(step) or "~" in step) and not is_names(step) for step in steps):
        raise InputError(
            "a path has >> between its steps, and ==>> if it is a rule. It takes no other arrow, and no ~."
        )
    return steps, marks.index("==>>") + 1 if "==>>" in marks else 0
