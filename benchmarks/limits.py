"""Input past each stated limit is refused quickly, under a cap on memory and time. Exits with 1 if one is not."""

import argparse
import gzip
import math
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from http.client import HTTPConnection
from itertools import combinations, islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil

from unmine.io import dataset as source
from unmine.io.containers import delimited, text, xlsx
from unmine.model.pattern import MAX_STEPS
from unmine.model.views import MAX_LABELLINGS
from unmine.patterns.view_counts import MAX_GROUP_COUNTS
from unmine.secrets import syntax
from unmine.secrets.load import MAX_SECRETS, MAX_TERMS

UNMINE = [sys.executable, "-m", "unmine"]
INSPECT = ["inspect", "input"]
VERIFY = ["verify", "small.dat", "--secrets", "input", "--min-count", "2"]
LONG = ["verify", "input", "--basket", "basket", "--item", "item", "--min-count", "2"]
COMPARE = ["compare", "small.dat", "--max-length", "2", "--methods", "max-min-1"]
MINE = ["mine", "input", "--min-count", "1"]


class Case(NamedTuple):
    title: str
    make: Callable[[Path], object]
    arguments: list[str]
    says: str


class Outcome(NamedTuple):
    refused: bool
    message: str
    seconds: float
    memory: int


def numbers(count: int, start: int = 0, separator: str = " ") -> str:
    return separator.join(map(str, range(start, start + count))) + "\n"


def holding(content: Callable[[], str]) -> Callable[[Path], object]:
    return lambda path: path.write_text(content())


def many_items() -> str:
    return "".join(numbers(10, start) for start in range(0, source.MAX_ITEMS + 1, 10))


def many_secrets() -> str:
    return "".join(f"{one}, {other}\n" for one, other in islice(combinations(range(500), 2), MAX_SECRETS + 1))


def many_subsets() -> str:
    """Each line has a million subsets, and no itemset is long enough to end the search at once."""
    return "".join(numbers(20, start) for start in range(0, 800, 20))


def many_labels() -> str:
    lines = (f"{each},{item},{item} {each}\n" for each in range(math.isqrt(MAX_LABELLINGS) + 1) for item in "ab")
    return "basket,item,name\n" + "".join(lines)


def many_groups(path: Path) -> None:
    """With the secrets for them."""
    secrets = [f"{one}, {other}\n" for one, other in islice(combinations(range(200), 2), 5000)]
    path.with_name("secrets.txt").write_text("".join(secrets))
    baskets = range(2 * (MAX_GROUP_COUNTS // len(secrets) + 1))
    lines = (f"b{each},{(each + step) % 200},s{each // 2}\n" for each in baskets for step in (0, 1))
    path.write_text("basket,item,store\n" + "".join(lines))


def packed_text(path: Path) -> None:
    """Members of a gzip file follow one another, so a small one can be repeated."""
    path.write_bytes(gzip.compress(b"a b\n" * 2**22) * (text.MAX_UNPACKED // 2**24 + 1))


def packed_workbook(path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book, book.open("sheet.xml", "w") as part:
        for _ in range(xlsx.MAX_UNPACKED // 2**24 + 1):
            part.write(b" " * 2**24)


CASES = (
    Case("Line length", holding(lambda: "a" * 2 * text.MAX_LINE), INSPECT, "a line is longer"),
    Case("Items in a basket", holding(lambda: numbers(source.MAX_BASKET + 1)), INSPECT, "in one basket"),
    Case("Items", holding(many_items), INSPECT, f"{source.MAX_ITEMS:,} items"),
    Case(
        "Columns",
        holding(lambda: numbers(delimited.MAX_COLUMNS + 1, separator=",") * 2),
        [*INSPECT, "--layout", "table"],
        "columns",
    ),
    Case("Unpacked gzip", packed_text, INSPECT, "unpacks to"),
    Case("Unpacked workbook", packed_workbook, INSPECT, "unpacks to"),
    Case("Secrets", holding(many_secrets), VERIFY, f"{MAX_SECRETS:,} patterns"),
    Case("Length of a secret", holding(lambda: "1" * (syntax.MAX_LINE + 1)), VERIFY, "longer than"),
    Case("Itemsets, of one long basket", holding(lambda: numbers(60)), MINE, "itemsets"),
    Case("Itemsets, of many baskets", holding(many_subsets), MINE, "itemsets"),
    Case("Rules", holding(lambda: numbers(17)), [*MINE, "--confidence", "50%"], "rules"),
    Case("Paths", holding(lambda: numbers(60)), [*MINE, "--layout", "sequences"], "paths"),
    Case("Steps of a path", holding(lambda: " >> ".join("1" * (MAX_STEPS + 1))), VERIFY, f"{MAX_STEPS} steps"),
    Case("Terms of a policy", holding(lambda: "1*, " * (MAX_TERMS + 1)), VERIFY, f"{MAX_TERMS} wildcards"),
    Case(
        "Instances of a policy",
        holding(lambda: "1*, 2*, 30*"),
        ["hide", *VERIFY[1:], "--max-length", "1", "--dry-run"],
        f"{MAX_SECRETS:,} patterns",
    ),
    Case("Labels of a secret", holding(many_labels), [*LONG, "--label", "name", "--secret", "a, b"], "many labels"),
    Case("Secrets times groups", many_groups, [*LONG, "--within", "store", "--secrets", "secrets.txt"], "product"),
    Case("A job file", holding(lambda: "#" * 21_000_000), ["hide", "--job", "input"], "too large"),
    Case("A count", holding(lambda: numbers(2)), ["mine", "input", "--min-count", str(2**31)], "2,147,483,647"),
    Case("A sweep", holding(lambda: "1 2"), [*COMPARE, "--secrets", "input", "--min-count", "1:1001:1"], "1,000"),
    Case(
        "Scenarios", holding(lambda: "1 2\n" * 10_001), [*COMPARE, "--scenarios", "input", "--min-count", "2"], "10,000"
    ),
    Case("Repeats", holding(str), [*COMPARE, "--random", "1", "--min-count", "2", "--repeats", "10001"], "10,000"),
)


def capped(arguments: list[str], says: str, seconds: float, memory: float) -> Outcome:
    """Resident memory is watched: unmine reserves address space that it never touches, so a ulimit would misjudge."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen([*UNMINE, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as job:
        while job.poll() is None:
            peak = max(peak, job.memory_info().rss)
            if peak > memory or time.perf_counter() - start > seconds:
                job.kill()
                return Outcome(False, "Stopped at the cap.", time.perf_counter() - start, peak)
            time.sleep(0.01)
        message = job.stderr.read().strip().rpartition("unmine: ")[2]
    return Outcome(job.returncode == 2 and says in message, message, time.perf_counter() - start, peak)


def upload(method: str, page: str, size: int, seconds: float) -> Outcome:
    """Announces so many bytes to a workbench of its own, which must answer before any of it is sent."""
    with psutil.Popen([*UNMINE, "serve"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address, start = urlsplit(server.stdout.readline().split()[-1]), time.perf_counter()
            connection = HTTPConnection(address.netloc, timeout=seconds)
            connection.request(method, address.path + page, headers={"Content-Length": str(size)})
            answer = connection.getresponse()
            message = answer.read().decode().split('"')[3]
            return Outcome(answer.status == 413, message, time.perf_counter() - start, server.memory_info().rss)
        finally:
            server.terminate()


def outcomes(seconds: float, memory: float) -> Iterator[tuple[str, Outcome]]:
    Path("small.dat").write_text(numbers(500) * 2)
    # Kernels are compiled first, outside the cap.
    warming = ["mine", "small.dat", "--min-count", "2", "--max-length", "2", "--confidence", "50%", "-o", "warm.txt"]
    for arguments in (warming, ["inspect", "small.dat", "--layout", "table", "--no-header"]):
        subprocess.run([*UNMINE, *arguments], capture_output=True)
    for case in CASES:
        case.make(Path("input"))
        yield case.title, capped(case.arguments, case.says, seconds, memory)
    yield "Upload", upload("PUT", "data?name=big.csv", 2_000_000_000, seconds)
    yield "Any other request", upload("PUT", "lines", 21_000_000, seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="the cap on each refusal's time")
    parser.add_argument("--gigabytes", type=float, default=2, help="the cap on its resident memory")
    options, missed = parser.parse_args(), 0
    print("| Past the limit on | Refused | Seconds | Peak memory (MB) | Message |\n|---|---|--:|--:|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for title, outcome in outcomes(options.seconds, options.gigabytes * 1e9):
            figures = f"{outcome.seconds:.1f} | {outcome.memory / 1e6:,.0f}"
            print(f"| {title} | {'yes' if outcome.refused else 'NO'} | {figures} | {outcome.message} |", flush=True)
            missed += not outcome.refused
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
