"""The main job: universality, depth efficiency and the named ranks of one network."""

from dataclasses import dataclass

from expressive.analysis.depth import Depth, depth_from_ranks
from expressive.analysis.rank import Rank, rank_result
from expressive.analysis.result import Result, conjoin
from expressive.analysis.universality import Universality, universality
from expressive.checker.exact import Json
from expressive.checker.graph.graph import Graph, build
from expressive.checker.proof import Proof
from expressive.inputs.network import Network, network_of
from expressive.inputs.partition import named_partitions
from expressive.search.bounds import DEFAULT_EFFORT, Effort
from expressive.search.rank.strategies import RankSearch


@dataclass(frozen=True)
class Analysis(Result):
    """`ranks` has an entry for each named partition."""

    network: Network
    universality: Universality
    depth: Depth
    ranks: dict[str, Rank]

    def proof(self) -> Proof:
        parts: list[Result] = [self.depth, *self.ranks.values()]
        proofs = [part.proof() for part in parts]
        if self.network.outputs > 1:
            proofs = [conjoin(*proofs)]  # They are about one score alone, and share their facts.
        return conjoin(*self.universality.proofs, *proofs, about=build(self.network))


def analyze(graph: Graph, effort: Effort = DEFAULT_EFFORT) -> Analysis:
    """Universality is about all the scores together. Ranks and depth are about one alone."""
    search = RankSearch(build(graph.net.one_score()), effort)
    partitions = named_partitions(graph.net)
    ranks = {name: rank_result(search.graph, rows, search.best(rows)) for name, rows in partitions.items()}
    return Analysis(network_of(graph), universality(graph, effort), depth_from_ranks(search), ranks)


# The three configurations of Cohen and Shashua, side by side on one architecture.

CONFIGURATIONS = {"product": "linear", "max": "relu", "average": "relu"}  # The activation for each pooling.


@dataclass(frozen=True)
class Comparison(Result):
    """An analysis for each pooling."""

    analyses: dict[str, Analysis]


def configured(net: Network) -> dict[str, Network]:
    """The architecture in each configuration, by its pooling. A layer that pools nothing stays so."""
    skips = [layer.pooling.name == "none" for layer in net.layers]
    wiring = {"layer": [_without_operators(table) for table in net.tables]} if net.tables else {}
    networks = {}
    for pooling, activation in CONFIGURATIONS.items():
        poolings = ["none" if is_skipped else pooling for is_skipped in skips] if any(skips) else pooling
        networks[pooling] = net.replace(pooling=poolings, activation=activation, **wiring)
    return networks


def _without_operators(table: dict[str, Json]) -> dict[str, Json]:
    """A table of a layer list that takes its operators from the top of the file. A linear one stays so."""
    dropped = ("pooling",) if table.get("activation") == "linear" else ("pooling", "activation")
    return {key: value for key, value in table.items() if key not in dropped}


def compare(net: Network, effort: Effort = DEFAULT_EFFORT) -> Comparison:
    return Comparison({pooling: analyze(build(each), effort) for pooling, each in configured(net).items()})
