"""A quick slice of benchmarks/never_lies.py, proof that its recipient can tell a lie, and what it and fuzzing found."""

import random
from contextlib import suppress
from itertools import count, islice

import pytest

import unmine
from tests.combined import recipient
from tests.combined.jobs import LAYOUTS, Secret, generate
from tests.combined.judge import RefusedError, judge
from unmine.io.sources import postgres


@pytest.mark.parametrize("layout", LAYOUTS)
def test_generated_jobs(layout, tmp_path):
    jobs = (generate(seed, [layout]) for seed in count())
    exposed = (job for job in jobs if any(recipient.exposures(job, job.secrets[0], job.baskets)))
    edited = []
    for place, job in enumerate(islice(exposed, LAYOUTS[layout] // 15 + 1)):
        (folder := tmp_path / str(place)).mkdir()
        with suppress(RefusedError):
            edited.append(judge(job, folder))
    assert any(edited)


FOUND = {"moves get stuck": 1687, "no item is left to seek": 11390, "a wildcard matches an unasked label": 13110}


@pytest.mark.parametrize("seed", FOUND.values(), ids=FOUND)
def test_jobs_that_longer_runs_found(seed, tmp_path):
    assert judge(generate(seed), tmp_path)


def test_the_recipient_finds_every_kind_of_secret_in_the_data():
    jobs = [generate(seed) for seed in range(40)]
    found = [(job, each) for job in jobs for each in job.secrets if any(recipient.exposures(job, each, job.baskets))]
    assert {each.kind for _, each in found} == {"itemset", "rule", "link", "path", "path rule"}
    assert {job.layout == "table" for job, each in found if each.kind == "link"} == {False, True}


def test_the_recipient_sees_no_link_in_shuffled_data():
    job, draw = generate(0, ["commas"]), random.Random(0)
    baskets = [[{"Item": item} for item in draw.sample(list(job.products), draw.randint(1, 5))] for _ in range(80)]
    assert not any(recipient.exposures(job, Secret("link", (("ka",), ("*",))), baskets))


def loans(jobs=("clerk", "cook", "nurse")):
    draw = random.Random(0)
    rows = [[draw.choice(jobs), draw.choice(["flat", "farm"])] for _ in range(150)]
    return [
        [job, home, "late" if draw.random() < (0.7 if "oo" in job.lower() else 0.2) else "early"] for job, home in rows
    ]


def saved(path, rows):
    path.write_text("".join(",".join(row) + "\n" for row in [["job", "home", "paid"], *rows]))
    return path


@pytest.mark.parametrize("edit", ["allow_move", "allow_add", "blank"])
@pytest.mark.parametrize(("other", "term"), [("crook", "job=c*ook"), ("COOK", "job=cook")])
def test_a_cell_is_not_refilled_from_its_own_family_or_spelling(edit, other, term, tmp_path):
    data = saved(tmp_path / "data.csv", loans(("cook", other, "nurse", "maid")))
    job = {"layout": "table", "min_count": 20, "margin": 0, "effort": "fast", "keep": ["paid=late", "paid=early"]}
    unmine.hide(data, [f"{term}, paid=late"], **job, **{edit: True}).write(release := tmp_path / "release.csv")
    assert sum("ook," in line and "late" in line for line in release.read_text().lower().splitlines()) < 20


@pytest.mark.parametrize("secret", ["job=cook, paid=late", "job=cook ~ paid=late", "job=c*, paid=late"])
@pytest.mark.parametrize("column", [0, 2])
def test_verify_fails_blanks_that_stand_in_the_secrets_rows_alone(secret, column, tmp_path):
    rows, job = loans(), {"layout": "table", "min_count": 25}
    data = saved(tmp_path / "data.csv", rows)
    for row in [row for row in rows if row[::2] == ["cook", "late"]][8:]:
        row[column] = ""
    release = saved(tmp_path / "release.csv", rows)
    for original in (None, data):
        [status] = unmine.verify(release, [secret], original=original, **job).secrets
        assert not status.hidden
        assert "empty cells" in status.exposed_in[0]
    assert unmine.verify(release, [secret], original=release, **job).hidden


def test_a_path_is_counted_where_its_steps_share_a_label(tmp_path):
    visits = [("a1", "b"), ("a2", "b"), ("a1", "a2"), ("a2", "a1"), ("a2", "a2")]
    lines = (f"s{key},{at},{code},{code[0]}-page\n" for key, row in enumerate(visits) for at, code in enumerate(row))
    (data := tmp_path / "log.csv").write_text("session,time,code,name\n" + "".join(lines))
    job = {"basket": "session", "item": "code", "label": "name", "order": "time", "min_count": 3}
    assert unmine.verify(data, ["a1 >> a2"], **job).secrets[0].exposed_in == ("items by name",)


def test_a_policy_is_printed_so_that_it_loads():
    rows = [["nuts, salted", "tea"], ["oil", "jam"]]
    assert unmine.verify(rows, ['"*,*" ~ tea']).secrets[0].pattern == 'tea ~ "*,*"'


def test_a_path_has_no_empty_step():
    with pytest.raises(unmine.InputError, match="each step"):
        unmine.verify([["a", "b"]], ["a >> {}"], layout="sequences", min_count=1)


def test_inch_signs_hide_no_step_marks(tmp_path):
    (data := tmp_path / "visits.txt").write_text('12" pizza >> 14" pizza\n14" pizza >> 12" pizza\n')
    assert list(unmine.read(data, layout="sequences").baskets.names) == ['12" pizza', '14" pizza']


def test_a_release_whose_sequences_have_one_step_each_still_reads_so(tmp_path):
    (data := tmp_path / "visits.txt").write_text("tea, jam >> oil\ntea, egg\n")
    job = {"layout": "sequences", "min_count": 1, "margin": 0, "keep": ["tea"]}
    unmine.hide(data, ["tea >> oil"], **job).write(release := tmp_path / "release.txt")
    assert release.read_text() == "tea, jam >>\ntea, egg >>\n"


def test_a_line_is_not_padded_with_arrows(tmp_path):
    (data := tmp_path / "visits.txt").write_text("tea > jam > oil >\n")
    job = {"layout": "sequences", "min_count": 1, "margin": 0, "keep": ["tea"]}
    unmine.hide(data, ["tea >> oil"], **job).write(release := tmp_path / "release.txt")
    assert release.read_text() == "tea > jam >\n"


def test_an_edit_cannot_turn_a_sequence_into_a_comment(tmp_path):
    (data := tmp_path / "visits.txt").write_text("1 -1 2 -1 -2\n1 #2 -1 3 -1 -2\n")
    with pytest.raises(unmine.InputError, match="line 2: give a comment a line of its own"):
        unmine.read(data)


def test_a_nul_does_not_turn_a_password_into_a_host():
    with pytest.raises(unmine.InputError, match="not of the form"):
        postgres._parsed("postgresql://me:,hunter2\0@db.invalid/shop")
