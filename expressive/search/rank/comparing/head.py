"""A fully connected layer, the *head*, each of whose taps sees one patch that varies. One channel is enough.

Each layer below the head keeps one tap of its kernel. The other patches show template 0, which adds nothing:

    a 0   b 0   c 0   d 0       a and b are rows, and c and d are columns
    ╰┬╯   ╰┬╯   ╰┬╯   ╰┬╯       a maximum or a sum
     a     b     c     d        the head computes (a - c) + (b - d)B
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expressive.checker.exact import Number, simplest
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, row_mask
from expressive.checker.graph.views import ChainLayer
from expressive.checker.rules.triangular import Triangular, WeightTerm
from expressive.checker.wiring.nodes import PADDING, Indices
from expressive.search.rank.comparing.draft import Draft, Plan, numbered
from expressive.search.rank.own_tap import own_tap

REASON = "a fully connected layer that compares the two sides' inputs as numbers"
SPACINGS = (1, 2, 3, 5)  # Where windows overlap, only every so many of the head's taps can be used.


class Seen(NamedTuple):
    """A tap of the head, and the patch that varies under it."""

    tap: int
    patch: int


@dataclass(frozen=True, eq=False)
class Head:
    """The `sites` that the head reads, and the layers `below` it, each with the tap that it keeps."""

    graph: Graph
    sites: list[int]
    below: list[tuple[ChainLayer, int]]

    def largest_seen(self, marks: Indices) -> Indices:
        """For each site below the head, the largest mark among the patches that it sees. Padding has 0."""
        found = np.zeros(self.graph.sites + 1, np.int64)
        found[: self.graph.size] = marks
        for layer, tap in self.below:
            members = found[layer.linear.taps[layer.members, tap]]
            found[layer.top.span] = np.maximum.reduceat(members, layer.starts[:-1])
        return found


def head_plans(graph: Graph, rows: Rows) -> Iterator[Plan]:
    head = _head(graph)
    if head is None:
        return
    is_row = row_mask(graph.size, rows)
    offered = _one_patch_each(head, is_row)
    pairs = max((_pairs(head, offered[::spacing], is_row) for spacing in SPACINGS), key=len)
    write = partial(_write, head, rows, pairs)
    yield Plan(graph.templates ** len(pairs) - 1, REASON, write, base=graph.templates, is_certain=True)


def _head(graph: Graph) -> Head | None:
    """The first layer of one position, if it rectifies and the others pass non-negative numbers on."""
    if not graph.is_chain or graph.is_tree or graph.linears[0].groups > 1:
        return None
    head = next((layer for layer in graph.chain if layer.linear.size == 1), None)
    if head is None or not (graph.activations_are("fixes_positives") and head.activation.rectifies):
        return None
    below, above = graph.chain[: head.index], graph.linears[head.index :]
    reaches_head = all(layer.pooling.has_any("maximum", "additive") for layer in below)
    if not reaches_head or not all(node.size == 1 and node.taps.max() != PADDING for node in above):
        return None
    return Head(graph, head.linear.taps[0].tolist(), [(layer, own_tap(layer.linear)) for layer in below])


def _one_patch_each(head: Head, is_row: NDArray[np.bool_]) -> list[Seen]:
    """A patch for each tap, keeping the sides level. The taps that see only one side choose first."""
    sees = [head.largest_seen(is_on_side.astype(np.int64)) > 0 for is_on_side in (~is_row, is_row)]
    sees_both, counts, found = sees[0] & sees[1], [0, 0], []
    for tap, site in sorted(enumerate(head.sites), key=lambda pair: sees_both[pair[1]]):
        sides = [side for side in (0, 1) if sees[side][site]]
        if sides:
            side = min(sides, key=counts.__getitem__)
            counts[side] += 1
            found.append(Seen(tap, _central_patch(head, site, sees[side])))
    return sorted(found)


def _central_patch(head: Head, site: int, sees_side: NDArray[np.bool_]) -> int:
    """A patch of one side under the site, from the middle of each window."""
    for layer, tap in reversed(head.below):
        position = site - layer.top.first
        window = layer.linear.taps[layer.members[layer.starts[position] : layer.starts[position + 1]], tap]
        useful = np.flatnonzero(sees_side[window])
        site = int(window[useful[np.abs(useful - len(window) // 2).argmin()]])
    return site


def _pairs(head: Head, offered: list[Seen], is_row: NDArray[np.bool_]) -> list[tuple[Seen, Seen]]:
    """Rows with columns, among the taps that see only one of the offered patches."""
    size = head.graph.size
    is_offered = np.isin(np.arange(size), [patch for _, patch in offered])
    last = head.largest_seen(is_offered * np.arange(1, size + 1)) - 1
    first = size - head.largest_seen(is_offered * np.arange(size, 0, -1))
    alone = {
        seen.patch: seen for seen in offered if first[head.sites[seen.tap]] == last[head.sites[seen.tap]]
    }
    rows = [seen for seen in alone.values() if is_row[seen.patch]]
    return list(zip(rows, [seen for seen in alone.values() if not is_row[seen.patch]]))


def _gains(head: Head, patches: list[int]) -> dict[int, Number]:
    """For each site that sees one of these patches, the multiple of it that the site holds."""
    gains: dict[int, Number] = dict.fromkeys(patches, 1)
    for layer, tap in head.below:
        read = layer.linear.taps[:, tap].tolist()
        combine = max if layer.pooling.has("maximum") else sum
        for position, window in enumerate(layer.windows):
            if total := combine([gains.get(read[member], 0) for member in window]):
                divisor = layer.reduce.divisor(position) if layer.reduce else 1
                gains[layer.top.first + position] = simplest(Fraction(total, divisor))
    return gains


def _write(head: Head, rows: Rows, pairs: list[tuple[Seen, Seen]]) -> Triangular:
    """Only channel 0 is used. Each layer's reads are a tap, a coefficient and a power of B."""
    graph, draft = head.graph, Draft(head.graph, rows)
    gains = _gains(head, [seen.patch for pair in pairs for seen in pair])
    compared: list[tuple[int, Number, int]] = []
    for power, (row, column) in enumerate(pairs):
        draft.add_pair(row.patch, column.patch, graph.templates)
        for tap, sign in (row.tap, 1), (column.tap, -1):
            compared.append((tap, simplest(Fraction(sign, gains[head.sites[tap]])), power))
    for index, (terms, node) in enumerate(zip(draft.terms, graph.linears)):
        kept = head.below[index][1] if index < len(head.below) else int(node.taps[0].argmax())
        width = (node.inputs[0] - node.bias) // node.taps.shape[1]
        reads = compared if index == len(head.below) else [(kept, 1, 0)]
        channel_values = numbered(graph.templates) if index == 0 else {0: 1}
        for tap, coefficient, power in reads:
            for channel, value in channel_values.items():
                terms.append(WeightTerm(None, 0, tap * width + channel, coefficient * value, power))
    return draft.finished()
