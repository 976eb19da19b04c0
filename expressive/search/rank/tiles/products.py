"""Random weights that split the score of a polynomial network into many factors across the partition.

recurrent    the state is reset between short runs of steps
local        random weights up to the first product, and then one channel
any          random weights everywhere, and a single block
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cache, partial
from math import log
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, columns_of, row_mask
from expressive.checker.graph.short_weights import short_range
from expressive.checker.graph.weights import Weights
from expressive.checker.rules.tiles import Tiles
from expressive.checker.rules.tiles.inputs import Inputs, Variable
from expressive.checker.wiring.nodes import Indices, Linear
from expressive.numerics.cost import TooCostly, within, work_scale
from expressive.numerics.primes import working_prime
from expressive.numerics.sampling import fill_weights
from expressive.search.bounds import Bound, Effort, attempt, rank_at_least
from expressive.search.rank.own_tap import own_tap
from expressive.search.rank.tiles.blocks import crossing_fields, patches_in_blocks

_SIDE = 128  # Of one block's matricization.
_STEPS = 2**23  # For the tables of one plan.
_STEPS_FOR_A_WIRE = 50  # For the walk that makes them.
_VISITS = 2**18  # Wires for all plans together, though the most promising is always tried.
_MOST_WIRES, _MOST_WEIGHTS = 2**22, 2**18
_FEW_LETTERS = 3
_DRAWN = range(1, 1000)


class _Plan(NamedTuple):
    """Each `free` patch is a variable. The others show template 0, or template 1 if they are `fillers`."""

    weights: Weights
    free: Collection[int]
    fillers: Collection[int] = ()


def best_product(graph: Graph, rows: Rows, effort: Effort, reached: int = 1) -> Bound | None:
    """The best of a few plans, if it passes the rank that is already `reached`."""
    letters = min(graph.templates, _SIDE, effort.max_side)
    best = _with_letters(graph, rows, effort, letters, reached)
    if letters <= _FEW_LETTERS:
        return best
    # With fewer templates, a block has room for more patches.
    return _with_letters(graph, rows, effort, _FEW_LETTERS, best.value if best else reached) or best


def has_room_for_factors(graph: Graph) -> bool:
    largest = max(slot.channels * max(slot.inputs) for slot in graph.slots)
    return graph.wires <= _MOST_WIRES and largest <= _MOST_WEIGHTS


def _with_letters(graph: Graph, rows: Rows, effort: Effort, letters: int, reached: int) -> Bound | None:
    """Each free patch takes only the first so many templates."""
    side = min(_SIDE, effort.max_side)
    if letters < 2 or len(rows) in (0, graph.size) or not has_room_for_factors(graph):
        return None
    most = int(log(side + 0.5, letters))  # Free patches on one side of a block.
    plans = _plans(graph, rows, sorted({most, (most + 1) // 2, 1}, reverse=True), effort.seed)
    steps = int(_STEPS * work_scale(effort.max_side)) + _STEPS_FOR_A_WIRE * graph.wires
    best, tries = None, max(1, _VISITS // graph.wires)
    for plan in sorted(plans, key=lambda plan: len(plan.free), reverse=True):
        if tries == 0 or letters ** (len(plan.free) // 2) <= reached:
            break
        facts, inputs = None, _inputs(graph, plan, letters)
        with suppress(TooCostly), within(steps):
            facts = attempt(graph, Tiles(plan.weights, rows, inputs, working_prime(effort.seed), "factors"))
        if facts:
            reason = "with most patches fixed, the score is a product of small factors, whose ranks multiply"
            found = rank_at_least(facts, rows, reason, witness=partial(copy, plan.weights))
            tries -= 1
            if found.value > reached:
                best, reached = found, found.value
    return best


def _inputs(graph: Graph, plan: _Plan, letters: int) -> Inputs:
    background = np.zeros(graph.size, np.int64)
    background[list(plan.fillers)] = 1
    settings = tuple((template,) for template in range(letters))
    return Inputs(background, tuple(Variable((patch,), settings) for patch in sorted(plan.free)))


def _plans(graph: Graph, rows: Rows, sizes: list[int], seed: int) -> Iterator[_Plan]:
    """For each size, plans whose blocks have up to so many free patches on each side."""
    generator = np.random.default_rng(seed)
    if graph.net.kind == "rnn" or graph.net.geometry == "recurrent":
        weights = _weights(graph, generator, {0, 1}, resets=True)
        yield from (_in_runs(weights, row_mask(graph.size, rows).tolist(), size) for size in sizes)
    elif graph.net.kind != "attention":
        yield from _local_plans(graph, set(rows), sizes, generator, working_prime(seed))
    weights, columns = _weights(graph, generator, range(len(graph.slots))), columns_of(graph.size, rows)
    yield from (_Plan(weights, rows[-size:] + columns[-size:]) for size in sizes)


def _in_runs(weights: Weights, is_row: list[bool], size: int) -> _Plan:
    """Runs of steps that cross the partition. Template 0 lies between them, and resets the state."""
    free: list[int] = []
    fillers: list[int] = []
    earliest = 0
    for crossing in range(1, len(is_row)):
        if crossing <= earliest or is_row[crossing] == is_row[crossing - 1]:
            continue
        seen, start = {True: 0, False: 0}, max(earliest, crossing - size)
        for patch in range(start, min(len(is_row), start + 4 * size)):
            (free if seen[is_row[patch]] < size else fillers).append(patch)
            seen[is_row[patch]] += 1
            earliest = patch + 2
            if min(seen.values()) >= size:
                break
    return _Plan(weights, free, fillers)


def _local_plans(
    graph: Graph, rows: set[int], sizes: list[int], generator: Generator, prime: int
) -> Iterator[_Plan]:
    """Random weights up to the first product, then a sum of its channels, and the product of the sums."""
    products = [node for node in graph.reduces if node.pools and node.pooling.has("product")]
    if not products:
        return
    before = [node for node in graph.linears if node.first < products[0].first]
    axes = {axis for node in before for axis, slide in enumerate(node.slides) if slide.size > 1}
    lines = [partial(_line_of_taps, axis=axis) for axis in axes] if len(axes) > 1 else []
    for taps in [*lines, None]:
        weights = _weights(graph, generator, {node.slot for node in before if node.slot is not None}, taps)
        fields = crossing_fields(graph, rows, weights, products[0], prime)
        yield from (_Plan(weights, patches_in_blocks(fields, rows, size)) for size in sizes)


def _weights(
    graph: Graph,
    generator: Generator,
    wide: Collection[int],
    taps: Callable[[Linear], Indices] | None = None,
    resets: bool = False,
) -> Weights:
    """The `wide` slots are random on some `taps`. Any other makes one channel from its own tap.

    With `resets`, template 0 leaves only one channel of the first slot alive.
    """
    node_of_slot = {node.slot: node for node in graph.linears}
    values = _DRAWN
    if graph.net.weight_bits and _DRAWN[-1] not in short_range(graph.net.weight_bits):
        values = short_range(graph.net.weight_bits)
    choices = [value for value in values if value]

    @cache
    def matrix(slot: int, shape: tuple[int, int]) -> Array:
        node, drawn = node_of_slot[slot], generator.choice(choices, shape)
        count = node.taps.shape[1]
        if count and (slot not in wide or taps):
            kept = np.isin(np.arange(count), taps(node) if slot in wide and taps else own_tap(node))
            columns = shape[1] - node.bias
            drawn[:, :columns] *= np.repeat(kept, columns // count)
            drawn[:, columns:] = 0
        if slot not in wide:
            drawn[1:] = 0
        if resets and slot == 0:
            drawn[1:, 0] = drawn[:, graph.templates :] = 0
        return drawn

    return replace(fill_weights(graph, lambda slot, index, shape: matrix(slot, shape)), compact=True)


def _line_of_taps(node: Linear, axis: int) -> Indices:
    """The taps in line with the own tap, along one axis of an image."""
    across = np.indices([slide.size for slide in node.slides])[1 - axis].ravel()
    return np.flatnonzero(across == across[own_tap(node)])
