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
from ..wiring.nodes import Linear, Map, Reduce

MAX_SPELLED_PATCHES = 6


@dataclass(frozen=True)
class Interaction(Evidence):
    """Each term of the score misses one of these patches."""

    rule = "interaction"
    patches: tuple[int, ...]

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        require(graph.templates > 1, "one template has no differences")
        require_below(self.patches, graph.size, "a patch")
        require(len(set(self.patches)) == len(self.patches), "a patch is listed twice")
        require(never_meet(graph, self.patches), "the patches can meet in one term")
        yield NoInteraction(tuple(sorted(self.patches)))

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


def never_meet(graph: Graph, patches: tuple[int, ...]) -> bool:
    """Whether the score is a sum of terms that each miss one of these different patches."""
    if not graph.reaches_output[list(patches)].all():
        return True
    spend(graph.wires * (len(patches) // 512))
    return fold(graph, _Orders(patches)).order < len(patches)


class _Terms(NamedTuple):
    """What a site knows of the chosen patches."""

    read: int  # Those below it, as bits.
    order: int  # The most of them that meet in one term of a channel.


_NO_PATCH = _Terms(0, 0)


class _Orders:
    """The visitor that follows the chosen patches up the graph."""

    def __init__(self, patches: tuple[int, ...]) -> None:
        self.places = {patch: place for place, patch in enumerate(patches)}

    def input(self, patch: int) -> _Terms:
        return _Terms(1 << self.places[patch], 1) if patch in self.places else _NO_PATCH

    def linear(self, node: Linear, position: int, taps: list[_Terms | None]) -> _Terms:
        return reduce(_added, filter(None, taps), _NO_PATCH)

    def map(self, node: Map, value: _Terms) -> _Terms:
        return _operated(node.activation, value, _NO_PATCH)

    def reduce(self, node: Reduce, position: int, members: list[_Terms]) -> _Terms:
        return reduce(partial(_operated, node.pooling), members)


def _added(a: _Terms, b: _Terms) -> _Terms:
    return _Terms(a.read | b.read, max(a.order, b.order)) if b.read else a


def _operated(operator: Operator, a: _Terms, b: _Terms) -> _Terms:
    """A product adds the orders of its factors. What is not a polynomial may join all that it reads."""
    read = a.read | b.read
    if not read:
        return _NO_PATCH
    exponents = _exponents(operator)
    if exponents is None:
        return _Terms(read, read.bit_count() if a.order or b.order else 0)
    order = max((i * a.order + j * b.order for i, j, _ in exponents), default=0)
    return _Terms(read, min(order, read.bit_count()))


@lru_cache(maxsize=256)
def _exponents(operator: Operator) -> list[tuple[int, ...]] | None:
    """The powers of the arguments in each monomial, or None if the operator is not a polynomial."""
    if operator.smooth:
        return None
    return applied(operator.term, operator.variables, *map(Piecewise.variable, NAMES)).exponents()
