"""The gadget in the first layer of a recurrent network, whose pooling is a sum or a maximum.

A channel is fed either by the patch or by the state, so the pooling only passes it on. At each step,

    digit      is the patch's                     test     ReLU(digit + the last delay - K)
    delay k    the digit of k steps before        alarm    alarm + test
    one        1, unless there are biases         flag     ReLU(1 - alarm - test)

where the right sides are read from the step before. Later layers copy the flag. All steps have these weights.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Cell, Sparse, Weights
from expressive.checker.rules.tiles.inputs import Inputs, Variable
from expressive.numerics.sampling import fill_weights
from expressive.search.rank.tiles.gadgets import MOST_SETTINGS, largest_weight
from expressive.search.rank.tiles.packing import disjoint_groups
from expressive.search.rank.tiles.route import Mask

FLAG, ALARM, TEST, DIGIT = range(4)  # The delays follow, and then the constant.
OF_PATCH, OF_STATE = range(2)  # The slots of the first layer. Each later layer has two more.
_LAG = 2  # The steps from a patch to the flag.
_MOST_DISTANCE = 64


def is_recurrent(graph: Graph) -> bool:
    return graph.size > 1 and (graph.net.kind == "rnn" or graph.net.geometry == "recurrent")


def recurrent_witness(graph: Graph, is_row: Mask, beaten: int) -> tuple[Weights, Inputs] | None:
    """Of the distances that the channels can bridge, it takes the one that gives the most tiles."""
    spare = graph.slots[OF_PATCH].channels - (DIGIT + 1) - (not graph.linears[0].bias)
    packed = {far: list(_pairs(is_row, far)) for far in range(1, min(spare, _MOST_DISTANCE) + 1)}
    if not any(packed.values()):
        return None
    distance = max(packed, key=lambda far: len(packed[far]))
    base = min(graph.templates, largest_weight(graph) + 1, MOST_SETTINGS)
    if base ** len(packed[distance]) <= beaten:
        return None
    settings = tuple((digit,) for digit in range(base))
    variables = tuple(Variable((patch,), settings) for pair in packed[distance] for patch in pair)
    return _weights(graph, distance, base), Inputs(np.zeros(graph.size, np.int64), variables)


def _pairs(is_row: Mask, distance: int) -> Iterator[tuple[int, int]]:
    views = [([step], [step + distance]) for step in range(len(is_row) - _LAG - distance)]
    for [first], [second] in disjoint_groups(views, is_row.tolist()):
        yield (first, second) if is_row[first] else (second, first)


def _weights(graph: Graph, distance: int, base: int) -> Weights:
    has_bias, last_delay = graph.linears[0].bias, DIGIT + distance
    one = graph.slots[OF_STATE].channels if has_bias else last_delay + 1  # Its column.
    of_patch: list[Cell] = [(DIGIT, digit, digit) for digit in range(1, base)]
    if not has_bias:
        of_patch += [(one, template, 1) for template in range(base)]
    of_state: list[Cell] = [(delay, delay - 1, 1) for delay in range(DIGIT + 1, last_delay + 1)]
    of_state += [(TEST, DIGIT, 1), (TEST, last_delay, 1), (TEST, one, 1 - base)]
    of_state += [(ALARM, ALARM, 1), (ALARM, TEST, 1)]
    of_state += [(FLAG, one, 1), (FLAG, ALARM, -1), (FLAG, TEST, -1)]
    cells = {OF_PATCH: of_patch, OF_STATE: of_state}
    cells |= {slot: [(FLAG, FLAG, 1)] for slot in range(OF_STATE + 1, len(graph.slots), 2)}

    @cache
    def matrix(slot: int, shape: tuple[int, int]) -> Sparse:
        return Sparse(shape, 0, tuple(cells.get(slot, ())))

    return replace(fill_weights(graph, lambda slot, index, shape: matrix(slot, shape)), compact=True)
