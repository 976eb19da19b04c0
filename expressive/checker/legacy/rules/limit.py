"""A network with smooth activations has the ranks of its limits under scaling. See proofs/limit.md."""

from collections import Counter
from typing import Any

from ..core.chain import Chain, as_chain
from ..core.facts import ExponentialRank, Fact, NotAdditive, RankAtLeast
from ..core.family import Stack
from ..core.fold import fold
from ..core.formulas import Formula
from ..core.graph import Linear, Map, Net, Reduce
from ..core.lowering import lower
from ..core.reader import integer, items, require
from ..core.replay import replay as replay_evidence

# A site is its limit times a positive factor: a power of t, and powers of the slopes of some activations.
Factor = frozenset[tuple[str, int]]
UNSCALED: Factor = frozenset()


def replay(net: Net, evidence: Any) -> list[Fact]:
    limit = limit_of(net, evidence)
    facts = replay_evidence(limit, evidence["evidence"])
    reached = [fact for fact in facts.of(RankAtLeast) if fact.is_reached_by(limit)]
    carried: list[Fact] = [RankAtLeast(fact.rank, fact.rows) for fact in reached]
    if in_family := [fact for fact in facts if fact in (ExponentialRank(), NotAdditive(True))]:
        stages = Stack(as_chain(net), family=True).stages
        kinds = {stage.kind for stage in stages if stage.branches}
        require(kinds <= {"maximum", "minimum", "additive"}, "a pooling of the family changes the scale")
        require(set(evidence["scales"]) == {1}, "only a limit of large weights is followed in a family")
    return carried + in_family


def limit_of(net: Net, evidence: Any) -> Net:
    """The network with the evidence's `activations`, once it is seen to be a limit of this one."""
    limits = items(evidence["activations"], len(net.channels))
    scales = [integer(scale, -1, 1) for scale in items(evidence["scales"], len(net.slots))]
    require("output_activation" not in net.description, "the score has an activation")
    maps = [node for node in net.nodes if isinstance(node, Map)]
    halved = {node.layer for node in maps if node.activation.smooth == "sigmoid"}
    if halved:
        plain = isinstance(net, Chain) and all(node.groups == 1 for node in net.linears)
        require(
            plain and all(pooling.has("maximum") or pooling.has("additive") for pooling in net.poolings),
            "no spare channel cancels a sigmoid's constant",
        )
    fold(net, _Factors(limits, scales))

    description = dict(net.description)
    if "layer" in description:
        description["layer"] = [
            table | {"activation": new} for table, new in zip(description["layer"], limits)
        ]
    else:
        description["activation"] = limits
    widths = [integer(width - (layer in halved), 1) for layer, width in enumerate(net.channels)]
    return lower(description, widths)


def _product(factors: list[Factor]) -> Factor:
    powers: Counter[str] = Counter()
    for factor in factors:
        powers.update(dict(factor))
    return frozenset(item for item in powers.items() if item[1])


class _Factors:
    """The weights of a slot undo the factor of what they read, and give their results t**scale."""

    def __init__(self, limits: list[Any], scales: list[int]) -> None:
        self.limits, self.scales = limits, [_product([frozenset({("t", scale)})]) for scale in scales]
        self.undone: dict[tuple[int, int], Factor] = {}

    def input(self, patch: int) -> Factor:
        return UNSCALED

    def linear(self, node: Linear, position: int, taps: list[Factor | None]) -> Factor:
        read = {tap for tap in taps if tap is not None}
        if node.slot is not None and read:
            read.add(self.undone.setdefault((node.slot, node.matrices[position]), next(iter(read))))
        require(len(read) <= 1, "a matrix reads values of different scales")
        return next(iter(read), UNSCALED) if node.slot is None else self.scales[node.slot]

    def map(self, node: Map, factor: Factor) -> Factor:
        activation, limit, power = node.activation, self.limits[node.layer], dict(factor).get("t", 0)
        if activation.smooth == "sigmoid":
            activation = _TANH
        if limit == activation.name:
            require(
                factor == UNSCALED or activation.has("homogeneous"), "an activation changes with the scale"
            )
            return factor
        if limit == "relu":
            require(power > 0 and activation.has("tends_to_relu"), "an activation does not tend to ReLU")
            return factor
        is_linear = limit == "linear" and power < 0 and activation.has("tends_to_linear", "keeps_zero")
        require(is_linear, "an activation does not tend to its limit")
        return factor if activation.name == "tanh" else _product([factor, frozenset({(activation.name, 1)})])

    def reduce(self, node: Reduce, position: int, members: list[Factor]) -> Factor:
        if node.pooling.has("product"):
            return _product(members)
        scales = any(map(node.pooling.has, ("maximum", "minimum", "additive"))) or len(members) == 1
        require(len(set(members)) == 1 and (scales or not members[0]), "a pooling changes with the scale")
        return members[0]


_TANH = Formula("tanh", "z")
