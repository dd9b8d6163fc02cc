"""`unmine verify`."""

from pathlib import Path

import unmine
from unmine.cli.options import (
    Flag,
    Master,
    ReadArguments,
    SecretArguments,
    SecretOptions,
    ThresholdArguments,
    given,
    refuse_on_spark,
)
from unmine.cli.summary import show_cost, show_remarks, show_report, show_secrets
from unmine.cli.terminal import print_json, showing_progress
from unmine.runtime.output import check_output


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
    report: Path | None = None,
    force: Flag = False,
    json: Flag = False,
    spark: Master = None,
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
    report
        Write the private report to this HTML file.
    force
        Replace the report if it exists.
    json
        Print one JSON object in place of the summary.
    """
    named = named or SecretOptions()
    refuse_on_spark(spark, report=report)
    if report:
        check_output(report, (released, original, named.secrets), force)
    with showing_progress():
        audit = unmine.verify(
            released,
            named.spec(),
            original=original,
            protect=protect,
            within=within,
            allow_absent=allow_absent,
            spark=spark,
            **given(thresholds, reading),
        )
        warnings = audit.warnings
        if report:
            unmine.write_report(audit, report, force=force)
    if json:
        print_json(audit.to_dict())
    else:
        show_secrets(audit)
        show_cost(audit)
        show_remarks("Warning", warnings)
        show_report(report)
    return 0 if audit.hidden else 1
