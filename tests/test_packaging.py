"""The declared dependencies are those that the code imports. `.ci/try-install` tries the built wheel."""

import ast
import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
PYWIN32 = {"pywintypes", "win32api", "win32security"}


def modules(requirements):
    return {re.match(r"[\w-]+", each)[0].replace("-", "_") for each in requirements} - {"unmine"}


def imported(folder):
    names = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"unmine", "tests"}


def test_the_dependencies_are_what_the_source_imports():
    optional = modules(each for name in ("duckdb", "pandas", "postgres", "spark") for each in EXTRAS[name])
    # tzdata is what zoneinfo reads on Windows, which has no such database.
    needed = {"pywin32" if name in PYWIN32 else name for name in imported("src")} | {"tzdata"}
    assert needed - optional == modules(PROJECT["dependencies"])


def test_every_requirement_has_a_lower_bound():
    requirements = [*PROJECT["dependencies"], *(each for extra in EXTRAS.values() for each in extra)]
    assert [each for each in requirements if ">=" not in each and not each.startswith("unmine[")] == []
