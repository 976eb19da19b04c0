"""Patches that never all meet in one term of the score. See proofs/interaction.md."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from typing import NamedTuple

from ..errors import require
from ..facts import Fact, NoInteraction
from ..graph.fold import fold
from ..graph.graph import Graph
from ..graph.partition import require_below
from ..meter import spend
from ..operators.laws import applied
from ..operators.operator import Operator
from ..operators.piecewise import NAMES, Piecewise
from ..proof import Evidence
from ..wiring.nodes import Linear, Map, Node, Reduce

MAX_SPELLED_PATCHES = 6
# Up to so many patches, the sets of them that meet are listed. Of more, only the size is kept.
MAX_LISTED_PATCHES = 8


@dataclass(frozen=True)
class Interaction(Evidence):
    """Each term of the score misses one of these patches."""

    rule = "interaction"
    patches: tuple[int, ...]

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        require(graph.templates > 1, "one template has no differences")
        require_below(self.patches, graph.size, "a patch")
        require(len(set(self.patches)) == len(self.patches), "a patch is listed twice")
        binds_output = never_meet(graph, self.patches)
        is_apart = binds_output or never_meet(graph, self.patches, activated=False)
        require(is_apart, "the patches can meet in one term")
        yield NoInteraction(tuple(sorted(self.patches)), binds_output)

    @property
    def reason(self) -> str:
        *others, last = self.patches
        if not others:
            return f"the score never depends on patch {last}"
        if len(self.patches) <= MAX_SPELLED_PATCHES:
            group = f"patches {', '.join(map(str, others))} and {last}"
        else:
            group = f"a set of {len(self.patches):,} patches"
        every = "both" if len(others) == 1 else "all of"
        return f"the score is a sum of terms, and none depends on {every} {group}"


def never_meet(graph: Graph, patches: tuple[int, ...], activated: bool = True) -> bool:
    """Whether the score is a sum of terms that each miss one of these different patches.

    If it is not `activated`, it is the score before the output activation.
    """
    if not graph.reaches_output[list(patches)].all():
        return True
    spend(graph.wires * (len(patches) // 512))
    skipped = None if activated else graph.nodes[-1]
    return fold(graph, _Orders(patches, skipped)).order < len(patches)


class _Terms(NamedTuple):
    """What a site knows of the chosen patches. A set of them is written as bits."""

    read: int  # Those below it.
    order: int  # The most of them that meet in one term of a channel.
    sets: frozenset[int] | None  # If they are listed: the patches of each term lie within one of these.


_NO_PATCH = _Terms(0, 0, frozenset([0]))


class _Orders:
    """The visitor that follows the chosen patches up the graph. It leaves out a `skipped` activation."""

    def __init__(self, patches: tuple[int, ...], skipped: Node | None) -> None:
        self.places = {patch: place for place, patch in enumerate(patches)}
        self.skipped = skipped

    def input(self, patch: int) -> _Terms:
        if patch not in self.places:
            return _NO_PATCH
        bit = 1 << self.places[patch]
        return _Terms(bit, 1, frozenset([bit]) if len(self.places) <= MAX_LISTED_PATCHES else None)

    def linear(self, node: Linear, position: int, taps: list[_Terms | None]) -> _Terms:
        return reduce(_added, filter(None, taps), _NO_PATCH)

    def map(self, node: Map, value: _Terms) -> _Terms:
        return value if node is self.skipped else _operated(node.activation, value, _NO_PATCH)

    def reduce(self, node: Reduce, position: int, members: list[_Terms]) -> _Terms:
        return reduce(partial(_operated, node.pooling), members)


def _added(a: _Terms, b: _Terms) -> _Terms:
    if not b.read or a == b:
        return a
    return _Terms(a.read | b.read, max(a.order, b.order), a.sets | b.sets if a.sets and b.sets else None)


def _multiplied(a: _Terms, b: _Terms) -> _Terms:
    """A term of the product has the patches of one term of each factor."""
    read = a.read | b.read
    if a.sets is None or b.sets is None:
        return _Terms(read, min(a.order + b.order, read.bit_count()), None)
    spend(len(a.sets) * len(b.sets))
    sets = frozenset(one | other for one in a.sets for other in b.sets)
    order = max(map(int.bit_count, sets))
    return _Terms(read, order, frozenset([read]) if read in sets else sets)


def _operated(operator: Operator, a: _Terms, b: _Terms) -> _Terms:
    """A polynomial is a sum of products. Anything else may join all that it reads."""
    read = a.read | b.read
    if not read:
        return _NO_PATCH
    exponents = _exponents(operator)
    if exponents is not None:
        monomials = (reduce(_multiplied, [a] * i + [b] * j) for i, j, _ in exponents if i or j)
        return reduce(_added, monomials, _NO_PATCH)
    return _Terms(read, read.bit_count(), frozenset([read]) if a.sets and b.sets else None)


@lru_cache(maxsize=256)
def _exponents(operator: Operator) -> list[tuple[int, ...]] | None:
    """The powers of the arguments in each monomial, or None if the operator is not a polynomial."""
    if operator.smooth:
        return None
    return applied(operator.term, operator.variables, *map(Piecewise.variable, NAMES)).exponents()
