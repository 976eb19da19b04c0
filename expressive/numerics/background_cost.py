"""What a submatrix on a background costs, before it is computed.

The unit of work is one number that is read or written modulo a prime. It takes about 25 ns.
"""

from typing import NamedTuple

import numpy as np

from expressive.checker.arithmetic.background import MAX_NUMBERS, OnBackground
from expressive.checker.arithmetic.batches import BY_COLUMN, BY_ROW
from expressive.checker.arithmetic.live_channels import Step
from expressive.checker.wiring.nodes import Indices, Map

WORK_OF_A_STEP, WORK_OF_A_WEIGHT = 2_000, 20
_WORK_OF_A_TAP = 400
_WORK_OF_AN_ENTRY = 20  # To eliminate it modulo a prime.
_WORK_OF_A_BALL, _WORK_OF_A_SMOOTH_BALL = 6, 40  # At 256 bits.
_PRODUCTS_IN_A_UNIT = 32


class PassCost(NamedTuple):
    """Some work is `fixed`. Each other count has four entries, by the bits that say how its values vary."""

    fixed: int
    numbers: Indices  # Read and written.
    products: Indices
    smooth: Indices  # Values of smooth activations.
    largest_step: Indices  # Each entry is at least that of any one step's numbers.

    def fits(self, side: int) -> bool:
        """Whether the checker has room for every step."""
        return _total(self.largest_step, (side, side)) <= MAX_NUMBERS

    def work(self, shape: tuple[int, int], bits: int | None) -> float:
        """To compute and eliminate the submatrix: in balls of so many bits, or else modulo a prime."""
        numbers, products = _total(self.numbers, shape), _total(self.products, shape)
        entries = shape[0] * shape[1]
        if bits is None:
            return self.fixed + numbers + products / _PRODUCTS_IN_A_UNIT + _WORK_OF_AN_ENTRY * entries
        balls = numbers + products / 4 + entries * min(shape)
        at_256_bits = _WORK_OF_A_BALL * balls + _WORK_OF_A_SMOOTH_BALL * _total(self.smooth, shape)
        return self.fixed + at_256_bits * (0.5 + bits / 512)


def _total(counts: Indices, shape: tuple[int, int]) -> int:
    once, by_row, by_column, by_both = (int(counts[k]) for k in (0, BY_ROW, BY_COLUMN, BY_ROW | BY_COLUMN))
    height, width = shape
    return once + by_row * height + by_column * width + by_both * height * width


def pass_cost(matrix: OnBackground, steps: list[list[Step]]) -> PassCost:
    fixed, varies = 0, matrix.schedule().varies
    numbers, products, smooth, largest = np.zeros((4, 4), np.int64)
    for step in (step for of_node in steps for step in of_node):
        batch = step.batch
        read, written = np.zeros((2, 4), np.int64)
        written[batch.varies] = len(step.channels) * len(batch.positions)
        if step.wanted:
            of_taps = np.bitwise_or.reduce(varies[batch.reads], axis=0)
            np.add.at(read, of_taps, [len(wanted) * len(batch.positions) for wanted in step.wanted])
        fixed += WORK_OF_A_STEP + _WORK_OF_A_TAP * len(step.wanted)
        numbers += read + written
        largest = np.maximum(largest, read + written)
        if step.matrix is not None:
            fixed += WORK_OF_A_WEIGHT * step.matrix.size
            products += read * len(step.channels)
        if isinstance(step.node, Map) and step.node.activation.smooth:
            smooth += written
    return PassCost(fixed, numbers, products, smooth, largest)
