"""A chain of layers as formulas. Of a tree, they are its generalized CP or Hierarchical Tucker decomposition.

phi[l, j, gamma] is a channel of layer l before pooling, and psi[l, n, gamma] one after it, in window n.
"""

from itertools import islice

import numpy as np
import sympy
from sympy import Expr

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.views import ChainLayer
from expressive.checker.wiring.nodes import PADDING
from expressive.symbolic.notation import (
    LAYER_BY_LAYER,
    LONGEST_WINDOW,
    Equation,
    GeneralizedProduct,
    Over,
    Written,
)
from expressive.symbolic.symbols import Index, W, alpha, applied, f, gamma, j, k, size, t, tap, weighted

MOST_STEPS = 24

# By the text that shows a symbol to be in use.
_LEGEND = {
    "w[": "w[layer, position, out, in] and v[in] are the weights; shared ones have no position.",
    "f[": "f[i, d] is input channel d of patch i. By default, it says whether the patch shows template d.",
    "phi[": "phi is a channel before pooling.",
    "psi[": "psi is a channel after pooling.",
    "A =": "A is the grid tensor, which holds the scores of all inputs.",
    "⊗_g": "⊗_g applies g to each pair of an entry on its left and one on its right.",
    "W(": "W(l, n) is the n-th window of layer l.",
    "tap(": "tap(l, j, t) is the t-th input of position j. Padding is zero.",
}

v, phi, psi = map(sympy.IndexedBase, ("v", "phi", "psi"))
n = sympy.Symbol("n", integer=True)
a, b, z = sympy.symbols("a b z", real=True)


def write(graph: Graph) -> Written:
    """The operators, and then the steps from the patches to the tensor A."""
    formulas = operator_formulas(graph) + step_formulas(graph)
    text = "\n".join(formula.text for formula in formulas)
    notes = [" ".join(meaning for sign, meaning in _LEGEND.items() if sign in text)]
    steps = sum(layer.top.size for layer in graph.chain) if graph.net.tree else len(graph.chain)
    if steps > MOST_STEPS:
        notes.append(f"Only the first {MOST_STEPS} steps are written out. The others have the same form.")
    return Written(_form(graph), formulas, notes)


def _form(graph: Graph) -> str:
    if not _has_tensor_form(graph):
        return LAYER_BY_LAYER
    deep_name = "tensor train" if graph.net.geometry == "recurrent" else "Hierarchical Tucker"
    name = "CP" if len(graph.chain) == 1 else deep_name
    return f"{name} decomposition" if graph.is_circuit else f"generalized {name} decomposition"


def _has_tensor_form(graph: Graph) -> bool:
    """Whether one associative and commutative g pools every window, of tensors over disjoint patches."""
    if not graph.is_tree or len(graph.activations) > 1 or len(graph.poolings) != 1:
        return False
    if not any(layer.pools for layer in graph.chain):  # An average may only divide one member.
        return False
    # Applying g twice activates a pooled value again, which must leave it as it is.
    keeps_sign = any(graph.poolings_are(law) for law in ("product", "selects", "additive"))
    is_relu = graph.activations_are("fixes_positives", "kills_negatives")
    is_stable = graph.activations_are("identity") or (is_relu and keeps_sign)
    return is_stable and graph.poolings_are("associative", "commutative")


def activation_pooling(layer: ChainLayer) -> sympy.Lambda:
    """g(a, b) = P(sigma(a), sigma(b)). An average is the sum: its weights absorb the rest."""
    left, right = applied(layer.activation, a), applied(layer.activation, b)
    return sympy.Lambda((a, b), applied(layer.pooling, left, right))


def operator_formulas(graph: Graph) -> list[Equation]:
    """What g stands for, or else sigma and P, layer by layer where they differ."""
    if _has_tensor_form(graph):
        g = activation_pooling(next(layer for layer in graph.chain if layer.pools))
        return [Equation(sympy.Function("g")(a, b), g.expr)]
    formulas = []
    for layer in graph.chain[:MOST_STEPS]:
        sigma, pool = _operator_names(graph, layer)
        formulas.append(Equation(sigma(z), applied(layer.activation, z)))
        if layer.pools:
            formulas.append(Equation(pool(a, b), applied(layer.pooling, a, b)))
    return list(dict.fromkeys(formulas))


def _operator_names(graph: Graph, layer: ChainLayer) -> tuple[sympy.FunctionClass, sympy.FunctionClass]:
    """sigma and P. Each has the layer's number if the layers differ in it."""
    activation = f"sigma_{layer.index}" if len(graph.activations) > 1 else "sigma"
    pooling = f"P_{layer.index}" if len(graph.poolings) > 1 else "P"
    return sympy.Function(activation), sympy.Function(pooling)


def step_formulas(graph: Graph) -> list[Equation]:
    """The first steps, and then the score. A step is a layer, or one window of a tree that the user gave."""
    last = graph.chain[-1]
    scored = _channel(graph, last.top.first, alpha)
    if graph.net.tree:
        sites = (int(site) for layer in graph.chain for site in layer.top.sites)
        formulas = [site_formula(graph, site) for site in islice(sites, MOST_STEPS)]
    else:
        formulas = [formula for layer in graph.chain[:MOST_STEPS] for formula in _of_layer(graph, layer)]
        if graph.is_tree and len(graph.chain) <= MOST_STEPS:
            scored = _window(graph, last, 0, alpha)
    bias = v[last.channels] if graph.output.bias else 0
    score = sympy.Sum(v[alpha] * scored, (alpha, 0, last.channels - 1)) + bias
    return [*formulas, Equation(sympy.Symbol("A"), score)]


def _of_layer(graph: Graph, layer: ChainLayer) -> list[Equation]:
    """phi and psi. A tree needs no psi, since the one position that reads a window writes it out."""
    index = layer.index
    if graph.is_tree:
        below = _window(graph, graph.chain[index - 1], j, alpha) if index else f[j, alpha]
        return [Equation(phi[index, j, gamma], _linear(graph, layer, j, below))]
    below = psi[index - 1, tap(index, j, t), alpha] if index else f[tap(index, j, t), alpha]
    return [
        Equation(phi[index, j, gamma], _linear(graph, layer, j, below)),
        Equation(psi[index, n, gamma], _window(graph, layer, n, gamma)),
    ]


def site_formula(graph: Graph, site: int) -> Equation:
    """Channel gamma of a patch, or of a site that a layer hands on, in terms of what it reads."""
    left = _channel(graph, site, gamma)
    if site < graph.size:
        return Equation(left, sympy.IndexedBase("F")[sympy.Symbol(f"d_{site}"), gamma])
    layer = graph.chain[graph.node_at(site).layer]
    window = site - layer.top.first
    if len(layer.windows[window]) > LONGEST_WINDOW or not graph.is_tree:
        return Equation(left, _window(graph, layer, window, gamma))
    members = [
        _linear(graph, layer, position, _channel(graph, int(layer.linear.taps[position, 0]), alpha))
        for position in layer.windows[window]
    ]
    return Equation(left, _pooled(graph, layer, members) / _divisor(layer, window))


def _channel(graph: Graph, site: int, channel: Index) -> Expr:
    node = graph.node_at(site)
    return f[site, channel] if site < graph.size else psi[node.layer, site - node.first, channel]


def _linear(graph: Graph, layer: ChainLayer, position: Index, below: Expr) -> Expr:
    """Channel gamma of a position's linear map. `below` is channel alpha of its tap t."""
    linear, taps = layer.linear, layer.linear.taps.shape[1]
    is_shared = graph.shares_weights or (graph.net.shared and not graph.net.tables)
    row = (layer.index, gamma) if is_shared else (layer.index, position, gamma)
    _, columns = graph.slots[layer.index].shape(position if isinstance(position, int) else 0)
    width = (columns - linear.bias) // taps
    if linear.groups > 1:
        below = below.subs(alpha, alpha + width * sympy.floor(gamma / (linear.channels // linear.groups)))
    if taps == 1 and (linear.taps != PADDING).all():
        return weighted(row, below.subs(t, 0), width, linear.bias)
    return weighted(row, below, width, linear.bias, taps)


def _window(graph: Graph, layer: ChainLayer, window: Index, channel: Index) -> Expr:
    """A channel of a window, pooled from phi. Short and equal runs of neighbours are written out."""
    lengths = layer.window_sizes
    length = int(lengths[0])
    are_equal_runs = (lengths == length).all() and (layer.members == np.arange(len(layer.members))).all()
    if are_equal_runs and length <= LONGEST_WINDOW:
        members = [phi[layer.index, length * window + place, channel] for place in range(length)]
        pooled = _pooled(graph, layer, members)
    elif _has_tensor_form(graph):
        pooled = Over(sympy.Symbol("g"), phi[layer.index, k, channel], k, W(layer.index, window))
    else:
        sigma, pool = _operator_names(graph, layer)
        pooled = Over(sympy.Symbol(pool.name), sigma(phi[layer.index, k, channel]), k, W(layer.index, window))
    return pooled / _divisor(layer, window)


def _pooled(graph: Graph, layer: ChainLayer, members: list[Expr]) -> Expr:
    if not _has_tensor_form(graph):
        sigma, pool = _operator_names(graph, layer)
        return pool(*map(sigma, members)) if len(members) > 1 else sigma(members[0])
    if len(members) > 1:
        return GeneralizedProduct(activation_pooling(layer), *members)
    return applied(layer.activation, members[0])


def _divisor(layer: ChainLayer, window: Index) -> Index:
    if layer.reduce is None:
        return 1
    if isinstance(window, int):
        return layer.reduce.divisor(window)
    return layer.reduce.divisor(0) if np.ptp(layer.reduce.divisors) == 0 else size(W(layer.index, window))
