"""Minors on random real inputs, which may show more rank than the grid does. See proofs/real_inputs.md."""

from dataclasses import replace
from math import isqrt

import numpy as np

from expressive.checker.description.keys import MAX_TEMPLATES
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.wiring.nodes import Indices
from expressive.inputs.templates import Templates
from expressive.numerics.cost import mixed_values, work_scale
from expressive.numerics.sampling import integer_weights
from expressive.search.bounds import Bound, Effort
from expressive.search.rank.minor import on_templates, template_minor

_WORK = 2**27  # Multiplications for one minor, at the default effort.
_COST_OF_A_VALUE = 20  # For each channel of each position, in multiplications.
_FIRST_SIDE = 16
_LARGEST = 10**5  # Of a random weight or input.


def raised_by_minors(
    graph: Graph, rows: Rows, weights: Weights | None, lower: Bound, upper: int, effort: Effort
) -> Bound:
    """The better of `lower` and the minors on random templates. They grow while their rank is full."""
    work_per_entry = graph.products + _COST_OF_A_VALUE * mixed_values(graph)
    affordable = isqrt(int(_WORK * work_scale(effort.max_side)) // work_per_entry)
    largest = min(upper, effort.max_side, affordable, MAX_TEMPLATES // 2)
    generator = np.random.default_rng(effort.seed)

    def inputs(templates: range, patches: int) -> Indices:
        """[line, patch], where each patch shows a different one of these templates in every line."""
        return generator.permuted(np.tile(np.array(templates)[:, None], patches), axis=0)

    side = max(_FIRST_SIDE, 2 * lower.value)
    while lower.value < largest:
        side = min(side, largest)
        drawn = weights if weights is not None else integer_weights(graph, generator, 1, _LARGEST)
        values = generator.integers(1, _LARGEST, (2 * side, 1, graph.templates))
        templates = Templates(values, (1,) * len(graph.shape), graph.shape)
        left, right = inputs(range(side), len(rows)), inputs(range(side, 2 * side), graph.size - len(rows))
        sampled = on_templates(graph, drawn, templates, rows, left, right)
        found = template_minor(sampled, drawn, templates, rows, (left, right), effort.seed)
        lower = max(lower, replace(found, reason=f"on real inputs, {found.reason}"))
        if found.value < side:
            break
        side *= 4
    return lower
