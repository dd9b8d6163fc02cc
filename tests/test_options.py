"""Each declaration reaches Python, the command line and the workbench, and the docstrings' examples are true."""

import doctest
import inspect
import pydoc
import shlex
from dataclasses import dataclass

import pytest
from cyclopts import App

import unmine
from unmine.cli.app import app
from unmine.cli.options import command
from unmine.declaration import option
from unmine.keywords import groups_of, takes_options
from unmine.options import ARGUMENTS, HidingOptions, ReadOptions, ViewOptions
from unmine.web.command import hide_command
from unmine.web.form import keywords, sections

CALLS = {"read": "inspect", "mine": "mine", "hide": "hide", "verify": "verify", "compare": "compare"}
SHOP = [["tea", "jam"]] * 4 + [["tea"], ["jam"]] * 3


def declared(function):
    groups = groups_of(inspect.unwrap(function)).values()
    return {name: each for group in groups for name, each in group.declared().items()}


@pytest.mark.parametrize("name", unmine.__all__)
def test_the_examples_in_a_public_docstring_are_true(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(verbose=False)
    for test in doctest.DocTestFinder().find(getattr(unmine, name), name, globs={}):
        runner.run(test)
    assert not runner.failures
    assert runner.tries or name not in CALLS


@pytest.mark.parametrize("name", CALLS)
def test_help_shows_every_parameter_with_its_text(name):
    call = getattr(unmine, name)
    shown, options = " ".join(pydoc.render_doc(call, renderer=pydoc.plaintext).split()), declared(call)
    assert options.keys() <= inspect.signature(call).parameters.keys()
    for parameter in inspect.signature(call).parameters:
        text = options[parameter].help if parameter in options else ARGUMENTS[parameter]
        assert f"{parameter} {text.partition('--')[0]}" in shown


@pytest.mark.parametrize("name", CALLS)
def test_a_command_has_every_option_of_its_call(name):
    assert declared(getattr(unmine, name)).items() <= declared(app[CALLS[name]].default_command).items()


def test_signatures_give_each_call_its_own_defaults():
    hide, compare = (inspect.signature(call).parameters for call in (unmine.hide, unmine.compare))
    assert (hide["margin"].default, compare["margin"].default, hide["method"].default) == (None, "0", "min-loss")
    assert unmine.hide(data=SHOP, secrets=["tea, jam"], min_count=3, within=None, keep=None).audit.hidden


@pytest.mark.parametrize("name", CALLS)
def test_a_misspelt_keyword_gets_the_nearest_name(name):
    job = {"read": {}, "mine": {"min_count": 3}}.get(name, {"secrets": ["tea, jam"], "min_count": 3})
    with pytest.raises(unmine.InputError, match=r"no option 'seperator'\. Did you mean 'separator'\?") as caught:
        getattr(unmine, name)(SHOP, **job, seperator=",")
    assert caught.value.field == "seperator"


def test_a_keyword_like_no_other_gets_the_list():
    with pytest.raises(unmine.InputError, match=r"no option 'zzz'\. Choose from data, layout, basket"):
        unmine.read(SHOP, zzz=1)


@pytest.mark.parametrize(("value", "within"), [(None, []), ("Store", ["Store"]), (("a", "b,c"), ["a", "b,c"])])
def test_a_repeatable_option_is_always_a_list(value, within):
    assert ViewOptions.pick({"within": value, "other": 1}) == ViewOptions(within=within)


def test_one_declaration_makes_a_keyword_and_a_flag():
    @dataclass(frozen=True, kw_only=True)
    class More(ReadOptions):
        max_gap: int | None = option("The most steps.")

    def job(data: str, *, reading: More, extra: dict) -> tuple:
        return reading.max_gap, extra

    def run(*, reading: More) -> int:
        return reading.max_gap

    assert takes_options(job)("x", max_gap=2, reading=3, extra=4) == (2, {"reading": 3, "extra": 4})
    assert App(default_command=command(run), result_action="return_value")(["--max-gap", "2"]) == 2


def test_the_form_has_every_hiding_and_view_option():
    names = [field.name for fields in sections().values() for field in fields]
    assert len(names) == len(set(names))
    assert {*HidingOptions.declared(), *ViewOptions.declared()} <= set(names)


def test_views_are_one_a_line_in_the_form_and_repeat_on_the_command_line():
    options = keywords(sections()["hiding"], {"within": "Store\nDate:month\n", "also_basket": "Shop,Customer"})
    assert options == {"within": ["Store", "Date:month"], "also_basket": ["Shop,Customer"]}
    line, _ = hide_command("shop.csv", "out.csv", {"secrets": ["tea"], **options})
    assert options.items() <= app.parse_args(shlex.split(line)[1:], exit_on_error=False)[1].kwargs.items()
