"""The matrix at the root of a tree, modulo a prime, straight from its last two blocks.

Only this matrix is large. It needs no exact products: just its children's residues and their order.
"""

import math
from collections.abc import Callable

import numpy as np

from expressive.checker.operators.operator import Operator
from expressive.numerics.modular import Integers, matmul_mod
from expressive.numerics.scaled import Scaled, ScaledEvaluation

CHUNK = 2**16  # Entries that are made at a time, so that they stay in the cache.

# The scores, before the last reduction, of some entries of the left block against all of the right.
Scores = Callable[[slice], Integers]


def root_residues(
    modular: ScaledEvaluation, left: Scaled, right: Scaled, pooling: Operator, prime: int
) -> Integers:
    """The first output on every pair of entries, under a multilinear pooling, a maximum or a minimum."""
    (channels, height, width), (_, right_height, right_width) = left.values.shape, right.values.shape
    output = modular.matrix(-1, 0).values[0]
    a, b = (Scaled(side.values.reshape(channels, -1), side.denominator) for side in (left, right))
    if pooling.has("multilinear"):
        scores = _bilinear(modular, a.modulo(prime), b.modulo(prime), output[:channels], pooling, prime)
    else:
        scores = _extreme(a, b, output[:channels], pooling, prime)
    matrix = np.empty((height, right_height, width, right_width), np.int32)
    step = max(1, CHUNK // matrix[0].size)
    for top in range(0, height, step):
        part = scores(slice(top * width, (top + step) * width)) + output[channels:].sum()
        part -= part // prime * prime  # NumPy divides by a constant much faster than it finds remainders.
        matrix[top : top + step] = part.reshape(-1, width, right_height, right_width).swapaxes(1, 2)
    return matrix.reshape(height * right_height, -1)  # type: ignore[return-value]


def _bilinear(
    modular: ScaledEvaluation, a: Integers, b: Integers, output: Integers, pooling: Operator, prime: int
) -> Scores:
    """P(a, b) = a (P(1, b) - P(0, b)) + P(0, b), so the sum over channels is one matrix product."""
    at_0, at_1 = (modular.apply(pooling, a=modular.constant(x), b=Scaled(b)).values for x in (0, 1))
    left = np.vstack([a * output[:, None] % prime, np.ones_like(a[:1])]).T
    right = np.vstack([(at_1 - at_0) % prime, matmul_mod(output[None], at_0, prime)])
    return lambda entries: matmul_mod(left[entries], right, prime)


def _extreme(a: Scaled, b: Scaled, output: Integers, pooling: Operator, prime: int) -> Scores:
    """A key holds a value's place in the exact order above its weighted residue, which so rides along.

    The low bits have room for the sum over all channels. With the places above them, a key passes 63 bits
    only if the blocks hold 2**41 numbers.
    """
    low_bits = (len(output) * prime).bit_length()
    common = math.lcm(a.denominator, b.denominator)
    values = Scaled(np.hstack([a.over(common), b.over(common)]), common)
    keys = values.modulo(prime) * output[:, None] % prime
    for channel, row in zip(keys, values.values.tolist()):
        places = {value: place for place, value in enumerate(sorted(set(row)))}
        channel |= np.array([places[value] for value in row]) << low_bits
    left, right = np.hsplit(keys, [a.values.shape[1]])
    choose = np.maximum if pooling.has("maximum") else np.minimum

    def scores(entries: slice) -> Integers:
        total = choose(left[0, entries, None], right[0])
        for one, other in zip(left[1:], right[1:]):
            total += choose(one[entries, None], other)
        return np.asarray(total & (2**low_bits - 1))

    return scores
