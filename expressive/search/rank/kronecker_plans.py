"""Weights and free patches that split a score into many factors across the partition.

These are guesses. `kronecker` computes what each is worth, so nothing here has to be right.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache
from math import log

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, columns_of
from expressive.checker.graph.weights import Weights
from expressive.checker.wiring.nodes import PADDING, Indices, Linear, Reduce
from expressive.numerics.cost import TooCostly, work_scale
from expressive.numerics.primes import working_prime
from expressive.numerics.sampling import fill_weights
from expressive.search.bounds import Bound, Effort
from expressive.search.rank.kronecker import FREE, Plan, kronecker_bound, uses

_SIDE = 128  # Of one block's minor.
_WORK = 2**25  # Multiplications for one plan.
_VISITS = 2**18  # Wires for all plans together, though the most promising is always tried.
_MOST_WIRES, _MOST_WEIGHTS = 2**22, 2**18


def best_kronecker(graph: Graph, rows: Rows, effort: Effort, reached: int = 1) -> Bound | None:
    """The best of a few plans, if it passes the rank that is already `reached`."""
    wires = sum(len(node.reads) for node in graph.nodes)
    letters, side = min(graph.templates, _SIDE, effort.max_side), min(_SIDE, effort.max_side)
    largest = max(slot.channels * max(slot.inputs) for slot in graph.slots)
    if letters < 2 or len(rows) in (0, graph.size) or wires > _MOST_WIRES or largest > _MOST_WEIGHTS:
        return None
    most = int(log(side + 0.5, letters))
    planner = _Planner(graph, rows, letters, effort.seed)
    plans = list(planner.plans(sorted({most, -(-most // 2), 1}, reverse=True)))
    best, tries = None, max(1, _VISITS // wires)
    for plan in sorted(plans, key=lambda plan: -plan.inputs.count(FREE)):
        if tries and letters ** (plan.inputs.count(FREE) // 2) > reached:
            with suppress(TooCostly, ZeroDivisionError):
                work = int(_WORK * work_scale(effort.max_side))
                found, tries = kronecker_bound(graph, rows, plan, planner.prime, work), tries - 1
                if found and found.value > reached:
                    best, reached = found, found.value
    return best


class _Planner:
    def __init__(self, graph: Graph, rows: Rows, letters: int, seed: int) -> None:
        self.graph, self.rows, self.letters = graph, rows, letters
        self.chosen, self.prime = set(rows), working_prime(seed)
        self.generator = np.random.default_rng(seed)
        self.readers = {node.slot: node for node in graph.linears}

    def plans(self, sizes: list[int]) -> Iterator[Plan]:
        """For each size, plans whose blocks have up to so many free patches on each side."""
        graph = self.graph
        if graph.net.kind == "rnn" or graph.net.geometry == "recurrent":
            weights = self._weights({0, 1}, resets=True)
            yield from (Plan(weights, self._runs(size), self.letters) for size in sizes)
        elif graph.net.kind != "attention":
            yield from self._local_plans(sizes)
        weights = self._weights(range(len(graph.slots)))
        for size in sizes:
            yield self._plan(weights, self.rows[-size:] + columns_of(graph.size, self.rows)[-size:])

    def _plan(self, weights: Weights, free: Collection[int]) -> Plan:
        inputs = np.zeros(self.graph.size, np.int64)
        inputs[list(free)] = FREE
        return Plan(weights, tuple(inputs.tolist()), self.letters)

    def _weights(
        self, wide: Collection[int], taps: Callable[[Linear], Indices] | None = None, resets: bool = False
    ) -> Weights:
        """The `wide` slots are random on some `taps`. Any other makes one channel from its own tap.

        With `resets`, template 0 leaves only one channel of the first slot alive.
        """

        @cache
        def matrix(slot: int, shape: tuple[int, int]) -> Array:
            node, drawn = self.readers[slot], self.generator.integers(1, 1000, shape)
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

        return Weights(
            fill_weights(self.graph, lambda slot, _, shape: matrix(slot, shape)).matrices, None, True
        )

    def _runs(self, size: int) -> tuple[int, ...]:
        """Runs of steps that cross the partition. Template 0 lies between them, and resets the state."""
        sides, inputs = [patch in self.chosen for patch in range(self.graph.size)], [0] * self.graph.size
        earliest = 0
        for crossing in range(1, len(sides)):
            if crossing > earliest and sides[crossing] != sides[crossing - 1]:
                counts, start = [0, 0], max(earliest, crossing - size)
                for patch in range(start, min(len(sides), start + 4 * size)):
                    inputs[patch] = FREE if counts[sides[patch]] < size else 1
                    counts[sides[patch]] += 1
                    earliest = patch + 2
                    if min(counts) >= size:
                        break
        return tuple(inputs)

    def _local_plans(self, sizes: list[int]) -> Iterator[Plan]:
        """Random weights up to the first product, then a sum of its channels, and the product of the sums."""
        products = (node for node in self.graph.reduces if node.pools and node.pooling.has("product"))
        first: Reduce | None = next(products, None)
        if first is None:
            return
        wide = {node.slot: node for node in self.graph.linears if node.first < first.first}
        axes = {a for node in wide.values() for a, slide in enumerate(node.slides) if slide.size > 1}
        lines = [lambda node, axis=axis: _line_of_taps(node, axis) for axis in axes] if len(axes) > 1 else []
        for taps in [*lines, None]:
            weights = self._weights(wide.keys() - {None}, taps)  # type: ignore[arg-type]
            fields = self._fields(weights, first.first)
            for size in sizes:
                yield self._plan(weights, self._blocks(fields, size))

    def _fields(self, weights: Weights, first: int) -> list[frozenset[int]]:
        """The patches under each factor that has some on both sides."""
        graph, fields, factors, work = self.graph, {PADDING: frozenset[int]()}, [], 0
        is_linear = np.array([isinstance(node, Linear) for node in graph.nodes])[graph.owners].tolist()
        for site, (reads, degree) in reversed(uses(graph, weights).items()):
            field = frozenset([site]) if site < graph.size else frozenset().union(*(fields[r] for r in reads))
            is_factor = degree and site > first and is_linear[site]
            fields[site] = frozenset() if is_factor else field
            if is_factor and not (field <= self.chosen or field.isdisjoint(self.chosen)):
                factors.append(field)
            if (work := work + len(field)) > _MOST_WIRES * 4:
                return []
        # A block at a vertex with many neighbours would rule out many others.
        return factors if graph.net.kind == "conv" else sorted(factors, key=len)

    def _blocks(self, fields: list[frozenset[int]], size: int) -> list[int]:
        """Free patches in blocks that share no factor. A block claims all the factors of its patches."""
        holders: dict[int, list[int]] = defaultdict(list)
        for index, field in enumerate(fields):
            for patch in field:
                holders[patch].append(index)
        free: set[int] = set()
        blocked: set[int] = set()  # The patches of the factors that earlier blocks have claimed.
        for seed in range(len(fields)):
            claimed, before = {seed: None}, len(free)
            for _ in range(size):
                near = dict.fromkeys(p for index in claimed for p in sorted(fields[index] - blocked - free))
                options = [[p for p in near if (p in self.chosen) == side] for side in (True, False)]
                if not all(options):
                    break
                for patches in options:
                    patch = max(patches, key=lambda p: _merit(holders[p], claimed))
                    free.add(patch)
                    claimed |= dict.fromkeys(holders[patch])
            if len(free) > before:
                blocked.update(*(fields[index] for index in claimed))
        return sorted(free)


def _merit(factors: list[int], claimed: Collection[int]) -> tuple[int, int]:
    """A patch is best in many of the block's factors, and in few others."""
    return sum(factor in claimed for factor in factors), -len(factors)


def _own_tap(node: Linear) -> int:
    """The tap nearest the middle, of those that read the least padding."""
    padded, count = (node.taps == PADDING).sum(axis=0), node.taps.shape[1]
    return int(np.lexsort((abs(np.arange(count) - count // 2), padded))[0])


def _line_of_taps(node: Linear, axis: int) -> Indices:
    """The taps in line with the own tap, along one axis of an image."""
    across = np.indices([slide.size for slide in node.slides])[1 - axis].ravel()
    return np.flatnonzero(across == across[_own_tap(node)])
