"""Fuzz the parsers with atheris: any input must be read, or refused with an `InputError`.

Kernels run as plain Python here, so that coverage guides the search through them and an index out of bounds raises.
A failing input is saved in the current folder. No job file is run and no database is reached: both are only parsed.
Needs `pip install atheris`.
"""

import argparse
import contextlib
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

NAMES = ["tea", "jam", "cream cheese", "nuts, salted", "#10", "a ==> b", "1", "eggs @ 12"]
SEEDS = {
    "baskets": [
        b'tea,"nuts, salted",jam\r\ntea,,\n\n"a ""b""",tea',
        b"1 2 3\n2 3 3\n",
        b"\xef\xbb\xbfa;b\nb;th\xc3\xa9\n",
    ],
    "spmf": [b"@CONVERTED_FROM_TEXT\n@ITEM=1=tea\n@ITEM=2=jam\n# note\n1 2\n2\n"],
    "arff": [
        b"% note\n@relation shop\n@attribute tea {t}\n@attribute 'a b' {x,'y z'}\n@attribute n numeric\n"
        b"@data\nt,x,1\n?,'y z',0\n{0 t, 1 x}\n"
    ],
    "long": [
        b"id,item,n,total,row\n1,tea,1,3,1\n1,jam,2,3,2\n2,tea,4,4,3\nTotal,,7,,\n",
        b'id;item;line;running;fee\n1;"a;b";1-1;1,5;2\n1;c;1-2;3;\n2.0;c;2-1;1;2\n2;d;2-2;2;\n',
    ],
    "wide": [b"id,tea,jam,oil,All\na,1,0,1,2\nb,1,1,0,2\nc,0,1,0,1\n", b"Item 1,Item 2,Item 3\na,b,c\nb,NA,NA\nc,a,\n"],
    "secrets": [b'"nuts, salted", tea ==> jam @ 1% #SUP: 3', b"tea jam @ count 2", b"cream cheese; #10 -> 1"],
    "thresholds": [b"2.5%", b"1625/8124", b"7e-2"],
    "sequences": [b"a,b,a\nb,c\n", b"a > b > c\nb > a\n", b'a, b >> c\n"c >> d" >> a\n', b"a b a\r\nb  c"],
    "spmf-sequences": [b"@CONVERTED_FROM_TEXT\n@ITEM=1=tea\n@ITEM=-1=|\n1 2 -1 3 -1 -2\n# note\n2 -1 1 -1 -2\n"],
    "cspade": [b"1 10 2 3 4\n1 15 1 1\n1 20 3 1 2 6\n2 15 1 1\n2 20 2 2 5\n3 10 1 2\n"],
    "click-log": [
        b"id,item,time\n1,a,1\n1,b,2\n1,c,2\n2,b,1.5\n2,a,7\n",
        b"id,item,time\n1,a,2024-01-13 10:00:05+01:00\n1,b,2024-01-13T09:30:00Z\n2,b,2024-01-14 00:00:00Z\n",
        b"id,item,time\n1,a,13/1/2024 1:05 PM\n1,b,13/1/2024 11:05 AM\n2,b,2/1/2024 12:00 AM\n",
    ],
    "terms": [
        b'tea, jam ~ "nuts, salted"',
        b"*cheese* ~ *",
        b'[Brand=Smith, Jones], "*,*" ==> [brand=A*] @ count 2',
        b"tea, jam >> * ==>> t* @ 1%",
    ],
    "ranges": [b"age<25 ~ paid=late", b'25<=age<40, "age >= 3e1" ==> paid=* @ count 2', "age≤.5; *".encode()],
    "bin": [b"age", b"age=25,40.5", b"1=-3, 2e1"],
    "within": [b"Store", b"Date:month", b"Store, Date : Week", b"#3"],
    "value": [b"Qty*Price", b"Price", b"5 * #6"],
    "amounts": ["£1,234.50".encode(), "1.234,50 €".encode(), b"(3.00)", b"CHF 1'200.50", b"3,00-"],
    "dates": [b"2024-02-13", b"13/02/2024 10:15 PM", b"Feb 13, 2024", b"20240213", b"1707782400"],
    "catalogue": [b"Item,Brand\ntea,Acme\njam,Best\n", b'Prices\n\nbrand;code;n\nACME;TEA;1\n"a;b";007;\n'],
    "job-file": [
        b'version = 1\ndata = ["a.csv", "~/b*.csv"]\nsecret = ["tea ~ jam"]\nsupport = 0.02\nmin_count = 3\n',
        b"within = 'Store'\nallow_move = true\nbasket = [1, 2]\neffort = 'fast'\nmargin = '5%'\n[param]\ndepth = 3\n",
        b'time_limit = 2.5\nmemory_limit = "4GB"\nkeep = "k.txt"\nmethod = "a.py:f"\nsent = ["s"]\nbin = "a=1"',
    ],
    "database-url": [
        b"postgresql://me:pw@db.invalid:5432/shop?sslmode=require",
        b"postgres+x://[::2],b:1/%41",
        b"a%40:",
    ],
}
FILES = {
    "baskets": (".csv", {}),
    "spmf": (".txt", {}),
    "arff": (".arff", {}),
    "long": (".csv", {"basket": "id", "item": "item"}),
    "wide": (".csv", {}),
    "sequences": (".txt", {"layout": "sequences"}),
    "spmf-sequences": (".txt", {}),
    "cspade": (".txt", {}),
    "click-log": (".csv", {"basket": "id", "item": "item", "order": "time"}),
}
"""Each one's ending, and how it is read."""
SALES = """Invoice,Item,Store,Date,Qty,Price
a,tea,north,2024-01-13,1,2.5
a,jam,north,2024-01-13,2,3.5
b,tea,north,2024-01-20,3,2.5
c,jam,south,DATE,1,PRICE
"""
LOANS = "age,paid\n19,late\n24,late\n30,early\n41.5,early\nunknown,late\n"
PARSERS = ["unmine.io", "unmine.secrets", "unmine.jobfile", "unmine.model", "unmine.errors"]
PASSWORD = "hunter2"


def try_file(path: Path, reading: dict[str, str], data: bytes) -> None:
    """What can be read must also be written back, edited, and read again as exactly the edited baskets."""
    import unmine

    path.write_bytes(data)
    source, copy = unmine.read(path, **reading), path.with_stem("copy")
    edits = unmine.Edits([(0, source.baskets[0][0])])
    expected = edits.apply(source.baskets).to_lists()
    if source.is_ordered:
        edits = edits.settled((lines := source.lines({})).sequences)
    source.write(edits, copy)
    if expected and (written := source.reopen(copy, edits)).baskets.to_lists() != expected:
        raise AssertionError("the edited file does not read back")
    if expected and source.is_ordered and not written.lines({}).sequences.same_as(lines.edited(edits).sequences):
        raise AssertionError("the edited file does not read back in its order")


def try_terms(text: str) -> None:
    from unmine.model.policy import Policy
    from unmine.model.thresholds import Thresholds
    from unmine.secrets.load import load_lines
    from unmine.secrets.vocabulary import Vocabulary

    def loaded(line: str) -> tuple[str, object]:
        vocabulary = Vocabulary(NAMES, values=lambda _: {"Acme": ["tea", "1"], "Smith, Jones": ["jam"]})
        [found] = load_lines([line], vocabulary, Thresholds.parse(support="50%", confidence="50%"), 100)
        if isinstance(found, Policy):
            return found.text, (sorted(sorted(term.members) for term in found.terms), found.left, found.is_link)
        return found.text(NAMES), replace(found, support=None)

    printed, meaning = loaded(text)
    try:
        again = loaded(printed)[1]
    except ValueError as error:
        raise AssertionError(f"{printed} is printed, but refused") from error
    if again != meaning:
        raise AssertionError(f"{printed} does not parse back")


def try_verify(folder: Path, target: str, text: str) -> None:
    """The text is an argument, a cell or a catalogue, in a job that is right in all else."""
    import unmine

    data, catalog = folder / "data.csv", folder / "catalog.csv"
    secret, options = "tea, jam", {"basket": "Invoice", "item": "Item"}
    cell = '"' + text.replace('"', '""') + '"'
    content = SALES.replace("DATE", cell if target == "dates" else "2024-02-14")
    content = content.replace("PRICE", cell if target == "amounts" else "3.5")
    if target in ("ranges", "bin"):
        content, secret, options = LOANS, text if target == "ranges" else "age<25, paid=late", {"layout": "table"}
    if target == "catalogue":
        secret = "[Brand=Acme], jam"
        catalog.write_text(text, "utf-8")
    options |= {
        "bin": {"bin": [text]},
        "within": {"within": [text]},
        "dates": {"within": ["Date:week"]},
        "value": {"value": text, "original": data},
        "amounts": {"value": "Qty*Price", "original": data},
        "catalogue": {"catalog": catalog},
    }.get(target, {})
    data.write_text(content, "utf-8")
    unmine.verify(data, [secret], support="50%", confidence="50%", **options)


def try_job_file(data: bytes) -> None:
    from unmine import options
    from unmine.jobfile.file import JobFile

    job = JobFile.parse(data, Path("job.toml"))
    values = {name: job.value(name) for name in job.settings}
    job.record({})
    for group in (options.ReadOptions, options.HidingOptions, options.MethodOptions, options.ViewOptions):
        group.pick(values)


def try_url(text: str) -> None:
    """As a whole URL, and as the ends of a password, which must be neither shown nor taken for another part."""
    from unmine.errors import InputError, is_url
    from unmine.io.sources.postgres import _parsed
    from unmine.jobfile.file import without_password

    with contextlib.suppress(InputError):
        is_url(text), _parsed(text)
    url = f"postgresql://me:{text[: len(text) // 2]}{PASSWORD}{text[len(text) // 2 :]}@db.invalid/shop"
    try:
        shown = str({name: value for name, value in _parsed(url).items() if name != "password"})
    except InputError as error:
        shown = str(error)
    if PASSWORD in shown + without_password(url):
        raise AssertionError("the password is shown")


def try_threshold(text: str) -> None:
    from unmine.model.thresholds import Thresholds, parse_margin, small_ratio

    parsed = Thresholds.parse(support=text, confidence=text)
    str(parsed.support), small_ratio(parsed.confidence), parse_margin(text)


def fuzz(target: str, seconds: int, folder: Path) -> None:
    os.environ["NUMBA_DISABLE_JIT"] = "1"
    warnings.filterwarnings("ignore", "overflow", RuntimeWarning)  # Hashes wrap around on purpose.
    import atheris

    with atheris.instrument_imports(include=PARSERS):
        import unmine.api
    of_text = {"secrets": try_terms, "terms": try_terms, "thresholds": try_threshold, "database-url": try_url}

    def one(data: bytes) -> None:
        with contextlib.suppress(unmine.InputError):
            if target in FILES:
                try_file(folder / f"data{FILES[target][0]}", FILES[target][1], data)
            elif target == "job-file":
                try_job_file(data)
            else:
                of_text.get(target, partial(try_verify, folder, target))(data.decode(errors="replace"))
        if time.process_time() > deadline:
            os.kill(os.getpid(), signal.SIGUSR1)  # libFuzzer's own limit is by the clock. This stops it in good order.

    deadline = math.inf
    for seed in SEEDS[target]:  # They import the rest, which must be instrumented too.
        with atheris.instrument_imports(include=PARSERS):
            one(seed)
    deadline = time.process_time() + seconds
    corpus = folder / "corpus"
    corpus.mkdir()
    for place, seed in enumerate(SEEDS[target]):
        (corpus / str(place)).write_bytes(seed)
    limits = ["-max_len=400", "-timeout=60", "-seed=1", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(corpus), *limits], one)
    atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=30, help="of CPU, for each parser")
    parser.add_argument("--targets", nargs="+", choices=SEEDS, default=list(SEEDS))
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)  # libFuzzer ends its process.
    options = parser.parse_args()
    if options.inside:
        fuzz(options.targets[0], options.seconds, options.inside)
    print("| Parser | Inputs tried | Fault |\n|---|--:|---|")

    def run(target: str) -> subprocess.CompletedProcess[str]:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, __file__, "--targets", target, "--seconds", str(options.seconds)]
            return subprocess.run([*command, "--inside", folder], capture_output=True, text=True, errors="replace")

    failed, runs = False, ThreadPoolExecutor(options.processes).map(run, options.targets)
    for target, done in zip(options.targets, runs, strict=True):
        if done.returncode:
            print(done.stdout[-3000:], done.stderr[-1500:].rpartition("SUMMARY")[2], file=sys.stderr)
            failed = True
        tried = re.search(r"number_of_executed_units: (\d+)", done.stderr)
        print(
            f"| {target} | {int(tried[1]) if tried else 0:,} | {'FOUND' if done.returncode else 'none'} |", flush=True
        )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
