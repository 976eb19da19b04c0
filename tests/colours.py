"""A judge of universality: each site's value as an expression in the weights, on every input."""

from itertools import product

import numpy as np

from expressive.checker.wiring.nodes import PADDING, Linear, Map


def tells_all_inputs_apart(graph):
    """Whether no two inputs give the score the same expression in the weights."""
    inputs = np.array(list(product(range(graph.templates), repeat=graph.size)))
    colours = {PADDING: np.full(len(inputs), -1)} | dict(enumerate(inputs.T))
    numbers = {}
    for node in graph.nodes[1:]:
        for position, site in enumerate(node.sites.tolist()):
            read = [colours[each] for each in graph.site_reads[site]]
            rows = np.reshape(read, (len(read), len(inputs))).T.tolist()
            names = (_expression(node, position, row) for row in rows)
            colours[site] = np.array(
                [numbers.setdefault(name, len(numbers) + graph.templates) for name in names]
            )
    return len(set(colours[graph.sites - 1].tolist())) == len(inputs)


def _expression(node, position, read):
    if isinstance(node, Map):
        return node.activation.name, *read
    if isinstance(node, Linear):
        return (node.first if node.slot is None else (node.slot, node.matrices[position], node.groups)), *read
    if node.pooling.has_any("maximum", "minimum"):
        return node.pooling.name, frozenset(read)
    is_unordered = node.pooling.has("commutative", "associative")
    return node.pooling.name, node.divisor(position), *(sorted(read) if is_unordered else read)
