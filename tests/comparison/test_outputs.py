import csv
import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import unmine
from tests.comparison import bad_plugins
from tests.comparison.cases import BAD, ROWS, SECRETS, write_rows
from unmine.cli import run
from unmine.comparison.panels import panels
from unmine.comparison.result import CHARTS, FILES, Comparison, Saver
from unmine.comparison.rows import Row, summarise

ROW = Row(
    **{"data": "d", "support": None, "min_count": 3, "confidence": None, "max_length": None, "scenario": "given"},
    **{"repeat": 1, "seed": None, "method": "m", "status": "hidden", "lost": 1, "ghost": 0, "side_effects": 1},
    **{
        "edits": 2,
        "information_loss": 0.1,
        "border_loss": 0.2,
        "accuracy": 0.9,
        "seconds": 0.5,
        "learned": 0,
        "spotted": 0,
    },
)


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_command_writes_every_table_and_chart_privately(tmp_path, capsys, no_workers):
    data, folder = write_rows(tmp_path / "data.ssv", ROWS + [["f"], ["g"]] * 5), tmp_path / "new" / "results"
    command = ["compare", str(data), "--secret", "b ==> d", "--min-count", "3", "--confidence", "0.7:0.8:0.1"]
    command += ["--methods", "1a,emo-add-item", "--generations", "2", "-o", str(folder), "--json"]
    assert run(command) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads((folder / "results.json").read_text())
    assert printed["settings"]["margin"] == "0%" and {"unmine", "numpy", "python"} <= printed["versions"].keys()
    assert [row["lost"] for row in read_csv(folder / "results.csv")] == [str(row["lost"]) for row in printed["rows"]]
    assert len(read_csv(folder / "summary.csv")) == 4
    assert {path.name: path.stat().st_mode & 0o777 for path in folder.iterdir()} == dict.fromkeys(FILES, 0o600)
    for name in CHARTS:
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert ElementTree.parse(folder / f"{name}.svg").getroot().tag.endswith("svg")
    assert run(command) == 2 and "--force" in capsys.readouterr().err


def test_the_table_shows_a_failure_and_the_status_says_so(tmp_path, capsys, no_workers):
    command = ["compare", str(write_rows(tmp_path / "data.ssv")), "--secret", "a, b", "--min-count", "3"]
    assert run([*command, "--method", "max-min-1", "--method", f"{BAD}:does_nothing", "--repeats", "2"]) == 1
    printed = capsys.readouterr().out
    assert printed.count("EXPOSED") == 2 and "0/2" in printed and "2 of 4 runs hid every secret" in printed


def test_no_input_is_replaced_and_no_stale_chart_is_left(tmp_path, no_workers):
    options = {"min_count": 3, "methods": bad_plugins.raises, "output": tmp_path, "force": True}
    with pytest.raises(unmine.InputError, match="also an input"):
        unmine.compare(write_rows(tmp_path / "results.csv"), SECRETS, **options)
    (tmp_path / "front.png").write_text("old")
    unmine.compare(ROWS, SECRETS, **options)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["results.csv", "results.json", "summary.csv"]


def test_the_csv_has_every_row_of_a_long_comparison_at_once(tmp_path):
    comparison = Comparison({}, {}, rows=[ROW] * 197)
    saver = Saver(comparison, tmp_path, force=False)
    for size in range(198, 205):
        comparison.rows.append(ROW)
        saver.update()
        assert len(read_csv(tmp_path / "results.csv")) == size


def test_names_stay_text(tmp_path):
    row = replace(ROW, data=r"$\x$ <script>", method="_a<b>", secrets=("=1+1",))
    comparison = Comparison({}, {}, rows=[row, replace(row, min_count=4), replace(row, status="timeout", method="n")])
    Saver(comparison, tmp_path, force=False).update()
    assert read_csv(tmp_path / "results.csv")[0]["secrets"] == "'=1+1"
    charts = comparison.charts()
    assert list(charts) == list(CHARTS[:-1]) and "<script>" not in comparison._repr_html_()
    for svg in charts.values():
        assert not [element for element in ElementTree.fromstring(svg).iter() if element.tag.endswith("script")]
        assert "_a&lt;b&gt;" in svg


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([{"method": "n"}], [("d, count 3", "method")]),
        ([{"min_count": 4}], [("d", "min_count")]),
        ([{"scenario": "2"}], [("d, count 3", "scenario")]),
        ([{"scenario": "2", "min_count": 4}], [("d", "min_count")]),
        ([{"scenario": "2"}, {"min_count": 4}], [("d", "min_count"), ("d, scenario 2", "min_count")]),
        ([{"data": "e"}], [("d, count 3", "method"), ("e, count 3", "method")]),
    ],
)
def test_panels_never_mix_settings(changes, expected):
    found = panels(summarise([ROW, *(replace(ROW, **change) for change in changes)]))
    assert [(panel.title, panel.axis) for panel in found] == expected
