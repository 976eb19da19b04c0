"""Channels that each recognize one input, on any unshared wiring. See proofs/lookup.md.

A node carries a *distance* to that input: a whole number, zero exactly when the patches that it hears match.
A *flag* is a distance of at most 1. A flag at the root that hears every patch is an entry of the tensor.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from itertools import permutations
from math import lcm
from typing import Literal

import numpy as np

from expressive.checker.exact import Number
from expressive.checker.legacy.old_chain import Chain, Mix, Pool
from expressive.checker.operators.operator import Operator
from expressive.checker.sizes.terms import M, N, Term
from expressive.checker.wiring.nodes import PADDING, Indices
from expressive.search.bounds import Bound
from expressive.search.closed_form import ClosedForm
from expressive.search.legacy import LegacyEvidence, later

MAX_CORNER_WINDOW = 64
MAX_TRIED_POSITIONS = 64

_TRIED_VALUES: tuple[Number, ...] = (1, 0, -1, 2, -2, Fraction(1, 2), Fraction(-1, 2), 4, -4, 1000, -1000)


@dataclass(frozen=True)
class Step:
    """How a layer passes distances on. `on` and `off` are the pre-activations of a match and a mismatch.

    Each position listens to `tap`, and each window to `position`. None means all of them.
    """

    method: Literal["and", "kink", "corners", "add"]
    on: Number = 0
    off: Number = 1
    tap: int | None = None
    position: int | None = None


@dataclass(frozen=True)
class Lookup(LegacyEvidence):
    rule = "lookup"
    steps: tuple[Step, ...]


def lookup(graph: Chain) -> Bound | None:
    """So many channels in every layer realize every tensor."""
    if (steps := plan(graph)) is None:
        return None
    most = max(copies(step, pool) for step, (_, pool) in zip(steps, graph.layers))
    groups = lcm(*(mix.groups for mix in graph.mixes))
    return Bound(
        groups * (most * graph.templates**graph.size + 1),
        "each input gets channels that respond to it alone",
        later(graph, lambda: Lookup(steps)),
        lambda: ClosedForm(Term(groups) * (Term(most) * M**N + 1), (N.equals(graph.size),)),
    )


def copies(step: Step, pool: Pool) -> int:
    """The channels that one distance takes."""
    if step.method == "corners":
        return 1 << int(np.diff(pool.starts).max())
    return 2 if step.method == "kink" else 1


def plan(graph: Chain) -> tuple[Step, ...] | None:
    """Steps that bring a flag of all patches to the root, if any are found."""
    if graph.layers[0][0].groups > 1 or (graph.shared and any(len(m.taps) > 1 for m in graph.mixes)):
        return None
    if any(not mix.bias and (mix.taps == PADDING).all(axis=1).any() for mix in graph.mixes):
        return None
    for positions in _position_choices(graph):
        taps = _route(graph, positions)
        if taps is not None and (steps := _steps(graph, taps, positions)):
            return steps
    return None


def _position_choices(graph: Chain) -> Iterator[dict[int, int]]:
    """All positions first. Then a last sum listens to a single one, starting from the middle."""
    yield {}
    for mix, pool in [layer for layer in graph.layers if layer[1].pools][-1:]:
        if pool.pooling.has("additive") and not graph.is_tree:
            reach = (mix.taps != PADDING).sum(axis=1)
            off_centre = abs(np.arange(len(reach)) - len(reach) // 2)
            yield from (
                {mix.layer: p} for p in np.lexsort((off_centre, -reach))[:MAX_TRIED_POSITIONS].tolist()
            )


def _route(graph: Chain, positions: dict[int, int]) -> list[int | None] | None:
    """For each layer, a tap that alone reads all that the kernel reads. None if some patch goes unheard."""
    heard = np.zeros(len(graph.widths), dtype=bool)
    heard[graph.root] = True
    chosen: list[int | None] = []
    for mix, pool in reversed(graph.layers):
        live = pool.members[
            np.repeat(heard[pool.first : pool.first + len(pool.divisors)], np.diff(pool.starts))
        ]
        taps = mix.taps[live[live == positions[mix.layer]] if mix.layer in positions else live]
        read = _nodes(taps)
        heard[read] = True
        alone = range(taps.shape[1]) if len(read) <= len(taps) else ()
        chosen.append(next((tap for tap in alone if len(_nodes(taps[:, tap])) == len(read)), None))
    return chosen[::-1] if heard[: graph.size].all() else None


def _nodes(taps: Indices) -> Indices:
    return np.unique(taps[taps != PADDING])


def _steps(graph: Chain, taps: list[int | None], positions: dict[int, int]) -> tuple[Step, ...] | None:
    flags = np.ones(len(graph.widths), dtype=bool)
    steps = []
    for (mix, pool), tap in zip(graph.layers, taps):
        position = positions.get(mix.layer)
        sizes = frozenset(np.diff(pool.starts).tolist() if position is None else [1])
        disjoint = len(set(pool.members.tolist())) == len(pool.members)
        step = gate(pool.activation, pool.pooling, sizes, _reads_flags(mix, tap, flags), disjoint)
        if step is None:
            return None
        flags[pool.first : pool.first + len(pool.divisors)] = step.method != "add"
        steps.append(replace(step, tap=tap, position=position))
    return tuple(steps) if flags[graph.root] else None


def _reads_flags(mix: Mix, tap: int | None, flags: np.ndarray) -> bool:
    return (tap is not None or mix.taps.shape[1] == 1) and bool(flags[mix.taps[mix.taps != PADDING]].all())


@lru_cache(maxsize=256)
def gate(
    activation: Operator, pooling: Operator, sizes: frozenset[int], flags: bool, disjoint: bool
) -> Step | None:
    """The cheapest step for windows of these sizes, whose positions read flags or mere distances."""
    if activation.smooth:
        return None
    value = {z: activation(z) for z in _TRIED_VALUES}
    pairs = [
        (on, off)
        for on, off in permutations(_TRIED_VALUES, 2)
        if value[on] != value[off] and (flags or (activation.has("kills_negatives") and off <= 0 < on))
    ]
    single, positive = sizes == {1}, activation.has("fixes_positives")
    for on, off in pairs:
        if single or _acts_as_and(pooling, value[on], value[off]):
            return Step("and", on, off)
    if positive and value[-1] != -1 and (single or (pooling.has("maximum") and value[-1] <= 0)):
        return Step("kink")
    if disjoint and max(sizes) <= MAX_CORNER_WINDOW and not pooling.has("additive"):
        for on, off in pairs:
            if all(_mixed_difference(pooling, value[on], value[off], size) for size in sizes):
                return Step("corners", on, off)
    return Step("add") if positive and (single or pooling.has("additive") or pooling.has("maximum")) else None


def _acts_as_and(pooling: Operator, yes: Number, no: Number) -> bool:
    table = [pooling(a, b) for a in (yes, no) for b in (yes, no)]
    return table == [yes, no, no, no]


def _mixed_difference(pooling: Operator, yes: Number, no: Number, size: int) -> Number:
    """The signed sum of a window's values, over every way to fill it with the two numbers."""
    signed = Counter({yes: 1, no: -1})
    for _ in range(size - 1):
        signed, shorter = Counter(), signed
        for a, times in shorter.items():
            signed[pooling(a, yes)] += times
            signed[pooling(a, no)] -= times
    return sum(value * times for value, times in signed.items())
