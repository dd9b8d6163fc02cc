"""What `hide` returns on Spark, and the check that stands between it and released rows."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame

from unmine.audit.verdict import check_secrets
from unmine.errors import CannotHideError
from unmine.io.dataset import Reading
from unmine.job.solve import require_hidden
from unmine.runtime import progress
from unmine.runtime.output import check_folder, staged
from unmine.spark.auditing import SparkAudit
from unmine.spark.hiding import Release
from unmine.spark.session import explained, pinned
from unmine.spark.spread import Spread


@dataclass(frozen=True)
class Origin:
    """What a summary says of the original."""

    path: Path | None
    reading: Reading
    baskets: Spread

    def __len__(self) -> int:
        return len(self.baskets)


@dataclass(frozen=True, eq=False, repr=False)
class SparkResult:
    """A release in which every secret is hidden. All of it but `data` and the written folder is private."""

    source: Origin
    release: Release
    audit: SparkAudit
    lower_bound: int
    """No release that keeps every basket has fewer side effects."""
    notes: list[str]

    @cached_property
    def data(self) -> DataFrame:
        """The release, with the original's schema. It is stored, then recounted, and can never be recomputed."""
        with explained():
            frame = pinned(self.release.table.frame)
            self._check(frame)
        return frame

    @property
    def optimal(self) -> bool:
        return self.audit.side_effects == self.lower_bound

    def write(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write a temporary folder, read that back, recount every secret, and only then move it to `path`.

        If `path` exists it is refused, even with `force`.
        """
        table, inputs = self.release.table, self.audit.provenance.files.values()
        check_folder(Path(path), inputs)
        with explained(), staged(Path(path), inputs) as draft:
            progress.report("Writing")
            table.format.write(table.frame, draft)
            progress.report("Checking the written folder")
            self._check(table.format.read(table.rows.sparkSession, draft, like=table.frame))

    def _check(self, frame: DataFrame) -> None:
        audited, stored = self.release.spread, Spread.read(self.release.table.holding(frame))
        if (stored.digest, len(stored)) != (audited.digest, len(audited)):
            raise CannotHideError("The stored rows do not read back as the audited release. Nothing was released.")
        secrets = [status.secret for status in self.audit.secrets]
        require_hidden(check_secrets(stored.renamed(audited.names), secrets, self.audit.thresholds))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        facts = {"method": "min-loss", "lower_bound": self.lower_bound, "optimal": self.optimal}
        return self.audit.to_dict() | facts | {"details": {}, "notes": self.notes}

    def _repr_html_(self) -> str:
        return self.audit._repr_html_()

    def __repr__(self) -> str:
        return f"<Result of min-loss on Spark: {self.audit!r}>"
