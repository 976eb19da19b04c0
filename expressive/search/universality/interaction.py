"""Patches that never all meet in one term of the score. See proofs/interaction.md."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import product
from operator import or_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from expressive.checker.graph.fold import fold
from expressive.checker.graph.graph import Graph
from expressive.checker.legacy.old_chain import is_tree
from expressive.checker.operators.operator import Operator
from expressive.checker.operators.terms import degree
from expressive.checker.wiring.nodes import Linear, Map, Reduce
from expressive.search.legacy import LegacyEvidence

MAX_TRACKED = 4096
MAX_TRIED_TERMS = 1024

# The chosen patches that a value depends on, as bits, and the most of them that meet in one term.
Order = tuple[int, int]


@dataclass(frozen=True)
class Interaction(LegacyEvidence):
    """The score's mixed difference over these patches is zero, for all weights."""

    rule = "interaction"
    patches: tuple[int, ...]

    @property
    def reason(self) -> str:
        if len(self.patches) == 1:
            return f"the score never depends on patch {self.patches[0]}"
        *others, last = self.patches
        named = f"patches {', '.join(map(str, others))} and {last}"
        group = named if len(others) < 6 else f"a set of {len(self.patches):,} patches"
        every = "both" if len(others) == 1 else "all of"
        return f"the score is a sum of terms, and none depends on {every} {group}"


class _Orders:
    def __init__(self, patches: tuple[int, ...]) -> None:
        self.bits = {patch: 1 << place for place, patch in enumerate(patches)}

    def input(self, patch: int) -> Order:
        return self.bits.get(patch, 0), int(patch in self.bits)

    def linear(self, node: Linear, position: int, taps: list[Order]) -> Order:
        read = [tap for tap in taps if tap is not None]
        return reduce(or_, (seen for seen, _ in read), 0), max((order for _, order in read), default=0)

    def map(self, node: Map, value: Order) -> Order:
        return _activated(node.activation, value)

    def reduce(self, node: Reduce, position: int, members: list[Order]) -> Order:
        if not any(seen for seen, _ in members):
            return 0, 0
        return reduce(lambda a, b: _pooled(node.pooling, a, b), members)


def _activated(activation: Operator, value: Order) -> Order:
    seen, order = value
    factor = degree(activation.term) if activation.polynomial else MAX_TRACKED
    return seen, min(order * (1 if activation.has("affine") else factor), seen.bit_count())


def _pooled(pooling: Operator, a: Order, b: Order) -> Order:
    seen, larger = a[0] | b[0], max(a[1], b[1])
    if pooling.has("multilinear"):
        corners = [pooling(x, y) for x in (0, 1) for y in (0, 1)]
        order = larger if corners[0] + corners[3] == corners[1] + corners[2] else a[1] + b[1]
    else:
        order = larger * (degree(pooling.term) if pooling.polynomial else MAX_TRACKED)
    return seen, min(order, seen.bit_count())


def never_meet(graph: Graph, patches: tuple[int, ...]) -> bool:
    """Whether each term of the score misses one of these patches, of which there are at most 4,096."""
    return fold(graph, _Orders(patches))[1] < len(patches)  # type: ignore[arg-type]


def interaction(graph: Graph) -> Interaction | None:
    """Some patches that never meet. With two templates or more, the network is then not universal."""
    for unread in np.flatnonzero(~graph.reaches_output[: graph.size]).tolist():
        return Interaction((unread,))
    last = graph.nodes[-2]
    if (
        isinstance(last, Reduce)
        and last.pools
        and last.pooling.has("selects")
        and not last.pooling.polynomial
    ):
        return None  # The root's comparison joins all that it reads.
    tried = (patches for patches in dict.fromkeys(_candidates(graph)) if len(patches) > 1)
    return next((Interaction(patches) for patches in tried if never_meet(graph, patches)), None)


def needed_interaction(graph: Graph, tensor: NDArray[Any]) -> Interaction | None:
    """Patches that never meet, yet have a mixed difference in the tensor, which is then out of reach."""
    for axis in range(tensor.ndim):
        first, others = np.split(tensor, [1], axis)
        tensor = np.concatenate([first, others - first], axis)
    # An entry is now the mixed difference over the patches that are off template 0.
    terms = np.unique((np.argwhere(tensor != 0) > 0) @ (1 << np.arange(tensor.ndim)))
    for _ in range(MAX_TRIED_TERMS):
        if not terms.any():
            break
        largest = int(terms[-1])
        patches = tuple(patch for patch in range(graph.size) if largest >> patch & 1)
        if never_meet(graph, patches):
            for patch in patches:
                fewer = tuple(other for other in patches if other != patch)
                patches = fewer if never_meet(graph, fewer) else patches
            return Interaction(patches)
        terms = terms[terms & ~largest != 0]
    return None


def _candidates(graph: Graph) -> Iterator[tuple[int, ...]]:
    if is_tree(graph):
        first, last = graph.root, graph.root
        while first >= graph.size:
            first = graph.children[first][0]
        while last >= graph.size:
            last = graph.children[last][-1]
        yield tuple(sorted({first, last}))
    corners = product(*({0, side - 1} for side in graph.shape))
    yield tuple(sorted(int(np.ravel_multi_index(corner, graph.shape)) for corner in corners))
    yield tuple(range(min(graph.size, MAX_TRACKED)))
