"""Entries of the grid tensor as SymPy expressions in named weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy

from expressive.checker.arithmetic.arithmetic import EXACT, Arithmetic, Array
from expressive.checker.arithmetic.forward import run, scores
from expressive.checker.graph.fold import fold
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Weights
from expressive.checker.operators.operator import SMOOTH, Operator
from expressive.checker.operators.terms import Smooth, Term, compute
from expressive.checker.wiring.nodes import Linear, Map, Reduce
from expressive.errors import ExpressiveError
from expressive.numerics.sampling import fill_weights

MAX_SYMBOLS = 200_000
MAX_NESTING = 40  # SymPy prints by recursion.


def _numbers(array: Array) -> Array:
    def convert(x: Any) -> Any:
        return x if isinstance(x, sympy.Basic) else sympy.Rational(x.numerator, x.denominator)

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
    smooth={
        name: np.frompyfunc(sympy.Function(name), 1, 1) for name, (_, given) in SMOOTH.items() if not given
    }
    | {"elu": np.frompyfunc(sympy.Function("elu"), 2, 1)},
)


def operator_expression(operator: Operator, **values: Any) -> Any:
    if operator.smooth:
        return sympy.Function(operator.name.partition("(")[0])(values["z"])
    operations = {"add": sympy.Add, "mul": sympy.Mul, "max": sympy.Max, "min": sympy.Min}
    return compute(operator.term, values, operations, lambda x: sympy.Rational(x.numerator, x.denominator))


def named_weights(graph: Graph) -> Weights:
    """Symbols w_layer_position_out_in (without the position when shared), and v_in for the output."""
    if graph.parameters > MAX_SYMBOLS:
        raise ExpressiveError(
            f"{graph.parameters:,} weights are too many to name. The limit is {MAX_SYMBOLS:,}."
        )

    shared = {node.slot for node in graph.linears if graph.net.shared or node.size > 1}

    def matrix(slot: int, index: int, shape: tuple[int, int]) -> Array:
        stem = f"w_{slot}" if slot in shared and graph.slots[slot].matrices == 1 else f"w_{slot}_{index}"
        names = [f"{stem}_{o}_{i}" for o, i in np.ndindex(shape)]
        if slot == len(graph.slots) - 1:
            names = [f"v_{o}_{i}" if shape[0] > 1 else f"v_{i}" for o, i in np.ndindex(shape)]
        return np.array([sympy.Symbol(name) for name in names], dtype=object).reshape(shape)

    return fill_weights(graph, matrix)


def entries(graph: Graph, inputs: Sequence[Any]) -> Array:
    """The scores of these inputs, which broadcast, with F the identity."""
    _check_printable(graph, int(np.prod(np.broadcast_shapes(*{np.shape(entry) for entry in inputs}))), 1)
    return scores(graph, named_weights(graph), inputs, SYMBOLS)


def score_function(graph: Graph) -> Any:
    """The score h(x_0, ..., x_N-1), in the representation functions f_0, ..., f_M-1."""
    _check_printable(graph, 1, graph.templates)
    functions = [sympy.Function(f"f_{d}") for d in range(graph.templates)]

    def features(patch: int) -> Array:
        return np.array([[function(sympy.Symbol(f"x_{patch}"))] for function in functions], dtype=object)

    return run(graph, named_weights(graph), features, SYMBOLS)[0, 0]


class _Length:
    """The number of weights written in one channel's expression."""

    def __init__(self, features: int) -> None:
        self.features = features

    def input(self, patch: int) -> int:
        return 0

    def linear(self, node: Linear, position: int, taps: list[int]) -> int:
        if node.fixed is not None:
            return len(node.fixed.T) * max(1, *taps)
        columns = node.inputs[position % len(node.inputs)] // max(len(taps), 1)
        return min(
            sum(columns * (1 + tap) if tap else self.features for tap in taps) + node.bias, MAX_SYMBOLS + 1
        )

    def map(self, node: Map, value: int) -> int:
        return value * _uses(node.activation.term, "z")

    def reduce(self, node: Reduce, position: int, members: list[int]) -> int:
        total, *others = members
        for member in others:
            left, right = (_uses(node.pooling.term, name) for name in "ab")
            total = min(total * left + member * right, MAX_SYMBOLS + 1)
        return total


def _uses(term: Term, variable: str) -> int:
    if isinstance(term, Smooth):
        return 1
    return (
        _uses(term[1], variable) + _uses(term[2], variable) if isinstance(term, tuple) else term == variable
    )


def _check_printable(graph: Graph, count: int, features: int) -> None:
    if len(graph.maps) > MAX_NESTING or count * fold(graph, _Length(features)) > MAX_SYMBOLS:  # type: ignore[arg-type]
        raise ExpressiveError(
            f"the expression is too large to write out: the limit is {MAX_SYMBOLS:,} symbols and "
            f"{MAX_NESTING} layers. The decomposition gives it layer by layer."
        )
