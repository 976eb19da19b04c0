"""A small tree with plain operators, as a program for a stack machine whose stack holds blocks."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from expressive.checker.counts import input_count
from expressive.checker.graph.fold import fold
from expressive.checker.graph.graph import Graph
from expressive.checker.operators.operator import ACTIVATIONS, POOLINGS
from expressive.checker.wiring.nodes import Linear, Map, Reduce
from expressive.numerics.primes import Integers

NO_POOLING, ADD, MULTIPLY, MAXIMUM = -1, 0, 1, 2
CODES = {
    POOLINGS["sum"]: ADD,
    POOLINGS["average"]: ADD,
    POOLINGS["product"]: MULTIPLY,
    POOLINGS["max"]: MAXIMUM,
}
RECTIFIED = {ACTIVATIONS["linear"]: False, ACTIVATIONS["relu"]: True}


class Step(NamedTuple):
    """One position. It reads the next patch or else the top of the stack, and pushes what it makes."""

    reads_patch: bool
    start: int  # Of its matrix, in the flat weights.
    channels: int
    rectified: bool = False
    divisor: int = 1
    pooling: int = NO_POOLING  # With the members before it in its window.


READS_PATCH, START, POOLING = map(Step._fields.index, ("reads_patch", "start", "pooling"))


class Program(NamedTuple):
    steps: list[Step]
    patches: list[int]  # In the order that they are read.


def has_steps(graph: Graph) -> bool:
    return (
        graph.is_tree
        and not graph.has_bias
        and graph.activations <= RECTIFIED.keys()
        and graph.poolings <= CODES.keys()
    )


@lru_cache(maxsize=8)
def steps(graph: Graph) -> tuple[Integers, list[int]]:
    """A `Step` in each row, children first and the output map last, and the order of the patches."""
    program = fold(graph, _Steps(graph))
    return np.array(program.steps, np.int64), program.patches


def largest_block(graph: Graph) -> int:
    """The most numbers that a node holds on the way up. The root's own are never all held."""
    stack: list[int] = []  # The patches under each block.
    largest, hidden = 0, [Step(*row) for row in steps(graph)[0][:-1].tolist()]
    for step in hidden:
        patches = 1 if step.reads_patch else stack.pop()
        if step.pooling != NO_POOLING and step is not hidden[-1]:
            patches += stack.pop()
        stack.append(patches)
        largest = max(largest, step.channels * input_count(graph.templates, patches))
    return largest


class _Steps:
    """The visitor that gives each site the program which computes it."""

    def __init__(self, graph: Graph) -> None:
        self.starts, start = {}, 0  # Of each matrix, by its slot and its index there.
        for place, slot in enumerate(graph.slots):
            for index in range(slot.matrices):
                self.starts[place, index] = start
                start += prod(slot.shape(index))

    def input(self, patch: int) -> Program:
        return Program([], [patch])

    def linear(self, node: Linear, position: int, taps: list[Program | None]) -> Program:
        [below] = filter(None, taps)
        step = Step(not below.steps, self.starts[node.layer, node.matrices[position]], node.channels)
        return Program([*below.steps, step], below.patches)

    def map(self, node: Map, value: Program) -> Program:
        *before, last = value.steps
        return Program([*before, last._replace(rectified=RECTIFIED[node.activation])], value.patches)

    def reduce(self, node: Reduce, position: int, members: list[Program]) -> Program:
        window = Program([], [])
        for (*before, last), patches in members:
            pooling = CODES[node.pooling] if window.steps else NO_POOLING
            window.steps.extend([*before, last._replace(divisor=node.divisor(position), pooling=pooling)])
            window.patches.extend(patches)
        return window
