"""The numbers that steer the search. Each was set by trial on public data; none affects whether a result is right."""

from typing import NamedTuple


class Ramp(NamedTuple):
    """A value that moves geometrically from `first` to `last`."""

    first: float
    last: float

    def at(self, part: float) -> float:
        return float(self.first * (self.last / self.first) ** part)


class Annealing(NamedTuple):
    """The first part of a cycle. Lengths are in rows, and the depth is what a typical secret must lose."""

    share: float = 0.75
    """Of a cycle's work. The descent gets the rest."""
    stages: int = 16
    tail_of_depth: float = 0.35
    """The deficit over which a lost pattern still pulls, at first. It falls to one row."""
    barrier_of_depth: float = 0.5
    """The spare count over which a pattern is kept from the edge, at first."""
    last_barrier: float = 0.5
    last_power: float = 1.5
    """How fast the pull of a lost pattern fades with its deficit, at the end. It starts at 1."""
    noise: Ramp = Ramp(0.05, 0.003)
    """How much worse a move may be, as a share of its own prices."""
    edit_cost: float = 1e-3
    """Of one edit, against one side effect."""
    tilt_lasts: float = 0.6
    """The share of the stages over which a tilt fades."""
    stress: float = 0.25
    """The log of the weight that an insisted penalty gains each time that it fails."""
    coarse_until: float = 0.8
    """The phase after which every row is searched."""
    fewest_rows: int = 300
    """In a coarse level."""
    steps_in_barrier: float = 3.0
    """The barrier is at least so many times the rows that one stands for."""
    lag_of_barrier: float = 3.0
    """Rules are settled after as many moves as each counter has rules, but no more rows than so many barriers."""


class Lagrangian(NamedTuple):
    """The augmented Lagrangian terms of the hard constraints."""

    updates: int = 4
    """Of the multipliers, in each stage."""
    first: float = 0.03
    bounds: tuple[float, float] = (1e-7, 1e5)
    soft_bound: float = 300.0
    """So that a hard constraint wins against one that may fail."""
    gain: float = 0.7
    """A multiplier grows by this share of itself for an excess of one width."""
    factor_bounds: tuple[float, float] = (0.5, 3.0)
    """On one update."""
    width_of_need: Ramp = Ramp(0.1, 0.01)
    least_width: float = 10.0
    damping: float = 2.0
    """A multiplier stays as it is if so many more updates like the last would bring the excess to 0."""


class Descent(NamedTuple):
    """The last part of a cycle, in which every constraint stays met."""

    passes: int = 5
    tail: float = 2.0
    barrier: float = 0.7
    step: Ramp = Ramp(0.15, 1.5)
    """The extra cost of a side effect, beside its smooth one."""
    noise: float = 0.05
    """In the first pass. It falls to a hundredth of that."""
    edit_cost: float = 1e-3 / 3


class Work(NamedTuple):
    """In rough nanoseconds."""

    most_tries: int = 700
    """For each cell in a cycle: a small model is done long before its work runs out."""
    fewest_tries: int = 4
    """With fewer, the multipliers would run ahead of the edits. They may take `overrun` times a cycle's work."""
    overrun: int = 3
    least: int = 500
    """For each cell in a cycle: a large model needs that much, whatever the effort."""
    call: int = 80_000
    """What a kernel call costs in Python."""
    cached_clauses: int = 50_000
    """A network of this size takes twice as long for the same work."""
    most_slowness: float = 5.0


class Reheat(NamedTuple):
    """A cycle that starts from the best result."""

    phases: tuple[float, float]
    """The range from which its first phase is drawn."""
    work: float
    """As a share of a fresh cycle's."""
    stages: int = 7
    annealing: Annealing = Annealing()


class Restarts(NamedTuple):
    """The kinds of round. Odds are for fresh, tilted, local and cooled ones."""

    early: float = 0.4
    """The share of the budget for which `early_odds` hold."""
    early_odds: tuple[int, ...] = (7, 4, 3, 6)
    late_odds: tuple[int, ...] = (1, 3, 4, 12)
    cooled_first: int = 3
    """Rounds in which cooling comes first, as the surest small gain, if the search may stop early."""
    lasting: float = 0.1
    """Where links are erased, the share of a late gain that the corrections leave."""
    few: int = 10
    """So few side effects are worth chasing one by one."""
    insistent_odds: tuple[int, int] = (150, 4)
    """With `few` side effects, and with ten times as many."""
    rescued: int = 4
    """The failed penalties that an insistent round tries to save."""
    cooled: Reheat = Reheat((0.65, 0.92), 0.5, annealing=Annealing(share=0.5))
    insistent: Reheat = Reheat((0.35, 0.75), 0.7, 14, Annealing(share=0.6, noise=Ramp(0.4, 0.15)))
    """The last few side effects need more shaking."""
    tilted: Reheat = Reheat((0.1, 0.5), 0.7, 10)
    local: Reheat = Reheat((0.05, 0.5), 0.3)
    fresh_items: int = 64
    fresh_tilt: float = 0.2
    """The spread of the log weights that a fresh round gives the patterns of the busiest `fresh_items`."""
    tilt: tuple[float, float] = (0.3, 1.5)
    tilt_edited: float = 0.6
    """The chance that a tilted round picks an item that has edits."""
    victim: float = 0.1
    """An item that loses over this share of its cells is rescued by a tilt; any other is given up."""


class Widening(NamedTuple):
    """Searching on from the best draft, with more cells."""

    phases: tuple[float, float] = (0.2, 0.6)
    phases_adding: tuple[float, float] = (0.85, 0.95)
    """A deep reheat would take apart the completed left sides, which single flips cannot rebuild."""
    phase_unmet: float = 0.5
    phase_full: float = 0.75
    """For the last cycle of a search that ran on a sample of the penalties."""
    full_penalties: int = 16
    """That cycle has so many times as many."""
    work: float = 0.7
    """As a share of a fresh cycle's."""
    growth: float = 0.7
    """The power of a model's size by which that work grows."""
    removing_share: float = 0.6
    """Of a time limit, before additions are tried."""
    thinning: float = 0.4
    """The share of the addable cells that is kept each time that they allow too many ghosts."""


class Saving(NamedTuple):
    """Searching on from the best draft, with a price on each line's value."""

    first_rate: float = 6.0
    """At first, the value of all the draft's removals counts as so many times the allowance of side effects."""
    step: float = 2.5
    """The factor on the rate after a search that saves money. Its root is taken after each that does not."""
    retreat: float = 1.5
    """The steps back after such a search."""
    phases: tuple[float, ...] = (0.7, 0.7, 0.45)
    """Taken in turn."""
    stress: float = 0.4
    """The log of the weight that a penalty gains each time that it fails beyond the allowance, or loses within it."""
    relief: float = 0.08
    """And that any other loses."""
    least_stress: float = -2.0


ANNEALING, LAGRANGIAN, DESCENT, WORK_LIMITS = Annealing(), Lagrangian(), Descent(), Work()
RESTARTS, WIDENING, SAVING = Restarts(), Widening(), Saving()
