"""Weights and free patches that split a score into many factors across the partition.

These are guesses. The rule computes what each is worth, so nothing here has to be right.
See proofs/kronecker.md.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cache, partial
from math import log

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, columns_of
from expressive.checker.graph.weights import Weights
from expressive.checker.rules.kronecker import FREE, Kronecker, uses
from expressive.checker.wiring.nodes import PADDING, Indices, Linear, Reduce
from expressive.numerics.cost import TooCostly, within, work_scale
from expressive.numerics.primes import working_prime
from expressive.numerics.sampling import fill_weights
from expressive.search.bounds import Bound, Effort, attempt, rank_at_least

_SIDE = 128  # Of one block's matricization.
_STEPS = 2**23  # For the tables of one plan.
_STEPS_FOR_A_WIRE = 50  # For the walk that makes them.
_VISITS = 2**18  # Wires for all plans together, though the most promising is always tried.
_MOST_WIRES, _MOST_WEIGHTS = 2**22, 2**18


def best_kronecker(graph: Graph, rows: Rows, effort: Effort, reached: int = 1) -> Bound | None:
    """The best of a few plans, if it passes the rank that is already `reached`."""
    side = min(_SIDE, effort.max_side)
    letters = min(graph.templates, side)
    largest = max(slot.channels * max(slot.inputs) for slot in graph.slots)
    if letters < 2 or len(rows) in (0, graph.size) or graph.wires > _MOST_WIRES or largest > _MOST_WEIGHTS:
        return None
    most = int(log(side + 0.5, letters))  # Free patches on one side of a block.
    block_sizes = sorted({most, (most + 1) // 2, 1}, reverse=True)
    plans = _Planner(graph, rows, letters, effort.seed).plans(block_sizes)
    steps = int(_STEPS * work_scale(effort.max_side)) + _STEPS_FOR_A_WIRE * graph.wires
    best, tries = None, max(1, _VISITS // graph.wires)
    for plan in sorted(plans, key=_free_patches, reverse=True):
        if tries == 0 or letters ** (_free_patches(plan) // 2) <= reached:
            break
        facts = None
        with suppress(TooCostly), within(steps):
            facts = attempt(graph, plan)
        if facts:
            reason = "with most patches fixed, the score is a product of small factors, whose ranks multiply"
            found = rank_at_least(facts, rows, reason, witness=partial(copy, plan.weights))
            tries -= 1
            if found.value > reached:
                best, reached = found, found.value
    return best


def _free_patches(plan: Kronecker) -> int:
    return int(np.count_nonzero(plan.inputs == FREE))


class _Planner:
    """A *field* is the set of patches under one factor. The free patches of a *block* share some fields."""

    def __init__(self, graph: Graph, rows: Rows, letters: int, seed: int) -> None:
        self.graph, self.rows, self.letters = graph, rows, letters
        self.row_set, self.prime = set(rows), working_prime(seed)
        self.generator = np.random.default_rng(seed)
        self.node_of_slot = {node.slot: node for node in graph.linears}

    def plans(self, sizes: list[int]) -> Iterator[Kronecker]:
        """For each size, plans whose blocks have up to so many free patches on each side."""
        graph = self.graph
        if graph.net.kind == "rnn" or graph.net.geometry == "recurrent":
            weights = self._weights({0, 1}, resets=True)
            yield from (self._plan(weights, self._runs(size)) for size in sizes)
        elif graph.net.kind != "attention":
            yield from self._local_plans(sizes)
        weights, columns = self._weights(range(len(graph.slots))), columns_of(graph.size, self.rows)
        for size in sizes:
            yield self._plan(weights, self._freeing(self.rows[-size:] + columns[-size:]))

    def _plan(self, weights: Weights, inputs: Indices) -> Kronecker:
        return Kronecker(weights, self.rows, self.prime, inputs, self.letters)

    def _freeing(self, patches: Collection[int]) -> Indices:
        """The other patches show template 0."""
        inputs = np.zeros(self.graph.size, np.int64)
        inputs[list(patches)] = FREE
        return inputs

    def _weights(
        self, wide: Collection[int], taps: Callable[[Linear], Indices] | None = None, resets: bool = False
    ) -> Weights:
        """The `wide` slots are random on some `taps`. Any other makes one channel from its own tap.

        With `resets`, template 0 leaves only one channel of the first slot alive.
        """

        @cache
        def matrix(slot: int, shape: tuple[int, int]) -> Array:
            node, drawn = self.node_of_slot[slot], self.generator.integers(1, 1000, shape)
            count = node.taps.shape[1]
            if count and (slot not in wide or taps):
                kept = np.isin(np.arange(count), taps(node) if slot in wide and taps else _own_tap(node))
                columns = shape[1] - node.bias
                drawn[:, :columns] *= np.repeat(kept, columns // count)
                drawn[:, columns:] = 0
            if slot not in wide:
                drawn[1:] = 0
            if resets and slot == 0:
                drawn[1:, 0] = drawn[:, self.graph.templates :] = 0
            return drawn

        return replace(fill_weights(self.graph, lambda slot, index, shape: matrix(slot, shape)), compact=True)

    def _runs(self, size: int) -> Indices:
        """Runs of steps that cross the partition. Template 0 lies between them, and resets the state."""
        is_row = [patch in self.row_set for patch in range(self.graph.size)]
        inputs, earliest = np.zeros(self.graph.size, np.int64), 0
        for crossing in range(1, len(is_row)):
            if crossing <= earliest or is_row[crossing] == is_row[crossing - 1]:
                continue
            seen, start = {True: 0, False: 0}, max(earliest, crossing - size)
            for patch in range(start, min(len(is_row), start + 4 * size)):
                inputs[patch] = FREE if seen[is_row[patch]] < size else 1
                seen[is_row[patch]] += 1
                earliest = patch + 2
                if min(seen.values()) >= size:
                    break
        return inputs

    def _local_plans(self, sizes: list[int]) -> Iterator[Kronecker]:
        """Random weights up to the first product, then a sum of its channels, and the product of the sums."""
        products = [node for node in self.graph.reduces if node.pools and node.pooling.has("product")]
        if not products:
            return
        before = [node for node in self.graph.linears if node.first < products[0].first]
        axes = {axis for node in before for axis, slide in enumerate(node.slides) if slide.size > 1}
        lines = [partial(_line_of_taps, axis=axis) for axis in axes] if len(axes) > 1 else []
        for taps in [*lines, None]:
            weights = self._weights({node.slot for node in before if node.slot is not None}, taps)
            fields = self._fields(weights, products[0])
            for size in sizes:
                yield self._plan(weights, self._freeing(self._blocks(fields, size)))

    def _fields(self, weights: Weights, first_product: Reduce) -> list[frozenset[int]]:
        """Those that have patches on both sides."""
        graph, fields, work = self.graph, [], 0
        under = {PADDING: frozenset[int]()}  # For each site, the patches that no factor below it has taken.
        is_linear = np.array([isinstance(node, Linear) for node in graph.nodes])[graph.owners].tolist()
        for site, (reads, degree) in reversed(uses(graph, weights, self.prime).items()):
            field = frozenset([site]) if site < graph.size else frozenset().union(*(under[r] for r in reads))
            is_factor = degree and site > first_product.first and is_linear[site]
            under[site] = frozenset() if is_factor else field
            if is_factor and not (field <= self.row_set or field.isdisjoint(self.row_set)):
                fields.append(field)
            work += len(field)
            if work > 4 * _MOST_WIRES:
                return []
        # A block at a vertex with many neighbours would rule out many others.
        return fields if graph.net.kind == "conv" else sorted(fields, key=len)

    def _blocks(self, fields: list[frozenset[int]], size: int) -> set[int]:
        """Free patches in blocks that share no field. A block claims all the fields of its patches."""
        fields_of: dict[int, list[int]] = defaultdict(list)
        for index, field in enumerate(fields):
            for patch in field:
                fields_of[patch].append(index)
        free: set[int] = set()
        taken: set[int] = set()  # The patches of the fields that earlier blocks have claimed.
        for start in range(len(fields)):
            claimed, before = {start: None}, len(free)  # A dictionary keeps their order.
            for _ in range(size):
                near = dict.fromkeys(p for index in claimed for p in sorted(fields[index] - taken - free))
                of_sides = [[p for p in near if (p in self.row_set) == side] for side in (True, False)]
                if not all(of_sides):
                    break
                for patches in of_sides:
                    patch = max(patches, key=lambda p: _merit(fields_of[p], claimed))
                    free.add(patch)
                    claimed |= dict.fromkeys(fields_of[patch])
            if len(free) > before:
                taken.update(*(fields[index] for index in claimed))
        return free


def _merit(fields: list[int], claimed: Collection[int]) -> tuple[int, int]:
    """A patch is best in many of the block's fields, and in few others."""
    return sum(field in claimed for field in fields), -len(fields)


def _own_tap(node: Linear) -> int:
    """The tap nearest the middle, of those that read the least padding."""
    padded, count = (node.taps == PADDING).sum(axis=0), node.taps.shape[1]
    return int(np.lexsort((abs(np.arange(count) - count // 2), padded))[0])


def _line_of_taps(node: Linear, axis: int) -> Indices:
    """The taps in line with the own tap, along one axis of an image."""
    across = np.indices([slide.size for slide in node.slides])[1 - axis].ravel()
    return np.flatnonzero(across == across[_own_tap(node)])
