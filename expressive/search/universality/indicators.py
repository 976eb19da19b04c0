"""A channel for each input, in recurrent and graph networks and in mixed trees. See proofs/indicators.md."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from numpy.typing import NDArray

from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.exact import simplest
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Cell, Sparse, Weights
from expressive.numerics.sampling import fill_weights
from expressive.search.bounds import Bound
from expressive.search.legacy import LegacyEvidence, later


@dataclass(frozen=True)
class Indicators(LegacyEvidence):
    """The hypotheses are all read off the network."""

    rule = "indicators"


def indicators(graph: Graph) -> Bound | None:
    """So many channels in every layer realize every tensor, for all the scores at once.

    Hypotheses: a recurrent network, an unshared graph network or mixed trees, without an output activation.
    The activations fix positive numbers. All poolings are maxima, or all are products and minima.
    """
    net, poolings = graph.net, [layer.pooling for layer in graph.net.layers]
    is_kind = net.kind == "rnn" or (net.kind == "gnn" and not net.shared) or "trees" in net
    gates = _inverted(graph) or all(each.has("product") or each.has("minimum") for each in poolings)
    if not (is_kind and gates and graph.activations_are("fixes_positives")) or "output_activation" in net:
        return None
    if net.templates == 1:
        return None
    reason = f"a channel for each {'run of templates that may end the input' if net.shared else 'input'}"
    return Bound(_first_channel(graph, graph.size + 1), reason, later(graph, lambda: Indicators()))


def indicator_weights(graph: Graph, tensor: NDArray[Any]) -> Weights:
    """Weights with this tensor, for a network of one score that has the channels which `indicators` names."""
    templates, inverted = graph.templates, _inverted(graph)
    inputs, first = range(tensor.size), _first_channel(graph, graph.size)
    readers = {node.slot: node for node in graph.linears}

    def ones(shape: tuple[int, int], cells: Iterable[tuple[int, int]]) -> Sparse:
        return Sparse(shape, 0, tuple((out, into, 1) for out, into in cells))

    def tests(shape: tuple[int, int], wanted: Iterable[int]) -> Sparse:
        """Channel k is true on its wanted template. Under maxima, true is 0 and false is 1."""
        pairs = (
            (out, d) for out, own in enumerate(wanted) for d in range(templates) if (d == own) != inverted
        )
        return ones(shape, pairs)

    def unshared(slot: int, index: int, shape: tuple[int, int]) -> Sparse:
        node = readers[slot]
        site = int(node.taps[index % node.size, 0])
        if site >= graph.size:
            return ones(shape, zip(inputs, inputs))
        return tests(shape, (u // templates ** (graph.size - 1 - site) % templates for u in inputs))

    def shared(slot: int, index: int, shape: tuple[int, int]) -> Sparse:
        """The runs go by length, then in order. So run u is run u // M - 1, and then the template u % M."""
        node, letters, runs = readers[slot], range(templates), range(first + tensor.size)
        is_top, reads_state = node.layer == len(graph.net.layers) - 1, graph.size > 1 and slot % 2
        if not reads_state:
            return (
                tests(shape, (u % templates for u in runs)) if is_top else ones(shape, zip(letters, letters))
            )
        always = [] if inverted else [(out, into) for out in letters for into in letters]
        return ones(shape, always + [(u, u // templates - 1) for u in runs[templates:] if is_top])

    def matrix(slot: int, index: int, shape: tuple[int, int]) -> Sparse:
        if slot < len(graph.slots) - 1:
            return (shared if graph.net.shared else unshared)(slot, index, shape)
        entries, roots = (
            EXACT.lift(tensor).ravel().tolist(),
            len(getattr(graph.net.architecture, "trees", [0])),
        )
        total = Fraction(sum(entries)) / (len(entries) - 1)
        row = (Fraction(total - entry if inverted else entry) / roots for entry in entries)
        cells: list[Cell] = [(0, first + u, simplest(value)) for u, value in enumerate(row) if value]
        return Sparse(shape, 0, tuple(cells))

    return fill_weights(graph, matrix)


def _inverted(graph: Graph) -> bool:
    return all(layer.pooling.has("maximum") for layer in graph.net.layers)


def _first_channel(graph: Graph, length: int) -> int:
    """The channels that come before those of the runs of this length."""
    templates = graph.templates
    if graph.net.shared:
        return int((templates**length - templates) // (templates - 1))
    return int(templates**graph.size * (length > graph.size))
