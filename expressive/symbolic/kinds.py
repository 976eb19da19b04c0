"""Recurrent, attention and graph networks as their own few equations, whatever N is."""

import sympy
from sympy import Expr

from expressive.checker.description.architectures.cells import Cell
from expressive.checker.description.architectures.layer_list import LayerList
from expressive.checker.description.description import Description
from expressive.checker.description.layers import Layer
from expressive.checker.graph.graph import Graph
from expressive.inputs.network import steps_back
from expressive.symbolic import tables
from expressive.symbolic.notation import Equation, Written, pooled_over
from expressive.symbolic.symbols import Index, W, alpha, applied, f, gamma, j, k, w, weighted

_MOST_LAYERS, _MOST_TABLES = 8, 60
_WEIGHTS = "w[entry, matrix, out, in] is a weight, as a weights file lists it, and A the score."
_STATES = "f[j] is patch j, u[l, j] its activated input to layer l, and h[l, j] that layer's state."
_CELLS = "x[j] is patch j, and h[l, j] the state of layer l at step j. A state is zero at step -1."
_TABLES = "x[j] is patch j, and any other name is a layer. Each is zero at position -1."
_IN_TABLES = {
    "take(": "take(n, c) is entry c of the take of layer n.",
    "W(": "W(n, j) is the j-th window of layer n.",
    "size(": "size is what its average divides by.",
}

h, u, y, Q, K, V = map(sympy.IndexedBase, "huyQKV")
beta = sympy.Symbol("beta", integer=True)


def has_equations(net: Description) -> bool:
    """A recurrent tree with shared weights is one recurrent cell, so it has them too."""
    is_cell = net.shared and net.geometry == "recurrent" and net.size > 2
    return is_cell or steps_back(net) or net.kind in ("rnn", "attention", "gnn")


def write(graph: Graph) -> Written:
    """The first layers, and then the score."""
    net = graph.net
    if net.kind == "attention":
        form, legend = "self-attention", "f[j] is patch j, and y[l, j] its input to layer l."
        formulas, scored = _attention(net)
    elif net.kind == "gnn":
        form, legend = "message passing", f"{_STATES} W(j) is j with its neighbours, and V all vertices."
        formulas, scored = _message_passing(net)
    elif isinstance(net.architecture, Cell):
        form, legend = "recurrence", _CELLS
        formulas, scored = tables.of_cells(net.architecture, _MOST_LAYERS)
    elif isinstance(net.architecture, LayerList):
        formulas, scored = tables.of_list(net.architecture, _MOST_TABLES)
        used = [said for sign, said in _IN_TABLES.items() if any(sign in each.text for each in formulas)]
        form, legend = "one equation for each layer", " ".join([_TABLES, *used])
    else:
        form, legend = "recurrence", _STATES
        formulas, scored = _recurrence(net)
    score = weighted((graph.output.slot, 0, 0), scored, net.channels[-1], net.output_bias)
    if graph.output_activation:
        score = applied(graph.output_activation, score)
    notes = [f"{legend} {_WEIGHTS}"]
    if net.kind != "conv" and len(net.layers) > _MOST_LAYERS:
        notes.append(f"Only the first {_MOST_LAYERS} layers are written out. The others have the same form.")
    if len(net.tables) > _MOST_TABLES:
        notes.append(f"Only the first {_MOST_TABLES} of {len(net.tables):,} layers are written out.")
    return Written(form, [*formulas, Equation(sympy.Symbol("A"), score)], notes)


def _activated(net: Description, layer: Layer, entry: int, matrix: Index, below: Expr, width: int) -> Expr:
    row = entry, 0 if net.shared else matrix, gamma
    return applied(layer.activation, weighted(row, below, width, layer.bias))


def _layer_input(net: Description, index: int, entry: int) -> Equation:
    """u, from the patches or from the states of the layer below."""
    below = h[index - 1, j, alpha] if index else f[j, alpha]
    width = net.channels[index - 1] if index else net.templates
    return Equation(u[index, j, gamma], _activated(net, net.layers[index], entry, j, below, width))


def _pooled_pair(layer: Layer, left: Expr, right: Expr) -> Expr:
    return applied(layer.pooling, left, right) / (2 if layer.pooling.averaged else 1)


# Each of these gives the equations of the first layers, and channel alpha of what is scored.


def _recurrence(net: Description) -> tuple[list[Equation], Expr]:
    layers = net.layers if net.kind == "rnn" else net.layers[:1]
    entries_per_layer = 2 if net.size > 1 else 1  # One for the input, and one for the state before.
    formulas = []
    for index, layer in enumerate(layers[:_MOST_LAYERS]):
        entry = entries_per_layer * index
        formulas.append(_layer_input(net, index, entry))
        if net.kind == "rnn":
            formulas.append(Equation(h[index, 0, gamma], u[index, 0, gamma]))
        else:
            formulas.append(Equation(h[0, 1, gamma], _pooled_pair(layer, u[0, 0, gamma], u[0, 1, gamma])))
        if net.size > 1:
            kept = _activated(net, layer, entry + 1, j - 1, h[index, j - 1, alpha], net.channels[index])
            formulas.append(Equation(h[index, j, gamma], _pooled_pair(layer, kept, u[index, j, gamma])))
    return formulas, h[len(layers) - 1, net.size - 1, alpha]


def _message_passing(net: Description) -> tuple[list[Equation], Expr]:
    formulas = []
    for index, layer in enumerate(net.layers[:_MOST_LAYERS]):
        formulas.append(_layer_input(net, index, index))
        formulas.append(Equation(h[index, j, gamma], pooled_over(layer.pooling, u[index, k, gamma], W(j))))
    return formulas, pooled_over(net.layers[-1].pooling, h[len(net.layers) - 1, k, alpha], sympy.Symbol("V"))


def _attention(net: Description) -> tuple[list[Equation], Expr]:
    keys, matrix = net.architecture.keys, 0 if net.shared else j

    def linear(entry: int, below: Expr, width: int) -> Expr:
        return weighted((entry, matrix, gamma), below, width, bias=False)

    formulas = []
    entry, below, width = 0, f[j, alpha], net.templates
    if keys.embedding:
        formulas.append(Equation(u[0, j, gamma], linear(0, below, width)))
        entry, below, width = 1, u[0, j, alpha], keys.embedding
    position = w[entry + 1, j, gamma, 0] if keys.positions else 0
    formulas.append(Equation(y[0, j, gamma], linear(entry, below, width) + position))
    entry, width = entry + (2 if keys.positions else 1), net.channels[0]
    for index, channels in enumerate(net.channels[:_MOST_LAYERS]):
        for step, letter in enumerate((Q, K, V)):
            formulas.append(
                Equation(letter[index, j, gamma], linear(entry + step, y[index, j, alpha], width))
            )
        per_head = channels // keys.heads
        in_head = beta + (per_head * sympy.floor(alpha / per_head) if keys.heads > 1 else 0)
        term = Q[index, j, in_head] * K[index, k, in_head] * V[index, k, alpha]
        attended = sympy.Sum(term, (beta, 0, per_head - 1), (k, 0, j if keys.causal else net.size - 1))
        formulas.append(Equation(y[index + 1, j, gamma], linear(entry + 3, attended, channels)))
        entry, width = entry + 4, channels
    return formulas, y[len(net.channels), net.size - 1, alpha]
