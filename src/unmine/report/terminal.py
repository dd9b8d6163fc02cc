"""Printing: results to standard output, progress to standard error, and users' text always as text."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from unmine.runtime import progress

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def _console() -> "Console":
    from rich.console import Console

    class Output(Console):
        def on_broken_pipe(self) -> None:
            """Rich would exit with 1, which here means that a secret is exposed."""
            raise BrokenPipeError

    # A pipe or a log has no width to fit.
    return Output(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200)


def say(text: str = "", style: str | None = None) -> None:
    _console().print(plain(text), style=style, soft_wrap=True)


def table(headers: Sequence[str], rows: Iterable[Sequence[str]], numbers: Sequence[int] = ()) -> None:
    """`numbers` are the columns to align on the right."""
    from rich.table import Table
    from rich.text import Text

    shown = Table(box=None, padding=(0, 0, 0, 2))
    for column, header in enumerate(headers):
        shown.add_column(Text(plain(header)), justify="right" if column in numbers else "left", overflow="fold")
    for row in rows:
        shown.add_row(*(Text(plain(cell)) for cell in row))
    _console().print(shown)


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


@contextmanager
def showing_progress() -> Iterator[None]:
    """A bar on a terminal. Anywhere, one line when a first run has to compile."""
    with _bar() as update:
        announced = False

        def listen(stage: str, done: float | None) -> None:
            nonlocal announced
            if stage != progress.COMPILING:
                update(stage, done)
            elif not announced:
                announced = True
                print("unmine: compiling its kernels. Only a first run needs this.", file=sys.stderr)

        with progress.listening(listen):
            yield


def show_cursor() -> None:
    """The bar hides it. Rich knows which of Windows' consoles would print the escape code as text."""
    if sys.stderr.isatty():
        from rich.console import Console

        Console(stderr=True).show_cursor()


@contextmanager
def _bar() -> Iterator[progress.Listener]:
    if not sys.stderr.isatty():
        yield lambda stage, done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=None)

        def update(stage: str, done: float | None) -> None:
            bar.tasks[0].total = None if done is None else 1  # `update` cannot bring back the pulsing bar.
            bar.update(task, description=plain(stage), completed=min(done or 0, 0.999))

        yield update
