"""Filling in a call's arguments from its job file."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from unmine.errors import InputError
from unmine.jobfile.file import REPLACED, UNUSED, JobFile, JobRecord
from unmine.jobfile.keys import HideOutputs
from unmine.options import SecretOptions
from unmine.runtime.output import real_path

_RIVALS = ({"support", "min_count"}, {"table", "query"}, {"closed", "maximal", "borders"})
"""Options that exclude each other, so that giving one replaces the file's choice."""


def with_job(command: str, parameters: Collection[str], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The `arguments` of a command or a Python call, with the job's settings, and its record as `job`.

    A job that is a record already was merged by the caller.
    """
    source = arguments.get("job")
    if source is None or isinstance(source, JobRecord):
        return dict(arguments)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"job is the path of a TOML file, not a {type(source).__name__}.", "job")
    job = JobFile.load(Path(source))
    given = {name: value for name, value in arguments.items() if value is not None}
    taken, passed_over = {}, {}
    for key in job.settings:
        name = _parameter_for(key, command, job, given)
        if name is None or (receiver := _receiver(name, parameters)) not in parameters:
            passed_over[key] = UNUSED
        elif key != "param" and _is_replaced(receiver, given):
            passed_over[key] = REPLACED
        else:
            taken[name] = job.value(key)
    if "secret" in taken and "secret" not in parameters:
        taken["secrets"] = SecretOptions.pick(taken).together()
    if "param" in taken:
        given |= _with_parameters(taken.pop("param"), given, "param" in parameters)
    return taken | given | {"job": job.record(passed_over)}


def _parameter_for(key: str, command: str, job: JobFile, given: Mapping[str, Any]) -> str | None:
    """What a key is to this command, if anything."""
    if command == "verify" and key == "output":
        return "released"
    if command == "verify" and key == "data":
        return "original" if "original" not in job.settings and _is_own_release(job, given) else None
    if command == "mine" and key in SecretOptions.declared():
        borders = (given if _is_replaced("borders", given) else job.settings).get("borders")
        return key if borders else None
    return key if command == "hide" or key not in (*HideOutputs.declared(), "param") else None


def _is_own_release(job: JobFile, given: Mapping[str, Any]) -> bool:
    """Another release, such as next month's, need not come from the job's data."""
    released = given.get("released")
    if "output" not in job.settings or not isinstance(released, str | os.PathLike):
        return True
    return real_path(Path(released)) == real_path(Path(job.value("output")))


def _receiver(name: str, parameters: Collection[str]) -> str:
    """Python takes all the secrets as one argument, and a plug-in's parameters as further keywords."""
    return name if name in parameters else {"secret": "secrets", "param": "extra"}.get(name, name)


def _is_replaced(name: str, given: Mapping[str, Any]) -> bool:
    return name in given or any(given.get(rival) for rivals in _RIVALS if name in rivals for rival in rivals)


def _with_parameters(own: Mapping[str, Any], given: Mapping[str, Any], as_text: bool) -> dict[str, Any]:
    """A plug-in's parameters are replaced one by one. Of two assignments on the command line, the later holds."""
    if as_text:
        return {"param": [*(f"{name}={value!r}" for name, value in own.items()), *given.get("param", ())]}
    return {"extra": {**own, **given.get("extra", {})}}
