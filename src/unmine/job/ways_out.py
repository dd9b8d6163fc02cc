"""When the patterns to keep defeat a job: the options that would save it. Each is tried before it is advised."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from unmine.errors import CannotHideError, UnmineError
from unmine.job.prepare import Request
from unmine.job.result import Result
from unmine.model.thresholds import USUAL_MARGIN


def with_ways_out(hide: Callable[[Request], Result], asked: Request) -> Result:
    try:
        return hide(asked)
    except CannotHideError as error:
        for words, eased in _easier(asked):
            with suppress(UnmineError):
                hide(eased)
                error.args = (f"{error} The same job does succeed with {words}.",)
                break
        raise


def _easier(asked: Request) -> Iterator[tuple[str, Request]]:
    if asked.erase:
        yield f"--margin {USUAL_MARGIN}, which leaves the links to be seen", replace(asked, erase=False)
    if not asked.allow_add:
        yield "--allow-add, which invents items", replace(asked, allow_add=True)
