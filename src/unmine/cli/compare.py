"""`unmine compare`."""

import sys
from typing import TYPE_CHECKING, TextIO

import unmine
from unmine.cli.options import (
    Assignments,
    Data,
    Json,
    assigned,
    command,
)
from unmine.declaration import File, given
from unmine.options import (
    ComparedHidingOptions,
    ExperimentOptions,
    MethodOptions,
    ReadOptions,
    ResultsOptions,
    SecretOptions,
    SweepOptions,
    ViewOptions,
)
from unmine.report.terminal import plain, print_json, say, showing_progress, table
from unmine.report.wording import counted

if TYPE_CHECKING:
    from unmine.comparison.result import Comparison
    from unmine.comparison.rows import Row


@command
def compare(
    data: Data,
    /,
    *,
    named: SecretOptions,
    thresholds: SweepOptions,
    work: ExperimentOptions,
    hiding: ComparedHidingOptions,
    views: ViewOptions,
    results: ResultsOptions,
    json: Json = False,
    parameters: MethodOptions,
    param: Assignments = None,
    reading: ReadOptions,
) -> int:
    """Run several methods on the same data and secrets, and tabulate what each costs. No release is written.

    Exits with 1 if any run did not hide its secrets. For example:

    `unmine compare sales.csv --random 10 --support 1%:3%:1% --repeats 5 -o results`

    Parameters
    ----------
    data
        The original. With a plan that names data files, the folder that holds them.
    """
    options = given(thresholds, work, hiding, views, results, parameters, reading) | assigned(param)
    if work.methods is not None:
        options["methods"] = ",".join(work.methods)
    with showing_progress():
        on_row = _RowPrinter(sys.stderr if json else sys.stdout)
        comparison = unmine.compare(data, named.together(), on_row=on_row, **options)
    if json:
        print_json(comparison.to_dict())
    else:
        _summarise(comparison, results.output)
    return 0 if comparison.hidden else 1


class _RowPrinter:
    """Prints each row as it is finished, so that Ctrl-C loses none. So the columns have fixed widths."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._heading = ""

    def __call__(self, row: "Row") -> None:
        from unmine.comparison.tables import COLUMNS, row_cells

        lines = []
        repeat = f", repeat {row.repeat}" * (row.repeat > 1) + ", as published" * row.as_published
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
        figures = "".join(f" {cell:>{width}}" for cell, width in zip(cells, (6, 6, 7, 7, 9, 9, 6, 8), strict=True))
        return f"  {method:<21} {status:<7}{figures}"


def _summarise(comparison: "Comparison", output: File | None) -> None:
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
