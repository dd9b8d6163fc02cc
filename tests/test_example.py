"""The shipped example is what its generator makes, and its secrets need hiding."""

import runpy
from pathlib import Path

import unmine

EXAMPLE = Path(unmine.__file__).with_name("example")


def test_the_generator_gives_the_shipped_files(tmp_path):
    runpy.run_path(str(Path(__file__).parents[1] / "examples/make_shop.py"))["write_shop"](tmp_path)
    made = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert len(made) == 5
    assert made == {name: (EXAMPLE / name).read_bytes() for name in made}


def test_every_secret_can_be_mined():
    audit = unmine.verify(EXAMPLE / "shop.csv", EXAMPLE / "secrets.txt", support="2%", confidence="50%")
    assert audit.exposed == len(audit.secrets) == 4


def test_the_click_log_is_its_generators_and_needs_hiding(tmp_path):
    runpy.run_path(str(Path(__file__).parents[1] / "examples/make_clicks.py"))["write_clicks"](tmp_path)
    assert all(path.read_bytes() == (EXAMPLE / path.name).read_bytes() for path in tmp_path.iterdir())
    reading = {"basket": "session", "item": "page", "order": "time"}
    assert unmine.verify(EXAMPLE / "clicks.csv", EXAMPLE / "path-secrets.txt", support="2%", **reading).exposed == 2
