import os
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import pytest

from unmine.cli import run

PASSWORD = "Sw0rd/f@sh 9%"


class Server(NamedTuple):
    socket: Path

    def url(self, password=PASSWORD):
        return f"postgresql://steward:{quote(password, safe='')}@{quote(str(self.socket), safe='')}/postgres"

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None


@pytest.fixture(scope="session")
def server():
    """A real PostgreSQL, which listens only on a socket in a folder of its own."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), *filter(None, [shutil.which("initdb")])]
    if not found or not find_spec("psycopg"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("these tests need PostgreSQL and psycopg")
    programs, user = Path(found[0]).parent, "postgres" if os.geteuid() == 0 else None  # It does not run as root.
    with tempfile.TemporaryDirectory(prefix="unmine-") as folder:  # pytest's are private, and too long for a socket.

        def call(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        for path in (folder, Path(folder, "password")) if user else ():
            shutil.chown(path, user)
        call("initdb", "-U", "steward", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "-N")
        call("pg_ctl", "start", "-w", "-l", "log", "-o", f"-k {folder} -p 5432 -c listen_addresses= -c fsync=off")
        try:
            with pytest.MonkeyPatch.context() as patch:
                for name in [name for name in os.environ if name.startswith("PG")]:
                    patch.delenv(name)
                yield Server(Path(folder))
        finally:
            call("pg_ctl", "stop", "-w", "-m", "immediate")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs unmine in a folder of its own, and gives the status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def call(*words):
        status = run(list(map(str, words)))
        return status, " ".join(" ".join(capsys.readouterr()).split())

    return call
