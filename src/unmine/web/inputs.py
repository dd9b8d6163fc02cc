"""What the user has given the workbench: files and a form. It is never changed in place, so a step can be undone."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from unmine.web.form import Form
from unmine.web.job_file import OpenJob

Role = Literal["sent", "catalog", "original"]


@dataclass(frozen=True)
class Inputs:
    data: Path | None = None
    origin: str = ""
    """What a command line calls the data."""
    form: Form = field(default_factory=dict)
    job: OpenJob | None = None
    sent: tuple[Path, ...] = ()
    catalog: Path | None = None
    original: Path | None = None

    def with_file(self, role: Role, path: Path | None) -> "Inputs":
        """Sent releases are in the order in which the command line finds them in a folder."""
        if role == "sent":
            return replace(self, sent=tuple(sorted((*self.sent, path), key=lambda each: each.name)) if path else ())
        return replace(self, catalog=path) if role == "catalog" else replace(self, original=path)

    def edited(
        self, texts: Form, add: Mapping[str, Sequence[str]], remove: Mapping[str, Sequence[str]], names: Collection[str]
    ) -> "Inputs":
        """With new `texts`, and lines added and removed, in those fields that are among the `names`."""
        form = {**self.form, **texts}
        for name in {*add, *remove}:
            gone = set(remove.get(name, ()))
            kept = [line for line in form.get(name, "").splitlines() if line not in gone]
            form[name] = "\n".join(dict.fromkeys(line for line in (*kept, *add.get(name, ())) if line.strip()))
        return replace(self, form={name: text for name, text in form.items() if name in names})

    def to_dict(self) -> dict[str, Any]:
        files = {"sent": self.sent, "catalog": [self.catalog], "original": [self.original]}
        return {
            "file": self.data and self.data.name,
            "uploads": [path and path.parent.name for path in (self.data, self.catalog)],
            "files": {role: [path.name for path in paths if path] for role, paths in files.items()},
            "form": dict(self.form),
            "job": self.job.to_dict() if self.job and not self.job.is_dismissed else None,
        }


class Undo(NamedTuple):
    what: str
    before: Inputs
    after: Inputs

    def applied(self, now: Inputs) -> Inputs:
        """What was typed since then, in fields that the step left alone, stays."""
        old, new = self.before.form, self.after.form
        changed = {name: old.get(name, "") for name in {*old, *new} if old.get(name) != new.get(name)}
        return replace(self.before, form={**now.form, **changed})
