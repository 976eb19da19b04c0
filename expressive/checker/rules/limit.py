"""A network with smooth activations has the ranks of its limits under scaling. See proofs/limit.md."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..description.description import Description
from ..errors import require
from ..facts import ExponentialRank, Fact, NotAdditive, RankAtLeast
from ..graph.family import family_of
from ..graph.fold import fold
from ..graph.graph import Graph
from ..operators.operator import Operator, activation
from ..proof import Evidence, Facts
from ..wiring.nodes import Linear, Map, Reduce

# A site is its limit times a positive factor: a power of t, and powers of the slopes of some activations.
Factor = frozenset[tuple[str, int]]
UNSCALED: Factor = frozenset()

_SCALING_POOLINGS = ("maximum", "minimum", "additive")  # A common positive factor comes out of these.


@dataclass(frozen=True)
class Limit(Evidence):
    """As t grows, with each slot's results of size t**scale, the network tends to the `limit`."""

    rule = "limit"
    limit: Facts
    scales: tuple[int, ...]

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        inner = self.limit.graph
        activations = [node.activation.name for node in _last_maps(inner)]
        require(inner.net.same_as(limit_network(graph, activations)), "the facts are about another network")
        require_limit(graph, activations, self.scales)

        # A minor that is not zero in the limit is not zero shortly before.
        for fact in self.limit.of(RankAtLeast):
            if fact.is_reached_by(inner):
                yield RankAtLeast(fact.rank, fact.rows)
        couplings = [fact for fact in self.limit.of(NotAdditive) if fact.in_family]
        of_family = [*self.limit.of(ExponentialRank), *couplings]
        if of_family:
            require_limit_of_family(graph, self.scales)
            yield from of_family


def limit_network(graph: Graph, activations: Sequence[str]) -> Description:
    """The network with these activations. A sigmoid is tanh plus a constant, which takes one channel."""
    require(graph.output_activation is None, "the score has an activation")
    layers = _last_maps(graph)
    require(len(activations) == len(layers) == len(graph.channels), "a layer has no activation")
    net = graph.net.with_activations(activations)
    is_sigmoid = [node.activation.name == "sigmoid" for node in layers]
    if not any(is_sigmoid):
        return net
    keeps_constants = all(pooling.has_any("maximum", "additive") for pooling in graph.poolings)
    has_spare = graph.is_chain and not graph.has_groups and keeps_constants
    widths = [width - 1 if spares_one else width for width, spares_one in zip(graph.channels, is_sigmoid)]
    require(has_spare and min(widths) > 0, "no spare channel cancels a sigmoid's constant")
    return net.at_widths(widths)


def require_limit(graph: Graph, activations: Sequence[str], scales: Sequence[int]) -> None:
    """With these scales, each layer's activation must tend to its limit."""
    require(len(scales) == len(graph.slots) and set(scales) <= {-1, 0, 1}, "a slot has no scale")
    fold(graph, _Factors(activations, scales))


def require_limit_of_family(graph: Graph, scales: Sequence[int]) -> None:
    """The same scales must do in each member of the family."""
    poolings = [stage.pooling for stage in family_of(graph).stages if stage.branches]
    keep_the_scale = all(pooling.has_any(*_SCALING_POOLINGS) for pooling in poolings)
    require(keep_the_scale, "a pooling of the family changes the scale")
    require(set(scales) == {1}, "only a limit of large weights is followed in a family")


def _last_maps(graph: Graph) -> list[Map]:
    """One activation of each layer that has any."""
    return list({node.layer: node for node in graph.maps}.values())


def _product(factors: Sequence[Factor]) -> Factor:
    powers: Counter[str] = Counter()
    for factor in factors:
        powers.update(dict(factor))
    return frozenset((name, power) for name, power in powers.items() if power)


class _Factors:
    """The weights of a slot undo the factor of what they read, and give their results t**scale."""

    def __init__(self, activations: Sequence[str], scales: Sequence[int]) -> None:
        self.limits = activations
        self.scales = [frozenset({("t", scale)}) if scale else UNSCALED for scale in scales]
        # The factor that each matrix reads, by its slot and its index.
        self.undone: dict[tuple[int, int], Factor] = {}

    def input(self, patch: int) -> Factor:
        return UNSCALED

    def linear(self, node: Linear, position: int, taps: list[Factor | None]) -> Factor:
        read = {tap for tap in taps if tap is not None}
        if node.slot is not None and read:
            # A shared matrix must read the same factor here as where it was first used.
            matrix = node.slot, int(node.matrices[position])
            read.add(self.undone.setdefault(matrix, next(iter(read))))
        require(len(read) <= 1, "a matrix reads values of different scales")
        return next(iter(read), UNSCALED) if node.slot is None else self.scales[node.slot]

    def map(self, node: Map, factor: Factor) -> Factor:
        function, limit = _without_constant(node.activation), self.limits[node.layer]
        power = dict(factor).get("t", 0)
        if limit == function.name:
            require(factor == UNSCALED or function.has("homogeneous"), "an activation changes with the scale")
            return factor
        if limit == "relu":
            require(power > 0 and function.has("tends_to_relu"), "an activation does not tend to ReLU")
            return factor
        is_linear = limit == "linear" and power < 0 and function.has("tends_to_linear", "keeps_zero")
        require(is_linear, "an activation does not tend to its limit")
        has_slope_one = function.name == "tanh"
        return factor if has_slope_one else _product([factor, frozenset({(function.name, 1)})])

    def reduce(self, node: Reduce, position: int, members: list[Factor]) -> Factor:
        if node.pooling.has("product"):
            return _product(members)
        comes_out = len(members) == 1 or members[0] == UNSCALED or node.pooling.has_any(*_SCALING_POOLINGS)
        require(len(set(members)) == 1 and comes_out, "a pooling changes with the scale")
        return members[0]


def _without_constant(function: Operator) -> Operator:
    return activation("tanh") if function.name == "sigmoid" else function
