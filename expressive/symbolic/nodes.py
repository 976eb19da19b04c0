"""Any graph as formulas, one for each node. The formulas call a node a step."""

from functools import partial, reduce

import numpy as np
import sympy
from sympy import Expr

from expressive.checker.graph.graph import Graph
from expressive.checker.wiring.nodes import PADDING, Indices, Linear, Map, Reduce
from expressive.symbolic.notation import LAYER_BY_LAYER, LONGEST_WINDOW, Equation, Over, Written
from expressive.symbolic.symbols import Index, W, alpha, applied, f, gamma, j, k, size, t, tap, w, weighted

_MOST_STEPS = 60
_LEGEND = (
    "h[n, j, gamma] is channel gamma at position j of step n, and the last step is the scores. "
    "w[slot, matrix, out, in] is a weight, as a weights file lists it. "
    "tap(n, j, t) is the t-th input of position j of step n, where padding is zero, and W(n, j) is "
    "its window. s is h, where those positions lie in several steps, and P is the layer's pooling. "
    "S(n, gamma) lists the input channels that a fixed matrix adds up, of the steps that are concatenated."
)

h, s = sympy.IndexedBase("h"), sympy.IndexedBase("s")


def write(graph: Graph) -> Written:
    """The first nodes, in order."""
    formulas = [Equation(h[0, j, gamma], f[j, gamma])]
    for step, node in enumerate(graph.nodes[1:_MOST_STEPS], 1):
        if isinstance(node, Linear):
            right = _fixed(graph, step, node) if node.slot is None else _free(graph, step, node)
        elif isinstance(node, Map):
            right = applied(node.activation, h[graph.owners[node.source], j, gamma])
        else:
            assert isinstance(node, Reduce)
            right = _reduced(graph, step, node)
        formulas.append(Equation(h[step, j, gamma], right))
    notes = [_LEGEND]
    if len(graph.nodes) > _MOST_STEPS:
        notes.append(f"Only the first {_MOST_STEPS} of {len(graph.nodes):,} steps are written out.")
    return Written(LAYER_BY_LAYER, formulas, notes)


def _read(graph: Graph, sites: Indices, position: Index, channel: Index) -> Expr:
    """A channel of what each position j reads, which is `sites[j]`.

    Evenly spaced sites of one node are written as start + stride * j. Any others are called `position`.
    """
    owners = np.unique(graph.owners[sites[sites != PADDING]])
    if len(owners) != 1:
        return s[position, channel]
    if sites.ndim == 1 and (sites != PADDING).all():
        places = sites - graph.nodes[owners[0]].first
        start, stride = int(places[0]), int(places[-1] - places[0]) // max(len(places) - 1, 1)
        if (places == start + stride * np.arange(len(places))).all():
            position = start + stride * j
    return h[owners[0], position, channel]


def _matrix_of_position(node: Linear) -> Index:
    if np.ptp(node.matrices) == 0:
        return int(node.matrices[0])
    return j if (node.matrices == np.arange(node.size)).all() else sympy.Function("matrix")(j)


def _free(graph: Graph, step: int, node: Linear) -> Expr:
    row, taps = (node.slot, _matrix_of_position(node), gamma), node.taps.shape[1]
    if taps == 0:  # A learnt constant.
        return w[*row, 0] if node.bias else 0
    width, channel = (max(node.inputs) - node.bias) // taps, alpha
    if node.groups > 1:
        channel += width * sympy.floor(gamma / (node.channels // node.groups))
    if taps == 1:
        return weighted(row, _read(graph, node.taps[:, 0], tap(step, j, 0), channel), width, node.bias)
    return weighted(row, _read(graph, node.taps, tap(step, j, t), channel), width, node.bias, taps)


def _fixed(graph: Graph, step: int, node: Linear) -> Expr:
    sources = (_read(graph, sites, tap(step, j, index), alpha) for index, sites in enumerate(node.taps.T))
    joined = sympy.Function("concatenated")(*sources)
    return Over(sympy.Symbol("sum"), joined, alpha, sympy.Function("S")(step, gamma))


def _reduced(graph: Graph, step: int, node: Reduce) -> Expr:
    lengths = np.diff(node.bounds)
    if lengths[0] <= LONGEST_WINDOW and np.ptp(lengths) == 0:
        columns = enumerate(node.members.reshape(node.size, -1).T)
        members = (_read(graph, sites, tap(step, j, index), gamma) for index, sites in columns)
        pooled = reduce(partial(applied, node.pooling), members)
    else:
        name = "sum" if node.pooling.has("additive") else node.pooling.law or "P"
        pooled = Over(sympy.Symbol(name), _read(graph, node.members[None], k, gamma), k, W(step, j))
    return pooled / (node.divisor(0) if np.ptp(node.divisors) == 0 else size(W(step, j)))
