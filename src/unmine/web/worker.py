"""A job's process. It takes one line of JSON, and answers in lines of JSON: progress, then a result or an error."""

import json
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

from unmine.errors import UnmineError
from unmine.runtime import progress


def kill_tree(leader: int) -> None:
    """End a job's process, and those that it started."""
    if sys.platform == "win32":
        os.kill(leader, signal.SIGTERM)
    else:
        os.killpg(leader, signal.SIGKILL)


def _follow_server() -> None:
    """The server holds the other end of standard input, so that ends when the server does, however it dies."""
    os.read(0, 1)
    kill_tree(os.getpid())


def main() -> None:
    order = json.loads(sys.stdin.readline())
    threading.Thread(target=_follow_server, daemon=True).start()
    # Whatever a library prints must not pass for an answer.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    def send(**message: Any) -> None:
        answers.write(json.dumps(message, allow_nan=False) + "\n")

    from unmine.web.tasks import TASKS

    try:
        with progress.listening(lambda stage, done: send(stage=stage, done=done)):
            result = TASKS[order["task"]](order["data"], order["origin"], Path(order["folder"]), order["options"])
    except UnmineError as error:
        send(status="failed", error=str(error), field=getattr(error, "field", None))
    except MemoryError:
        send(status="failed", error="The job does not fit in memory. Raise the threshold, or limit the items.")
    else:
        send(status="done", result=result)
    os._exit(0)


if __name__ == "__main__":
    main()
