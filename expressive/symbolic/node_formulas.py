"""Any graph as formulas, one for each node. A chain has shorter ones, in `symbolic`."""

from functools import reduce
from typing import Any

import numpy as np
import sympy

from expressive.checker.graph.graph import Graph
from expressive.checker.wiring.nodes import PADDING, Indices, Linear, Map, Reduce
from expressive.symbolic.named_weights import operator_expression
from expressive.symbolic.notation import Over
from expressive.symbolic.symbolic import Formula, W, alpha, gamma, j, k, t, tap, w

MOST_NODES = 60
LEGEND = (
    "h[n, j, gamma] is channel gamma at position j of step n, and the last step is the scores. "
    "w[slot, matrix, out, in] is a weight, as a weights file lists it. "
    "tap(n, j, t) is the t-th input of position j of step n, where padding is zero, and W(n, j) is "
    "its window. s is h, where those positions lie in several steps, and P is the layer's pooling. "
    "S(n, gamma) lists the input channels that a fixed matrix adds up, of the steps that are concatenated."
)
_WRITTEN_OUT = 4  # Longer windows use a big operator.

h, s = sympy.IndexedBase("h"), sympy.IndexedBase("s")


def graph_formulas(graph: Graph) -> list[Formula]:
    """The first nodes, in order."""
    formulas = [Formula(h[0, j, gamma], sympy.IndexedBase("f")[j, gamma])]
    for place, node in enumerate(graph.nodes[1:MOST_NODES], 1):
        if isinstance(node, Linear):
            right = _fixed(graph, place, node) if node.slot is None else _free(graph, place, node)
        elif isinstance(node, Map):
            right = operator_expression(node.activation, z=h[graph.owners[node.source], j, gamma])
        else:
            assert isinstance(node, Reduce)
            right = _reduced(graph, place, node)
        formulas.append(Formula(h[place, j, gamma], right))
    return formulas


def _read(graph: Graph, sites: Indices, position: Any, channel: Any) -> Any:
    """A channel of the sites, one for each position j. Where they follow no line, `position` names them."""
    owners = np.unique(graph.owners[sites[sites != PADDING]])
    if len(owners) != 1:
        return s[position, channel]
    if sites.ndim == 1 and (sites != PADDING).all():
        places = sites - graph.nodes[owners[0]].first
        start, step = int(places[0]), int(places[-1] - places[0]) // max(len(places) - 1, 1)
        if (places == start + step * np.arange(len(places))).all():
            position = start + step * j
    return h[owners[0], position, channel]


def _free(graph: Graph, place: int, node: Linear) -> Any:
    own = (node.matrices == np.arange(node.size)).all() and node.size > 1
    matrix = (
        j if own else int(node.matrices[0]) if np.ptp(node.matrices) == 0 else sympy.Function("matrix")(j)
    )
    taps = node.taps.shape[1]
    width = (max(node.inputs) - node.bias) // max(taps, 1)
    channel = (
        alpha + width * sympy.floor(gamma / (node.channels // node.groups)) if node.groups > 1 else alpha
    )
    total = w[node.slot, matrix, gamma, width * taps] if node.bias else 0
    if taps == 1:
        below = _read(graph, node.taps[:, 0], tap(place, j, 0), channel)
        total += sympy.Sum(w[node.slot, matrix, gamma, alpha] * below, (alpha, 0, width - 1))
    elif taps:
        term = w[node.slot, matrix, gamma, width * t + alpha] * _read(
            graph, node.taps, tap(place, j, t), channel
        )
        total += sympy.Sum(term, (alpha, 0, width - 1), (t, 0, taps - 1))
    return total


def _fixed(graph: Graph, place: int, node: Linear) -> Any:
    sources = (_read(graph, sites, tap(place, j, index), alpha) for index, sites in enumerate(node.taps.T))
    joined = sympy.Function("concatenated")(*sources)
    return Over(sympy.Symbol("sum"), joined, alpha, sympy.Function("S")(place, gamma))


def _reduced(graph: Graph, place: int, node: Reduce) -> Any:
    sizes = np.diff(node.bounds)
    if sizes[0] <= _WRITTEN_OUT and np.ptp(sizes) == 0:
        columns = enumerate(node.members.reshape(node.size, -1).T)
        members = (_read(graph, sites, tap(place, j, index), gamma) for index, sites in columns)
        pooled = reduce(lambda a, b: operator_expression(node.pooling, a=a, b=b), members)
    else:
        name = "sum" if node.pooling.has("additive") else node.pooling.law or "P"
        pooled = Over(sympy.Symbol(name), _read(graph, node.members[None], k, gamma), k, W(place, j))
    if not node.pooling.averaged:
        return pooled
    return pooled / (node.divisor(0) if np.ptp(node.divisors) == 0 else sympy.Function("size")(W(place, j)))
