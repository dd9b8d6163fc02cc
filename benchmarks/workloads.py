"""The benchmark scenarios, and the unit of time that their peers were measured in."""

import csv
import pkgutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Scenario:
    name: str
    kind: str
    data: Path
    secrets: Path
    min_count: int
    options: dict[str, Any]
    """The thresholds and the textbook's margin, as keywords of `unmine.hide`."""


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def scenarios(folder: Path, parts: Iterable[str] = ("",)) -> list[Scenario]:
    """Those whose name holds any of `parts`."""
    found = []
    for row in read_csv(folder / "bench/scenarios.csv"):
        if any(part in row["name"] for part in parts):
            data = folder / f"data/{row['dataset']}.dat"
            options = {
                "support": f"{row['min_count']}/{len(data.read_bytes().splitlines())}",
                "confidence": row["min_confidence"],
                "max_length": row["max_length"] and int(row["max_length"]),
                "margin": "0",
            }
            secrets = folder / f"bench/sensitive/{row['name']}.txt"
            given = {name: value for name, value in options.items() if value}
            found.append(Scenario(row["name"], row["kind"], data, secrets, int(row["min_count"]), given))
    return found


def yardstick(folder: Path) -> float:
    """The seconds that the scenarios' own runner takes as its unit."""
    sys.path.insert(0, str(folder / "bench"))
    return float(pkgutil.resolve_name("run:yardstick")())
