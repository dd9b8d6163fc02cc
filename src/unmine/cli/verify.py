"""`unmine verify`."""

from pathlib import Path

import unmine
from unmine.cli.options import Flag, ReadArguments, SecretArguments, SecretOptions, ThresholdArguments, given
from unmine.cli.summary import show_cost, show_secrets
from unmine.cli.terminal import print_json, showing_progress


def verify(
    released: Path,
    /,
    *,
    named: SecretArguments = None,
    thresholds: ThresholdArguments = None,
    original: Path | None = None,
    protect: str | None = None,
    within: str | None = None,
    allow_absent: Flag = False,
    json: Flag = False,
    reading: ReadArguments = None,
) -> int:
    """Check whether any secret can be mined from a release. Exits with 1 if one can.

    `unmine verify release.csv --secrets secrets.txt --support 2% --original sales.csv`

    Parameters
    ----------
    released
        The file to check, whichever tool made it.
    original
        The data that it was made from, to see what it cost.
    protect
        The knowledge to audit: itemsets, rules or both.
    within
        A column, such as store or month: check each of its groups too.
    allow_absent
        Accept secrets that name items which the release lacks. A typo then looks hidden.
    json
        Print one JSON object in place of the summary.
    """
    with showing_progress():
        audit = unmine.verify(
            released,
            (named or SecretOptions()).spec(),
            original=original,
            protect=protect,
            within=within,
            allow_absent=allow_absent,
            **given(thresholds, reading),
        )
    if json:
        print_json(audit.to_dict())
    else:
        show_secrets(audit)
        show_cost(audit)
    return 0 if audit.hidden else 1
