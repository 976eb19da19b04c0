"""What rules derive, and statements are compared with.

A fact about ranks or tensors is about the network's first score.
Weights are kept as the certificate wrote them.
"""

from dataclasses import dataclass
from typing import Any, TypeVar

from .graph import Net

Rows = frozenset[int]


@dataclass(frozen=True)
class Fact:
    """Something that a rule derived about one network."""


Kind = TypeVar("Kind", bound=Fact)


class Facts(list[Fact]):
    def of(self, kind: type[Kind]) -> list[Kind]:
        return [fact for fact in self if isinstance(fact, kind)]


@dataclass(frozen=True)
class RankAtLeast(Fact):
    """The matricization has at least this rank for these weights or, without any, for some."""

    rank: int
    rows: Rows
    weights: Any = None

    def is_reached_by(self, net: Net) -> bool:
        """A network has no F of its own, so a witness's F must fit into its weights."""
        return "F" not in (self.weights or ()) or net.absorbs_features


@dataclass(frozen=True)
class TrueOnDiagonal(RankAtLeast):
    """The witness has a submatrix whose true scores are its diagonal. See proofs/routing.md."""


@dataclass(frozen=True)
class RankAtMost(Fact):
    """The matricization has at most this rank for these weights or, without any, for all."""

    rank: int
    rows: Rows
    weights: Any = None


@dataclass(frozen=True)
class RealRankAtMost(RankAtMost):
    """The bound also holds for the separation rank, where each patch is any real vector."""


@dataclass(frozen=True)
class TemplateRankAtLeast(Fact):
    """The same on given templates, which each fill a block of patches. The rows are blocks."""

    rank: int
    rows: Rows
    weights: Any
    block: Any
    templates: Any


@dataclass(frozen=True)
class DimensionAtLeast(Fact):
    """The tensors of all the scores together form a set of at least this dimension."""

    dimension: int


@dataclass(frozen=True)
class DimensionAtMost(Fact):
    dimension: int


@dataclass(frozen=True)
class RealDimensionAtLeast(Fact):
    """The dimension of the set of functions, where each patch is any real vector. The grid's may be lower."""

    dimension: int


@dataclass(frozen=True)
class RealDimensionAtMost(Fact):
    dimension: int


@dataclass(frozen=True)
class Universal(Fact):
    """So many channels in every layer, or more, realize every grid tensor, for all the scores at once."""

    channels: int


@dataclass(frozen=True)
class WidthsSuffice(Fact):
    """The network's own channels realize every grid tensor."""


@dataclass(frozen=True)
class NotUniversal(Fact):
    """Some grid tensor is out of reach, whatever the channels."""


@dataclass(frozen=True)
class SameScore(NotUniversal):
    """For all weights, these two different inputs have the same score."""

    first: list[int]
    second: list[int]


@dataclass(frozen=True)
class NoInteraction(NotUniversal):
    """For all weights, the score's mixed difference over these patches is zero."""

    patches: Rows


@dataclass(frozen=True)
class TooNarrow(Fact):
    """With at most so many channels in this layer, the submatrix is singular for all weights."""

    layer: int
    channels: int
    rows: Rows
    submatrix: Any


@dataclass(frozen=True)
class ContainedIn(Fact):
    """The network with this description realizes every grid tensor of this one."""

    description: Any
