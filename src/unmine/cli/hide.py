"""`unmine hide`."""

from pathlib import Path
from typing import TYPE_CHECKING

import unmine
from unmine.cli.options import (
    Assignments,
    Data,
    Flag,
    Force,
    Json,
    Output,
    OutputFile,
    Report,
    assigned,
    command,
    paths,
    required_secrets,
)
from unmine.declaration import given
from unmine.errors import InputError, not_on_spark
from unmine.options import (
    FeedOptions,
    HidingOptions,
    JobOptions,
    MethodChoice,
    MethodOptions,
    ReadOptions,
    SecretOptions,
    SparkOptions,
    TermOptions,
    ThresholdOptions,
    UnchangedOptions,
    ViewOptions,
)
from unmine.report.summary import show_cost, show_job, show_reading, show_remarks, show_report, show_secrets
from unmine.report.terminal import print_json, say, showing_progress
from unmine.report.wording import lower_bound
from unmine.runtime.output import check_folder, check_output

if TYPE_CHECKING:
    from unmine.job.result import Result


@command
def hide(
    data: Data,
    /,
    *,
    filed: JobOptions,
    named: SecretOptions,
    terms: TermOptions,
    thresholds: ThresholdOptions,
    choice: MethodChoice,
    hiding: HidingOptions,
    allowed: UnchangedOptions,
    views: ViewOptions,
    feed: FeedOptions,
    output: Output = None,
    report: Report = None,
    edits: OutputFile = None,
    export_model: OutputFile = None,
    dry_run: Flag = False,
    force: Force = False,
    json: Json = False,
    parameters: MethodOptions,
    param: Assignments = None,
    reading: ReadOptions,
    where: SparkOptions,
) -> None:
    """Write a release: an edited copy of the data, from which no secret can be mined.

    The file is read back and checked before it appears. For example:

    `unmine hide sales.csv --secret "beer, diapers" --support 2% -o release.csv`

    Parameters
    ----------
    data
        The original, which is never changed. A file; several, a folder or a pattern; or a database's file or URL.
    output
        Where to write the release: a file, a new database or, for several files, a new folder.
    edits
        Write the private list of changes to this CSV file.
    export_model
        Write the method's integer program to this .mps or .lp file.
    dry_run
        Show what the release would cost, and write none.
    """
    if output is None and not dry_run:
        raise InputError("Name the release with -o FILE, or pass --dry-run.")
    if where.spark is not None and export_model:
        raise not_on_spark("export_model")
    if where.spark is not None and output:
        check_folder(output, paths(data))
    taken = paths(data, named.secrets, hiding.keep, filed.job, terms.catalog)
    for path in filter(None, (output, report, edits, export_model)):
        check_output(path, taken, force or (dry_run and path is output))
        taken.append(path)
    written = None if dry_run else output
    with showing_progress():
        options = given(terms, thresholds, choice, hiding, allowed, views, feed, parameters, reading, where)
        options |= assigned(param)
        result = unmine.hide(data, required_secrets(named), job=filed.job, **options)
        warnings = result.audit.warnings
        if edits:
            result.write_edits(edits, force=force)
        if export_model:
            result.export_model(export_model, force=force)
        if written:
            result.write(written, force=force)
        if report:
            unmine.write_report(result, report, force=force, release=written)
    if json:
        print_json(result.to_dict() | {"output": written and str(written), "report": report and str(report)})
    else:
        _summarise(result, warnings, written)
        show_report(report)


def _summarise(result: "Result", warnings: list[str], written: Path | None) -> None:
    show_reading(result.source.own)
    show_job(result.audit.provenance.job)
    show_secrets(result.audit)
    show_cost(result.audit, lower_bound(result.audit, result.lower_bound))
    show_remarks("Warning", warnings)
    show_remarks("Note", result.notes)
    say(
        f"Wrote {written}, read it back and checked it." if written else "Dry run: no release was written.",
        "bold",
    )
