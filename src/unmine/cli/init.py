"""`unmine init`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import unmine
from unmine.cli.inspect import column_roles
from unmine.cli.options import Data, Force, Output, command, paths
from unmine.declaration import given
from unmine.errors import InputError, is_url
from unmine.jobfile.file import without_password
from unmine.jobfile.keys import declared_keys, names_files
from unmine.jobfile.template import job_text
from unmine.model.thresholds import Thresholds
from unmine.options import ReadOptions, SecretOptions, ThresholdOptions, ViewOptions
from unmine.report.summary import show_reading
from unmine.report.terminal import say, showing_progress
from unmine.report.wording import counted
from unmine.runtime.escaping import shell_word
from unmine.runtime.output import check_output, real_path, staged

if TYPE_CHECKING:
    from unmine.io.dataset import Dataset

_NAME = Path("job.toml")
_SENT = "sent"
_EXAMPLES = {"support": "2%", "confidence": "60%", "keep": "keep.txt", "allow_move": True, "report": "report.html"}


@command
def init(
    data: Data,
    /,
    *,
    named: SecretOptions,
    thresholds: ThresholdOptions,
    views: ViewOptions,
    output: Output = None,
    force: Force = False,
    reading: ReadOptions,
) -> None:
    """Write a private, commented job file for the data, with the options that you give and what inspect finds.

    `unmine init sales.csv --basket Invoice --item Product`

    Parameters
    ----------
    data
        The original. It is never changed.
    output
        Where to write the job file: job.toml by default.
    """
    path, inputs = output or _NAME, paths(data, named.secrets)
    check_output(path, inputs, force)
    Thresholds.parse(**given(thresholds), optional=True)
    sent = path.parent / _SENT if _SENT in declared_keys() else None
    if sent and os.path.lexists(sent) and not sent.is_dir():
        raise InputError(f"{sent} is in the place of the folder for sent releases. Move it, or use -o FOLDER/job.toml.")
    with showing_progress():
        source = unmine.read(data, **given(reading))
        options = {name: value for name, value in given(named, thresholds, views, reading).items() if value != []}
        chosen = {"data": data, "secret": [], **_settled(source), **options}
        chosen |= {"output": path.parent / _release_name(source)}
        chosen |= {_SENT: sent} if sent else {}
        written = {name: _written(name, value, path.parent) for name, value in chosen.items()}
        text = job_text(written, _suggested(source, chosen), _remarks(source))
    with staged(path, inputs, force=force, private=True) as draft:
        draft.write_text(text, "utf-8", "replace")
        if sent:
            sent.mkdir(exist_ok=True)
    show_reading(source)
    say(f"Wrote {path}. It is for the secrets, so only you can read it.", "bold")
    if sent:
        held = f" What it holds now counts as sent: {counted(n, 'file')}." if (n := len([*sent.iterdir()])) else ""
        say(f"Move each release into the folder {sent} when you send it.{held}")
    if "***" in str(written["data"]):
        say("The password was left out. Put it in place of ***, or delete that part and set PGPASSWORD.", "yellow")
    todo = "Check it" if named.together() else "Fill in the secrets and the threshold"
    say(f"{todo}, then run: unmine hide --job {shell_word(str(path))}")


def _release_name(source: "Dataset") -> str:
    """Several files make a folder. Of a server's tables, Parquet keeps the types and needs no driver."""
    return "release" if source.files else f"release{source.path.suffix if source.path else '.parquet'}"


def _settled(source: "Dataset") -> dict[str, Any]:
    """A table's layout and columns. Other guesses are only suggested: given as options, they would end some checks."""
    found = given(source.options) if source.options.layout != "baskets" else {}
    return {name: found[name] for name in ("layout", "basket", "item", "label") if name in found}


def _suggested(source: "Dataset", chosen: dict[str, Any]) -> dict[str, Any]:
    from unmine.io.schema import Kind

    offered = source.offered_groupings()
    found = {
        "within": list(offered.offered_within),
        "also_basket": list(offered.offered_baskets),
        "value": source.describe().get("suggested_value"),
        "drop_column": [name for name, role in source.schema if role.kind == Kind.UNEXPLAINED],
    }
    examples = {name: value for name, value in _EXAMPLES.items() if name != "support" or "min_count" not in chosen}
    return given(source.options) | {name: value for name, value in found.items() if value} | examples


def _remarks(source: "Dataset") -> dict[str, list[str]]:
    """A comment for each of the keys that come first, in their order."""
    size = f"{counted(len(source), 'basket')} and {counted(len(source.baskets.names), 'item')}"
    roles = [f"  {name}: {role}" for name, role in column_roles(source.schema)] if source.schema.names else []
    commonest = "; ".join(each["item"] for each in source.describe()["commonest"])
    return {
        "data": [f"It had {size}: {source.reading}.", *roles],
        "output": [],
        _SENT: ["Move each release into this folder when you send it. While it is empty, a release is the first."],
        "secrets": [],
        "secret": [
            'List them, as in ["beer, diapers", "tea ==> jam", "beer ~ wine"]: an itemset, a rule and a link.',
            f"The commonest items: {commonest}.",
        ],
        **{name: [] for name in (*ThresholdOptions.declared(), *ViewOptions.declared())},
    }


def _written(name: str, value: Any, folder: Path) -> Any:
    """A path is written as seen from the job file's `folder`, unless it was given in full and lies outside it."""
    if isinstance(value, list):
        return [_written(name, each, folder) for each in value] if names_files(name, value) else value
    if not isinstance(value, Path) and not (isinstance(value, str) and names_files(name, value)):
        return value
    if is_url(value):
        return without_password(str(value))
    path, base = real_path(Path(value).parent) / Path(value).name, real_path(folder)
    is_apart = path.anchor != base.anchor or (Path(value).is_absolute() and not path.is_relative_to(base))
    return (path if is_apart else Path(os.path.relpath(path, base))).as_posix()
