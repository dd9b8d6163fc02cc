"""`unmine hide`."""

from pathlib import Path
from typing import TYPE_CHECKING

import unmine
from unmine.audit.wording import lower_bound
from unmine.cli.options import (
    Flag,
    Master,
    MethodArguments,
    Output,
    ReadArguments,
    SecretArguments,
    SecretOptions,
    ThresholdArguments,
    given,
    refuse_on_spark,
)
from unmine.cli.summary import show_cost, show_reading, show_remarks, show_report, show_secrets
from unmine.cli.terminal import print_json, say, showing_progress
from unmine.errors import InputError
from unmine.runtime.output import check_folder, check_output

if TYPE_CHECKING:
    from unmine.job.result import Result


def hide(
    data: Path,
    /,
    *,
    named: SecretArguments = None,
    thresholds: ThresholdArguments = None,
    output: Output = None,
    method: str = "min-loss",
    margin: str = "10%",
    protect: str | None = None,
    allow_add: Flag = False,
    keep: Path | None = None,
    within: str | None = None,
    seed: int | None = None,
    report: Path | None = None,
    edits: Path | None = None,
    export_model: Path | None = None,
    dry_run: Flag = False,
    force: Flag = False,
    json: Flag = False,
    spark: Master = None,
    parameters: MethodArguments = None,
    reading: ReadArguments = None,
) -> None:
    """Write a release from which no secret can be mined.

    The file is read back and checked before it appears. For example:

    `unmine hide sales.csv --secret "beer, diapers" --support 2% -o release.csv`

    Parameters
    ----------
    data
        The original. It is never changed.
    output
        Where to write the release.
    method
        The hiding method; `unmine methods` lists them.
    margin
        Each secret goes a private random depth under its threshold, up to this share of it.
    protect
        The knowledge to keep: itemsets, rules or both. By default it follows the secrets and --confidence.
    allow_add
        Let the method add items too. The release then holds invented facts.
    keep
        A file of patterns that must survive. A single item on a line is never touched.
    within
        A column, such as store or month: hide the secrets in each of its groups too.
    seed
        Draw other depths and rows. Never share two releases of the same rows.
    report
        Write the private report to this HTML file.
    edits
        Write the private list of changes to this CSV file.
    export_model
        Write the method's integer program to this .mps or .lp file.
    dry_run
        Show what the release would cost, and write none.
    force
        Replace output files that exist.
    json
        Print one JSON object in place of the summary.
    """
    named = named or SecretOptions()
    if output is None and not dry_run:
        raise InputError("Name the release with -o FILE, or pass --dry-run.")
    refuse_on_spark(spark, report=report, edits=edits, export_model=export_model)
    if spark is not None and output:
        check_folder(output, [data])
    taken = [data, named.secrets, keep]
    for path in filter(None, (output, report, edits, export_model)):
        check_output(path, taken, force or (dry_run and path is output))
        taken.append(path)
    written = None if dry_run else output
    with showing_progress():
        result = unmine.hide(
            data,
            named.spec(),
            method=method,
            margin=margin,
            protect=protect,
            allow_add=allow_add,
            keep=keep,
            within=within,
            seed=seed,
            spark=spark,
            **given(thresholds, parameters, reading),
        )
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
    show_reading(result.source)
    show_secrets(result.audit)
    show_cost(result.audit, lower_bound(result))
    show_remarks("Warning", warnings)
    show_remarks("Note", result.notes)
    say(
        f"Wrote {written}, read it back and checked it." if written else "Dry run: no release was written.",
        "bold",
    )
