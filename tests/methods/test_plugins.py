import json
import re
import subprocess
import sys
import threading
import time

import pytest

import unmine
from tests import naive
from tests.comparison import bad_plugins
from tests.comparison.cases import BAD, EXAMPLES, FATAL, FAULTS, ROWS, SECRETS, write_rows
from unmine.cli import run
from unmine.methods.registry import all_methods, find_method
from unmine.methods.runs import run_untrusted
from unmine.runtime import stopwatch
from unmine.runtime.worker import Limits
from unmine.testing import check_method

EXAMPLE = f"{EXAMPLES / 'shortest_first.py'}:shortest_first"


def hide(method, **options):
    return unmine.hide(ROWS, SECRETS, min_count=3, method=method, **options)


@pytest.fixture
def command(tmp_path):
    data = write_rows(tmp_path / "data.ssv")
    return ["hide", str(data), "--secret", "a, b", "--min-count", "3", "-o", str(tmp_path / "release.ssv")]


def test_the_example_is_short_and_gets_the_same_audit():
    assert len((EXAMPLES / "shortest_first.py").read_text().splitlines()) < 30
    result, secrets = hide(EXAMPLE), [frozenset(pair) for pair in ("ab", "bc", "cd")]
    assert not any(naive.minable(result.data, secret, min_count=3) for secret in secrets)
    lost, ghost = naive.side_effects(ROWS, result.data, secrets, min_count=3)
    assert (result.method.name, result.audit.lost, result.audit.ghost) == ("shortest_first", len(lost), len(ghost))


def test_the_example_keeps_the_contract(monkeypatch, no_workers):
    monkeypatch.syspath_prepend(EXAMPLES)  # The checks would leave it on the path.
    check_method(EXAMPLE)
    with pytest.raises(AssertionError, match="check_spreads_its_edits"):
        check_method(bad_plugins.good)


def test_a_closure_and_a_method_work_as_a_file_does(request):
    function = bad_plugins.good
    declared = unmine.Method(name="mine", summary="", source="", function=function)
    found = [hide(lambda problem: function(problem)).data, hide(declared).data]
    request.getfixturevalue("no_workers")
    assert found == [hide(f"{BAD}:good").data] * 2
    with pytest.raises(unmine.InputError, match="mine cannot hide rules"):
        unmine.hide(ROWS, ["a ==> b"], min_count=3, confidence=0.5, method=declared)


def test_a_missing_parameter_is_named(no_workers):
    with pytest.raises(unmine.UnmineError, match=r"'alpha'.*--param"):
        hide(lambda problem, *, alpha: unmine.Edits())


def test_finding_a_found_method_changes_nothing(no_workers):
    for method in (*all_methods(), find_method(EXAMPLE)):
        assert find_method(method) is method


def test_parameters_reach_a_plugin(command, tmp_path, no_workers):
    assert run([*command, "--method", EXAMPLE, "--param", "victim=rarest"]) == 0
    released = (tmp_path / "release.ssv").read_text().split()
    assert (released.count("a"), released.count("b")) == (7, 4)
    for wrong in ("victim", "support=3", "colour=red"):
        assert run([*command, "--force", "--method", EXAMPLE, "--param", wrong]) == 2


@pytest.mark.parametrize("name", FAULTS)
def test_a_bad_plugin_gives_an_error_and_no_release(name, command, tmp_path, capfd, request):
    if name not in (*FATAL, "raises", "prints"):
        request.getfixturevalue("no_workers")
    assert run([*command, "--method", f"{BAD}:{name}", "--json"]) in (1, 2)
    printed = capfd.readouterr()
    assert re.search(FAULTS[name][1], printed.err)
    assert not printed.out and "Traceback" not in printed.err
    assert [path.name for path in tmp_path.iterdir()] == ["data.ssv"]


def test_a_plugin_is_held_to_its_limits():
    with pytest.raises(unmine.UnmineError, match=r"stopped after 0.2 s \(--timeout\)"):
        hide(bad_plugins.hangs, timeout=0.2)
    with pytest.raises(unmine.UnmineError, match=r"more than 300 MB \(--memory-limit\)"):
        hide(bad_plugins.hoards, memory_limit="300MB")
    assert hide(bad_plugins.good).audit.hidden


def test_tampering_never_reaches_the_callers_data(no_workers):
    source = unmine.read(ROWS)
    with pytest.raises(unmine.UnmineError, match="changed the problem"):
        unmine.hide(source, SECRETS, min_count=3, method=bad_plugins.tampers)
    assert list(source) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f(problem:", "SyntaxError.*line 1"),
        ("import no_such_module", r"ModuleNotFoundError.*\(plugin.py, line 1\)"),
        ("print('hello')\ndef f(problem): ...", "printed 'hello'"),
        ("def g(problem): ...", "has no 'f'. It defines: g"),
        ("f = 3", "not a int"),
        ("def f(problem, depth): ...", "must take the problem"),
        ("def f(problem, *, timeout=1): ...", "rename the parameter timeout"),
        ("import unmine\nf = unmine.Method(name='f', summary='', source='', function=id, hides='rules')", "tuple"),
    ],
)
def test_a_file_that_does_not_load_says_why(text, message, tmp_path, no_workers):
    (tmp_path / "plugin.py").write_text(text)
    with pytest.raises(unmine.UnmineError, match=message):
        find_method(f"{tmp_path / 'plugin.py'}:f")


def test_a_file_that_hangs_on_import_is_stopped(tmp_path):
    (tmp_path / "plugin.py").write_text("while True: pass")
    with pytest.raises(unmine.UnmineError, match="stopped after"):
        unmine.compare(ROWS, SECRETS, min_count=3, methods=f"{tmp_path / 'plugin.py'}:f", timeout=0.2)


@pytest.mark.parametrize(("spec", "message"), [("nowhere.py:f", "no such file"), (str(BAD), "Name the function")])
def test_a_wrong_name_says_why(spec, message):
    with pytest.raises(unmine.InputError, match=message):
        find_method(spec)


def test_a_function_that_cannot_travel_says_why():
    lock = threading.Lock()
    with pytest.raises(unmine.InputError, match="cannot be sent"):
        hide(lambda problem: lock)


def test_a_file_can_import_its_neighbours_and_is_read_afresh(tmp_path):
    (tmp_path / "neighbour.py").write_text(BAD.read_text())
    (tmp_path / "plugin.py").write_text("from neighbour import good as f")
    assert hide(f"{tmp_path / 'plugin.py'}:f").audit.hidden
    (tmp_path / "plugin.py").write_text("from neighbour import exits as f")
    with pytest.raises(unmine.UnmineError, match="SystemExit"):
        hide(f"{tmp_path / 'plugin.py'}:f")


def test_entry_points(tmp_path, monkeypatch, capsys):
    (tmp_path / "lab_methods.py").write_text(BAD.read_text())
    (info := tmp_path / "lab-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: lab\nVersion: 1\n")
    points = "lab-good = lab_methods:good\nlab-broken = lab_missing:f\nmin-loss = lab_methods:raises\n"
    (info / "entry_points.txt").write_text("[unmine.methods]\n" + points)
    monkeypatch.syspath_prepend(tmp_path)
    assert hide("lab-good").method.name == "lab-good"
    assert find_method("min-loss") is all_methods()[0]
    assert run(["methods", "--json"]) == 0
    printed = capsys.readouterr()
    assert [each["name"] for each in json.loads(printed.out)["methods"]][len(all_methods()) :] == ["lab-good"]
    assert "lab-broken does not load" in printed.err
    assert "lab_methods" not in sys.modules


def test_a_built_in_method_needs_no_scan_for_plugins(monkeypatch):
    monkeypatch.setattr("importlib.metadata.entry_points", None)
    assert find_method("Max_Accuracy").name == "max-accuracy"


def test_times_leave_out_imports_and_kernels(tmp_path):
    """Each step moves the clock of the run's process by another power of ten."""
    (tmp_path / "slow_library.py").write_text("import time\ntime.skip(10**4)")

    def method(problem):
        clock, skipped = time.perf_counter, []
        time.perf_counter, time.skip = lambda: clock() + sum(skipped), skipped.append
        sys.path.append(str(tmp_path))
        import slow_library  # noqa: F401

        with stopwatch.compiling():
            time.skip(10**5)
        time.skip(10**3)
        return bad_plugins.good(problem)

    (row,) = unmine.compare(ROWS, SECRETS, min_count=3, methods=method)
    assert row.seconds // 10**3 == 1


def test_a_plugin_cannot_affect_a_later_run():
    def sabotages(problem):
        assert not hasattr(sys, "sabotaged")
        edits = bad_plugins.good(problem)
        sys.sabotaged = True
        from unmine.methods.published.greedy import max_min

        vars(max_min).clear()
        return edits

    assert unmine.compare(ROWS, SECRETS, min_count=3, methods=[sabotages, "max-min-1"], repeats=2).hidden


def test_a_run_gets_no_cached_properties():
    source = unmine.read(ROWS)
    assert source.baskets.ids and "ids" in vars(source.baskets)
    assert run_untrusted("look", lambda baskets=source.baskets: "ids" in vars(baskets), Limits()) is False


def test_what_a_plugins_child_prints_is_seen_too():
    with pytest.raises(unmine.UnmineError, match="printed 'from a child'"):
        hide(lambda problem: subprocess.check_call([sys.executable, "-c", "print('from a child')"]) or unmine.Edits())
