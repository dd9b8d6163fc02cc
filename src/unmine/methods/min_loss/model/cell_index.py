"""Which cells stand behind the items of each view: the way from constraints to a `Network`.

A cell is known by the `pair_keys` of its row and item. The left-out lines of one key and item are a cell too. Each of
those has a row of its own after the baskets, with an item that no pattern has, so that only other views count it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.model.network import FIXED, Conjunctions, Network, make_network
from unmine.methods.min_loss.model.view_terms import ViewTerms, baskets_of, conjunctions
from unmine.model.arrays import Floats, Ints, Mask, Sets, among, distinct, offsets, pair_keys, pairs_of
from unmine.model.constraints import Constraint, Term
from unmine.model.edits import Edits
from unmine.model.problem import Problem
from unmine.model.scan import Scan, Scans
from unmine.model.views import View
from unmine.patterns.view_counts import named_sets
from unmine.runtime.kernels import kernel

NO_CELLS: Ints = np.empty(0, np.int64)
_THRESHOLD_PRICE = 5.0
"""Where links are erased, editing as many lines as the threshold counts as so many side effects.

Otherwise the search would remove thousands of a common item's lines to save one pattern.
"""


def union(cells: Ints, others: Ints) -> Ints:
    """Many times faster than `np.union1d`, which hashes."""
    return distinct(np.concatenate([cells, others]))


class Tariff(NamedTuple):
    """The money in each cell of the original."""

    cells: Ints
    values: Floats
    rate: float = 0.0
    """The side effects that one unit of it counts as."""

    @staticmethod
    def of(index: "CellIndex") -> "Tariff":
        """A return that goes falsifies the totals as much as a sale, and a line with no value is not taken as free."""
        assert index.problem.lines.values is not None
        amounts = index.problem.lines.values.amounts
        cells, places = np.unique(index.cells_of(np.arange(len(amounts))), return_inverse=True)
        return Tariff(
            cells, np.abs(np.bincount(places, np.nan_to_num(amounts, nan=float(np.nanmean(np.abs(amounts))))))
        )

    def worth(self, cells: Ints) -> Floats:
        places = np.searchsorted(self.cells, cells).clip(max=len(self.cells) - 1)
        return np.where(self.cells[places] == cells, self.values[places], 0.0)


@dataclass(frozen=True, eq=False)
class CellIndex:
    problem: Problem
    constraints: tuple[Constraint, ...]
    scans: Scans
    tariff: Tariff | None = None

    def under(self, constraints: tuple[Constraint, ...]) -> "CellIndex":
        """For other constraints, with all that was worked out from the lines alone."""
        other = replace(self, constraints=constraints)
        vars(other).update({name: value for name, value in vars(self).items() if name not in ("constraints", "views")})
        return other

    @cached_property
    def table(self) -> Sets:
        """The cells of the original, row by row."""
        baskets, extra = self.problem.baskets, len(self._left_out_cells)
        return Sets.join([baskets, Sets.singles(np.full(extra, len(baskets.names)))]) if extra else baskets

    @cached_property
    def _left_out_lines(self) -> Ints:
        left_out = self.problem.lines.left_out
        return NO_CELLS if left_out is None else np.flatnonzero(left_out >= 0)

    @cached_property
    def _left_out_cells(self) -> Ints:
        """The key and item of each extra row."""
        return distinct(self._keys_and_items(self._left_out_lines))

    def _keys_and_items(self, lines: Ints) -> Ints:
        return pair_keys(self.problem.lines.keys_of(lines), self.problem.lines.items.indices[lines])

    def cells_of(self, lines: Ints, keys: Ints | None = None) -> Ints:
        """Pass their `keys` if those are at hand."""
        baskets, extra = self.problem.baskets, among(lines, self._left_out_lines)
        cells = (
            self._keys_and_items(lines) if keys is None else pair_keys(keys, self.problem.lines.items.indices[lines])
        )
        rows = len(baskets) + np.searchsorted(self._left_out_cells, cells[extra])
        cells[extra] = pair_keys(rows, np.full(len(rows), len(baskets.names)))
        return cells

    def origins(self, cells: Ints) -> tuple[Ints, Ints]:
        """The key and the item of each cell's lines."""
        found, extra = cells.copy(), (cells >> 32) - len(self.problem.baskets)
        found[extra >= 0] = self._left_out_cells[extra[extra >= 0]]
        return found >> 32, found.astype(np.int32)

    def edits(self, removed: Ints, added: Ints) -> Edits:
        left_out, lines = self.problem.lines.left_out, self._left_out_lines
        withheld = () if left_out is None else left_out[lines[among(self.cells_of(lines), removed)]]
        return Edits(pairs_of(removed[removed >> 32 < len(self.problem.baskets)]), pairs_of(added), withheld=withheld)

    def cells(self, edits: Edits) -> Ints:
        """The cells that `edits` flips."""
        left_out, lines = self.problem.lines.left_out, self._left_out_lines
        withheld = NO_CELLS if left_out is None else self.cells_of(lines[among(left_out[lines], edits.withheld)])
        return distinct(np.concatenate([pair_keys(*edits.removed.T), pair_keys(*edits.added.T), withheld]))

    def prices(self, cells: Ints) -> Floats:
        """What editing each costs, in side effects."""
        each = np.full(len(cells), _THRESHOLD_PRICE / self.problem.min_count if self.problem.erasure else 0.0)
        return each if self.tariff is None else each + self.tariff.rate * self.tariff.worth(cells)

    def unlocked(self, cells: Ints) -> Ints:
        (keys, items), sent = self.origins(cells), self.problem.lines.sent
        free = ~among(items, np.array(sorted(self.problem.locked), np.int32)) & (True if sent is None else ~sent[keys])
        return cells[free & ~among(cells, self._locked_cells)]

    @cached_property
    def _locked_cells(self) -> Ints:
        """A line that pins its basket's period must still go if its item is a secret by itself."""
        lines, singles = self.problem.lines, [each.items[0] for each in self.problem.secrets if len(each.items) == 1]
        if lines.locked is None:
            return NO_CELLS
        pinned = lines.locked if lines.sent is None else lines.locked & np.repeat(~lines.sent, lines.items.lengths)
        return distinct(self.cells_of(np.flatnonzero(pinned & ~np.isin(lines.items.indices, singles))))

    @cached_property
    def bundles(self) -> Ints | None:
        """A number for each key, the same for keys that share a basket in some view. None if no view joins rows."""
        problem, lines = self.problem, self.problem.lines
        views = [*(each.view for each in problem.targets), *(problem.links if problem.erasure else ())]
        joined = dict.fromkeys(view.basket for view in views)
        columns = [lines.attributes[name].codes for name in joined if name]
        if not columns and not lines.has_left_out:
            return None
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        size = len(lines.items)
        keys = np.concatenate([NO_CELLS, *(np.flatnonzero(codes >= 0) for codes in columns)])
        values = np.concatenate(
            [NO_CELLS, *(codes[codes >= 0] + size * place for place, codes in enumerate(columns, 1))]
        )
        graph = coo_array((np.ones(len(keys)), (keys, values)), shape=(size * (1 + len(columns)),) * 2)
        return np.asarray(connected_components(graph, directed=False)[1][:size])

    def bundled(self, cells: Ints) -> Ints:
        """The keys of these cells, and all the others in their bundles."""
        keys = distinct(self.origins(cells)[0])
        return keys if self.bundles is None else np.flatnonzero(np.isin(self.bundles, self.bundles[keys], kind="table"))

    @cached_property
    def views(self) -> list[ViewTerms]:
        by_view: dict[View, list[tuple[int, Constraint]]] = {}
        for place, constraint in enumerate(self.constraints):
            if not constraint.is_plain:
                by_view.setdefault(constraint.view, []).append((place, constraint))
        return [self._terms(self.scans[view], chosen) for view, chosen in by_view.items()]

    def _terms(self, scan: Scan, constraints: Sequence[tuple[int, Constraint]]) -> ViewTerms:
        groups = {name: group for group, name in enumerate(scan.group_names)}
        counters: dict[tuple[object, ...], Ints] = {}
        counted: list[tuple[Term, bool]] = []
        for place, each in constraints:
            for index, (term, side) in enumerate(self._counted(each)) if each.group_name in groups else ():
                if (key := (each.total, each.keep, each.phrase, index)) not in counters:
                    counters[key] = np.full(len(groups), -1, np.int32)
                    counted.append((term, each.total is not None))
                counters[key][groups[each.group_name]] = 2 * place + side
        terms, table = [term for term, _ in counted], np.array(list(counters.values()), np.int32)
        itemsets, is_weighted = named_sets(scan.baskets, (term.names for term in terms)), [each for _, each in counted]
        return ViewTerms(scan, itemsets, table.reshape(len(terms), len(groups)), terms, np.array(is_weighted, np.bool_))

    def behind(self, terms: ViewTerms, baskets: Ints) -> tuple[Sets, Ints]:
        """For each of the view's baskets, its lines' items that are in some itemset; and the cell of each line."""
        items, lines, keys = terms.scan.lines_in(baskets, terms.marks(terms.itemsets.indices))
        return items, self.cells_of(lines, keys)

    def _counted(self, constraint: Constraint) -> list[tuple[Term, int]]:
        """Its terms, each with which of its two counters it feeds."""
        if constraint.total is not None:
            return [(term, 0) for term in constraint.total.terms]
        phrase = self.problem.counts[constraint.view].phrases[constraint.phrase]
        return [(Term(names), side) for side, names in enumerate((phrase.items, phrase.antecedent)) if names]

    def network(self, cells: Ints, added: Ints, is_present: Callable[[Ints], Mask]) -> Network:
        """For these sorted cells. `added` are all that the original lacks, and that are present or among them."""
        keys = distinct(self.origins(cells)[0])
        parts = [self._clauses(terms, keys, cells, added, is_present) for terms in self.views]
        cell_sets, firsts = (
            Sets.join([Sets.of([]), *(each for each, _ in parts)]),
            offsets([len(each) for each, _ in parts]),
        )
        for (_, each), first in zip(parts, firsts.tolist(), strict=False):
            each.clauses[:] += first
        found = [each for _, each in parts] or [Conjunctions(NO_CELLS, np.empty(0, np.int32), NO_CELLS, NO_CELLS)]
        joined = found[0] if len(found) == 1 else Conjunctions(*map(np.concatenate, zip(*found, strict=True)))
        return make_network(cell_sets, joined, len(cells))

    def _clauses(
        self, terms: ViewTerms, keys: Ints, cells: Ints, added: Ints, is_present: Callable[[Ints], Mask]
    ) -> tuple[Sets, Conjunctions]:
        """The cells behind each item of one view's baskets, and the conjunctions of those."""
        scan = terms.scan
        touched = baskets_of(scan, keys)
        own, behind = self.behind(terms, touched)
        new_baskets, new_items = (
            scan.basket_of_key[added >> 32],
            scan.added_as[added.astype(np.int32)] if len(added) else added,
        )
        new = among(new_baskets, touched) & (new_items >= 0)
        entries = np.concatenate(
            [pair_keys(own.owners, own.indices), pair_keys(np.searchsorted(touched, new_baskets[new]), new_items[new])]
        )
        behind = np.concatenate([behind, added[new]])
        flippable = among(behind, cells)
        possible = flippable | is_present(behind)
        places = np.where(flippable, np.searchsorted(cells, behind), FIXED)[possible]
        entries, entry_of = np.unique(entries[possible], return_inverse=True)
        by_entry = Sets.from_pairs(entry_of, places + 1, len(entries))
        rows = Sets.from_cells(entries, np.arange(len(touched)))
        itemset, basket, counter, weight = conjunctions(terms, rows, touched)
        sizes = terms.itemsets.lengths[itemset]
        clauses = np.empty(sizes.sum(), np.int32)
        _find_entries(
            rows.indptr, rows.indices, terms.itemsets.indptr, terms.itemsets.indices, itemset, basket, clauses
        )
        return Sets(by_entry.indptr, by_entry.indices - 1), Conjunctions(sizes, clauses, counter, weight)


@kernel
def _find_entries(row_ptr: Ints, held: Ints, set_ptr: Ints, items: Ints, itemset: Ints, row: Ints, found: Ints) -> None:
    """For each itemset and a row that holds it, the place in `held` of each of its items. Both are ascending."""
    size = 0
    for each in range(len(itemset)):
        place = row_ptr[row[each]]
        for entry in range(set_ptr[itemset[each]], set_ptr[itemset[each] + 1]):
            while held[place] != items[entry]:
                place += 1
            found[size] = place
            size += 1
