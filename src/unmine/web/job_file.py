"""A job file as the workbench's form. It can say only what could be typed there: it opens no file and runs no code."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unmine.errors import InputError
from unmine.io.inference.separators import separator_name
from unmine.jobfile.file import REPLACED, UNUSED, JobFile, JobRecord
from unmine.jobfile.keys import HideOutputs, names_files
from unmine.jobfile.template import job_text
from unmine.web.form import Field, Form, keywords


@dataclass(frozen=True)
class OpenJob:
    file: JobFile
    form: Form
    left: dict[str, str]
    """Why each other key was not taken."""
    is_dismissed: bool = False
    """Whether the user has put away the page's note on it. The report still has it all."""

    @staticmethod
    def of(file: JobFile, fields: Iterable[Field]) -> "OpenJob":
        by_name = {field.name: field for field in fields}
        form: dict[str, str] = {}
        left = {}
        for key, value in file.settings.items():
            name = _field_name(key)
            if names_files(key, value):
                left[key] = _why_no_file(key, by_name.get(name))
            elif key == "query":  # SQL is code, and can name files.
                left[key] = "The workbench runs no SQL from a file."
            elif name not in by_name:
                left[key] = "The workbench has no such setting."
            elif (text := _text(by_name[name], value)) is None:
                left[key] = "Its field cannot hold this value."
            else:
                form[name] = "\n".join(filter(None, (form.get(name), text)))
        return OpenJob(file, form, left)

    def record(self, form: Form) -> JobRecord:
        """For the report of a job that ran on this `form`."""
        taken = {key: _field_name(key) for key in self.file.settings if key not in self.left}
        changed = [key for key, name in taken.items() if form.get(name) != self.form[name]]
        return self.file.record(dict.fromkeys(self.left, UNUSED) | dict.fromkeys(changed, REPLACED))

    def to_dict(self) -> dict[str, Any]:
        """As the page shows it."""
        values = self.file.record({}).settings
        left = [{"key": key, "value": values[key], "why": why} for key, why in self.left.items()]
        return {"name": self.file.path.name, "left": left}


def saved_job(data: str, options: Mapping[str, Any]) -> str:
    """A job file for the folder that holds the data, with the options of `hide`."""
    chosen = {"data": data, "output": f"release-{Path(data).name}", "secret": options["secrets"]}
    chosen |= {name: value for name, value in options.items() if name not in ("secrets", "job")}
    if "sent" in chosen:
        chosen["sent"] = "sent"
    if "catalog" in chosen:
        chosen["catalog"] = chosen["catalog"].name
    return job_text(chosen, {}, {})


def _field_name(key: str) -> str:
    return "secrets" if key == "secret" else key


def _why_no_file(key: str, field: Field | None) -> str:
    if key == "data":
        return "Choose the data yourself."
    if key == "sent":
        return "Add the releases in it yourself, in the Hide step. Without them this is a first release."
    if key == "catalog":
        return "Add the catalogue yourself, in the Secrets step."
    if key == "method":
        return "The workbench runs no plug-ins."
    if key in HideOutputs.declared():
        return "The workbench offers downloads, and writes no file of yours."
    if field and field.kind == "lines":
        return f"Add the file's lines yourself, under “{field.label}”."
    return "The workbench cannot open this, and runs without it. If the release depends on it, use the command line."


def _text(field: Field, value: Any) -> str | None:
    """What to type for a value, if the field would give just that value back."""
    if isinstance(value, bool):
        return "yes" if value else "no" if "no" in field.choices else ""
    value = separator_name(value) if field.name == "separator" else value
    text = "\n".join(value) if isinstance(value, list) else str(value)
    if field.name in ("secrets", "keep"):  # Their empty lines mean nothing.
        return text
    try:
        return text if keywords([field], {field.name: text}).get(field.name, []) == value else None
    except InputError:
        return None
