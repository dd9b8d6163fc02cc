"""Feeds with keys, judged by a recipient who keeps every release."""

import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unmine
from tests.combined import jobs
from tests.combined import judge as combined
from tests.feed import judge
from tests.feed.judge import STYLES, Recipient, export, read, shop, write
from unmine.cli.app import run

READING = {"basket": "Invoice", "item": "Item"}
JOB = {**READING, "support": "12%", "confidence": "40%"}
SECRETS = ["tea, jam"]
FLAGS = ["--basket", "Invoice", "--item", "Item", "--support", "12%", "--secret", "tea, jam"]


def release(folder, rows, name, secrets=SECRETS, **options):
    (sent := folder / "sent").mkdir(exist_ok=True)
    options = {**JOB, "margin": "10%", **options}
    result = unmine.hide(write(folder / "in.csv", rows), secrets, sent=sent, effort="fast", **options)
    result.write(sent / f"{name}.csv")
    return result, read(sent / f"{name}.csv")


@settings(max_examples=4, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10_000),
    styles=st.lists(st.sampled_from([*STYLES]), min_size=3, max_size=3),
    secrets=st.sampled_from([["tea, jam", "beer ==> nuts"], ["tea ~ jam"], ["beer, nuts"], ["tea ==> jam"]]),
    margin=st.sampled_from(["auto", "10%"]),
    allow_move=st.booleans(),
    by_customer=st.booleans(),
)
def test_random_feeds_keep_their_secrets_and_their_past(
    tmp_path_factory, seed, styles, secrets, margin, allow_move, by_customer
):
    folder, months = tmp_path_factory.mktemp("feed"), shop(seed)
    views = {"also_basket": ["Customer"] * by_customer}
    recipient = Recipient(secrets, 0.12, ["Invoice", *views["also_basket"]])
    for month, style in enumerate(styles):
        rows = export(months, month, style)
        options = {"margin": margin, "allow_move": allow_move, "allow_unchanged": True, **views}
        result, written = release(folder, rows, month, secrets, **options)
        new = recipient.receive(written)
        own = Counter((row[5], row[6]) for row in judge.rows_of(months[month]))
        assert not Counter((row[5], row[6]) for row in new) - own
        assert {row[3][:7] for row in written} == {row[3][:7] for row in rows}
        assert len(result.audit.release) == len(recipient.held)
    assert unmine.verify(folder / "sent/2.csv", secrets, sent=folder / "sent", **JOB, **views)


@pytest.mark.parametrize("allow_move", [False, True])
def test_a_cumulative_release_starts_with_the_bytes_of_the_last(tmp_path, allow_move):
    months = shop(1, 2)
    for month in range(2):
        result, _ = release(tmp_path, export(months, month, "cumulative"), month, margin="auto", allow_move=allow_move)
        assert result.audit.items_moved if allow_move else result.audit.items_removed
    assert (tmp_path / "sent/1.csv").read_bytes().startswith((tmp_path / "sent/0.csv").read_bytes())
    assert result.to_dict()["feed"] == {
        "sent": (str(tmp_path / "sent/0.csv"),),
        "new_baskets": 120,
        "resent_baskets": 120,
        "altered_baskets": {},
    }


def test_corrections_and_late_lines_are_held_back_and_late_baskets_are_new(tmp_path):
    months, recipient = shop(2, 2), Recipient(SECRETS, 0.12)
    recipient.receive(release(tmp_path, export(months, 0, "batch"), 0)[1])
    months[0][3][3].append(("late", 2))
    months[0][4][3][0] = ("other", 77)
    months[0][5][3][0] = (months[0][5][3][0][0], 55)
    months[0].insert(9, ("999", "2024-01-03", "c1", [("item1", 1), ("tea", 1)]))
    result, rows = release(tmp_path, export(months, 1, "cumulative"), 1)
    assert {row[1] for row in recipient.receive(rows)} == {"999", *(each[0] for each in months[1])}
    assert "Sent baskets whose corrections or late lines are held back: 2." in result.notes


def test_an_emptied_basket_does_not_come_late(tmp_path):
    months = shop(3, 2)
    months[0][50][3][:] = months[0][-1][3][:] = months[1][60][3][:] = [("tea", 1)]
    _, rows = release(tmp_path, export(months, 0, "batch"), 0)
    emptied = {months[0][50][0], months[0][-1][0]}
    write(tmp_path / "sent/0.csv", [row for row in rows if row[1] not in emptied])
    result, rows = release(tmp_path, export(months, 1, "cumulative"), 1)
    assert {each[0] for some in months for each in some} - {row[1] for row in rows} == emptied
    assert "Baskets that are held back, as an earlier release may have emptied them: 2." in result.notes


def test_a_first_new_basket_with_a_kept_item_is_not_taken_for_emptied(tmp_path):
    months = shop(3, 2)
    months[0][50][3][:] = months[1][0][3][:] = [("tea", 1)]
    _, rows = release(tmp_path, export(months, 0, "batch"), 0)
    write(tmp_path / "sent/0.csv", [row for row in rows if row[1] != months[0][50][0]])
    _, rows = release(tmp_path, export(months, 1, "cumulative"), 1, keep=["tea"])
    assert {each[0] for some in months for each in some} - {row[1] for row in rows} == {months[0][50][0]}


@pytest.mark.parametrize("secret", ["tea ~ jam", "te* ~ jam"])
def test_a_link_that_new_baskets_bring_out_in_the_sent_ones_must_be_accepted(secret):
    sent = [["tea", "jam"]] * 12 + [["oil", "egg"]] * 3
    data, job = sent + [["oil", "fig"], ["egg", "fig"]] * 20, {"sent": [sent], "support": "10%", "effort": "fast"}
    with pytest.raises(unmine.CannotHideError, match=r"Only sent baskets hold it.*--allow-known"):
        unmine.hide(data, [secret], allow_unchanged=True, **job)
    assert unmine.hide(data, [secret], allow_unchanged=True, allow_known=[secret], **job).audit.secrets[0].known


def test_with_nothing_new_the_release_is_the_last(tmp_path):
    rows = export(shop(4, 1), 0, "batch")
    assert release(tmp_path, rows, 0)[1] == release(tmp_path, rows, 1, margin="auto", allow_known=SECRETS)[1]


def test_a_secret_that_is_out_stops_the_job_until_it_is_accepted(tmp_path, capsys):
    months, both = shop(5, 2), ["tea, jam", "beer, nuts"]
    release(tmp_path, export(months, 0, "batch"), "january", margin="auto")
    data, sent = write(tmp_path / "in.csv", export(months, 1, "cumulative")), tmp_path / "sent"
    job = [*FLAGS, "--secret", "beer, nuts", "--sent", str(sent)]
    hide, verify = (
        ["hide", str(data), "-o", str(tmp_path / "out.csv"), "--effort=fast", *job],
        ["verify", str(tmp_path / "out.csv"), *job],
    )
    assert run(hide) == run([*hide, "--allow-known", "tea, jam"]) == 1
    assert f"[beer, nuts] by {sent / 'january.csv'}" in capsys.readouterr().err
    assert not (tmp_path / "out.csv").exists()
    assert run([*hide, "--allow-known", "beer, nuts"]) == 0
    assert "Hidden: 1 of 2 secrets. But 1 secret is known already" in capsys.readouterr().out
    new = judge.baskets([row for row in read(tmp_path / "out.csv") if row[3] >= "2024-02"])
    assert not any(judge.is_minable(new, each, 0.12) for each in both)
    assert (run(verify), run([*verify, "--allow-known", "beer, nuts"])) == (1, 0)
    assert run([*hide, "--force", "--allow-known", "tea, nuts"]) == 2


def test_a_known_secret_is_known_at_both_levels_of_the_json(tmp_path):
    months = shop(5, 2)
    release(tmp_path, export(months, 0, "batch"), 0)
    result, _ = release(tmp_path, export(months, 1, "batch"), 1, [*SECRETS, "beer, nuts"], allow_known=["beer, nuts"])
    found = result.to_dict()
    assert (found["hidden"], found["exposed"], found["known"]) == (True, 0, 1)
    assert [(each["hidden"], each["known"]) for each in found["secrets"]] == [(True, False), (False, True)]


def test_the_summary_counts_the_file_and_prices_the_new_baskets(tmp_path, capsys):
    months, out = shop(5, 2), str(tmp_path / "out.csv")
    release(tmp_path, export(months, 0, "batch"), 0, margin="auto")
    data = str(write(tmp_path / "in.csv", rows := export(months, 1, "batch")))
    job = [*FLAGS, "--sent", str(tmp_path / "sent"), "--value", judge.COLUMNS[6]]
    value = f"Value of the new baskets, of {sum(float(row[6]) for row in rows):,.2f} in"
    assert run(["hide", data, *job, "--effort", "fast", "-o", out]) == 0
    assert f": {len(judge.baskets(rows)):,} baskets" in (said := capsys.readouterr().out)
    assert run(["verify", out, "--original", data, *job]) == 0
    assert value in said
    assert value in capsys.readouterr().out


def test_releases_that_differ_give_a_secret_together(tmp_path):
    months, sent = shop(6, 2), tmp_path / "sent"
    sent.mkdir()
    for item in ("tea", "jam"):
        write(sent / f"{item}.csv", [row for row in export(months, 0, "batch") if row[5] != item])
    with pytest.raises(unmine.CannotHideError, match="by the sent releases together"):
        release(tmp_path, export(months, 1, "batch"), 1)


def test_verify_fails_a_release_that_was_made_without_regard_to_the_last(tmp_path):
    months = shop(7, 2)
    release(tmp_path, export(months, 0, "batch"), 0)
    data = write(tmp_path / "in.csv", export(months, 1, "cumulative"))
    unmine.hide(data, SECRETS, **JOB, margin="10%").write(blind := tmp_path / "blind.csv")
    assert unmine.verify(blind, SECRETS, **JOB)
    audit = unmine.verify(blind, SECRETS, sent=tmp_path / "sent", **JOB)
    assert not audit
    assert audit.feed.altered_baskets
    result, _ = release(tmp_path, read(data), 1)
    audit = unmine.verify(tmp_path / "sent/1.csv", SECRETS, sent=tmp_path / "sent", original=data, **JOB)
    assert (audit.hidden, audit.items_removed, audit.lost) == (True, result.audit.items_removed, result.audit.lost)


def test_verify_finds_a_secret_in_the_new_baskets_alone(tmp_path):
    months = shop(8, 2)
    quiet = [row for row in export(months, 0, "batch") if row[5] != "tea"]
    both = write(tmp_path / "both.csv", quiet + export(months, 1, "batch"))
    options = JOB | {"support": "14%"}
    assert unmine.verify(both, SECRETS, **options)
    audit = unmine.verify(both, SECRETS, sent=write(tmp_path / "old.csv", quiet), **options)
    assert audit.secrets[0].exposed_in == ("in the new baskets",)


def renumbered(rows, by):
    return [[row[0], str(int(row[1]) + by), *row[2:]] for row in rows]


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (lambda months: ([row[:-1] for row in export(months, 1, "batch")], judge.COLUMNS[:-1]), [], "also has Total"),
        (lambda months: (export(months, 1, "batch"),), ["--drop-column", "Date"], "also has Date"),
        (lambda months: (renumbered(export(months, 1, "batch"), -120),), [], "keys start afresh"),
        (lambda months: (renumbered(export(months, 1, "cumulative"), 5000),), [], "have other keys"),
        (lambda months: (export(months, 1, "batch"),), ["--sent", "no-such-folder"], "make an empty folder"),
        (lambda months: (export(months, 1, "batch"),), ["--method", "max-min-1"], "use --method min-loss"),
    ],
)
def test_a_feed_that_cannot_go_on_says_why(tmp_path, capsys, change, flags, message):
    months = shop(9, 2)
    release(tmp_path, export(months, 0, "batch"), 0)
    data, output = write(tmp_path / "in.csv", *change(months)), tmp_path / "out.csv"
    job = ["hide", str(data), *FLAGS, "--margin", "0", "--sent", str(tmp_path / "sent"), "-o", str(output)]
    assert run([*job, *flags]) == 2
    assert message in capsys.readouterr().err
    assert not output.exists()


def test_a_sent_release_is_never_replaced(tmp_path):
    months = shop(10, 2)
    release(tmp_path, export(months, 0, "batch"), 0)
    result, _ = release(tmp_path, export(months, 1, "batch"), 1, within="Date:month")
    with pytest.raises(unmine.InputError, match="never overwritten"):
        result.write(tmp_path / "sent/0.csv", force=True)


def test_a_seasonal_family_is_not_given_away_by_its_own_release(tmp_path):
    """Its items meet the season's others more often than the year's chance, which is no link."""
    draw, rows = random.Random(0), ["Invoice,Date,Item"]
    for invoice in range(2000):
        month = 1 + invoice // 400
        items = draw.sample([f"item {number}" for number in range(20)], 3)
        items += [item for item in ("bag red", "wreath") if month == 1 and draw.random() < 0.4]
        items += ["bag blue", "ribbon"] * (draw.random() < 0.15)
        rows += [f"{invoice},2025-0{month}-{1 + invoice % 400 // 15:02},{item}" for item in items]
    job = {**READING, "allow_move": True, "effort": "fast", "support": "5%"}
    (tmp_path / "in.csv").write_text("\n".join(row for row in rows if "2025-05" not in row) + "\n")
    unmine.hide(tmp_path / "in.csv", ["bag* ~ *"], **job).write(tmp_path / "first.csv")
    (tmp_path / "in.csv").write_text("\n".join(rows) + "\n")
    audit = unmine.hide(tmp_path / "in.csv", ["bag* ~ *"], sent=[tmp_path / "first.csv"], **job).audit
    assert audit.hidden
    assert not any(status.given_away_by for status in audit.secrets)


def test_a_table_with_no_key_is_recognised_though_most_rows_had_exchanges(tmp_path):
    assert combined.judge(jobs.generate(112), tmp_path)
