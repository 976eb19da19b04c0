"""A quantity lies between two bounds."""

from dataclasses import dataclass

from ..errors import require
from ..exact import Count
from ..proof import Facts, Statement
from .quantities import Dimension, LeastCut, Parameters, Rank, RankInABox, RankOnTemplates, WalkIndex
from .rival import ShallowChannelsInABox
from .tensors import RankOfTensor


@dataclass(frozen=True)
class Bounded(Statement):
    """`lower <= quantity <= upper`."""

    kind = "bound"
    quantity: (
        Rank
        | RankInABox
        | RankOnTemplates
        | RankOfTensor
        | Dimension
        | ShallowChannelsInABox
        | Parameters
        | LeastCut
        | WalkIndex
    )
    lower: Count
    upper: Count

    def allows_short_weights(self) -> bool:
        # A hidden matrix then has finitely many values, so there is no box and no dimension.
        return isinstance(self.quantity, Rank | RankOfTensor | Parameters | LeastCut | WalkIndex)

    def confirm(self, facts: Facts) -> str:
        known = [each for each in self.quantity.intervals(facts) if self.lower <= each.lower]
        require(known, "the evidence does not reach the lower bound")
        is_capped = any(each.upper is not None and each.upper <= self.upper for each in known)
        require(is_capped, "the evidence does not reach the upper bound")
        return self.quantity.sentence(facts.graph, self.lower, self.upper)
