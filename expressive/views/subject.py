"""What a figure or a view of the explorer is about."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import isqrt

from expressive.analysis.overview import CONFIGURATIONS
from expressive.analysis.rank import Rank, rank_result
from expressive.checker.description.description import Description
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.errors import ExpressiveError
from expressive.inputs.flags import command_line, flag_words, listed_switches
from expressive.inputs.network import Network, network_of
from expressive.inputs.weight_bits import require_real_weights_to_draw
from expressive.numerics.distributions import DISTRIBUTIONS, random_weights
from expressive.running.progress import Progress
from expressive.search.bounds import DEFAULT_EFFORT, Effort
from expressive.search.rank.strategies import RankSearch
from expressive.views.words import headline, partition

DEFAULT_TRIALS = 200
MAX_TRIALS = 10**6
NETWORK_FILE = "network.json"
LONGEST_ARGUMENT = 8000  # Shells cap the length.
QUICK_SIDE = 256
_LEAST_SIDE = 32
_PRODUCTS_IN_A_MATRIX = 2**29


def read_effort(max_side: object, seed: object) -> Effort:
    """None stands for the default side."""
    return Effort.read(DEFAULT_EFFORT.max_side if max_side is None else max_side, seed)


@dataclass(frozen=True)
class Subject:
    """A network and a partition. The other fields matter to some figures only."""

    graph: Graph
    rows: Rows
    effort: Effort = DEFAULT_EFFORT
    weights: Weights | None = None
    witness: bool = False
    distribution: str = "uniform"
    trials: int = DEFAULT_TRIALS
    widths: tuple[int, ...] = ()
    progress: Progress = field(default=lambda done, total: None, compare=False)
    side_given: bool = False  # Whether the user chose the effort's largest side.
    real: bool = False  # Whether the inputs are real. The graph is the one on the grid all the same.

    @property
    def network(self) -> Network:
        """The network as it was described. The graph has only one of its scores."""
        alone = network_of(self.graph)
        net = alone.score.of if alone.score else alone
        return net.replace(inputs="real") if self.real else net

    def heading(self, source: str = "") -> str:
        """The network, the partition, and the `source` of the weights: all that it takes to draw it again."""
        net = network_of(self.graph)
        return "; ".join(filter(None, [headline(net), partition(net, self.rows), source]))

    def quick(self, side: int = QUICK_SIDE) -> Effort:
        """The effort for a figure of many ranks: at most this side, unless the user chose one."""
        capped = replace(self.effort, max_side=min(side, self.effort.max_side))
        return self.effort if self.side_given else capped

    def for_many_weights(self) -> Effort:
        """The same for a figure that ranks many choices of weights. Dear scores make its matrices smaller."""
        if self.graph.is_tree:  # Its matrix is compressed, and not computed score by score.
            return self.quick()
        affordable = isqrt(_PRODUCTS_IN_A_MATRIX // max(self.graph.products, 1))
        return self.quick(min(max(affordable, _LEAST_SIDE), QUICK_SIDE))

    def rank(self, earlier: RankSearch | None = None) -> Rank:
        """The bracket over all weights. What an `earlier` search of this network has found is kept."""
        if self.real:
            from expressive.analysis.real_inputs import real_rank

            return real_rank(self.graph, self.rows, None, self.effort)
        search = (earlier or RankSearch(self.graph)).with_effort(self.effort)
        return rank_result(self.graph, self.rows, search.best(self.rows))

    def chosen_weights(self) -> tuple[Weights, str]:
        """The given weights, or else the witness's or random ones, and where they come from."""
        if self.weights is not None:
            return self.weights, "the given weights"
        if not self.witness:
            require_real_weights_to_draw(self.graph.net, "choose the witness")
            source = f"random weights, {DISTRIBUTIONS[self.distribution].words}, seed {self.effort.seed}"
            return random_weights(self.graph, self.distribution, self.effort.seed), source
        witness = self.rank().witness
        if witness is None:
            raise ExpressiveError("this lower bound has no witness. Choose random weights.")
        return witness(), "the witness of the lower bound"


def command(name: str, net: Network, more: Mapping[str, object]) -> str:
    """The command with the network as flags, or as its saved file where flags cannot hold it."""
    if not listed_switches(net):
        line = command_line(name, net, more)
        if len(line) <= 2 * LONGEST_ARGUMENT:
            return line
    return shlex.join(["expressive", name, NETWORK_FILE, *flag_words(more)])


def configuration_index(net: Description) -> int | None:
    """Which of the three configurations the network has, if any."""
    activations = {layer.activation.name for layer in net.layers}
    poolings = {layer.pooling.name for layer in net.layers} - {"none"}
    for index, (pooling, activation) in enumerate(CONFIGURATIONS.items()):
        if activations == {activation} and poolings <= {pooling}:
            return index
    return None
