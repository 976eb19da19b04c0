"""How large is the separation rank of a trained function, judged on the user's own templates?"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from expressive.analysis import model_spectrum
from expressive.analysis.result import Result
from expressive.analysis.spectrum import affordable_side, float_entries, side_inputs, singular_values
from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.templates import GivenTemplates
from expressive.checker.graph.weights import Weights
from expressive.checker.proof import Proof, prove
from expressive.checker.statements import quantities
from expressive.checker.statements.bound import Bounded
from expressive.inputs.network import Network, network_of
from expressive.inputs.templates import Templates
from expressive.search.bounds import DEFAULT_EFFORT, Effort
from expressive.search.rank.minor import on_templates, side_in_balls, template_minor

DEFAULT_SIDE = 64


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
    blocks: Network = field(repr=False, compare=False)  # The grid, as a network whose patches are the blocks.
    proved: Proof = field(repr=False, compare=False)
    weights: Weights = field(repr=False)

    @property
    def user_data(self) -> tuple[str, ...]:
        return ("your templates (the patches of your images or other inputs)", "your weights")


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
        if graph.is_smooth:
            side = min(side, max(side_in_balls(graph, effort.max_side), 2))
    counts = len(rows), grid.size - len(rows)
    left, right = (
        side_inputs(grid.templates, count, min(side, effort.max_side), generator) for count in counts
    )
    sampled = on_templates(graph, weights, templates, rows, left, right)
    floats = float_entries(graph, sampled.weights, sampled.rows, sampled.left, sampled.right)
    spectrum = singular_values(floats)
    bound = template_minor(graph, weights, templates, rows, left, right, effort.seed)
    upper = grid.templates ** min(counts)
    quantity = quantities.RankOnTemplates(
        rows, weights, GivenTemplates(templates.block, EXACT.lift(templates.values))
    )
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
        blocks=grid,
        proved=prove(bound.facts, Bounded(quantity, bound.value, upper)),
        weights=weights,
    )
