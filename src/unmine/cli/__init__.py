"""The `unmine` command."""

from unmine.cli.app import main, run

__all__ = ["main", "run"]
