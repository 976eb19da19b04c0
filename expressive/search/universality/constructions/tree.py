"""A compact realization on a pooling tree, from the root down. See proofs/table.md."""

import numpy as np

from expressive.checker.legacy.old_chain import Chain
from expressive.numerics.rational import Rationals
from expressive.search.rank.restriction import inner_tree
from expressive.search.universality.constructions.blueprint import Blueprint
from expressive.search.universality.constructions.splits import split


def on_tree(graph: Chain, tensor: Rationals) -> Blueprint | None:
    """Each node takes the functions that its parent needs, and works out what to ask of its children."""
    if (inner := inner_tree(graph)) is None or not graph.activations_are("fixes_positives"):
        return None
    tree, restriction = inner
    taps = [place.taps[0] or 0 for [place] in restriction.places if place]
    shared, templates = graph.shared, graph.templates
    if shared and any(np.ptp(np.diff(pool.starts)) or np.ptp(pool.divisors) for _, pool in tree.layers):
        return None
    below, complete = tree.patches_below(), _complete(tree)
    blueprint = Blueprint("each node keeps only the functions of its patches that its parent needs")
    pending = [(tree.output_mix, 0, tensor.transpose(below[tree.root]).reshape(1, -1))]
    while pending:
        mix, position, functions = pending.pop()
        node = int(mix.taps[position, 0])
        if node >= tree.size and (functions != 0).any():
            lower, pool = tree.layers[tree.node_layers[node]]
            children = tree.children[node]
            stack = functions.reshape(-1, *(templates ** len(below[child]) for child in children))
            found = split(stack, pool, shared, [complete[child] for child in children], templates)
            if found is None:
                return None
            window = pool.windows[node - pool.first][: 1 if shared else None]
            pending += [(lower, member, part) for member, part in zip(window, found.parts)]
            functions = found.coefficients * pool.divisor(node)
        blueprint.add_matrix(mix.layer, 0 if shared else position, functions, taps[mix.layer])
    return blueprint


def _complete(tree: Chain) -> list[bool]:
    """For each node, whether only gates lie between it and its patches."""
    complete = [True] * tree.size
    for node, children in enumerate(tree.children[tree.size :], tree.size):
        law = tree.layers[tree.node_layers[node]][1].pooling.law
        gate = len(children) == 1 or law not in (None, "additive")
        complete.append(gate and all(complete[child] for child in children))
    return complete
