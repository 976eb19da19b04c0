"""A network as the Coq library knows it, and its Coq text. See proofs/coq/Definitions.v and Literals.v."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from expressive.checker.exact import digits
from expressive.checker.graph.family import is_shared
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Matrix, Weights, dense
from expressive.checker.operators.operator import Operator
from expressive.errors import ExpressiveError
from expressive.inputs.values import exact

# Coq counts patches and channels in unary, and reads large terms slowly.
LIMITS = {"patches": 2048, "templates": 256, "channels in a layer": 4096, "hidden layers": 256}
MAX_WEIGHTS = 20_000

Address = tuple[int, ...]
Value = int | Fraction | str | tuple["Value", ...]


def refusal(cause: str) -> ExpressiveError:
    return ExpressiveError(f"the certificate is valid, but has no Coq script: {cause}.")


@dataclass(frozen=True)
class CoqTree:
    """A tree without biases, with one activation and one pooling. These have their names in Coq."""

    graph: Graph
    activation: str
    pooling: str

    @cached_property
    def leaves(self) -> dict[int, list[int]]:
        return self.graph.tree.patches_below()

    @property
    def children(self) -> dict[int, list[int]]:
        """Of each inner vertex. Children come before their parents."""
        return self.graph.tree.children

    @property
    def root(self) -> int:
        return self.graph.tree.root

    @property
    def shared(self) -> bool:
        return is_shared(self.graph)

    @property
    def is_deep(self) -> bool:
        """Whether this is the paper's deep network, whose windows hold two neighbours."""
        has_pairs = all(len(children) == 2 for children in self.children.values())
        return has_pairs and self.graph.in_sequence and self.leaves[self.root] == list(range(self.graph.size))

    @property
    def operators(self) -> str:
        return f"{self.activation} {self.pooling}"

    @property
    def operators_in_words(self) -> str:
        return f"{self.activation.replace('Linear', 'linear activation')} and {self.pooling.lower()} pooling"

    @property
    def words(self) -> str:
        graph = self.graph
        return (
            f"{graph.size} patches, {graph.templates} templates, channels {list(graph.channels)}, "
            f"{'shared' if self.shared else 'unshared'} weights, {self.operators_in_words}"
        )

    @property
    def term(self) -> str:
        """The network as a Coq term."""
        graph = self.graph
        terms = {patch: f"patch {patch}" for patch in range(graph.size)}
        for vertex, children in self.children.items():
            terms[vertex] = f"node {graph.site_channels[vertex]} {listing(map(terms.pop, children))}"
        return f"Network {graph.templates} {self.operators} {str(self.shared).lower()} ({terms[self.root]})"

    def matrices(self, weights: Weights) -> Iterator[tuple[Address, Matrix]]:
        """Each matrix, with the address of the vertex that it reads. Shared ones belong to the leftmost."""
        graph = self.graph
        if graph.parameters > MAX_WEIGHTS:
            raise refusal(f"it lists {graph.parameters:,} weights, and the limit is {MAX_WEIGHTS:,}")
        yield (), weights.at(len(graph.chain), 0)
        waiting: list[tuple[Address, int]] = [((), self.root)]
        while waiting:
            address, vertex = waiting.pop()
            layer = graph.chain[graph.node_at(vertex).layer]
            members = list(zip(self.children[vertex], layer.windows[vertex - layer.top.first]))
            for k, (child, position) in enumerate(members[:1] if self.shared else members):
                yield (*address, k), weights.at(layer.index, position)
                if child >= graph.size:
                    waiting.append(((*address, k), child))

    def table(self, weights: Weights) -> str:
        return table((address, fractions(matrix)) for address, matrix in self.matrices(weights))

    def features(self, weights: Weights) -> str:
        """The weights' own F, or else the identity."""
        identity = np.eye(self.graph.templates, dtype=int)
        return matrix_term(fractions(identity if weights.F is None else weights.F)) + "%QQ"


def as_tree(graph: Graph) -> CoqTree:
    """The graph in the library's terms, or a refusal that names what the library lacks."""
    if graph.net.weight_bits:
        raise refusal("the library's weights are any numbers, so it cannot state weight_bits")
    if not graph.is_tree:
        raise refusal("the library has only trees of 1x1 convolutions")
    if graph.has_bias or graph.outputs > 1:
        raise refusal("the library has no biases, and only one output")
    sizes = graph.size, graph.templates, max(graph.channels), len(graph.chain)
    for (what, limit), size in zip(LIMITS.items(), sizes):
        if size > limit:
            raise refusal(f"it has {size:,} {what}, and the limit is {limit:,}")
    activations = {_activation(operator) for operator in graph.activations}
    poolings = {_pooling(operator) for operator in graph.poolings}
    if not poolings:
        # Windows of one member leave the choice free, and a network with max pooling is never polynomial.
        poolings = {"Max" if "ReLU" in activations else "Product"}
    if len(activations) > 1 or len(poolings) > 1:
        raise refusal("the library's networks have the same activation and pooling in every layer")
    tree = CoqTree(graph, activations.pop(), poolings.pop())
    for node in graph.reduces:
        divisors = np.diff(node.starts) if tree.pooling == "Average" else 1
        if (node.divisors != divisors).any():
            raise refusal("the library has no average that counts padding")
    return tree


def _activation(operator: Operator) -> str:
    if operator.has("identity"):
        return "Linear"
    if operator.has("fixes_positives", "kills_negatives"):
        return "ReLU"
    raise refusal(f"the library has no activation {operator.name}")


def _pooling(operator: Operator) -> str:
    names = {"product": "Product", "maximum": "Max", "additive": "Average" if operator.averaged else "Sum"}
    if operator.law not in names:
        raise refusal(f"the library has no pooling {operator.name}")
    return names[operator.law]


def fractions(matrix: Matrix) -> list[list[Fraction]]:
    return [[Fraction(exact(value)) for value in row] for row in dense(matrix).tolist()]


def literal(value: Value) -> str:
    """A number, a pair or Coq text, as Coq text."""
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))})"
    if isinstance(value, str):
        return value
    whole = digits(int(value.numerator))
    return whole if value.denominator == 1 else f"{whole} # {digits(value.denominator)}"


def listing(items: Iterable[Value]) -> str:
    return f"[:: {text}]" if (text := "; ".join(map(literal, items))) else "[::]"


def matrix_term(rows: Iterable[Iterable[Value]]) -> str:
    return listing(map(listing, rows))


def table(matrices: Iterable[tuple[Address, Iterable[Iterable[Value]]]]) -> str:
    return listing(f"({listing(address)}, {matrix_term(rows)}%QQ)" for address, rows in matrices)
