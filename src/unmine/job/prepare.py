"""From lines and secrets to a `Problem`: the views, the knowledge to keep, the seed and each secret's private depth."""

import hashlib
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial

import numpy as np

from unmine.audit.verdict import SecretStatus, Tally, check_secrets
from unmine.errors import InputError
from unmine.io.dataset import Dataset
from unmine.job.erasure import with_erasure
from unmine.job.path_goals import with_path_goals
from unmine.job.path_keep import with_kept_paths
from unmine.model.arrays import Ints, Mask
from unmine.model.baskets import Baskets
from unmine.model.constraints import ALL_BASKETS, Target
from unmine.model.lines import NEW, Lines, LineSource
from unmine.model.measures import ViewCounts
from unmine.model.pattern import Pattern, unordered
from unmine.model.policy import Policy
from unmine.model.problem import Knowledge, Problem
from unmine.model.scan import Scan
from unmine.model.thresholds import Support, Thresholds, no_threshold
from unmine.model.views import PLAIN, Groupings, Phrase, View, Views, combine_views
from unmine.patterns.counting import holders
from unmine.patterns.knowledge import Mined, knowledge_to_keep, mine_within_budget, usual_support
from unmine.patterns.link_counts import count_links, link_query
from unmine.patterns.sequences.instances import path_instances
from unmine.patterns.sequences.knowledge import path_view, paths_to_keep, sequences_in
from unmine.patterns.survey import frequent_instances
from unmine.patterns.view_counts import judged, measure, named_sets, sum_views
from unmine.runtime import progress

_CONFIDENCE_STEPS = 1000


@dataclass(frozen=True, kw_only=True)
class Request:
    """What is asked of a release."""

    secrets: tuple[Pattern, ...] = ()
    policies: tuple[Policy, ...] = ()
    thresholds: Thresholds
    protect: str | None = None
    margin: Fraction = Fraction(0)
    seed: int | None = None
    allow_add: bool = False
    keep: tuple[Pattern, ...] = ()
    """A single item here must not be touched; any other pattern must survive."""
    groupings: Groupings = field(default_factory=Groupings)
    erase: bool = False
    """Whether the link behind each itemset and rule is to be erased too or, in `verify`, looked for in every view."""
    allow_move: bool = False
    categorical: bool = False
    attributes: Mapping[int, int] = field(default_factory=dict, compare=False)
    basket_kinds: Ints | None = field(default=None, compare=False)
    """No line moves to a basket of another kind."""
    is_feed: bool = False
    """Whether more releases are to come, or have gone before."""
    known: Sequence[str] = ()
    """The secrets that a sent release may have given away, as the user wrote them."""

    @property
    def has_links(self) -> bool:
        return any(secret.is_link or (self.erase and len(secret.items) > 1) for secret in unordered(self.secrets))

    @property
    def has_paths(self) -> bool:
        return any(secret.order for secret in self.written)

    @property
    def only_paths(self) -> bool:
        """Then no itemset is knowledge to keep, unless it is a path of one step."""
        return self.has_paths and all(secret.order for secret in self.written)

    @property
    def is_mixed(self) -> bool:
        return self.has_paths and not self.only_paths

    @property
    def written(self) -> tuple[Pattern | Policy, ...]:
        return *self.secrets, *self.policies

    @property
    def move_within(self) -> tuple[str, ...]:
        return *self.groupings.within, *self.groupings.offered_within, *{NEW} & {*self.groupings.scopes}

    @property
    def exposing_supports(self) -> list[Support]:
        """The support under which each secret is hidden. There are none if fewer baskets could expose one."""
        if self.has_links or self.policies or self.groupings.columns or not self.thresholds.is_given:
            return []
        return [secret.support or self.thresholds.support for secret in self.secrets]

    @property
    def protected(self) -> tuple[bool, bool]:
        """Whether itemsets, and whether rules, are knowledge to keep."""
        has_confidence = self.thresholds.confidence is not None
        if self.protect is None:
            return any(not secret.is_rule and not secret.order for secret in self.written), has_confidence
        if self.protect not in ("itemsets", "rules", "both"):
            raise InputError(f"--protect is itemsets, rules or both, not {self.protect!r}.", "protect")
        if self.protect != "itemsets" and not has_confidence:
            raise InputError(f"--protect {self.protect} needs --confidence.", "confidence")
        return self.protect != "rules", self.protect != "itemsets"


def fitted(request: Request, dataset: Dataset, original: Dataset | None = None) -> Request:
    """With what the dataset adds: whether it is a table and, for links and moves, the groupings that it offers.

    Links need no threshold, so one is chosen to say what knowledge to keep.
    """
    if request.thresholds.max_gap is not None and not request.has_paths:
        raise InputError("--max-gap is for paths, such as 'a >> b', and no secret is one.", "max_gap")
    if dataset.is_ordered and request.allow_move and not request.has_paths:
        raise InputError("In ordered data --allow-move reorders steps, which hides only paths.", "allow_move")
    for each in (each for each in request.policies if each.isolated and dataset.is_ordered and request.allow_move):
        raise InputError(f"In ordered data --allow-move reorders steps, which cannot hide {each.text}.", "allow_move")
    if not request.thresholds.is_given:
        if not all(secret.is_link for secret in request.written):
            raise no_threshold()
        request = replace(
            request, thresholds=replace(request.thresholds, support=usual_support((original or dataset).baskets))
        )
    if request.is_feed and request.groupings.within and request.thresholds.support.share is None:
        fault = "A group's share of --min-count would shrink with each release, until the sent groups gave a secret"
        raise InputError(f"{fault}. With --sent and --within, use --support.", "min_count")
    has_links = request.has_links or any(
        each.is_link or (request.erase and not each.order) for each in request.policies
    )
    moves_lines = request.allow_move and not dataset.is_ordered
    offered = dataset.offered_groupings() if has_links or moves_lines else Groupings()
    groupings = offered._replace(within=request.groupings.within, also_basket=request.groupings.also_basket)
    groupings = groupings._replace(scopes=dataset.scopes())
    kinds = dataset.basket_kinds() if moves_lines else None
    request = replace(request, attributes=dataset.attributes)
    return replace(request, groupings=groupings, categorical=bool(dataset.attributes), basket_kinds=kinds)


def tally(source: LineSource, request: Request, names: Sequence[str], only_plain: bool = False) -> Tally:
    """The secrets, whose items are positions in `names`, in every view of the lines.

    Links that are only to be reported are counted as the user reads the data.
    """
    views = combine_views(source, request.secrets, names, request.groupings.named)
    query = link_query(source, request.secrets, names, request.groupings, request.categorical)
    if only_plain:
        views = {PLAIN: views[PLAIN]}
    if only_plain or not request.has_links:
        query = query._replace(views={PLAIN: query.views[PLAIN]})
    return Tally(
        judged(views, sum_views(source, views), request.secrets, request.thresholds), count_links(source, query)
    )


def plain_statuses(
    patterns: Sequence[Pattern], request: Request, names: Sequence[str], after: LineSource, before: LineSource | None
) -> tuple[SecretStatus, ...]:
    """Of other patterns than the request's secrets, only as the user reads the data."""
    asked = replace(request, secrets=tuple(patterns), groupings=Groupings())
    return check_secrets(names, tally(after, asked, names, True), tally(before, asked, names, True) if before else None)


def check_groups(counts: Mapping[View, ViewCounts], is_feed: bool = False) -> None:
    """A view that splits nothing is most likely the wrong column, and would protect nothing. But a feed may grow."""
    for view, each in counts.items():
        if view.whole.is_plain and view.within and np.count_nonzero(each.sizes) < 2 - is_feed:
            found = "one value" if each.sizes.any() else "no value"
            raise InputError(
                f"{view.column} has {found}, so --within makes no groups of it. Name another, or leave it out.",
                "within",
            )
        if view.basket and not (view.within or view.scope) and not each.sizes.any():
            raise InputError(f"{view.basket} has no value, so it makes no baskets. Name another column.", "also_basket")


def mine_for(baskets: Baskets, request: Request) -> Mined:
    """The one mining run that a request needs."""
    progress.report("Mining")
    thresholds = request.thresholds
    if request.only_paths:
        return mine_within_budget(baskets, thresholds.support.count_for(len(baskets)), None, 1)
    confidence = thresholds.confidence if request.protected[1] else None
    return mine_within_budget(baskets, thresholds.support.count_for(len(baskets)), confidence, thresholds.max_length)


def knowledge_for(
    baskets: Baskets, request: Request, mined: Mined | None = None, erased: Collection[Pattern] = ()
) -> Knowledge:
    protects, mined = request.protected[0] and not request.only_paths, mined or mine_for(baskets, request)
    return knowledge_to_keep(mined, [*request.secrets, *_covered(baskets, request)], protects, erased)


def _covered(baskets: Baskets, request: Request) -> list[Pattern]:
    policies = (each for each in request.policies if not each.order)
    return [each for policy in policies for each in frequent_instances(baskets, policy, request.thresholds)]


def with_paths_to_keep(
    knowledge: Knowledge, source: LineSource, request: Request, views: Iterable[View], names: Sequence[str]
) -> Knowledge:
    """`--protect` chooses between paths and path rules as it does between itemsets and rules."""
    if not request.has_paths:
        return knowledge
    assert isinstance(source, Lines)
    view, thresholds = path_view(source, views), request.thresholds
    sequences, confidence = sequences_in(source, view, names), thresholds.confidence if request.protected[1] else None
    covered = (
        each for policy in request.policies if policy.order for each in path_instances(sequences, policy, thresholds)
    )
    secrets = [*request.secrets, *covered, *_covered(source.baskets.renamed(names), request)]
    return replace(
        knowledge, paths=paths_to_keep(sequences, view, secrets, thresholds, request.protect != "rules", confidence)
    )


def prepare(source: LineSource, request: Request, mined: Mined | None = None, counted: Tally | None = None) -> Problem:
    """Pass `mined` or `counted` if they are known already."""
    baskets, thresholds = source.baskets, request.thresholds
    counts, links = counted or tally(source, request, baskets.names)
    check_groups(counts, request.is_feed)
    seed = job_seed(baskets.digest, request)
    keep = tuple(pattern for pattern in request.keep if pattern.length > 1)
    for pattern, measured in zip(unordered(keep), measure(baskets, unordered(keep), thresholds), strict=True):
        if not measured.minable:
            fault = f"{pattern.text(baskets.names)} cannot be kept: it is not minable in the original."
            raise InputError(fault, "keep")
    views = {view: list(each.phrases) for view, each in counts.items()}
    if request.has_links:  # A hole is closed in the baskets that hold one side alone.
        for view, each in links.items():
            sides = (Phrase(one.secret, side, ()) for one in each.phrases for side in (one.antecedent, one.consequent))
            views[view] = [*views.get(view, ()), *sides]
    problem = Problem(
        lines=source.excerpt(partial(_holding_keys, views), {view.basket for view in views}),
        population=baskets,
        counts=dict(counts),
        links=links,
        thresholds=thresholds,
        targets=tuple(
            t for each in counts.values() for t in draw_targets(each, request.margin, seed, request.allow_add)
        ),
        knowledge=knowledge_for(baskets, request, mined, set(request.secrets) if request.erase else ()),
        size=len(baskets),
        seed=seed,
        margin=request.margin,
        allow_add=request.allow_add,
        allow_move=request.allow_move,
        move_within=request.move_within,
        basket_kinds=request.basket_kinds,
        attributes=request.attributes,
        keep=keep,
        locked=tuple(pattern.items[0] for pattern in request.keep if pattern.length == 1),
    )
    if request.has_paths or any(each.order for each in keep):
        knowledge = with_paths_to_keep(problem.knowledge, source, request, counts, baskets.names)
        problem = with_kept_paths(replace(problem, knowledge=knowledge))
    if request.only_paths and request.erase and request.secrets:
        return with_path_goals(problem, dict.fromkeys(range(len(request.secrets)), 0))
    return with_erasure(problem, source, request.erase) if request.has_links else problem


def _holding_keys(views: Views, lines: Lines, basket: str | None) -> Mask:
    """Marks the keys that are part of a basket which holds a secret, in the views with this grouping."""
    marked = np.zeros(len(lines.items), np.bool_)
    for view, phrases in views.items():
        if view.basket == basket and not view.within:
            scan = Scan(lines, view)
            found = holders(scan.baskets, named_sets(scan.baskets, (phrase.items for phrase in phrases)))
            marked |= np.isin(scan.basket_of_key, found.indices)
    return marked


def job_seed(digest: bytes, request: Request) -> int:
    """A hash of the data and the secrets. They go in even with `--seed`, so that a small seed cannot be guessed."""
    secrets: list[object] = [*sorted((secret.items, secret.antecedent, *secret.steps) for secret in request.secrets)]
    secrets += sorted(policy.text for policy in request.policies)
    return int.from_bytes(hashlib.sha256(digest + repr((secrets, request.seed)).encode()).digest()[:16])


def draw_targets(counts: ViewCounts, margin: Fraction, seed: int, every: bool) -> Iterator[Target]:
    """A target for each secret and group of a view. Unless `every`, only the plain view has any that are infrequent."""
    chosen = np.ones_like(counts.frequent) if every or counts.view.is_plain else counts.frequent
    chosen = (
        chosen & [not counts.secrets[phrase.secret].is_link for phrase in counts.phrases] if chosen.size else chosen
    )
    return (draw_target(counts, group, phrase, margin, seed) for group, phrase in np.argwhere(chosen).tolist())


def draw_target(counts: ViewCounts, group: int, phrase: int, margin: Fraction, seed: int) -> Target:
    """Draw a secret's depths, alike in every view of the same group. One that is hidden already need only stay so."""
    secret, measured = counts.secrets[counts.phrases[phrase].secret], counts.measure(group, phrase)
    place, depth, steps = group if counts.view.within else ALL_BASKETS, 0, 0
    if margin and (measured.min_confidence or margin * measured.threshold >= 1) and measured.minable:
        random = np.random.default_rng([seed, place + 1, len(secret.antecedent), *secret.antecedent, *secret.items])
        depth = int(random.integers(math.floor(margin * measured.threshold), endpoint=True))
        steps = int(random.integers(math.floor(margin * _CONFIDENCE_STEPS), endpoint=True))
    return Target(
        secret,
        measured.count,
        measured.antecedent_count,
        measured.support,
        depth,
        measured.baskets,
        measured.min_confidence and measured.min_confidence * (1 - Fraction(steps, _CONFIDENCE_STEPS)),
        place,
        counts.view,
        counts.sums.groups[group],
        phrase,
    )
