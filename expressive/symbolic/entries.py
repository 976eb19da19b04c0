"""Entries of the grid tensor as SymPy expressions in named weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
import sympy

from expressive.checker.arithmetic.arithmetic import EXACT, Arithmetic, Array
from expressive.checker.arithmetic.forward import run, scores
from expressive.checker.exact import Number
from expressive.checker.graph.fold import fold
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Weights
from expressive.checker.operators.operator import SMOOTH
from expressive.checker.operators.terms import OperatorTerm, Smooth
from expressive.checker.wiring.nodes import Indices, Linear, Map, Reduce
from expressive.errors import ExpressiveError
from expressive.numerics.sampling import fill_weights

MAX_SYMBOLS = 200_000
MAX_NESTING = 40  # SymPy prints by recursion.


def _numbers(array: Array) -> Array:
    def convert(entry: sympy.Expr | Number) -> sympy.Expr:
        return entry if isinstance(entry, sympy.Basic) else sympy.Rational(entry)

    return np.asarray(np.frompyfunc(convert, 1, 1)(EXACT.lift(array)))


def _sums(left: Array, right: Array) -> Array:
    # One Add for each entry: adding term by term would take quadratic time.
    return np.array([[sympy.Add(*(row * column)) for column in right.T] for row in left], dtype=object)


# Max would compare its arguments pairwise, which takes exponential time on nested sums.
SYMBOLS = Arithmetic(
    _numbers,
    matmul=_sums,
    maximum=np.frompyfunc(lambda a, b: sympy.Max(a, b, evaluate=False), 2, 1),
    minimum=np.frompyfunc(lambda a, b: sympy.Min(a, b, evaluate=False), 2, 1),
    # lrn is left out, since it is no function of one channel.
    smooth={
        name: np.frompyfunc(sympy.Function(name), 1 + len(function.defaults), 1)
        for name, function in SMOOTH.items()
        if name != "lrn"
    },
)


def named_weights(graph: Graph) -> Weights:
    """Symbols w_layer_position_out_in (without the position when shared), and v_in for the output."""
    if graph.parameters > MAX_SYMBOLS:
        raise ExpressiveError(
            f"{graph.parameters:,} weights are too many to name. The limit is {MAX_SYMBOLS:,}."
        )
    shared_slots = {node.slot for node in graph.linears if graph.net.shared or node.size > 1}

    def matrix(slot: int, index: int, shape: tuple[int, int]) -> Array:
        if slot == graph.output.slot:
            stems = [f"v_{row}" for row in range(shape[0])] if shape[0] > 1 else ["v"]
        else:
            is_shared = slot in shared_slots and graph.slots[slot].matrices == 1
            stem = f"w_{slot}" if is_shared else f"w_{slot}_{index}"
            stems = [f"{stem}_{row}" for row in range(shape[0])]
        symbols = [[sympy.Symbol(f"{stem}_{column}") for column in range(shape[1])] for stem in stems]
        return np.array(symbols, dtype=object)

    return fill_weights(graph, matrix)


def entries(graph: Graph, inputs: Sequence[int | Indices]) -> Array:
    """The scores of these inputs, which broadcast, with F the identity."""
    shape = np.broadcast_shapes(*{np.shape(entry) for entry in inputs})
    _check_printable(graph, prod(shape), features=1)
    return scores(graph, named_weights(graph), inputs, SYMBOLS)


def score_function(graph: Graph) -> sympy.Expr:
    """The score h(x_0, ..., x_N-1), in the representation functions f_0, ..., f_M-1."""
    _check_printable(graph, 1, features=graph.templates)
    functions = [sympy.Function(f"f_{d}") for d in range(graph.templates)]

    def features(patch: int) -> Array:
        return np.array([[function(sympy.Symbol(f"x_{patch}"))] for function in functions], dtype=object)

    return run(graph, named_weights(graph), features, SYMBOLS)[0, 0]


@dataclass(frozen=True)
class _Length:
    """Counts the weights in one channel's expression, as far as the limit. A patch has so many `features`."""

    features: int

    def input(self, patch: int) -> int:
        return 0

    def linear(self, node: Linear, position: int, taps: list[int | None]) -> int:
        if node.fixed is not None:
            return len(node.fixed.T) * max((tap or 1 for tap in taps), default=1)
        columns = node.inputs[position % len(node.inputs)] // max(len(taps), 1)
        length = sum(columns * (1 + tap) if tap else self.features for tap in taps) + node.bias
        return min(length, MAX_SYMBOLS + 1)

    def map(self, node: Map, value: int) -> int:
        return value * _uses(node.activation.term, "z")

    def reduce(self, node: Reduce, position: int, members: list[int]) -> int:
        left, right = _uses(node.pooling.term, "a"), _uses(node.pooling.term, "b")
        total, *others = members
        for member in others:
            total = min(total * left + member * right, MAX_SYMBOLS + 1)
        return total


def _uses(term: OperatorTerm, variable: str) -> int:
    """How often the term writes the variable."""
    if isinstance(term, tuple):
        return _uses(term[1], variable) + _uses(term[2], variable)
    return 1 if isinstance(term, Smooth) or term == variable else 0


def _nesting(graph: Graph) -> int:
    """The most activations on one path to the scores."""
    depths = np.zeros(graph.sites + 1, int)  # The last entry takes the padding.
    for node in graph.nodes:
        depths[node.span] = depths[node.reads].max(initial=0) + isinstance(node, Map)
    return int(depths.max())


def _check_printable(graph: Graph, count: int, features: int) -> None:
    if _nesting(graph) > MAX_NESTING or count * fold(graph, _Length(features)) > MAX_SYMBOLS:
        raise ExpressiveError(
            f"the expression is too large to write out: the limit is {MAX_SYMBOLS:,} symbols and "
            f"{MAX_NESTING} activations, one inside the other. The decomposition gives it layer by layer."
        )
