"""The best lower bound on the dimension: from the network's own Jacobian, or from a narrower network's."""

from bisect import bisect_left
from functools import cache, partial

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.widening import least_channels
from expressive.checker.proof import derive
from expressive.checker.rules.embed import Embed
from expressive.numerics.cost import work_scale
from expressive.search.bounds import Bound, Bracket, Effort
from expressive.search.containment import find_containment
from expressive.search.dimension.jacobian import affordable_inputs, jacobian_rank
from expressive.search.rank.restriction import narrower_version

_MOST_SITES = 2**15  # Each site takes time however narrow it is, so narrowing more sites saves too little.


def raised_by_jacobians(graph: Graph, bracket: Bracket, effort: Effort) -> Bracket:
    """Hypothesis: the network is polynomial. A Jacobian is built only if it may raise the lower bound."""
    upper = bracket.upper.value
    most, inputs = min(upper, effort.max_side), affordable_inputs(graph, effort)
    if max(inputs, bracket.lower.value) < most and graph.sites <= _MOST_SITES * work_scale(effort.max_side):
        bracket = bracket.raised(_from_narrower(graph, bracket, effort))
    if bracket.closed or inputs <= bracket.lower.value:
        return bracket
    lower, probable = jacobian_rank(graph, upper, effort)
    is_probable = probable is not None and probable.value >= bracket.lower.value
    return Bracket(max(lower, bracket.lower), bracket.upper, probable if is_probable else None)


def _from_narrower(graph: Graph, bracket: Bracket, effort: Effort) -> Bound | None:
    """A narrower network has time for more inputs, but fewer weights to vary.

    The narrowest one that has weights to spare is taken. All wider networks choose that same one, so adding
    channels to them does not lower the bound.
    """
    narrowed = cache(partial(narrower_version, graph))

    def has_weights_to_spare(width: int) -> bool:
        inner = narrowed(width)
        return inner is not None and inner.parameters >= affordable_inputs(inner, effort)

    step = least_channels(graph)
    widths = range(step, max(graph.channels), step)
    place = bisect_left(widths, True, key=has_weights_to_spare)
    inner = narrowed(widths[place]) if place < len(widths) else None
    if inner is None or affordable_inputs(inner, effort) <= bracket.lower.value:
        return None
    contained = find_containment(graph, inner)
    if contained is None:
        return None
    found, _ = jacobian_rank(inner, bracket.upper.value, effort)
    reason = f"in the network of at most {widths[place]} channels that this one contains, {found.reason}"
    return Bound(found.value, reason, lambda: derive(graph, Embed(found.facts, contained.places)))
