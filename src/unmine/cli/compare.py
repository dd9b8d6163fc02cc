"""`unmine compare`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

from cyclopts import Parameter

import unmine
from unmine.cli.options import Flag, MethodArguments, Output, ReadArguments, SecretArguments, flattened, given
from unmine.cli.terminal import counted, plain, print_json, say, showing_progress, table

if TYPE_CHECKING:
    from unmine.comparison.result import Comparison
    from unmine.comparison.rows import Row


@dataclass(frozen=True, kw_only=True)
class SweepOptions:
    support: str | None = None
    """The share of baskets at which a pattern is frequent, such as 2%, or a sweep such as 0.2:0.8:0.2."""
    min_count: str | None = None
    """The same as a number of baskets, or a sweep such as 100:500:100."""
    confidence: str | None = None
    """The confidence at which a rule holds, or a sweep. Rules need it."""
    max_length: int | None = None
    """Mine and protect patterns of at most this many items."""


@dataclass(frozen=True, kw_only=True)
class ScenarioOptions:
    scenarios: Path | None = None
    """A file with one scenario a line; semicolons separate its secrets."""
    random: int | None = None
    """Draw this many secrets: rules if there is a --confidence, and otherwise itemsets."""
    size: str | None = None
    """The number of items in a random secret, such as 3 or 2:4 (the default)."""
    repeats: int | None = None
    """Repeat each run with other seeds, and other random secrets, for means and spread."""
    plan: Path | None = None
    """A CSV file with one experiment a line. Its cells replace the options that its columns name."""


def compare(
    data: Path,
    /,
    *,
    named: SecretArguments = None,
    work: Annotated[ScenarioOptions | None, flattened("Scenarios", 1)] = None,
    thresholds: Annotated[SweepOptions | None, flattened("Thresholds", 2)] = None,
    methods: Annotated[
        list[str] | None, Parameter(name=["--methods", "--method"], negative="", json_list=False)
    ] = None,
    output: Output = None,
    margin: str = "0",
    protect: str | None = None,
    allow_add: Flag = False,
    keep: Path | None = None,
    within: str | None = None,
    seed: int | None = None,
    force: Flag = False,
    json: Flag = False,
    parameters: MethodArguments = None,
    reading: ReadArguments = None,
) -> int:
    """Run several methods on the same work, and tabulate what each costs. No release is written.

    Exits with 1 if any run did not hide its secrets. For example:

    `unmine compare sales.csv --random 10 --support 1%:3%:1% --repeats 5 -o results`

    Parameters
    ----------
    data
        The original. With a plan that names data files, the folder that holds them.
    methods
        Names or file.py:function, separated by commas. By default, all that apply.
    output
        A folder for the private tables and charts.
    margin
        As in hide, but 0 by default, as in the literature.
    protect
        The knowledge that side effects are counted in: itemsets, rules or both.
    allow_add
        Let methods that remove items add some too.
    keep
        A file of patterns that must survive, as in hide.
    within
        A column in whose groups the secrets must be hidden too, as in hide.
    seed
        The first repeat's seed; later ones count up from it.
    force
        Replace the results that the folder holds.
    json
        Print one JSON object. Finished rows go to standard error.
    """
    with showing_progress():
        comparison = unmine.compare(
            data,
            named.spec() if named else None,
            methods=None if methods is None else ",".join(methods),
            margin=margin,
            protect=protect,
            allow_add=allow_add,
            keep=keep,
            within=within,
            seed=seed,
            output=output,
            force=force,
            on_row=_RowPrinter(sys.stderr if json else sys.stdout),
            **given(work, thresholds, parameters, reading),
        )
    if json:
        print_json(comparison.to_dict())
    else:
        _summarise(comparison, output)
    return 0 if comparison.hidden else 1


class _RowPrinter:
    """Prints each row as it is finished, so that Ctrl-C loses none. So the columns have fixed widths."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._heading = ""

    def __call__(self, row: "Row") -> None:
        from unmine.comparison.tables import COLUMNS, row_cells

        lines = []
        repeat = f", repeat {row.repeat}" if row.repeat > 1 else ""
        heading = f"{row.title}{repeat}" + (f": {counted(row.patterns, 'pattern')}" if row.patterns is not None else "")
        if heading != self._heading:
            lines += [""] * bool(self._heading) + [heading, self._line("Method", "Result", list(COLUMNS.values()))]
            self._heading = heading
        lines.append(
            self._line(row.method or "(all)", row.status if row.hidden else row.status.upper(), row_cells(row))
        )
        if not row.hidden:
            lines.append(f"    {row.message}")
        # The progress bar shares the terminal's last line.
        erase = "\r\x1b[2K" if self._file.isatty() else ""
        self._file.write(erase + "".join(plain(line) + "\n" for line in lines))
        self._file.flush()

    @staticmethod
    def _line(method: str, status: str, cells: list[str]) -> str:
        figures = "".join(f" {cell:>{width}}" for cell, width in zip(cells, (6, 6, 7, 9, 6, 8), strict=True))
        return f"  {method:<21} {status:<7}{figures}"


def _summarise(comparison: "Comparison", output: Path | None) -> None:
    from unmine.comparison.rows import grouped
    from unmine.comparison.tables import summary_table

    summary = comparison.summary
    if any(each.runs > 1 for each in summary):
        for same in grouped(summary, lambda each: each.first.setting).values():
            say()
            say(f"{same[0].first.title}: mean ± standard deviation", "bold")
            header, *lines = (line[1:] for line in summary_table(same))
            table(header, lines, numbers=range(1, len(header)))
    ran = [row for row in comparison if row.status != "skipped"]
    say()
    say(f"{sum(row.hidden for row in ran):,} of {counted(len(ran), 'run')} hid every secret.", "bold")
    if any(row.protected_length not in (None, row.max_length) for row in ran):
        say("Note: the patterns were too many to list, so only the shorter ones were protected and counted.", "yellow")
    say(f"Wrote tables and charts to {output}. They name the secrets." if output else "Pass -o DIR for charts and CSV.")
