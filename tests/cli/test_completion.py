"""Tab completion, in a real shell."""

import shutil
import subprocess

import pytest

from unmine.cli import run


@pytest.mark.skipif(not shutil.which("bash"), reason="there is no bash")
@pytest.mark.parametrize(
    ("line", "offered"),
    [("unmine ve", "verify"), ("unmine hide --conf", "--confidence"), ("unmine mine --layout on", "onehot")],
)
def test_bash_completes_commands_options_and_choices(tmp_path, monkeypatch, line, offered):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert run(["--install-completion", "--shell", "bash"]) == 0
    script = f'. ~/.bashrc; COMP_WORDS=({line}); COMP_CWORD={line.count(" ")}; _unmine; echo "${{COMPREPLY[@]}}"'
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout.split() == [offered]
