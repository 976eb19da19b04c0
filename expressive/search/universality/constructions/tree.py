"""A compact realization on a pooling tree, from the root down. See proofs/lookup.md."""

import numpy as np

from expressive.checker.graph.graph import Graph
from expressive.numerics.rational import Rationals
from expressive.search.rank.restriction import inner_tree
from expressive.search.universality.constructions.blueprint import Blueprint
from expressive.search.universality.constructions.splits import split


def on_tree(graph: Graph, tensor: Rationals) -> Blueprint | None:
    """Each vertex takes the functions that its parent needs, and works out what to ask of its children."""
    placement = inner_tree(graph)
    if placement is None or not graph.activations_are("fixes_positives"):
        return None
    inner = placement.inner
    own_taps = [place.taps[0] or 0 for [place] in placement.places if place]
    tree, shared, templates = inner.tree, graph.shares_weights, graph.templates
    if shared and any(np.ptp(layer.window_sizes) or np.ptp(layer.divisors) for layer in tree.layers):
        return None
    below, is_complete = tree.patches_below(), _complete_vertices(inner)
    blueprint = Blueprint("each position computes only the functions that the next layer needs")
    # Each request is a position, and the functions that its channels must be.
    requests = [(inner.output, 0, tensor.transpose(below[tree.root]).reshape(1, -1))]
    while requests:
        linear, position, functions = requests.pop()
        vertex = int(linear.taps[position, 0])
        if vertex >= tree.patches and (functions != 0).any():
            layer, children = tree.layers[inner.node_at(vertex).layer], tree.children[vertex]
            stack = functions.reshape(-1, *(templates ** len(below[child]) for child in children))
            found = split(stack, layer, shared, [is_complete[child] for child in children], templates)
            if found is None:
                return None
            place = vertex - layer.top.first
            window = layer.windows[place][:1] if shared else layer.windows[place]
            requests += [(layer.linear, member, part) for member, part in zip(window, found.parts)]
            functions = found.coefficients * int(layer.divisors[place])
        blueprint.add_matrix(linear.layer, 0 if shared else position, functions, own_taps[linear.layer])
    return blueprint


def _complete_vertices(graph: Graph) -> dict[int, bool]:
    """For each vertex, whether only gates lie between it and its patches, so that it gives any function."""
    is_complete = dict.fromkeys(range(graph.size), True)
    for vertex, children in graph.tree.children.items():
        law = graph.chain[graph.node_at(vertex).layer].pooling.law
        is_gate = len(children) == 1 or law not in (None, "additive")
        is_complete[vertex] = is_gate and all(is_complete[child] for child in children)
    return is_complete
