"""A network can do all that a network inside it can. See proofs/embed.md.

Both networks are run on symbols. The outer one has the inner one's matrices in some places, and zeros around
them. If the scores come out as the same expression, they are equal for all weights.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...errors import require
from ...facts import Contains, DimensionAtLeast, Fact, RankAtLeast
from ...graph.fold import fold
from ...graph.graph import Graph
from ...graph.partition import Rows, require_below, row_mask
from ...proof import Evidence, Facts
from .expressions import Expressions
from .placed import Place, Placed, Places

__all__ = ["Embed", "Place", "Places", "computes", "inner_rows", "keeps_weights_short"]


@dataclass(frozen=True)
class Embed(Evidence):
    """With its matrices in these `places`, the `inner` network computes the scores.

    Inner patch k is the outer patch `patches[k]`, or k if there is no list. The other patches are fixed.
    Lower bounds on the rank carry over to the `rows`, if any are given. Those on the dimension carry over
    to a polynomial network that has the same patches and as many scores.
    """

    rule = "embed"
    inner: Facts
    places: Places
    patches: tuple[int, ...] | None = None
    rows: Rows | None = None

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        inner = self.inner.graph
        patches = tuple(range(graph.size)) if self.patches is None else self.patches
        require_below(patches, graph.size, "a patch")
        require(len(set(patches)) == len(patches) == inner.size, "the inner network has other patches")
        require(inner.templates == graph.templates, "the inner network has other templates")
        require(computes(graph, inner, self.places, patches), "the outer network gives other scores")
        if self.patches is None and inner.outputs == graph.outputs:
            yield Contains(inner.net)
            if graph.is_polynomial:
                yield from self.inner.of(DimensionAtLeast)
        if self.rows is not None:
            rows = inner_rows(graph, self.rows, self.patches)
            is_short = keeps_weights_short(graph, inner, self.places)
            for fact in self.inner.of(RankAtLeast):
                if fact.rows == rows and fact.is_reached_by(inner):
                    yield RankAtLeast(fact.rank, self.rows, is_short=is_short)


def keeps_weights_short(outer: Graph, inner: Graph, places: Places) -> bool:
    """Whether weights that obey the inner network's `weight_bits` obey the outer one's, in these places."""
    bits, inner_bits = outer.net.weight_bits, inner.net.weight_bits
    if bits is None or inner_bits is None or inner_bits > bits:
        return False
    # A bias is free only if no layer that is tied to it multiplies by that column.
    uses = {(node.slot, node.bias) for node in outer.linears if node.slot is not None}
    ties_agree = len(uses) == len(outer.slots)
    hidden = [place for of_slot in places[:-1] for place in of_slot if place is not None]
    inner_hidden = range(len(inner.slots) - 1)
    return ties_agree and all(
        place.factor == 1 and (place.slot is None or place.slot in inner_hidden) for place in hidden
    )


def inner_rows(outer: Graph, rows: Rows, patches: tuple[int, ...] | None) -> Rows:
    """The same partition, on the inner network's patches."""
    is_row = row_mask(outer.size, rows)
    return rows if patches is None else tuple(is_row[list(patches)].nonzero()[0].tolist())


def computes(outer: Graph, inner: Graph, places: Places, patches: Sequence[int]) -> bool:
    """Whether, with its matrices in these places, the outer network has the inner one's scores."""
    require(len(places) == len(outer.slots) and all(places), "a slot has no place")
    expressions = Expressions(inner)
    wanted = fold(inner, expressions)
    found = fold(outer, Placed(outer, expressions, places, patches))
    return found.is_known and found._replace(support=None) == wanted
