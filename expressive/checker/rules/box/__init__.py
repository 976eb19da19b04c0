"""What holds throughout a box of weights, whose intervals settle each comparison. See proofs/box.md."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...errors import require
from ...facts import BoxShape, Fact
from ...graph.graph import Graph
from ...graph.weights import Weights
from ...proof import Evidence
from .listed import Listed, rank_in_box
from .regular import shallow_box


@dataclass(frozen=True)
class Box(Evidence):
    """All weights between `lower` and `upper`.

    A listed box is run weight by weight, and bounds the rank. Any other `shape` names the reason why each
    point is a shallow network. Such a box is regular, and is read at any size.
    """

    rule = "box"
    lower: Weights
    upper: Weights
    shape: BoxShape | Listed

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        for corner in (self.lower, self.upper):
            require(corner.fit(graph), "a corner does not fit the network")
            require(corner.F is None, "a box has no F")
        if isinstance(self.shape, Listed):
            yield rank_in_box(graph, self.lower, self.upper, self.shape)
        else:
            yield shallow_box(graph, self.lower, self.upper, self.shape)
