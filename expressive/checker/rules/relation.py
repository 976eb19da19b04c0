"""A few inputs whose scores are linearly dependent, whatever the weights. See proofs/relation.md.

The network is run on symbols. Here a shared kernel of 2 is followed by an activation and a sum, and [xy] is
the activation's value on the templates x and y:

    f(00000) = 4 [00]
    f(00100) = 2 [00] +   [01] +   [10]        so   f(00000) + f(01010) = 2 f(00100)
    f(01010) =          2 [01] + 2 [10]
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arithmetic.symbolic_pass import symbolic_scores
from ..arithmetic.symbols import ZERO, collected, scaled
from ..errors import TooLarge, require
from ..facts import Fact, RelatedScores
from ..graph.colours import largest_batch, site_colours
from ..graph.graph import Graph
from ..graph.partition import require_below
from ..proof import Evidence

MAX_COEFFICIENT = 2**53  # JSON holds smaller integers exactly.
MAX_SPELLED_PATCHES = 16
MAX_SPELLED_INPUTS = 4


@dataclass(frozen=True)
class ScoreRelation(Evidence):
    """Different inputs, each a template for every patch. Times the coefficients, their scores add up to 0.

    These are the scores before the output activation, if there is one.
    """

    rule = "relation"
    inputs: tuple[tuple[int, ...], ...]
    coefficients: tuple[int, ...]

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        require(0 < len(self.inputs) == len(self.coefficients), "each input needs a coefficient")
        require(
            all(0 < abs(each) < MAX_COEFFICIENT for each in self.coefficients),
            "a coefficient is 0, or too long",
        )
        are_whole = all(len(each) == graph.size for each in self.inputs)
        require(are_whole, "an input needs a template for each patch")
        require(len(set(self.inputs)) == len(self.inputs), "an input is listed twice")
        inputs = require_below(np.array(self.inputs, np.int64), graph.templates, "a template")
        if largest_batch(graph) < len(inputs):
            raise TooLarge("the network is too large to colour")
        colours = site_colours(graph, inputs)
        # Inputs of one colour cancel without symbols, which is far quicker on a large network.
        if collected(zip(colours[:, graph.output.first].tolist(), self.coefficients)):
            scores = map(scaled, symbolic_scores(graph, colours), self.coefficients)
            require(collected(term for score in scores for term in score) == ZERO, "the scores do not cancel")
        yield RelatedScores(self.inputs, self.coefficients, self.is_collision or graph.has_plain_scores)

    @property
    def is_collision(self) -> bool:
        """Whether it says that two inputs have the same score. Every output activation keeps that."""
        return len(self.inputs) == 2 and sum(self.coefficients) == 0

    @property
    def reason(self) -> str:
        is_short = len(self.inputs[0]) <= MAX_SPELLED_PATCHES and len(self.inputs) <= MAX_SPELLED_INPUTS
        if self.is_collision:
            return f"{self._pair(is_short)} always have the same score"
        if is_short:
            return f"the scores f always obey {self._side(1)} = {self._side(-1)}"
        if len(self.inputs) == 1:
            return "one input always has the score 0"
        return f"the scores of {len(self.inputs):,} inputs always obey one linear equation"

    def _pair(self, is_short: bool) -> str:
        first, second = self.inputs
        if is_short:
            return f"the inputs [{_listed(first)}] and [{_listed(second)}]"
        differing = np.flatnonzero(np.not_equal(first, second)).tolist()
        if len(differing) == 1:
            return f"two inputs that differ at patch {differing[0]}"
        if len(differing) == 2:
            return f"two inputs that differ at patches {differing[0]} and {differing[1]}"
        return f"two inputs that differ at {len(differing):,} patches"

    def _side(self, sign: int) -> str:
        """The terms whose coefficients have this sign."""
        terms = [
            f"f({_listed(templates)})" if abs(factor) == 1 else f"{abs(factor)} f({_listed(templates)})"
            for templates, factor in zip(self.inputs, self.coefficients)
            if factor * sign > 0
        ]
        return " + ".join(terms) or "0"


def _listed(templates: tuple[int, ...]) -> str:
    return ",".join(map(str, templates))
