"""A small tree with plain operators, as a program for a stack machine."""

from functools import lru_cache

import numpy as np

from expressive.checker.graph.fold import fold
from expressive.checker.graph.graph import Graph
from expressive.checker.operators.operator import ACTIVATIONS, POOLINGS
from expressive.checker.wiring.nodes import Linear, Map, Reduce
from expressive.numerics.modular import Integers

ADD, MULTIPLY, MAXIMUM = range(3)
CODES = {
    POOLINGS["sum"]: ADD,
    POOLINGS["average"]: ADD,
    POOLINGS["product"]: MULTIPLY,
    POOLINGS["max"]: MAXIMUM,
}
RECTIFIED = {ACTIVATIONS["linear"]: 0, ACTIVATIONS["relu"]: 1}

Program = tuple[list[list[int]], list[int]]  # The steps, and the patches in the order that they are read.


def has_steps(graph: Graph) -> bool:
    return (
        graph.is_tree
        and not graph.has_bias
        and graph.activations <= RECTIFIED.keys()
        and graph.poolings <= CODES.keys()
    )


@lru_cache(maxsize=8)
def steps(graph: Graph) -> tuple[Integers, list[int]]:
    """A row for each position, children first, and the order in which the patches are read.

    A row says whether the position reads a patch or the top of the stack, where its matrix starts in the flat
    weights, its channels, whether they are rectified, their divisor, and the pooling with the member before
    (-1 for a window's first member). The last row is the output map.
    """
    table, patches = fold(graph, _Steps(graph))
    return np.array(table, np.int64), patches


def largest_block(graph: Graph) -> int:
    """The most numbers that a node holds on the way up. The root's own are never all held."""
    stack: list[int] = []  # The patches under each block.
    largest, table = 0, steps(graph)[0][:-1].tolist()
    for number, (leaf, _, channels, _, _, pooling) in enumerate(table, 1):
        patches = 1 if leaf else stack.pop()
        stack.append(patches + stack.pop() if pooling >= 0 and number < len(table) else patches)
        largest = max(largest, channels * graph.templates ** min(stack[-1], 64))
    return largest


def offsets(graph: Graph) -> list[list[int]]:
    """Where each layer's matrices start in the flat weights, position by position."""
    layers: list[list[int]] = []
    start = 0
    for slot in graph.slots:
        layers.append([])
        for position in range(slot.matrices):
            layers[-1].append(start)
            start += slot.channels * slot.shape(position)[1]
    return layers


class _Steps:
    def __init__(self, graph: Graph) -> None:
        self.offsets = offsets(graph)

    def input(self, patch: int) -> Program:
        return [], [patch]

    def linear(self, node: Linear, position: int, taps: list[Program | None]) -> Program:
        [(table, patches)] = filter(None, taps)
        start = self.offsets[node.layer][node.matrices[position]]
        return [*table, [not table, start, node.channels, 0, 1, -1]], patches

    def map(self, node: Map, value: Program) -> Program:
        value[0][-1][3] = RECTIFIED[node.activation]
        return value

    def reduce(self, node: Reduce, position: int, members: list[Program]) -> Program:
        for k, (table, _) in enumerate(members):
            table[-1][4:] = node.divisor(position), CODES[node.pooling] if k else -1
        steps = [step for table, _ in members for step in table]
        return steps, [patch for _, patches in members for patch in patches]
