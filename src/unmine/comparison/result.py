"""What `compare` returns, and the files that it is saved as."""

import csv
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from unmine.comparison.rows import Row, Summary, summarise
from unmine.comparison.tables import summary_table
from unmine.errors import InputError
from unmine.runtime.escaping import NO_FORMULAS, html_table, inert_cell
from unmine.runtime.output import check_output, staged

CHARTS = ("side-effects", "edits", "information-loss", "border-loss", "time", "time-vs-side-effects", "front")
FORMATS = ("png", "svg", "pdf")
RUNS, SUMMARY, JSON = "results.csv", "summary.csv", "results.json"
FILES = (RUNS, SUMMARY, JSON, *(f"{chart}.{ending}" for chart in CHARTS for ending in FORMATS))
_ROWS_A_STEP = 100
"""The files are rewritten after every row at first, and one row less often with each so many rows."""
_COLUMNS = [each.name for each in fields(Row) if each.name != "details"]


@dataclass(eq=False, repr=False)
class Comparison:
    """A row for each run. It names the secrets, so it is private."""

    settings: Mapping[str, Any]
    versions: Mapping[str, Any]
    inputs: Sequence[Path] = ()
    rows: list[Row] = field(default_factory=list)
    complete: bool = False
    """False if Ctrl-C cut it short."""

    @property
    def summary(self) -> list[Summary]:
        """Means and spread, for each method in each setting."""
        return summarise(self.rows)

    @property
    def hidden(self) -> bool:
        """Whether something ran, and every run hid every secret."""
        return self.complete and {row.status for row in self.rows} - {"skipped"} == {"hidden"}

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "hidden": self.hidden,
            "complete": self.complete,
            "settings": dict(self.settings),
            "versions": dict(self.versions),
            "rows": [row.to_dict() for row in self.rows],
            "summary": [each.to_dict() for each in self.summary],
        }

    def charts(self) -> dict[str, str]:
        """Each chart as SVG text, by name. One with nothing to show is left out."""
        from unmine.comparison.charts import draw_charts

        return {name: images["svg"].decode() for name, images in draw_charts(self.summary, ["svg"])}

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> list[Path]:
        """Write the tables and charts as files that only their owner can read, and return their paths.

        Parameters
        ----------
        folder
            Where to write them. It is made if it is missing.
        force
            Replace the files of an earlier comparison.
        """
        return Saver(self, Path(folder), force).finish()

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def _repr_html_(self) -> str:
        header, *lines = summary_table(self.summary)
        return f'<div class="{NO_FORMULAS}">{html_table(header, lines)}</div>'

    def __repr__(self) -> str:
        hidden = sum(row.hidden for row in self.rows)
        return f"<Comparison of {len(self):,} runs, {hidden:,} hidden{'' if self.complete else '; INTERRUPTED'}>"


class Saver:
    """Keeps a folder up to date while a comparison grows, so that it is of use however the process ends."""

    def __init__(self, comparison: Comparison, folder: Path, force: bool) -> None:
        self._comparison, self._folder = comparison, folder
        self._started = False
        if folder.is_dir():
            for name in FILES:
                check_output(folder / name, comparison.inputs, force)
        elif os.path.lexists(folder):
            raise InputError(f"{folder} is not a folder. Name a folder for the results.", "output")
        else:
            check_output(next(path for path in (folder, *folder.parents) if path.parent.exists()))

    def update(self) -> None:
        """Call after each row. results.csv gets it at once; in a long comparison the other files lag a little."""
        rows = self._comparison.rows
        if not self._started or len(rows) % (len(rows) // _ROWS_A_STEP + 1) == 0:
            self._write_tables()
        else:
            _write_csv(self._folder / RUNS, _COLUMNS, [rows[-1].to_dict()], append=True)

    def finish(self) -> list[Path]:
        """Write the tables and the charts, and return the files."""
        from unmine.comparison.charts import draw_charts

        self._write_tables()
        for name, images in draw_charts(self._comparison.summary, FORMATS):
            for ending, image in images.items():
                with self._staged(f"{name}.{ending}") as draft:
                    draft.write_bytes(image)
        return [path for name in FILES if (path := self._folder / name).exists()]

    def _write_tables(self) -> None:
        if not self._started:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for name in FILES:  # Charts of an earlier comparison must not pass for this one's.
                (self._folder / name).unlink(missing_ok=True)
            self._started = True
        whole = self._comparison.to_dict()
        with self._staged(RUNS) as draft:
            _write_csv(draft, _COLUMNS, whole["rows"])
        with self._staged(SUMMARY) as draft:
            _write_csv(draft, list(next(iter(whole["summary"]), ())), whole["summary"])
        with self._staged(JSON) as draft:
            draft.write_text(json.dumps(whole, indent=1, allow_nan=False) + "\n", encoding="utf-8")

    def _staged(self, name: str) -> Any:
        return staged(self._folder / name, self._comparison.inputs, force=True, private=True)


def _write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], append: bool = False) -> None:
    with path.open("a" if append else "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerows([] if append else [columns])
        writer.writerows([_cell(row[name]) for name in columns] for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        value = "; ".join(value) if isinstance(value, list) else json.dumps(value)
    return inert_cell(value) if isinstance(value, str) else value
