"""The decomposition as formulas.

w[l, j, gamma, alpha] is a weight, indexed as in a weights file, and v[alpha] an output weight.
f[i, alpha] is column alpha of F on patch i. phi[l, j, gamma] is a channel of layer l before pooling,
and psi[l, n, gamma] one after it. W(l, n) is the n-th window of layer l.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from expressive.checker.legacy.old_chain import Chain, Mix, Pool
from expressive.checker.wiring.nodes import PADDING
from expressive.symbolic.named_weights import operator_expression
from expressive.symbolic.notation import GeneralizedProduct, Over

_WRITTEN_OUT = 4  # Longer windows use a big operator.
_MOST_LAYERS = 24

w, v, f, phi, psi = map(sympy.IndexedBase, ("w", "v", "f", "phi", "psi"))
j, k, n, t, alpha, gamma = sympy.symbols("j k n t alpha gamma", integer=True)
a, b, z = sympy.symbols("a b z", real=True)
sigma, P, W, tap = map(sympy.Function, ("sigma", "P", "W", "tap"))


@dataclass(frozen=True)
class Formula:
    """`left = right`, as SymPy expressions."""

    left: Any
    right: Any

    @property
    def text(self) -> str:
        return f"{sympy.sstr(self.left)} = {sympy.sstr(self.right)}"

    @property
    def latex(self) -> str:
        return f"{sympy.latex(self.left)} = {sympy.latex(self.right)}"

    @property
    def mathml(self) -> str:
        from latex2mathml.converter import convert

        return convert(self.latex, display="block")


def activation_pooling(pool: Pool) -> Any:
    """g(a, b) = P(sigma(a), sigma(b)), as a `Lambda`. An average is the sum: its weights absorb the rest."""
    left, right = (operator_expression(pool.activation, z=x) for x in (a, b))
    return sympy.Lambda((a, b), operator_expression(pool.pooling, a=left, b=right))


def has_tensor_form(graph: Chain) -> bool:
    """Whether one associative and commutative g pools every window, of tensors over disjoint patches."""
    if not graph.is_tree or len(graph.activations) > 1 or len(graph.poolings) != 1:
        return False
    # Applying g twice activates a pooled value again, which must leave it as it is.
    keeps_sign = any(graph.poolings_are(law) for law in ("product", "selects", "additive"))
    stable = graph.activations_are("identity") or (
        keeps_sign and graph.activations_are("fixes_positives", "kills_negatives")
    )
    return stable and graph.poolings_are("associative", "commutative")


def operator_formulas(graph: Chain) -> list[Formula]:
    """What g stands for, or else sigma and P, layer by layer where they differ."""
    pools = [pool for _, pool in graph.layers]
    if has_tensor_form(graph):
        g = activation_pooling(next(pool for pool in pools if pool.pools))
        return [Formula(sympy.Function("g")(a, b), g.expr)]
    formulas = []
    for pool in pools[:_MOST_LAYERS]:
        own_sigma, own_pooling = _names(graph, pool)
        formulas.append(Formula(own_sigma(z), operator_expression(pool.activation, z=z)))
        formulas += [Formula(own_pooling(a, b), operator_expression(pool.pooling, a=a, b=b))] * pool.pools
    return list(dict.fromkeys(formulas))


def layer_formulas(graph: Chain) -> list[Formula]:
    """The generalized CP or Hierarchical Tucker decomposition, from the patches to the tensor A."""
    if graph.net.tree:
        nodes = range(graph.size, min(graph.root + 1, graph.size + _MOST_LAYERS))
        formulas = [node_formula(graph, node) for node in nodes]
        return [*formulas, Formula(sympy.Symbol("A"), _score(graph, _value(graph, graph.root, alpha)))]
    formulas, below = [], f[j, alpha]
    for mix, pool in graph.layers[:_MOST_LAYERS]:
        if not graph.is_tree:
            source = tap(mix.layer, j, t)
            below = f[source, alpha] if mix.layer == 0 else psi[mix.layer - 1, source, alpha]
        formulas.append(Formula(phi[mix.layer, j, gamma], _mixed(graph, mix, j, below)))
        last = mix.layer == len(graph.layers) - 1
        if graph.is_tree:
            below = _pooled_layer(graph, pool, 0 if last else j, alpha)
        else:
            formulas.append(Formula(psi[mix.layer, n, gamma], _pooled_layer(graph, pool, n, gamma)))
            below = psi[mix.layer, 0, alpha]
    if len(graph.layers) > _MOST_LAYERS:
        below = _value(graph, graph.root, alpha)
    return [*formulas, Formula(sympy.Symbol("A"), _score(graph, below))]


def node_formula(graph: Chain, node: int) -> Formula:
    """One node's channel gamma, in terms of the nodes that it reads."""
    if node < graph.size:
        return Formula(f[node, gamma], sympy.IndexedBase("F")[sympy.Symbol(f"d_{node}"), gamma])
    mix, pool = graph.layers[graph.node_layers[node]]
    window = pool.windows[node - pool.first]
    if len(window) > _WRITTEN_OUT or not graph.is_tree:
        return Formula(_value(graph, node, gamma), _pooled_layer(graph, pool, node - pool.first, gamma))
    members = [_mixed(graph, mix, p, _value(graph, int(mix.taps[p, 0]), alpha)) for p in window]
    return Formula(
        _value(graph, node, gamma), _pooled(graph, pool, members) / _divisor(pool, node - pool.first)
    )


def _value(graph: Chain, node: int, channel: Any) -> Any:
    layer = int(graph.node_layers[node])
    return f[node, channel] if layer < 0 else psi[layer, node - graph.layers[layer][1].first, channel]


def _mixed(graph: Chain, mix: Mix, position: Any, below: Any) -> Any:
    place = (mix.layer, gamma) if graph.shared else (mix.layer, position, gamma)
    taps = mix.taps.shape[1]
    width = (mix.slot.shape(position if isinstance(position, int) else 0)[1] - mix.bias) // taps
    if mix.groups > 1:
        below = below.subs(alpha, alpha + width * sympy.floor(gamma / (mix.channels // mix.groups)))
    if taps == 1 and (mix.taps != PADDING).all():
        total = sympy.Sum(w[*place, alpha] * below.subs(t, 0), (alpha, 0, width - 1))
    else:
        total = sympy.Sum(w[*place, width * t + alpha] * below, (alpha, 0, width - 1), (t, 0, taps - 1))
    return total + w[*place, width * taps] if mix.bias else total


def _score(graph: Chain, below: Any) -> Any:
    width = graph.channels[-1]
    return sympy.Sum(v[alpha] * below, (alpha, 0, width - 1)) + (v[width] if graph.output_mix.bias else 0)


def _pooled_layer(graph: Chain, pool: Pool, window: Any, channel: Any) -> Any:
    """Any window of a layer. Short runs of neighbours are written out."""
    sizes = np.diff(pool.starts)
    size = int(sizes[0])
    if (
        size <= _WRITTEN_OUT
        and (sizes == size).all()
        and (pool.members == np.arange(len(pool.members))).all()
    ):
        pooled = _pooled(graph, pool, [phi[pool.layer, size * window + i, channel] for i in range(size)])
    else:
        tensor, member = has_tensor_form(graph), phi[pool.layer, k, channel]
        sign, body = ("g", member) if tensor else ("P", _names(graph, pool)[0](member))
        pooled = Over(sympy.Symbol(sign), body, k, W(pool.layer, window))
    return pooled / _divisor(pool, window)


def _pooled(graph: Chain, pool: Pool, members: list[Any]) -> Any:
    if has_tensor_form(graph):
        if len(members) > 1:
            return GeneralizedProduct(activation_pooling(pool), *members)
        return operator_expression(pool.activation, z=members[0])
    own_sigma, own_pooling = _names(graph, pool)
    return own_pooling(*map(own_sigma, members)) if len(members) > 1 else own_sigma(members[0])


def _divisor(pool: Pool, window: Any) -> Any:
    if not pool.pooling.averaged:
        return 1
    if isinstance(window, int) or (pool.divisors == pool.divisors[0]).all():
        return int(pool.divisors[window if isinstance(window, int) else 0])
    return sympy.Function("size")(W(pool.layer, window))


def _names(graph: Chain, pool: Pool) -> tuple[Any, Any]:
    return (
        sigma if len(graph.activations) == 1 else sympy.Function(f"sigma_{pool.layer}"),
        P if len(graph.poolings) <= 1 else sympy.Function(f"P_{pool.layer}"),
    )
