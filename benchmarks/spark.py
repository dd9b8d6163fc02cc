"""`hide` on Spark with a driver of 1 GB, beside the same job on one machine.

    python benchmarks/spark.py big.dat

The basket file is converted once, outside the timing, to a Parquet folder beside it. Both jobs read, mine, hide, audit,
write and read back, with no margin, so that they have the same targets. Spark's figures come from its event log.
With a local master the driver's JVM runs the tasks too, so its memory is an upper limit for a real driver's.
"""

import argparse
import json
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

import unmine
from unmine.runtime import progress
from unmine.spark.session import open_session

MB = 1 << 20
FILE_BYTES = 24 * MB


def convert(source: Path) -> Path:
    """Lines of numbers become an array column."""
    folder = source.with_name(source.name + ".parquet")
    if not folder.exists():
        draft = Path(tempfile.mkdtemp(dir=source.parent))
        options = pyarrow.csv.ReadOptions(column_names=["line"], block_size=FILE_BYTES)
        as_text = pyarrow.csv.ConvertOptions(column_types={"line": pa.string()})
        for number, batch in enumerate(pyarrow.csv.open_csv(source, options, convert_options=as_text)):
            items = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(batch["line"])).cast(pa.list_(pa.int32()))
            pyarrow.parquet.write_table(pa.table({"items": items}), draft / f"{number:05}.parquet")
        draft.rename(folder)
    return folder


def run(hide: Any, data: Path, output: Path, **job: Any) -> dict[str, str]:
    start, stages = time.perf_counter(), {}
    with progress.listening(lambda stage, _: stages.setdefault(stage, time.perf_counter())):
        result = hide(data, **job)
        result.write(output)
    end, audit = time.perf_counter(), result.audit
    stages.pop(progress.COMPILING, None)
    spans = zip(stages.items(), [*list(stages.values())[1:], end], strict=True)
    return {
        "Baskets": f"{len(audit.original):,}",
        "Secrets hidden": f"{len(audit.secrets) - audit.exposed} of {len(audit.secrets)}",
        "Side effects": f"{audit.side_effects:,}",
        "Items removed": f"{audit.items_removed:,}",
        "Seconds": f"{end - start:.1f}",
        "Seconds by stage": ", ".join(f"{stage.lower()} {stop - began:.0f}" for (stage, began), stop in spans),
    }


def from_log(folder: Path, baskets: int) -> dict[str, str]:
    events = [json.loads(line) for file in folder.iterdir() if file.name[0] != "." for line in file.open()]
    tasks = [event for event in events if event["Event"] == "SparkListenerTaskEnd"]
    read: dict[int, int] = {}
    for task in tasks:
        read[task["Stage ID"]] = read.get(task["Stage ID"], 0) + task["Task Metrics"]["Input Metrics"]["Records Read"]
    stages = [event["Stage Info"] for event in events if event["Event"] == "SparkListenerStageCompleted"]
    scans = [stage for stage in stages if any(rdd["Name"] == "FileScanRDD" for rdd in stage["RDD Info"])]
    over_files = [stage for stage in scans if read[stage["Stage ID"]] > baskets // 2]
    in_python = [stage for stage in stages if any("MapInArrow" in rdd.get("Scope", "") for rdd in stage["RDD Info"])]
    shuffled = sum(task["Task Metrics"]["Shuffle Write Metrics"]["Shuffle Bytes Written"] for task in tasks)
    return {
        "Passes over Parquet": str(len(over_files)),
        "Passes over stored blocks": str(len([stage for stage in in_python if stage not in scans])),
        "Shuffled, MB": f"{shuffled / MB:.0f}",
        "Sent to the driver, MB": f"{sum(task['Task Metrics']['Result Size'] for task in tasks) / MB:.0f}",
        "Task seconds": f"{sum(task['Task Metrics']['Executor Run Time'] for task in tasks) / 1000:.0f}",
    }


def on_spark(folder: Path, scratch: Path, master: str, **job: Any) -> dict[str, str]:
    (log := scratch / "log").mkdir()
    settings = {"enabled": "true", "dir": log.as_uri(), "compress": "false", "rolling.enabled": "false"}
    logging = " ".join(f"--conf spark.eventLog.{name}={value}" for name, value in settings.items())
    os.environ["PYSPARK_SUBMIT_ARGS"] = f"--driver-memory 1g {logging} pyspark-shell"
    session = open_session(master)
    figures = run(unmine.hide, folder, scratch / "release", spark=master, **job)
    java = next(child for child in psutil.Process().children(recursive=True) if child.name() == "java")
    peak = next(line for line in Path(f"/proc/{java.pid}/status").read_text().splitlines() if "VmHWM" in line)
    figures["Driver JVM (heap limit 1,024), peak MB"] = f"{int(peak.split()[1]) >> 10:,}"
    figures["Driver Python, peak MB"] = f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10:,}"
    session.stop()
    return figures | from_log(log, int(figures["Baskets"].replace(",", "")))


def estimate(figures: dict[str, str]) -> str:
    scale = 1e9 / int(figures["Baskets"].replace(",", ""))
    hours, shuffled = float(figures["Task seconds"]) * scale / 3600, float(figures["Shuffled, MB"]) * scale / 1024
    return (
        f"An estimate for a billion such baskets, scaled in proportion and not measured: the same passes and patterns, "
        f"{hours:.1f} core-hours and {shuffled:.0f} GB shuffled. Past a million edited baskets, the rows are "
        "shuffled too, to meet their edits; that is not included."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("baskets", type=Path, help="one basket of numbers a line")
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    parser.add_argument("--secrets", default="retail-10")
    parser.add_argument("--support", default="0.1%")
    parser.add_argument("--confidence")
    parser.add_argument("--master", default="local[*]")
    arguments = parser.parse_args()
    with ProcessPoolExecutor(1) as apart:  # Converting must not count towards the driver's memory.
        folder = apart.submit(convert, arguments.baskets).result()
    secrets = arguments.data / "bench" / "sensitive" / f"{arguments.secrets}.txt"
    job = {"secrets": secrets, "support": arguments.support, "confidence": arguments.confidence, "margin": 0}
    with tempfile.TemporaryDirectory() as scratch:
        spark = on_spark(folder, Path(scratch), arguments.master, **job)
        alone = run(unmine.hide, arguments.baskets, Path(scratch) / "release.dat", **job)
    print(f"| | Spark, {arguments.master} | One machine |\n|---|---|---|")
    for name, figure in spark.items():
        print(f"| {name} | {figure} | {alone.get(name, '')} |")
    print(f"\n{estimate(spark)}")


if __name__ == "__main__":
    main()
