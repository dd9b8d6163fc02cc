"""What `hide` returns, and the check that stands between it and a released file."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from unmine.audit.verdict import check_secrets
from unmine.errors import CannotHideError, InputError
from unmine.io.dataset import Dataset
from unmine.job.audit import Audit, recount
from unmine.job.edit_list import write_edit_list
from unmine.job.instances import in_memory
from unmine.job.policies import require_policies_hidden
from unmine.job.solution import Solution, require_erased, require_hidden
from unmine.methods.method import Method
from unmine.model.edits import Edits
from unmine.model.lines import Lines
from unmine.patterns.survey import Surveyor
from unmine.report.notebook import notebook_html
from unmine.report.wording import some
from unmine.runtime import progress
from unmine.runtime.output import staged


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A release in which every secret is hidden. All of it but `data` and the written file is private.

    Attributes
    ----------
    data
        The release, in the form in which the data came.
    audit, edits, method
        Its `Audit`, its `Edits` and the `Method` that made them.
    lower_bound, optimal, details
        What the method proved, and its own figures.
    notes
        What to know before sharing the release.

    Examples
    --------
    >>> import unmine
    >>> result = unmine.hide([["tea", "jam", "oil"]] * 2 + [["jam"]], ["tea, jam"], min_count=2, margin=0)
    >>> result.audit.items_removed, sum("tea" in row and "jam" in row for row in result.data)
    (1, 1)
    """

    source: Dataset
    method: Method
    solution: Solution
    audit: Audit
    surveyor: Surveyor | None = None

    @property
    def edits(self) -> Edits:
        return self.solution.edits

    @cached_property
    def data(self) -> Any:
        """The release, in the form in which the data came."""
        return self.source.released(self.edits)

    @property
    def lower_bound(self) -> int | None:
        """No release has fewer side effects; docs/min-loss.md gives the scope. None if the method has no bound."""
        return self.edits.facts.lower_bound

    @property
    def optimal(self) -> bool:
        """Whether the method proved its answer best, by its own objective."""
        return self.edits.facts.optimal

    @property
    def details(self) -> dict[str, Any]:
        """The method's own figures, such as a Pareto front."""
        return dict(self.edits.facts.details)

    @property
    def notes(self) -> list[str]:
        """What a steward should know before sharing the release."""
        notes = [*self.solution.notes, *self.edits.facts.notes, *self.source.notes(self.edits)]
        if blocked := len(self.edits.unknown):
            notes.append(f"Cells left empty, for unknown: {blocked:,}. The verdict takes them for absent.")
            notes += ["In a table they can point at a secret, which verify then fails."] * bool(self.source.attributes)
        if ranges := [
            f"{each.pattern}: {ends['least_count']:,} to {ends['greatest_count']:,}"
            for each in self.audit.secrets
            if (ends := self.audit.interval(each))
        ]:
            notes.append(f"The least and greatest possible counts are {some(ranges, most=20)}.")
        if self.audit.items_moved:
            change = "sequences now have an order that" if self.source.is_ordered else "baskets now hold what"
            notes.append(f"Some {change} they did not. Items moved: {self.audit.items_moved:,}.")
        if self.solution.problem.allow_move and self.audit.items_removed:
            notes.append(f"Items that had to be removed, as no move would do: {self.audit.items_removed:,}.")
        if self.audit.items_added:
            notes.append("The release holds invented facts: items or rows that were never in the data.")
        return notes

    def write(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write to a temporary file, read that back, recount every secret, and only then move it to `path`."""
        self.source.check_name(Path(path))
        with staged(Path(path), self.audit.provenance.files.values(), force=force) as draft:
            progress.report("Writing")
            self.source.write(self.edits, draft)
            progress.report("Checking the written file")
            self._check(draft)

    def _check(self, draft: Path) -> None:
        """A view whose column was dropped cannot be counted in the file, and stands as audited."""
        problem, release = self.solution.problem, self.source.reopen(draft, self.edits)
        if not release.baskets.same_as(self.audit.release):
            raise CannotHideError("The written file does not read back as the audited release. Nothing was released.")
        self.source.check_release(release, self.edits)
        columns = {text: "within" for text in problem.lines.columns if self.source.releases(text)}
        lines = release.lines(columns)
        del release  # Counting needs the memory of its columns.
        if self.source.is_ordered and not (
            isinstance(lines, Lines) and lines.sequences.same_as(self.solution.lines.sequences)
        ):
            raise CannotHideError("The written file does not read back in the audited order. Nothing was released.")
        counted = recount(lines, problem)
        require_hidden(check_secrets(problem.baskets.names, counted))
        require_erased(problem, counted.links)
        if self.surveyor and self.surveyor.policies:
            require_policies_hidden(self.surveyor.survey(in_memory(lines)))

    def write_edits(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the list of changes as CSV. It gives the secrets away, so only its owner can read it."""
        with staged(Path(path), self.audit.provenance.files.values(), force=force, private=True) as draft:
            write_edit_list(self.source, self.solution.problem.lines, self.edits, draft)

    def export_model(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the method's integer program as MPS or LP, by the file's ending. It gives the secrets away."""
        if self.edits.facts.program is None:
            raise InputError(f"{self.method.name} has no integer program to export.", "export_model")
        with staged(Path(path), self.audit.provenance.files.values(), force=force, private=True) as draft:
            self.edits.facts.program.write(draft)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.audit.to_dict() | {
            "method": self.method.name,
            "lower_bound": self.lower_bound,
            "optimal": self.optimal,
            "details": self.details,
            "notes": self.notes,
        }

    def _repr_html_(self) -> str:
        return notebook_html(self.audit, self.notes)

    def __repr__(self) -> str:
        return f"<Result of {self.method.name}: {self.audit!r}, {self.edits!r}>"
