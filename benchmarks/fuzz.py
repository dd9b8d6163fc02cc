"""Fuzz the parsers with atheris: any input must be read, or refused with an `InputError`.

Kernels run as plain Python here, so that coverage guides the search through them and an index out of bounds raises.
A failing input is saved in the current folder. Needs `pip install atheris`.
"""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import warnings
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
}
SUFFIXES = {"baskets": ".csv", "spmf": ".txt", "arff": ".arff", "long": ".csv", "wide": ".csv"}
READING = {"long": {"basket": "id", "item": "item"}}


def try_file(path: Path, reading: dict[str, str], data: bytes) -> None:
    """What can be read must also be written back, edited, and read again as exactly the edited baskets."""
    import unmine

    path.write_bytes(data)
    source, copy = unmine.read(path, **reading), path.with_stem("copy")
    edits = unmine.Edits([(0, source.baskets[0][0])])
    expected = edits.apply(source.baskets).to_lists()
    source.write(edits, copy)
    if expected and source.reopen(copy, edits).baskets.to_lists() != expected:
        raise AssertionError("the edited file does not read back")


def try_secret(data: bytes) -> None:
    from unmine.secrets.syntax import parse_pattern
    from unmine.secrets.vocabulary import Vocabulary

    pattern = parse_pattern(data.decode(errors="replace"), Vocabulary(NAMES))
    if parse_pattern(pattern.text(NAMES), Vocabulary(NAMES)).items != pattern.items:
        raise AssertionError("the printed pattern does not parse back")


def try_threshold(data: bytes) -> None:
    from unmine.model.thresholds import Thresholds, parse_margin, small_ratio

    text = data.decode(errors="replace")
    parsed = Thresholds.parse(support=text, confidence=text)
    str(parsed.support), small_ratio(parsed.confidence), parse_margin(text)


def fuzz(target: str, seconds: int, folder: Path) -> None:
    os.environ["NUMBA_DISABLE_JIT"] = "1"
    warnings.filterwarnings("ignore", "overflow", RuntimeWarning)  # Hashes wrap around on purpose.
    import atheris

    with atheris.instrument_imports(include=["unmine"]):
        import unmine.api
    attempt = {"secrets": try_secret, "thresholds": try_threshold}.get(target)
    attempt = attempt or partial(try_file, folder / f"data{SUFFIXES[target]}", READING.get(target, {}))

    def one(data: bytes) -> None:
        with contextlib.suppress(unmine.InputError):
            attempt(data)

    corpus = folder / "corpus"
    corpus.mkdir()
    for place, seed in enumerate(SEEDS[target]):
        (corpus / str(place)).write_bytes(seed)
    limits = [f"-max_total_time={seconds}", "-max_len=400", "-timeout=20", "-seed=1", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(corpus), *limits], one)
    atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=30, help="for each parser")
    parser.add_argument("--targets", nargs="+", choices=SEEDS, default=list(SEEDS))
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)  # libFuzzer ends its process.
    options = parser.parse_args()
    if options.inside:
        fuzz(options.targets[0], options.seconds, options.inside)
    print("| Parser | Inputs tried | Fault |\n|---|--:|---|")
    failed = False
    for target in options.targets:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, __file__, "--targets", target, "--seconds", str(options.seconds)]
            done = subprocess.run([*command, "--inside", folder], capture_output=True, text=True, errors="replace")
        if done.returncode:
            print(done.stdout[-3000:], done.stderr[-1500:], file=sys.stderr)
            failed = True
        tried = re.search(r"number_of_executed_units: (\d+)", done.stderr)
        print(
            f"| {target} | {int(tried[1]) if tried else 0:,} | {'FOUND' if done.returncode else 'none'} |", flush=True
        )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
