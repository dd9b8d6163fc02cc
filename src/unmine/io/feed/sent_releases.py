"""The releases that `--sent` names."""

import os
from pathlib import Path
from typing import Any

from unmine.errors import InputError, is_url, not_on_spark
from unmine.io.dataset import Dataset
from unmine.io.sources.locations import entries_in
from unmine.model.remote import RemoteBaskets
from unmine.runtime.output import real_path


def sent_releases(sent: Any, data: Dataset) -> list[Any]:
    """With each folder replaced by what it holds. The data is not its own past, though it may be in the folder."""
    if sent is not None and isinstance(data.baskets, RemoteBaskets):
        raise not_on_spark("sent")
    found = []
    for each in sent if isinstance(sent, list | tuple) else [sent] * (sent is not None):
        if not isinstance(each, str | os.PathLike) or is_url(each):
            found.append(each)
            continue
        if not (paths := entries_in(path := Path(each))) and path.is_dir():
            continue
        if not paths or not paths[0].exists():
            raise InputError(f"{path}: no such file or folder. For a first release, make an empty folder.", "sent")
        found += [each for each in paths if not (data.path and real_path(each) == real_path(data.path))]
    return found
