"""The three configurations of Cohen and Shashua, side by side on one architecture."""

from dataclasses import dataclass
from typing import Any

from expressive.analysis.overview import Analysis, analyze
from expressive.analysis.result import Result
from expressive.checker.graph.graph import build
from expressive.inputs.network import Network
from expressive.search.bounds import DEFAULT_EFFORT, Effort

CONFIGURATIONS = {"product": "linear", "max": "relu", "average": "relu"}


@dataclass(frozen=True)
class Comparison(Result):
    """An analysis for each pooling."""

    analyses: dict[str, Analysis]


def configured(net: Network) -> dict[str, Network]:
    """The architecture in each configuration, by its pooling. A layer that pools nothing stays so."""
    idle = [layer.pooling.name == "none" for layer in net.layers]
    wiring = {}
    if tables := net.tables:
        wiring["layer"] = list(map(_without_operators, tables))
    return {
        pooling: net.replace(
            pooling=["none" if skips else pooling for skips in idle] if any(idle) else pooling,
            activation=activation,
            **wiring,
        )
        for pooling, activation in CONFIGURATIONS.items()
    }


def _without_operators(table: dict[str, Any]) -> dict[str, Any]:
    """A table of a layer list that takes its operators from the top of the file. A linear one stays so."""
    dropped = ("pooling",) if table.get("activation") == "linear" else ("pooling", "activation")
    return {key: value for key, value in table.items() if key not in dropped}


def compare(net: Network, effort: Effort = DEFAULT_EFFORT) -> Comparison:
    return Comparison({pooling: analyze(build(each), effort) for pooling, each in configured(net).items()})
