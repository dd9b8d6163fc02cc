"""The work that the tests of comparisons and plug-ins share."""

from pathlib import Path

from tests import naive

ROWS = naive.baskets("abcde acd abdfg bcde abd bcdfh abcg acde acdh")
SECRETS = ["a, b", "b, c", "c, d"]
BAD = Path(__file__).with_name("bad_plugins.py")
EXAMPLES = Path(__file__).parents[2] / "examples"
FAULTS = {
    "raises": ("crashed", r"raised ZeroDivisionError: division by zero \(bad_plugins.py, line \d+\)"),
    "exits": ("crashed", "raised SystemExit"),
    "vanishes": ("crashed", "exited with status 0 before it answered"),
    "segfaults": ("crashed", "signal 11"),
    "prints": ("invalid", "printed 'step 1'"),
    "floods": ("invalid", "printed 'step"),
    "tampers": ("invalid", "changed the problem"),
    "tampers_with_knowledge": ("invalid", "changed the problem"),
    "returns_a_list": ("invalid", "returned a list, not Edits"),
    "returns_garbled_edits": ("invalid", "malformed Edits"),
    "returns_odd_details": ("invalid", "malformed Edits"),
    "edits_no_row": ("invalid", "does not exist"),
    "invents": ("invalid", "--allow-add"),
    "does_nothing": ("exposed", "did not hide a, b"),
    "fakes_the_release": ("exposed", "did not hide a, b"),
    "gives_up": ("failed", "too hard"),
}
"""Each bad plug-in's status in a comparison, and its message."""
FATAL = ["vanishes", "segfaults"]
"""Those that take their process with them."""


def write_rows(path, rows=ROWS, separator=" "):
    path.write_text("".join(separator.join(row) + "\n" for row in rows))
    return path
