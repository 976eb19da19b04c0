"""The forward pass on formal sums. See proofs/relation.md."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from ..exact import simplest
from ..graph.graph import Graph
from ..meter import spend
from ..wiring.nodes import PADDING, Indices, Linear, Map, Node, Reduce
from .symbols import STEPS_PER_TERM, ZERO, Atom, Sum, Symbols, Term, scaled

MAX_NESTED_COPIES = 32


def symbolic_scores(graph: Graph, colours: Indices) -> list[Sum]:
    """The scores before the output activation, on each input of `colours[input, site]`.

    Sites of one colour have one value, so only the first of them is computed.
    """
    run, reaches_output = _Pass(), graph.reaches_output
    values = {PADDING: ZERO}  # By colour.
    for template in np.unique(colours[:, : graph.size]).tolist():
        values[template] = run.symbols.opaque("template", template)
    for node in graph.nodes[1 : graph.nodes.index(graph.output) + 1]:
        spend(200 + len(colours) * node.size)
        live = np.flatnonzero(reaches_output[node.span])
        distinct, firsts = np.unique(colours[:, node.first + live], return_index=True)
        reads, starts = node.reads, node.starts
        for colour, first in zip(distinct.tolist(), firsts.tolist()):
            row, position = first // len(live), int(live[first % len(live)])
            read = colours[row, reads[starts[position] : starts[position + 1]]].tolist()
            spend(100 + len(read))
            values[colour] = run.site(node, position, [values[each] for each in read])
    return [values[colour] for colour in colours[:, graph.output.first].tolist()]


class _Copy(NamedTuple):
    """What a node that only copies channels, such as a concatenation, makes of one atom at one tap."""

    node: Linear
    tap: int
    atom: Atom


class _Pass:
    def __init__(self) -> None:
        self.symbols = Symbols()
        self.copies: dict[Atom, _Copy] = {}

    def site(self, node: Node, position: int, read: list[Sum]) -> Sum:
        if isinstance(node, Linear):
            return self._linear(node, position, read)
        if isinstance(node, Map):
            activate = partial(self.symbols.apply, node.activation)
            mixes_channels = node.activation.has("mixes_channels")
            return activate(*read) if mixes_channels else self._by_channel(activate, read)
        assert isinstance(node, Reduce)
        pooled = self._by_channel(partial(self.symbols.pool, node.pooling), read)
        return scaled(pooled, simplest(Fraction(1, node.divisor(position))))

    def _linear(self, node: Linear, position: int, taps: list[Sum]) -> Sum:
        spend(STEPS_PER_TERM * sum(map(len, taps)))
        terms = self._fixed_terms(node, taps) if node.slot is None else self._free_terms(node, position, taps)
        return self.symbols.sum_of(terms)

    def _free_terms(self, node: Linear, position: int, taps: list[Sum]) -> Iterator[Term]:
        """Each tap has its own columns of the matrix, which act on each atom by itself."""
        # Tied layers may part the columns of one matrix in different ways.
        matrix = node.slot, int(node.matrices[position]), len(taps), node.bias, node.groups
        if node.bias:
            yield self.symbols.atom("bias", matrix), 1
        for tap, value in enumerate(taps):
            for atom, coefficient in value:
                yield self.symbols.atom("free matrix", matrix, tap, atom), coefficient

    def _fixed_terms(self, node: Linear, taps: list[Sum]) -> Iterator[Term]:
        """A fixed matrix changes with the widths, so it is known only by its node."""
        assert node.fixed is not None
        spend(node.fixed.size // 64)
        only_copies = node.fixed.shape[1] == 1 and PADDING not in node.fixed
        for tap, value in enumerate(taps):
            for atom, coefficient in value:
                image = self.symbols.atom("fixed matrix", node.first, tap, atom)
                if only_copies:
                    self.copies[image] = _Copy(node, tap, atom)
                yield image, coefficient

    def _by_channel(self, operation: Callable[..., Sum], arguments: list[Sum], depth: int = 0) -> Sum:
        """An operation on each channel by itself. It may as well be done before channels are copied."""
        spend(sum(map(len, arguments)))
        atoms = {atom for argument in arguments for atom, _ in argument}
        nodes = {self.copies[atom].node if atom in self.copies else None for atom in atoms}
        node = nodes.pop() if len(nodes) == 1 else None
        if node is None or depth > MAX_NESTED_COPIES:
            return operation(*arguments)
        taps = [
            self._by_channel(operation, [self._at_tap(argument, tap) for argument in arguments], depth + 1)
            for tap in range(node.taps.shape[1])
        ]
        return self._linear(node, 0, taps)

    def _at_tap(self, value: Sum, tap: int) -> Sum:
        """What a tap held, given the value of the node that copies it."""
        spend(STEPS_PER_TERM * (1 + len(value)))
        terms = ((self.copies[atom], coefficient) for atom, coefficient in value)
        return frozenset((copy.atom, coefficient) for copy, coefficient in terms if copy.tap == tap)
