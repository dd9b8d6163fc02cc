"""`unmine verify`."""

import unmine
from unmine.cli.options import (
    Data,
    Force,
    Json,
    Report,
    command,
    paths,
    required_secrets,
)
from unmine.declaration import given
from unmine.errors import is_url
from unmine.options import (
    FeedOptions,
    JobOptions,
    ReadOptions,
    SecretOptions,
    SparkOptions,
    TermOptions,
    ThresholdOptions,
    VerifyOptions,
    ViewOptions,
)
from unmine.report.summary import show_cost, show_job, show_remarks, show_report, show_secrets
from unmine.report.terminal import print_json, say, showing_progress
from unmine.runtime.output import check_output


@command
def verify(
    released: Data,
    /,
    *,
    filed: JobOptions,
    named: SecretOptions,
    terms: TermOptions,
    thresholds: ThresholdOptions,
    checking: VerifyOptions,
    views: ViewOptions,
    feed: FeedOptions,
    report: Report = None,
    force: Force = False,
    json: Json = False,
    reading: ReadOptions,
    where: SparkOptions,
) -> int:
    """Check whether any secret can be mined from a release. Exits with 1 if one can.

    `unmine verify release.csv --secrets secrets.txt --support 2% --original sales.csv`

    Parameters
    ----------
    released
        The release, whichever tool made it. A file; several, a folder or a pattern; or a database's file or URL.
    """
    if report:
        check_output(report, paths(released, checking.original, named.secrets, filed.job, terms.catalog), force)
    with showing_progress():
        options = given(terms, filed, thresholds, checking, views, feed, reading, where)
        audit = unmine.verify(released, required_secrets(named), **options)
        warnings = audit.warnings
        if report:
            unmine.write_report(audit, report, force=force)
    if json:
        print_json(audit.to_dict())
    else:
        shown = f"{len(released)} files" if isinstance(released, list) else released
        say(f"Read {'the database' if is_url(shown) else shown}: {audit.provenance.settings['read as']}.")
        show_job(filed.job)
        show_secrets(audit)
        show_cost(audit)
        show_remarks("Warning", warnings)
        show_report(report)
    return 0 if audit.hidden else 1
