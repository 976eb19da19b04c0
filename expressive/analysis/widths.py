"""How many channels does each layer need for this tensor?"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from math import inf
from typing import Literal

from expressive.analysis.realization import Realization, realize
from expressive.analysis.result import Result, conjoin
from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.exact import Count, Json
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Numbers, Weights
from expressive.checker.proof import Proof, derive, prove
from expressive.checker.statements.realizes import Bottleneck, OneTensor, Realizes
from expressive.checker.statements.tensors import Submatrix
from expressive.inputs.network import Network
from expressive.numerics.primes import working_prime
from expressive.search.bounds import DEFAULT_EFFORT, Effort
from expressive.search.rank.given_tensor import largest_minor, whole_numbers
from expressive.search.universality.narrow import telling_partitions, too_narrow


@dataclass(frozen=True)
class LayerWidth:
    """`lower` holds however wide the other layers are. `upper` is None when no weights are known."""

    lower: Count | Literal["infinite"]
    upper: Count | None
    reason: str


@dataclass(frozen=True)
class Suggestion:
    """Another pooling tree, with weights that give the same tensor from fewer channels."""

    tree: Json
    channels: tuple[Count, ...]
    network: Network
    weights: Weights


@dataclass(frozen=True)
class Widths(Result):
    """`network` has the upper bounds as its channels, and with `weights` it gives the tensor."""

    realizable: bool | None
    layers: tuple[LayerWidth, ...]
    network: Network
    weights: Weights | None
    reason: str
    suggestion: Suggestion | None
    realization: Realization = field(repr=False, compare=False)
    from_below: Proof = field(repr=False, compare=False)

    @property
    def status(self) -> int:
        return self.realization.status

    @property
    def user_data(self) -> tuple[str, ...]:
        return ("your tensor",)

    def proof(self) -> Proof:
        return conjoin(self.from_below, self.realization.proof()) if self.realizable else self.from_below


def widths(graph: Graph, tensor: Numbers, effort: Effort = DEFAULT_EFFORT) -> Widths:
    """Ranks of the tensor from below, and a realization from above."""
    found = realize(graph, tensor, effort.seed, narrow=True)
    integers = whole_numbers(tensor)

    @cache
    def minor(rows: Rows) -> Submatrix:
        return largest_minor(integers, rows, working_prime(effort.seed), effort.max_side)

    wide = build(found.network)
    uppers = found.needed or [None] * len(graph.channels)
    bottlenecks: list[Bottleneck | None] = []
    if found.realizable is False:
        layers = tuple(LayerWidth("infinite", None, "no widths give it") for _ in uppers)
    elif not graph.is_chain:
        reason = "no lower bound is known where layers branch, recur or mix their channels"
        layers = tuple(LayerWidth(1, upper, reason) for upper in uppers)
    else:
        minors = {rows: minor(rows) for rows in telling_partitions(graph)}
        bottlenecks = [too_narrow(wide, layer.index, minors) for layer in graph.chain]
        layers = tuple(map(_layer_width, bottlenecks, uppers))
    too_few = Realizes(OneTensor(EXACT.lift(tensor)), False, tuple(filter(None, bottlenecks)))
    proof = found.proof() if found.realizable is False else prove(derive(wide), too_few)
    suggestion = _suggestion(graph, found, lambda rows: len(minor(rows).rows), effort)
    return Widths(
        found.realizable, layers, found.network, found.weights, found.reason, suggestion, found, proof
    )


def _layer_width(narrow: Bottleneck | None, upper: int | None) -> LayerWidth:
    if narrow is None:
        return LayerWidth(
            1, upper, "a layer has at least one, and no rank of the tensor was found to need more"
        )
    too_few = narrow.facts.graph.channels[narrow.layer]
    rows, rank = ",".join(map(str, narrow.rows)), len(narrow.minor.rows)
    return LayerWidth(too_few + 1, upper, f"with patches {rows} as rows, the tensor has rank {rank:,}")


def _suggestion(
    graph: Graph, found: Realization, rank: Callable[[Rows], int], effort: Effort
) -> Suggestion | None:
    """For an unshared tree whose layers are alike, the greedy tree if its widest layer is narrower."""
    net = graph.net
    kinds = {(layer.activation.name, layer.pooling.name, layer.bias) for layer in net.layers}
    widest = max(found.needed) if found.needed else inf
    if net.shared or not graph.is_tree or len(kinds) > 1 or net.size < 3 or widest == 1:
        return None
    [(activation, pooling, bias)] = kinds
    tree = _greedy_tree(net.size, rank)
    keys = {"activation": activation, "pooling": pooling, "bias": bias, "output_bias": net.output_bias}
    other = Network(patches=net.patches, templates=net.templates, channels=1, tree=tree, **keys)
    better = realize(build(other), found.tensor, effort.seed)
    if better.needed is None or better.weights is None or widest <= max(better.needed):
        return None
    return Suggestion(tree, better.needed, better.network, better.weights)


def _greedy_tree(patches: int, rank: Callable[[Rows], int]) -> Json:
    """Again and again, pool the two groups whose union has the least rank against the rest."""
    groups: dict[Rows, Json] = {(patch,): patch for patch in range(patches)}

    def cost(pair: tuple[Rows, Rows]) -> tuple[int, int]:
        union = tuple(sorted(pair[0] + pair[1]))
        return rank(union), len(union)

    while len(groups) > 1:
        first, second = min(combinations(sorted(groups), 2), key=cost)
        groups[tuple(sorted(first + second))] = [groups.pop(first), groups.pop(second)]
    [tree] = groups.values()
    return tree
