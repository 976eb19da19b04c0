"""A recurrent layer whose state holds the latest patch, and two running sums of the patches before it.

Unshared, one sum takes the row patches and the other the column patches. Shared, one sum grows by a factor B
at each step and the other shrinks. So their difference gives opposite weights to patches that mirror each
other:

    patch             a      b      c      d
    FIRST             B³     B²     B      1
    B³ · SECOND       1      B      B²     B³
"""

from collections.abc import Iterator
from functools import partial
from math import isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, row_mask
from expressive.checker.rules.triangular import Triangular, WeightTerm
from expressive.search.rank.comparing.draft import AS_NUMBERS, Draft, Plan, paired_sides

LATEST, FIRST, SECOND, SPARE = range(4)  # The channels of the first layer.
OF_INPUT, OF_STATE, OF_SECOND_INPUT = range(3)  # The slots: two for each layer, and then the scores'.
MOST_WORK = 2**17  # Steps times digits: a shared unit compares at every step, and the rule follows each.

Pairs = list[tuple[int, int]]


class Unit(NamedTuple):
    """The channel of a slot that compares the state after the patch `last`. `later` slots hand that on."""

    slot: int
    channel: int
    last: int
    later: range


def recurrence_plans(graph: Graph, rows: Rows) -> Iterator[Plan]:
    if graph.net.kind != "rnn":
        return
    slots, is_shared = len(graph.slots), graph.slots[OF_INPUT].matrices == 1
    # The second layer compares the last state. Without one, the last step compares the state before it.
    if slots > OF_SECOND_INPUT + 1:
        unit = Unit(OF_SECOND_INPUT, 0, graph.size - 1, range(OF_SECOND_INPUT + 2, slots, 2))
    else:
        unit = Unit(OF_STATE, SPARE if is_shared else LATEST, graph.size - 2, range(slots - 1, slots))
    if unit.last < 1 or graph.slots[OF_INPUT].channels <= max(SECOND, unit.channel):
        return
    is_row = row_mask(graph.size, rows)[: unit.last + 1]
    pairs = _affordable_pairs(is_row) if is_shared else paired_sides(is_row)
    write = _write_shared if is_shared else _write_unshared
    yield Plan(graph.templates ** len(pairs) - 1, AS_NUMBERS, partial(write, graph, rows, unit, pairs))


def _affordable_pairs(is_row: NDArray[np.bool_]) -> Pairs:
    """Steps before the first pair cost little. So in a long sequence, pairs near its end may be more."""
    start = max(len(is_row) - isqrt(2 * MOST_WORK), 0)
    late = [(start + row, start + column) for row, column in _mirrored_pairs(is_row[start:])]
    return max((_innermost(pairs, len(is_row)) for pairs in (_mirrored_pairs(is_row), late)), key=len)


def _innermost(pairs: Pairs, steps: int) -> Pairs:
    """As many of the pairs that are nearest to the mirror as the work allows."""
    nearest = sorted(pairs, key=min, reverse=True)
    return sorted(pair for count, pair in enumerate(nearest, 1) if count * (steps - min(pair)) <= MOST_WORK)


def _mirrored_pairs(is_row: NDArray[np.bool_]) -> Pairs:
    """The most pairs of a row and a column whose positions have one sum. A convolution counts them."""
    spectra = [np.fft.rfft(side, 2 * len(is_row)) for side in (is_row, ~is_row)]
    total = int(np.rint(np.fft.irfft(spectra[0] * spectra[1])).argmax())
    mirrored = ((row, total - row) for row in np.flatnonzero(is_row).tolist())
    return [(row, column) for row, column in mirrored if 0 <= column < len(is_row) and not is_row[column]]


def _write_shared(graph: Graph, rows: Rows, unit: Unit, pairs: Pairs) -> Triangular:
    draft = _begun(graph, rows, unit, pairs)
    draft.terms[OF_INPUT] += [WeightTerm(None, LATEST, d, d, 0) for d in range(1, graph.templates)]
    # This power puts the centre of the mirror between the patches of each pair.
    shift = 2 * unit.last - sum(pairs[0])
    for channel, sign, power in (FIRST, 1, 0), (SECOND, -1, shift):
        for source in (channel, LATEST):
            draft.terms[OF_STATE].append(WeightTerm(None, channel, source, 1, sign))
            draft.terms[unit.slot].append(WeightTerm(None, unit.channel, source, sign, power))
    return draft.finished()


def _write_unshared(graph: Graph, rows: Rows, unit: Unit, pairs: Pairs) -> Triangular:
    draft = _begun(graph, rows, unit, pairs)
    for power, pair in enumerate(pairs):
        for patch, channel in zip(pair, (FIRST, SECOND)):
            draft.terms[OF_INPUT] += [
                WeightTerm(patch, LATEST, d, d, power) for d in range(1, graph.templates)
            ]
            if patch < unit.last:
                draft.terms[OF_STATE].append(WeightTerm(patch, channel, LATEST, 1, 0))
    draft.terms[OF_STATE] += [WeightTerm(None, channel, channel, 1, 0) for channel in (FIRST, SECOND)]
    signs = {FIRST: 1, SECOND: -1, LATEST: 1 if unit.last in rows else -1}
    draft.terms[unit.slot] += [
        WeightTerm(unit.last, unit.channel, source, sign, 0) for source, sign in signs.items()
    ]
    return draft.finished()


def _begun(graph: Graph, rows: Rows, unit: Unit, pairs: Pairs) -> Draft:
    """A draft with the digits, and the weights after the unit."""
    draft = Draft(graph, rows)
    for row, column in pairs:
        draft.add_pair(row, column, graph.templates)
    for slot in unit.later:
        draft.terms[slot].append(WeightTerm(None, 0, unit.channel, 1, 0))
    return draft
