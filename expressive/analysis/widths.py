"""How many channels does each layer need for this tensor?"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from typing import Any, Literal

from numpy.typing import NDArray

from expressive.analysis.realization import Realization, realize
from expressive.analysis.result import Result, conjoin
from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.legacy.old_chain import Chain, is_tree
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

    tree: Any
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
    proofs: tuple[Proof, ...] = field(repr=False, compare=False)

    @property
    def status(self) -> int:
        return self.realization.status

    @property
    def user_data(self) -> tuple[str, ...]:
        return ("your tensor",)

    def proof(self) -> Proof:
        return conjoin(*self.proofs) if self.proofs[1:] else self.proofs[0]


def widths(graph: Graph, tensor: NDArray[Any], effort: Effort = DEFAULT_EFFORT) -> Widths:
    """Ranks of the tensor from below, and a realization from above."""
    found, integers = realize(graph, tensor, effort.seed, narrow=True), whole_numbers(tensor)

    @cache
    def minor(rows: Rows) -> Submatrix:
        return largest_minor(integers, rows, working_prime(effort.seed), effort.max_side)

    wide = build(found.network)
    narrow: tuple[Bottleneck | None, ...] = ()
    if found.realizable is False:
        layers = (LayerWidth("infinite", None, "no widths give it"),) * len(graph.net.layers)
    elif not isinstance(graph, Chain):
        most = max(found.needed) if found.needed else None
        layers = (LayerWidth(1, most, "only chains of layers get a lower bound"),) * len(graph.net.layers)
    else:
        minors = {rows: minor(rows) for rows in telling_partitions(graph)}
        narrow = tuple(too_narrow(wide, mix.layer, minors) for mix, _ in graph.layers)
        layers = tuple(map(_layer_width, narrow, found.needed or [None] * len(narrow)))
    proofs = [found.proved] if found.proved else []
    if found.realizable is not False:
        least = Realizes(OneTensor(EXACT.lift(tensor)), False, tuple(filter(None, narrow)))
        proofs.insert(0, prove(derive(wide), least))
    suggestion = _suggestion(graph, found, lambda rows: len(minor(rows).rows), effort)
    return Widths(
        found.realizable, layers, found.network, found.weights, found.reason, suggestion, found, tuple(proofs)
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
    if net.shared or not is_tree(graph) or len(kinds) > 1 or net.size < 3 or max(found.needed or [2]) == 1:
        return None
    [(activation, pooling, bias)], tree = kinds, _greedy_tree(net.size, rank)
    keys = {"activation": activation, "pooling": pooling, "bias": bias, "output_bias": net.output_bias}
    other = Network(patches=net.patches, templates=net.templates, channels=1, tree=tree, **keys)
    better = realize(build(other), found.tensor, effort.seed)
    if (
        better.needed is None
        or better.weights is None
        or (found.needed and max(found.needed) <= max(better.needed))
    ):
        return None
    return Suggestion(tree, better.needed, better.network, better.weights)


def _greedy_tree(patches: int, rank: Callable[[Rows], int]) -> Any:
    """Again and again, pool the two groups whose union has the least rank against the rest."""
    groups: dict[Rows, Any] = {(patch,): patch for patch in range(patches)}

    def cost(pair: tuple[Rows, Rows]) -> tuple[int, int]:
        union = tuple(sorted(pair[0] + pair[1]))
        return rank(union), len(union)

    while len(groups) > 1:
        first, second = min(combinations(sorted(groups), 2), key=cost)
        groups[tuple(sorted(first + second))] = [groups.pop(first), groups.pop(second)]
    [tree] = groups.values()
    return tree
