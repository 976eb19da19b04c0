"""How large is the separation rank of a trained function, judged on the user's own templates?"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from expressive.analysis import model_spectrum
from expressive.analysis.result import Proof, Result, Statement
from expressive.analysis.spectrum import affordable_side, float_entries, side_inputs, singular_values
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.inputs.network import Network, network_of
from expressive.inputs.templates import Templates
from expressive.search.bounds import DEFAULT_EFFORT, Bound, Count, Effort
from expressive.search.rank import ball_minor
from expressive.search.rank.minor_templates import TemplateValues, exact_values, on_templates, template_minor

DEFAULT_SIDE = 64


@dataclass(frozen=True)
class TemplateRankStatement(Statement):
    """With these weights, the matrix of scores on these templates has a rank between two bounds."""

    kind = "template_rank"
    weights: Weights
    block: tuple[int, ...]
    templates: TemplateValues
    rows: Rows
    lower: Count
    upper: Count


@dataclass(frozen=True)
class TemplateRank(Result):
    """`lower` bounds the separation rank of the function. `upper` holds only on these templates.

    `rows` are blocks of the `grid`. When the bound `fills` the submatrix, a larger one may give more.
    `spectrum` has the submatrix's singular values, and `effective_rank` the number of them that carry
    99% of its variation about the mean. Both are floating point, and prove nothing.
    """

    network: Network
    grid: tuple[int, ...]
    block: tuple[int, ...]
    templates: int
    rows: Rows
    of: Literal["weights"]
    lower: Count
    upper: Count
    probable: None
    lower_reason: str
    submatrix: tuple[int, int]
    fills: bool
    spectrum: tuple[float, ...]
    effective_rank: int
    bound: Bound = field(repr=False, compare=False)
    given: Templates = field(repr=False, compare=False)
    weights: Weights = field(repr=False)

    @property
    def user_data(self) -> tuple[str, ...]:
        return ("your templates (the patches of your images or other inputs)", "your weights")

    def proof(self) -> Proof:
        values = exact_values(self.given)
        statement = TemplateRankStatement(self.weights, self.block, values, self.rows, self.lower, self.upper)
        return Proof(self.network, statement, self.bound.evidence())


def template_rank(
    graph: Graph,
    weights: Weights,
    templates: Templates,
    rows: Rows,
    side: int | None = None,
    effort: Effort = DEFAULT_EFFORT,
) -> TemplateRank:
    """A bound from a random submatrix of at most `side` rows and columns."""
    grid, generator = templates.grid, np.random.default_rng(effort.seed)
    if side is None:
        side = min(DEFAULT_SIDE, affordable_side(graph, "To wait for one, give its side: --side 4."))
        side = (
            min(side, max(ball_minor.affordable_side(graph, effort.max_side), 2)) if graph.is_smooth else side
        )
    counts = len(rows), grid.size - len(rows)
    left, right = (
        side_inputs(grid.templates, count, min(side, effort.max_side), generator) for count in counts
    )
    sampled = on_templates(graph, weights, templates, rows, left, right)
    floats = float_entries(graph, sampled.weights, sampled.rows, sampled.left, sampled.right)
    spectrum = singular_values(floats)
    bound = template_minor(graph, weights, templates, rows, left, right, effort.seed)
    upper = grid.templates ** min(counts)
    return TemplateRank(
        network=network_of(graph),
        grid=grid.shape,
        block=templates.block,
        templates=grid.templates,
        rows=rows,
        of="weights",
        lower=bound.value,
        upper=upper,
        probable=None,
        lower_reason=bound.reason,
        submatrix=(len(left), len(right)),
        fills=bound.value == min(len(left), len(right)),
        spectrum=spectrum,
        effective_rank=model_spectrum.effective_rank(model_spectrum.singular_values(floats, centered=True)),
        bound=bound,
        given=templates,
        weights=weights,
    )
