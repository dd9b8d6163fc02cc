"""Ordered data is read in order, and comes back in its own form with no mark of an edit."""

import csv
import json
import random
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import pairwise

import polars as pl
import pytest

import unmine
from tests.paths import twins
from unmine import InputError
from unmine.cli.app import run

LOG = {"basket": "session", "item": "page", "order": "time"}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="data.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


def released(path, secrets, **options):
    unmine.hide(path, secrets, **{"margin": 0, "effort": "fast"} | options).write(
        out := path.with_stem("out"), force=True
    )
    return out


@pytest.mark.parametrize(
    ("before", "after", "options"),
    [
        ("@ITEM=1=tea\r\n# 2 rows\r\n1 -1 2 -1 3 4 -1 -2\r\n2 -1 -2", "@ITEM=1=tea\r\n1 -1 3 4 -1 -2\r\n2 -1 -2", {}),
        ("1 -1 2 -1 3 2 -2 \n2 -2\n", "1 -1 3 -2 \n2 -2\n", {}),
        ("<0> 1 -1 <1> 2 -1 <2> 3 -1 -2\n<0> 2 -1 -2\n", "<0> 1 -1 <1> 3 -1 -2\n<0> 2 -1 -2\n", {}),
        ("<0> 1 -1 <5> 2 -1 <7> 3 -1 -2\n<0> 2 -1 -2\n", "<0> 1 -1 <7> 3 -1 -2\n<0> 2 -1 -2\n", {}),
        ("1 10 1 1\n1 12 1 2\n1 20 2 2 3\n2 10 1 2\n", "1 10 1 1\n1 20 1 3\n2 10 1 2\n", {}),
        ("1 1 1 1\n1 2 1 2\n1 3 2 3 4\n2 1 1 2\n", "1 1 1 1\n1 2 2 3 4\n2 1 1 2\n", {}),
        ("2 1 2 3 2\n2 3\n", "2 1 3\n2 3\n", {"layout": "sequences"}),
        ('1,2,"x,y",2\n2,3,,\n', '1,"x,y",,\n2,3,,\n', {"layout": "sequences"}),
        ("1 >> 2, 3 >> 2\n2, 3\n", "1 >> 3\n2, 3\n", {"layout": "sequences"}),
        ("1 > 2 > a b\n2 > 3\n", "1 > a b\n2 > 3\n", {"layout": "sequences"}),
    ],
)
def test_sequence_files_come_back_in_their_form(saved, before, after, options):
    assert released(saved(before), ["1 >> 2"], min_count=1, keep=["1"], **options).read_bytes() == after.encode()


def test_a_first_line_that_is_longer_than_the_sample(saved):
    assert unmine.read(saved("11 -1 2 -1 " * 20_000 + "-2\n")).describe()["most_steps"] == 40_000


def test_spade_ids_close_up_behind_an_emptied_sequence(saved):
    path = saved("1 5 1 tea\n1 9 1 jam\n2 5 1 oil\n3 7 1 tea\n")
    assert released(path, ["oil"], min_count=1).read_text() == "1 5 1 tea\n1 9 1 jam\n2 7 1 tea\n"


def test_lists_come_back_and_can_be_written(tmp_path):
    result = unmine.hide([[1, (2, 3), 2], [{2, "a b"}]], ["1 >> 2"], layout="sequences", min_count=1, keep=["1"])
    assert result.data == [[1, (3,)], [{2, "a b"}]]
    result.write(tmp_path / "out.txt")


def log(sessions=400, shuffled=False):
    """Rows of a click log. A customer has four sessions."""
    chance, rows = random.Random(3), []
    for session in range(sessions):
        pages = chance.choices(["home", "blog", "docs", "help", "pricing", "cancel", "login"], k=chance.randint(1, 7))
        time = datetime(2024, 1, 1) + timedelta(hours=5 * session)
        for place, page in enumerate(pages):
            time += timedelta(seconds=chance.randint(3, 300))
            referrer = pages[place - 1] if place else chance.choice(["google", "mail"])
            rows.append([f"s{session}", f"c{session % (sessions // 4)}", str(time), place + 1, page, referrer])
    if shuffled:
        chance.shuffle(rows)
    return "".join(",".join(map(str, row)) + "\n" for row in [["session,customer,time,step,page,referrer"], *rows])


def grouped(path, *keys):
    groups = defaultdict(list)
    for row in sorted(csv.DictReader(path.read_text().splitlines()), key=lambda row: row["time"]):
        groups[tuple(row[key] if key != "month" else row["time"][:7] for key in keys)].append(row)
    return groups


def holders(groups, gap=None):
    return sum(twins.holds([[row["page"]] for row in rows], [["pricing"], ["cancel"]], gap) for rows in groups)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    "options", [{}, {"order": "step"}, {"allow_move": True}, {"allow_move": True, "order": "step"}, {"max_gap": 0}]
)
def test_a_click_log_shows_no_edit(saved, options, shuffled):
    path = saved(log(shuffled=shuffled), "log.csv")
    out = released(path, ["pricing >> cancel"], min_count=10, **LOG | options)
    before, after = grouped(path, "session"), grouped(out, "session")
    assert holders(after.values(), options.get("max_gap")) == 9
    for key, rows in after.items():
        assert [int(row["step"]) for row in rows] == list(range(1, len(rows) + 1))
        assert rows[0]["referrer"] in ("google", "mail")
        assert all(later["referrer"] == earlier["page"] for earlier, later in pairwise(rows))
        assert {row["time"] for row in rows} <= {row["time"] for row in before[key]}
        if "allow_move" in options:
            assert sorted(row["page"] for row in rows) == sorted(row["page"] for row in before[key])
    assert unmine.verify(out, ["pricing >> cancel"], min_count=10, original=path, **LOG, max_gap=options.get("max_gap"))


def test_paths_are_hidden_in_every_view(saved):
    views = {"also_basket": "customer", "within": "time:month"}
    path = saved(log(), "log.csv")
    out = released(path, ["pricing >> cancel"], support="10%", **LOG)
    assert not unmine.verify(out, ["pricing >> cancel"], support="10%", **LOG, **views)
    out = released(path, ["pricing >> cancel"], support="10%", **LOG, **views)
    for key in ("session", "customer"):
        assert 10 * holders((whole := grouped(out, key)).values()) < len(whole)
    for month in ("2024-01", "2024-02", "2024-03"):
        own = [rows for rows in grouped(out, "session").values() if rows[0]["time"].startswith(month)]
        assert 10 * holders(own) < len(own)


def test_purchase_histories_run_across_invoices():
    chance = random.Random(4)
    rows = [
        (f"{customer}-{day}", customer, datetime(2024, 1, day), item)
        for customer in range(60)
        for day in chance.sample(range(1, 29), 3)
        for item in chance.sample(["cot", "pram", "tea", "jam", "oil"], 2)
    ]
    frame = pl.DataFrame(rows, ["invoice", "customer", "date", "item"], orient="row")
    options = {"basket": "invoice", "item": "item", "order": "date", "also_basket": "customer", "min_count": 15}
    result = unmine.hide(frame, ["cot >> pram"], margin=0, effort="fast", **options)
    steps = result.data.group_by("customer", "date").agg("item").sort("date").group_by("customer").agg("item")
    assert twins.count(steps["item"].to_list(), [["cot"], ["pram"]]) == result.audit.secrets[0].after.count == 14
    assert result.audit.effects.to_keep > 20


def test_positions_with_shared_steps_close_up(saved):
    rows = [f"{key},{step},{item}" for key in "stuvw" for step, item in zip("11233", "axbcy", strict=True)]
    out = released(
        saved("\n".join(["session,time,page", *rows, ""]), "log.csv"), ["a >> b"], min_count=1, keep=["a"], **LOG
    )
    assert out.read_text().split()[1:5] == ["s,1,a", "s,1,x", "s,2,c", "s,2,y"]


def test_left_out_rows_and_labels_are_views(saved):
    rows = [
        f"s{at},{time},{page},{name},{200 + (at > 5)}"
        for at in range(12)
        for time, page, name in ((3 * at, "p1", "Cart"), (at * at + 50, f"p{2 + at % 2}", "Exit"), (999, "p9", "Home"))
    ]
    path = saved("\n".join(["session,time,page,name,status", *rows, ""]), "log.csv")
    for method in ({}, {"method": "hh", "effort": None}):
        out = released(path, ["p1 >> p2"], min_count=3, label="name", leave_out="status=201", **LOG, **method)
        names = [[row["name"] for row in rows] for rows in grouped(out, "session").values()]
        assert sum({"Cart", "Exit"} <= set(each) for each in names) == 2


@pytest.mark.parametrize(
    "times",
    [
        ("9", "10", "100.5"),
        ("999", "1,000", "1,001"),
        ("1700000000000000001", "1700000000000000002", "1700000000000000003"),
        ("9:05", "10:00:01", "1:00 PM"),
        ("31/12/2023 11:59 pm", "1/1/2024 12:00 AM", "1/1/2024 9:00"),
        ("12/31/23", "1/2/24", "2/1/24"),
        ("Dec 3, 2023", "Fri, 2 Feb 2024 08:00", "2024-02-02 09:00"),
        ("2024-01-01T10:00:00+02:00", "2024-01-01T09:00:00Z", "2024-01-01T09:00:00.5Z"),
        ("[10/Oct/2000:13:55:36 -0700]", "[10/Oct/2000:13:55:37 -0700]", "[01/Nov/2000:00:00:00 -0700]"),
    ],
)
def test_times_sort_as_times(times):
    frame = pl.DataFrame({"session": "s", "time": [*times[::-1], times[1]], "page": list("cbad")})
    assert unmine.read(frame, **LOG).describe()["sequences"] == [[["a"], ["b", "d"], ["c"]]]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (("01/01/2024", "01/02/2024", "03/04/2024"), "line 3.*day or its month first"),
        (("1", "", "2"), "line 3: time is blank"),
        (("1", "2", "soon"), "line 4.*no number"),
        (("2024-01-01", "2024-02-30", "2024-03-01"), "line 3.*no time"),
        (("2024-01-01 9:00", "10:00", "2024-01-01 11:00"), "line 3.*no time"),
        (("9:00 CET", "10:00 CET", "8:00 EST"), "line 4.*time zone"),
    ],
)
def test_a_doubtful_time_names_its_row(saved, times, message):
    text = "session,time,page\n" + "".join(f"s,{time},{page}\n" for time, page in zip(times, "abc", strict=True))
    with pytest.raises(InputError, match=message):
        unmine.read(saved(text, "log.csv"), **LOG)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1 -1 2 -1 -2 3 -1 -2\n", {}, "line 1: -2 ends a sequence"),
        ("1 1 1 a\n1 2 1 b\n" * 9 + "2 1 3 a\n", {}, "line 19"),
        ("a,b\nb,a\n", {"order": "1"}, "--order needs a long file"),
        ("a,b\nb,a\n", {"layout": "sequences", "basket": "1"}, "--basket needs a long table"),
        ("session,time,page\ns,1,a\ns,2,b\n", LOG | {"drop_column": "time"}, "cannot be dropped"),
    ],
)
def test_bad_input(saved, text, options, message):
    with pytest.raises(InputError, match=message):
        unmine.read(saved(text), **options)


def test_the_commands(saved, tmp_path, capsys):
    data, reading = str(saved(log(), "log.csv")), ["--basket", "session", "--item", "page", "--order", "time"]
    out, report, edits = (str(tmp_path / name) for name in ("out.csv", "report.html", "edits.csv"))
    job = [
        "--secret",
        "pricing >> cancel",
        "--secret",
        "home >> docs ==>> help",
        "--min-count",
        "5",
        "--confidence",
        "15%",
        *reading,
    ]
    assert run(["inspect", data, *reading]) == 0 and " >> " in capsys.readouterr().out
    assert run(["mine", data, *reading, "--min-count", "40", "--json"]) == 0
    assert [["pricing"], ["cancel"]] in [each["steps"] for each in json.loads(capsys.readouterr().out)["paths"]]
    assert run(["mine", data, *reading, "--min-count", "40", "-o", str(tmp_path / "paths.txt")]) == 0
    assert run(["verify", data, *job]) == 1
    capsys.readouterr()
    assert run(["hide", data, *job, "-o", out, "--report", report, "--edits", edits, "--json", "--effort", "fast"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert len((tmp_path / "edits.csv").read_text().splitlines()) - 1 == printed["items_removed"] > 0
    assert "home &gt;&gt; docs ==&gt;&gt; help" in (tmp_path / "report.html").read_text()
    assert run(["verify", out, *job, "--original", data]) == 0


@pytest.mark.parametrize("options", [{}, {"margin": None, "allow_move": True}])
@pytest.mark.parametrize("cumulative", [True, False])
def test_a_feed_of_clicks(saved, tmp_path, cumulative, options):
    header, *rows = log().splitlines(keepends=True)
    cut = next(at for at, row in enumerate(rows) if row.startswith("s200,"))
    job = LOG | {"support": "8%", "also_basket": "customer", "sent": tmp_path / "sent"}
    job["sent"].mkdir()
    first = released(saved("".join([header, *rows[:cut]]), "log.csv"), ["pricing >> cancel"], **job, **options)
    old = first.rename(tmp_path / "sent/1.csv").read_text().splitlines()
    second = released(
        saved("".join([header, *rows[cut * (not cumulative) :]]), "log.csv"), ["pricing >> cancel"], **job, **options
    )
    new = second.read_text().splitlines()
    assert not cumulative or new[: len(old)] == old
    for lines in (new, dict.fromkeys(old + new)):
        for key in ("session", "customer"):
            groups = grouped(saved("\n".join(lines), "all.csv"), key).values()
            assert holders(groups) < 0.08 * len(groups)
    assert unmine.verify(second, ["pricing >> cancel"], **job)
