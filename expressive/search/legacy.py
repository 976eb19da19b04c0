"""Evidence for the rules that still run on JSON."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module

from expressive.checker import facts
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Matrix, Weights
from expressive.checker.legacy.bridge import replayed
from expressive.checker.legacy.old_chain import Chain, Mix
from expressive.checker.proof import Evidence, Facts, derive
from expressive.numerics.sampling import fill_weights


@dataclass(frozen=True)
class LegacyEvidence(Evidence):
    def conclude(self, graph: Graph) -> Iterable[facts.Fact]:
        return replayed(graph, import_module("expressive.analysis.encoding").encode(self))


def later(graph: Graph, make: Callable[[], Evidence]) -> Callable[[], Facts]:
    return lambda: derive(graph, make())


def make_weights(graph: Chain, matrix: Callable[[Mix, int, tuple[int, int]], Matrix]) -> Weights:
    """Call `matrix(mix, position, shape)` for each position of a chain, or for position 0 when shared."""
    return fill_weights(graph, lambda layer, position, shape: matrix(graph.mixes[layer], position, shape))
