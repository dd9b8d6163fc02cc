"""A path is not hidden if another column of the release orders a shared step, and so gives it more holders."""

from collections.abc import Sequence
from dataclasses import replace

from unmine.errors import InputError
from unmine.io.dataset import Dataset
from unmine.job.instances import surveyor_for
from unmine.job.prepare import Request, tally
from unmine.model.edits import Edits
from unmine.model.lines import Lines
from unmine.model.views import Groupings
from unmine.report import wording
from unmine.runtime.escaping import shell_word


def check_finer_orders(dataset: Dataset, request: Request, names: Sequence[str], edits: Edits | None = None) -> None:
    """Without `edits`, the dataset is the release."""
    if not request.has_paths:
        return
    asked = request.groupings
    groupings = Groupings(within=asked.within, also_basket=asked.also_basket)
    groupings = groupings.among({text: text for text in groupings.columns if dataset.releases(text)})
    secrets, policies = (
        tuple(each for each in request.secrets if each.order),
        tuple(each for each in request.policies if each.order),
    )
    paths = replace(request, secrets=secrets, policies=policies, groupings=groupings, erase=False)
    found = [
        (each, gaining)
        for each in dataset.finer_orders(groupings.columns, edits)
        if (gaining := _gaining(each.coarse, each.fine, paths, names))
    ]
    if not found:
        return
    columns = [each.column for each, _ in found]
    option = shell_word(",".join(columns))
    order = next((f"--order {shell_word(each.order)}" for each, _ in found if each.order), None)
    subject = f"The column {columns[0]} orders" if len(found) == 1 else f"The columns {' and '.join(columns)} order"
    raise InputError(
        f"{subject} the lines that share a step, and in that finer order more sequences hold "
        f"{wording.some(found[0][1])}. {'Hide again' if edits is None else 'Hide'} with "
        f"{order or 'a column of positions in --order'}, or with --drop-column {option}; "
        f"or accept that with --carry {option}.",
        "order",
    )


def _gaining(coarse: Lines, fine: Lines, paths: Request, names: Sequence[str]) -> list[str]:
    """The paths that have more holders, or become minable, in some view; the policies whose instances do."""
    found = []
    if paths.secrets:
        before, after = (tally(each, paths, names).counts for each in (coarse, fine))
        for view, counted in after.items():
            gains = (counted.counts > before[view].counts) | (counted.minable & ~before[view].minable)
            found += [
                paths.secrets[phrase.secret].text(names)
                for phrase, gained in zip(counted.phrases, gains.sum(axis=0).tolist(), strict=True)
                if gained
            ]
    surveyor = surveyor_for(paths)
    for policy in paths.policies:
        was, now = (sum(one.hits.counts.sum() for one in surveyor.found(each, policy)) for each in (coarse, fine))
        found += [policy.text] * bool(now > was)
    return list(dict.fromkeys(found))
