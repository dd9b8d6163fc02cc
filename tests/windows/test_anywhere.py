"""What is done for Windows, as far as any system can check it."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmine.errors import is_url, without_passwords
from unmine.runtime.escaping import windows_word
from unmine.runtime.output import windows_name
from unmine.web.command import hide_command

TEXTS = st.text("a1 ,;'\"`$&|<>^%(){}@#\n\u201c\u201d\u201eż", min_size=1)


@given(TEXTS)
def test_powershell_reads_a_word_as_its_text(text):
    word = windows_word(text)
    if word != text:
        # A plain letter, an escaped one, a doubled quote, or a dollar that starts no variable.
        letter = r'[^`"$\u201c-\u201e]|`.|""|\$(?= |"\Z)'
        assert re.fullmatch(f'"(?:{letter})*"', word)
        assert re.sub(r'`(.)|"(")', lambda found: (found[1] or found[2]).replace("n", "\n"), word[1:-1]) == text
    else:
        assert re.fullmatch("a*[1a]*%?", text)


@given(TEXTS)
def test_cmd_sees_no_operator_outside_quotes(text):
    pieces = windows_word(text).split('"')
    assert len(pieces) % 2 and "\n" not in "".join(pieces) and not set("".join(pieces[::2])) & set("&|<>^() ")


def test_secrets_that_the_shells_would_read_differently_go_in_a_file(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    assert hide_command("my data.csv", "out.csv", {"secrets": ["tea ==> jam"], "support": "2%"}) == (
        'unmine hide "my data.csv" --secret "tea ==> jam" --support 2% -o out.csv',
        {},
    )
    for secret in ('"a, b", c', "$5 card, tea", "%PATH%, tea"):
        assert hide_command("data.csv", "out.csv", {"secrets": [secret]})[1] == {"secrets.txt": f"{secret}\n"}


@pytest.mark.parametrize(
    ("name", "allowed"),
    [("10:30?.csv", "10_30_.csv"), ("Nul.csv.gz", "_Nul.csv.gz"), ("a.", "a_"), ("console.csv", "console.csv")],
)
def test_forbidden_names(name, allowed):
    assert windows_name(name) == allowed


def test_a_drive_is_no_scheme():
    message = r"C:\Users\ann@shop\sales.csv: no such file."
    assert not is_url("C://data/sales.csv") and without_passwords(message) == message
