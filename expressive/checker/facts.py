"""What a rule can conclude about a network. A fact about ranks or tensors is about its first score.

These are plain data. One counts only inside `Facts`, which nothing but a rule can fill.
"""

from dataclasses import dataclass
from typing import Literal

from .description.description import Description
from .graph.graph import Graph
from .graph.partition import Rows
from .graph.short_weights import are_allowed
from .graph.templates import GivenTemplates
from .graph.weights import Weights


@dataclass(frozen=True)
class Fact:
    """The base of them all."""

    def survives_short_weights(self, graph: Graph) -> bool:
        """Whether it still holds under the network's `weight_bits`. A rule may have assumed any reals."""
        return False


@dataclass(frozen=True)
class ForAllWeights(Fact):
    """What holds for all weights holds for the short ones."""

    def survives_short_weights(self, graph: Graph) -> bool:
        return True


# Ranks.


@dataclass(frozen=True)
class RankAtLeast(Fact):
    """The matricization has at least this rank for these weights or, without any, for some.

    A rule that writes no weights may still know that its witness `is_short`: that it obeys `weight_bits`.
    """

    rank: int
    rows: Rows
    weights: Weights | None = None
    is_short: bool = False

    def is_reached_by(self, graph: Graph) -> bool:
        """A network has no F of its own, so a witness's F must fit into its weights."""
        return self.weights is None or self.weights.F is None or graph.absorbs_features

    def survives_short_weights(self, graph: Graph) -> bool:
        return self.is_short if self.weights is None else are_allowed(graph, self.weights)


@dataclass(frozen=True)
class TrueOnDiagonal(RankAtLeast):
    """The witness has a submatrix whose true scores are its diagonal. See proofs/routing.md."""


@dataclass(frozen=True)
class RankAtMost(ForAllWeights):
    """The matricization has at most this rank for these weights or, without any, for all, with any F.

    Under `weight_bits`, that means all short weights, which have no F.
    """

    rank: int
    rows: Rows
    weights: Weights | None = None


@dataclass(frozen=True)
class RealRankAtMost(RankAtMost):
    """For all weights, it also bounds the separation rank, where each patch is any real vector."""


@dataclass(frozen=True)
class TemplateRankAtLeast(Fact):
    """These weights have at least this rank on given templates. The rows are blocks of patches."""

    rank: int
    rows: Rows
    weights: Weights
    templates: GivenTemplates


@dataclass(frozen=True)
class RankInBox(Fact):
    """On a box of positive volume, the rank is within these bounds, and the score feels so many patches."""

    lower: int
    upper: int | None
    rows: Rows
    patches: int


# Dimensions.


@dataclass(frozen=True)
class DimensionAtLeast(Fact):
    """The tensors of all the scores together form a set of at least this dimension."""

    dimension: int


@dataclass(frozen=True)
class DimensionAtMost(ForAllWeights):
    dimension: int


@dataclass(frozen=True)
class RealDimensionAtLeast(Fact):
    """The dimension of the set of functions, where each patch is any real vector. The grid's may be lower."""

    dimension: int


@dataclass(frozen=True)
class RealDimensionAtMost(Fact):
    dimension: int


# Which tensors are realized.


@dataclass(frozen=True)
class Universal(Fact):
    """This width, or more, realizes every grid tensor, for all the scores at once.

    It is that of every layer or, where widths grow by a factor, of the narrowest. See graph/widening.py.
    """

    channels: int


@dataclass(frozen=True)
class WidthsSuffice(Fact):
    """The network's own channels realize every grid tensor."""


@dataclass(frozen=True)
class RelatedScores(ForAllWeights):
    """For all weights and any channels, the scores of these different inputs times the coefficients sum to 0.

    That is before the output activation, and after it too if it `binds_output`. No coefficient is 0.
    """

    inputs: tuple[tuple[int, ...], ...]
    coefficients: tuple[int, ...]
    binds_output: bool


@dataclass(frozen=True)
class NoInteraction(ForAllWeights):
    """For all weights and any channels, the score's mixed difference over these patches is zero. M > 1.

    That is after the output activation if it `binds_output`, and else before it.
    """

    patches: Rows
    binds_output: bool


@dataclass(frozen=True)
class Contains(Fact):
    """The network realizes every grid tensor of this other one."""

    other: Description


# Depth.

ShallowShape = Literal["constant", "additive", "maximum", "product", "signed"]
BoxShape = Literal["order", "additive", "product", "dead", "pattern"]


@dataclass(frozen=True)
class ExponentialRank(Fact):
    """Some weights give each large member of the family a rank of at least 2^(N^c) - 2, with c > 0."""


@dataclass(frozen=True)
class PolynomialRank(ForAllWeights):
    """On every partition of each member of the family, the rank is at most a fixed polynomial in N."""


@dataclass(frozen=True)
class NotAdditive(Fact):
    """Some weights give no sum of one-patch functions: here, or in each large member of the family."""

    in_family: bool


@dataclass(frozen=True)
class ShallowForm(ForAllWeights):
    """Each score of each member of the family has this form. See proofs/family.md."""

    form: ShallowShape


@dataclass(frozen=True)
class ShallowBox(Fact):
    """Every point of a box of positive volume equals a small shallow network. See proofs/box.md."""

    shape: BoxShape
    feels_every_patch: bool
