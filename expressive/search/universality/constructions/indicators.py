"""A channel for each input, in recurrent and graph networks and in mixed trees. See proofs/lookup.md.

True is 1 and false is 0, but the other way round if the poolings are maxima. Inputs are numbered in order.
"""

from collections.abc import Iterable
from itertools import product

from expressive.checker.description.architectures.mixed_trees import MixedTrees
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Sparse, Weights
from expressive.checker.rules.lookup import gates_are
from expressive.numerics.rational import Rationals, plain
from expressive.numerics.sampling import fill_weights

MatrixShape = tuple[int, int]


def indicator_weights(tensor: Rationals, graph: Graph) -> Weights:
    """Weights with this tensor, for a network that has the channels which the rule `lookup` names."""
    templates, true_is_zero = range(graph.templates), gates_are(graph, "maximum")
    readers = {node.slot: node for node in graph.linears}
    # Shared steps have a channel for each run of templates: by length, then in order. The inputs come last.
    shorter_runs = (tensor.size - len(templates)) // (len(templates) - 1) if graph.shares_weights else 0
    channels = range(shorter_runs + tensor.size)

    def tests(wanted: Iterable[int]) -> Iterable[tuple[int, int]]:
        """Channel k is true on the template `wanted[k]`."""
        for channel, own in enumerate(wanted):
            yield from ((channel, each) for each in templates if (each == own) != true_is_zero)

    def unshared(slot: int, index: int) -> Iterable[tuple[int, int]]:
        """A matrix that reads a patch tests it, and any other is the identity."""
        site = int(readers[slot].taps[index % readers[slot].size, 0])
        if site >= graph.size:
            return zip(channels, channels)
        place_value = len(templates) ** (graph.size - 1 - site)
        return tests(channel // place_value % len(templates) for channel in channels)

    def shared(slot: int, index: int) -> Iterable[tuple[int, int]]:
        """Run u is the run u // M - 1, and then the template u % M. Lower layers hand the template on."""
        is_top, reads_state = readers[slot].layer == len(graph.channels) - 1, slot % 2 == 1
        if not reads_state:
            return tests(run % len(templates) for run in channels) if is_top else zip(templates, templates)
        always_true = [] if true_is_zero else list(product(templates, templates))
        longer_runs = channels[len(templates) :] if is_top else ()
        return always_true + [(run, run // len(templates) - 1) for run in longer_runs]

    def matrix(slot: int, index: int, shape: MatrixShape) -> Sparse:
        if slot == graph.output.slot:
            row = enumerate(_output_weights(graph, tensor.ravel(), true_is_zero), shorter_runs)
            return Sparse(shape, 0, tuple((0, channel, plain(weight)) for channel, weight in row if weight))
        ones = shared(slot, index) if graph.shares_weights else unshared(slot, index)
        return Sparse(shape, 0, tuple((out, into, 1) for out, into in ones))

    return fill_weights(graph, matrix)


def _output_weights(graph: Graph, entries: Rationals, true_is_zero: bool) -> Rationals:
    """The scored channels are the rows of I, or else of J - I, once for each root."""
    architecture = graph.net.architecture
    roots = len(architecture.trees) if isinstance(architecture, MixedTrees) else 1
    weights = entries.sum() / (len(entries) - 1) - entries if true_is_zero else entries
    return weights / roots
