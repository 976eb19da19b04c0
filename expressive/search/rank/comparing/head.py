"""A fully connected layer, each of whose taps sees one patch that varies. One channel is enough."""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from expressive.checker.exact import Number, simplest
from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain, Mix
from expressive.checker.wiring.nodes import PADDING, Indices
from expressive.search.rank.triangular import Draft, Plan, Term, Triangular


def head_plan(graph: Chain, rows: Rows) -> Plan | None:
    """Each layer below the head keeps one tap, whatever its kernel, stride and overlaps."""
    if (head := _head(graph)) is None:
        return None
    taps = tuple(_best_tap(mix) for mix in graph.mixes[:head])
    chosen = np.isin(np.arange(graph.size), rows)
    offered = _one_patch_each(graph, taps, chosen)
    sides = max((_alone(graph, taps, offered[::step], chosen) for step in (1, 2, 3, 5)), key=_pairs)
    digits = [digit for pair in zip(*sides) for digit in pair]
    reason = "a fully connected layer that compares the two sides' inputs as numbers"
    rank = graph.templates ** _pairs(sides) - 1
    return Plan(rank, reason, lambda: _written(graph, rows, taps, digits), graph.templates, certain=True)


def _head(graph: Chain) -> int | None:
    """The first layer of one position, if it rectifies and the others pass non-negative numbers on."""
    head = next((mix.layer for mix, _ in graph.layers if len(mix.taps) == 1), None)
    if head is None or graph.net.tree or graph.mixes[0].groups > 1:
        return None
    pools = [pool for _, pool in graph.layers]
    below = all(pool.pooling.has("maximum") or pool.pooling.has("additive") for pool in pools[:head])
    above = all(len(mix.taps) == 1 and mix.taps.max() >= 0 for mix in graph.mixes[head:])
    rectifies = graph.activations_are("fixes_positives") and pools[head].activation.has("kills_negatives")
    return head if below and above and rectifies else None


def _best_tap(mix: Mix) -> int:
    """The middle one of the taps that read the least padding."""
    padded = (mix.taps == PADDING).sum(axis=0)
    best = np.flatnonzero(padded == padded.min())
    return int(best[len(best) // 2])


def _largest(graph: Chain, taps: tuple[int, ...], marks: Indices) -> Indices:
    """For each node below the head, the largest mark among the patches that it sees. Padding has 0."""
    found = np.zeros(len(graph.widths) + 1, dtype=np.int64)
    found[: graph.size] = marks
    for (mix, pool), tap in zip(graph.layers, taps):
        pooled = np.maximum.reduceat(found[mix.taps[pool.members, tap]], pool.starts[:-1])
        found[pool.first : pool.first + len(pooled)] = pooled
    return found


def _one_patch_each(graph: Chain, taps: tuple[int, ...], chosen: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """A patch for each tap of the head, from the middle of its windows, keeping the sides level."""
    sees = [_largest(graph, taps, chosen == side) > 0 for side in (0, 1)]
    nodes = enumerate(graph.mixes[len(taps)].taps[0].tolist())
    counts, digits = [0, 0], []
    for tap, node in sorted(nodes, key=lambda pair: sees[0][pair[1]] and sees[1][pair[1]]):
        if sides := [side for side in (0, 1) if sees[side][node]]:
            side = min(sides, key=counts.__getitem__)
            counts[side] += 1
            for (mix, pool), kept in reversed(list(zip(graph.layers, taps))):
                start, stop = pool.starts[node - pool.first : node - pool.first + 2]
                read = mix.taps[pool.members[start:stop], kept]
                useful = np.flatnonzero(sees[side][read])
                node = int(read[useful[np.abs(useful - len(read) // 2).argmin()]])
            digits.append((tap, node))
    return sorted(digits)


def _alone(
    graph: Chain, taps: tuple[int, ...], digits: list[tuple[int, int]], chosen: NDArray[np.bool_]
) -> list[list[tuple[int, int]]]:
    """The row digits and the column digits whose tap sees no other digit's patch."""
    active = np.isin(np.arange(graph.size), [patch for _, patch in digits])
    up, down = np.arange(1, graph.size + 1), np.arange(graph.size, 0, -1)
    last, first = (_largest(graph, taps, marks * active) for marks in (up, down))
    nodes = graph.mixes[len(taps)].taps[0]
    kept = {p: (tap, p) for tap, p in digits if last[nodes[tap]] == up[p] and first[nodes[tap]] == down[p]}
    return [[digit for patch, digit in kept.items() if chosen[patch] == side] for side in (True, False)]


def _pairs(sides: list[list[tuple[int, int]]]) -> int:
    return min(map(len, sides))


def _written(graph: Chain, rows: Rows, kept: tuple[int, ...], digits: list[tuple[int, int]]) -> Triangular:
    """Channel 0 carries a multiple of a patch's template, and the head weighs each digit by its place."""
    draft, templates = Draft(graph, rows), graph.templates
    gains: dict[int, Number] = {patch: 1 for _, patch in digits}
    for (mix, pool), tap in zip(graph.layers, kept):
        read, combine = mix.taps[:, tap].tolist(), max if pool.pooling.has("maximum") else sum
        for node, window in enumerate(pool.windows, pool.first):
            if total := combine([gains.get(read[position], 0) for position in window]):
                gains[node] = Fraction(total, pool.divisor(node))
    for (_, row), (_, column) in zip(digits[::2], digits[1::2]):
        draft.pair(row, column, templates)
    for terms, mix in zip(draft.terms, graph.mixes):
        taps, width = mix.taps[0].tolist(), (mix.slot.inputs[0] - mix.bias) // mix.taps.shape[1]
        weights = [(kept[mix.layer] if mix.layer < len(kept) else taps.index(max(taps)), Fraction(1), 0)]
        if mix.layer == len(kept):
            weights = [
                (tap, Fraction((-1) ** k, gains[taps[tap]]), k // 2) for k, (tap, _) in enumerate(digits)
            ]
        for channel, value in [(0, 1)] if mix.layer else [(d, d) for d in range(1, templates)]:
            terms += [
                Term(None, 0, tap * width + channel, simplest(w * value), power) for tap, w, power in weights
            ]
    return draft.finished()
