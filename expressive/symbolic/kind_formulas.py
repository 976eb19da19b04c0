"""Recurrent, attention and graph networks as their own few equations, whatever N is."""

from collections.abc import Iterator
from typing import Any

import sympy

from expressive.checker.description.description import Description
from expressive.checker.description.layers import Layer
from expressive.checker.graph.graph import Graph
from expressive.symbolic.named_weights import operator_expression
from expressive.symbolic.notation import Over
from expressive.symbolic.symbolic import Formula, W, alpha, f, gamma, j, k, w

FORMS = {"rnn": "recurrence", "attention": "self-attention", "gnn": "message passing"}
MOST_LAYERS = 8

_WEIGHTS = "w[entry, matrix, out, in] is a weight, as a weights file lists it, and A the score."
_STATES = "f[j] is patch j, u[l, j] its activated input to layer l, and h[l, j] that layer's state."
LEGENDS = {
    "recurrence": f"{_STATES} {_WEIGHTS}",
    "message passing": f"{_STATES} W(j) is j with its neighbours, and V all vertices. {_WEIGHTS}",
    "self-attention": f"f[j] is patch j, and y[l, j] its input to layer l. {_WEIGHTS}",
}

h, u, y, Q, K, V = map(sympy.IndexedBase, "huyQKV")
beta = sympy.Symbol("beta", integer=True)


def form_of(net: Description) -> str | None:
    """The name of the equations that this network has here, if any."""
    is_cell = net.shared and net.geometry == "recurrent" and net.size > 2
    return FORMS.get("rnn" if is_cell else net.kind)


def kind_formulas(graph: Graph) -> list[Formula]:
    """The first layers, then the score."""
    net = graph.net
    write = {"attention": _attention, "gnn": _message_passing}.get(net.kind, _recurrence)
    *formulas, scored = write(net)
    output = _times(len(graph.slots) - 1, 0, 0, scored.right, net.channels[-1], net.output_bias)
    if activation := net.architecture.output_activation:
        output = operator_expression(activation, z=output)
    return [*formulas, Formula(sympy.Symbol("A"), output)]


def _times(entry: int, matrix: Any, row: Any, below: Any, width: int, bias: bool = False) -> Any:
    """A row of a matrix, times the channels alpha of what is `below`."""
    total = sympy.Sum(w[entry, matrix, row, alpha] * below, (alpha, 0, width - 1))
    return total + w[entry, matrix, row, width] if bias else total


def _unit(net: Description, layer: Layer, entry: int, matrix: Any, below: Any, width: int) -> Any:
    mixed = _times(entry, 0 if net.shared else matrix, gamma, below, width, layer.bias)
    return operator_expression(layer.activation, z=mixed)


def _fed(net: Description, index: int, entry: int) -> Formula:
    below, width = (
        (h[index - 1, j, alpha], net.channels[index - 1]) if index else (f[j, alpha], net.templates)
    )
    return Formula(u[index, j, gamma], _unit(net, net.layers[index], entry, j, below, width))


def _recurrence(net: Description) -> Iterator[Formula]:
    layers = net.layers if net.kind == "rnn" else net.layers[:1]
    for index, layer in enumerate(layers[:MOST_LAYERS]):

        def pooled(a: Any, b: Any, layer: Layer = layer) -> Any:
            return operator_expression(layer.pooling, a=a, b=b) / (2 if layer.pooling.averaged else 1)

        yield _fed(net, index, index * min(net.size, 2))
        if net.kind == "rnn":
            yield Formula(h[index, 0, gamma], u[index, 0, gamma])
        else:
            yield Formula(h[0, 1, gamma], pooled(u[0, 0, gamma], u[0, 1, gamma]))
        if net.size > 1:
            kept = _unit(net, layer, 2 * index + 1, j - 1, h[index, j - 1, alpha], net.channels[index])
            yield Formula(h[index, j, gamma], pooled(kept, u[index, j, gamma]))
    yield Formula(None, h[len(layers) - 1, net.size - 1, alpha])


def _message_passing(net: Description) -> Iterator[Formula]:
    def pooled(layer: Layer, member: Any, window: Any) -> Any:
        name = "sum" if layer.pooling.has("additive") else layer.pooling.law or layer.pooling.name
        size = sympy.Function("size")(window) if layer.pooling.averaged else 1
        return Over(sympy.Symbol(name), member, k, window) / size

    for index, layer in enumerate(net.layers[:MOST_LAYERS]):
        yield _fed(net, index, index)
        yield Formula(h[index, j, gamma], pooled(layer, u[index, k, gamma], W(j)))
    yield Formula(None, pooled(net.layers[-1], h[len(net.layers) - 1, k, alpha], sympy.Symbol("V")))


def _attention(net: Description) -> Iterator[Formula]:
    keys, matrix = net.architecture.keys, 0 if net.shared else j
    entry, below, width = 0, f[j, alpha], net.templates
    if keys.embedding:
        yield Formula(u[0, j, gamma], _times(0, matrix, gamma, below, width))
        entry, below, width = 1, u[0, j, alpha], keys.embedding
    learnt = w[entry + 1, j, gamma, 0] if keys.positions else 0
    yield Formula(y[0, j, gamma], _times(entry, matrix, gamma, below, width) + learnt)
    entry, width = entry + 1 + keys.positions, net.channels[0]
    for index, channels in enumerate(net.channels[:MOST_LAYERS]):
        for offset, image in enumerate((Q, K, V)):
            yield Formula(
                image[index, j, gamma], _times(entry + offset, matrix, gamma, y[index, j, alpha], width)
            )
        share = channels // keys.heads
        own = beta + (share * sympy.floor(alpha / share) if keys.heads > 1 else 0)
        term = Q[index, j, own] * K[index, k, own] * V[index, k, alpha]
        attended = sympy.Sum(term, (beta, 0, share - 1), (k, 0, j if keys.causal else net.size - 1))
        yield Formula(y[index + 1, j, gamma], _times(entry + 3, matrix, gamma, attended, channels))
        entry, width = entry + 4, channels
    yield Formula(None, y[len(net.channels), net.size - 1, alpha])
