"""A process that deletes the workbench's folder when the server is gone, even if that was killed outright."""

import shutil
import sys
import time
from pathlib import Path


def main() -> None:
    folder = Path(sys.argv[1])
    sys.stdin.read()
    # Jobs die at this same moment, and one may still be writing.
    for _ in range(20):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
        time.sleep(0.1)


if __name__ == "__main__":
    main()
