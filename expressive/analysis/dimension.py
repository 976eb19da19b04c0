"""How many independent directions can the weights move the grid tensor in?"""

from bisect import bisect_left
from dataclasses import dataclass, field

from expressive.analysis.result import Result
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph, build
from expressive.checker.proof import Proof, prove
from expressive.checker.rules.dimension import entries
from expressive.checker.statements import quantities
from expressive.checker.statements.bound import Bounded
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network, network_of
from expressive.search.bounds import DEFAULT_EFFORT, MAX_SIDE, Bracket, Effort, Probable
from expressive.search.dimension.counts import counted_dimension, dimension_bound
from expressive.search.dimension.jacobian import affordable_inputs
from expressive.search.dimension.lower import raised_by_jacobians

_SMALL_GRID = 256


@dataclass(frozen=True)
class Dimension(Result):
    """`lower <= dimension <= upper`, for all the scores together. `entries` counts those of their tensors."""

    network: Network
    lower: Count
    upper: Count
    probable: Probable | None
    parameters: Count
    entries: Count
    lower_reason: str
    upper_reason: str
    advice: str | None
    proved: Proof = field(repr=False, compare=False)


def dimension(graph: Graph, effort: Effort = DEFAULT_EFFORT, real: bool = False) -> Dimension:
    """The dimension is the rank of the Jacobian at almost all weights."""
    upper = dimension_bound(graph)
    if upper is None:
        cause = "With ReLU or max, the Jacobian's rank differs from one region of weights to the next."
        if graph.is_smooth:
            cause = "This one has a smooth activation, such as tanh, so its Jacobian is irrational."
        raise ExpressiveError(
            f"the dimension is computed for polynomial networks, such as linear with product pooling. {cause}"
        )
    bracket = raised_by_jacobians(graph, Bracket(counted_dimension(upper), upper), effort)
    return dimension_result(graph, bracket, effort, real)


def dimension_result(graph: Graph, bracket: Bracket, effort: Effort, real: bool) -> Dimension:
    lower, upper = bracket.lower, bracket.upper
    return Dimension(
        network=network_of(graph).replace(inputs="real") if real else network_of(graph),
        lower=lower.value,
        upper=upper.value,
        probable=None if bracket.closed else bracket.probable,
        parameters=graph.parameters,
        entries=entries(graph),
        lower_reason=lower.reason,
        upper_reason=upper.reason,
        advice=None if bracket.closed else _advice(graph, upper.value, effort),
        proved=prove(bracket.facts, Bounded(quantities.Dimension(real), lower.value, upper.value)),
    )


def _advice(graph: Graph, upper: int, effort: Effort) -> str | None:
    """What a larger --max-side buys, if the Jacobian lacked some weights or some inputs."""

    def suffices(side: int) -> bool:
        return side >= graph.parameters and affordable_inputs(graph, Effort(side)) >= min(upper, side)

    if suffices(effort.max_side):
        return None
    if suffices(MAX_SIDE):
        return f"The whole Jacobian needs --max-side {bisect_left(range(MAX_SIDE), True, key=suffices)}."
    advice = "The whole Jacobian is too large to build."
    return f"{advice} A larger --max-side may raise the bound." if effort.max_side < MAX_SIDE else advice


def least_full_width(graph: Graph, effort: Effort = DEFAULT_EFFORT) -> Probable | None:
    """The least width, the same in all layers, that gives a small unshared circuit full dimension.

    No narrower network is universal: by the proved upper bound (the failure is then 0), or else very
    probably by the Jacobian. The dimension grows with the width, so only the last one passed over matters.
    """
    full = entries(graph)
    if not graph.is_circuit or graph.shares_weights or max(graph.size, full) > _SMALL_GRID:
        return None

    def widened(width: int) -> Graph:
        return build(graph.net.with_channels(width))

    def may_be_full(width: int) -> bool:
        bound = dimension_bound(widened(width))
        return bound is not None and bound.value == full

    too_narrow = bisect_left(range(1, full + 1), True, key=may_be_full)
    failure = 0.0
    for width in range(too_narrow + 1, full + 1):
        found = dimension(widened(width), effort)
        if found.lower == full:
            return Probable(width, failure)
        if found.probable is None:
            break
        failure = found.probable.failure
    return None
