"""The matrix at the root of a tree, modulo a prime, straight from its last two blocks.

Only this matrix is large. It needs no exact products: just its children's residues and their order.
"""

from collections.abc import Callable

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.arithmetic.residues import matmul_mod, reduce_mod, residues_of
from expressive.checker.arithmetic.scaled import SCALED, Scaled, modulo, numerators
from expressive.checker.operators.operator import Operator

CHUNK = 2**16  # Entries that are made at a time, so that they stay in the cache.

# The scores, before the last reduction, of some entries of the left block against all of the right.
Scores = Callable[[slice], Array]


def has_quick_root(pooling: Operator) -> bool:
    return pooling.has_any("multilinear", "maximum", "minimum")


def root_residues(left: Array, right: Array, pooling: Operator, output: Array, prime: int) -> Array:
    """The score on every pair of entries of two blocks, which hold residues or scaled numbers.

    `output` has the residues of the score's weights, and then of its bias if it has one.
    """
    (channels, height, width), (_, right_height, right_width) = left.shape, right.shape
    pool = _bilinear if pooling.has("multilinear") else _extreme
    scores = pool(left.reshape(channels, -1), right.reshape(channels, -1), output[:channels], pooling, prime)
    matrix = np.empty((height, right_height, width, right_width), np.int32)
    step = max(1, CHUNK // matrix[0].size)
    for top in range(0, height, step):
        part = reduce_mod(scores(slice(top * width, (top + step) * width)) + output[channels:].sum(), prime)
        matrix[top : top + step] = part.reshape(-1, width, right_height, right_width).swapaxes(1, 2)
    return matrix.reshape(height * right_height, -1)


def _bilinear(a: Array, b: Array, output: Array, pooling: Operator, prime: int) -> Scores:
    """P(a, b) = a (P(1, b) - P(0, b)) + P(0, b), so the sum over channels is one matrix product."""
    a, b = (modulo(side, prime) if isinstance(side, Scaled) else side for side in (a, b))
    corners = residues_of(np.array([[pooling(x, y) for y in (0, 1)] for x in (0, 1)], object), prime)
    at_0, at_1 = ((start + (end - start) * b) % prime for start, end in corners)
    left = np.vstack([a * output[:, None] % prime, np.ones_like(a[:1])]).T
    right = np.vstack([(at_1 - at_0) % prime, matmul_mod(output[None], at_0, prime)])
    return lambda entries: matmul_mod(left[entries], right, prime)


def _extreme(a: Array, b: Array, output: Array, pooling: Operator, prime: int) -> Scores:
    """A key holds a value's place in the exact order above its weighted residue, which so rides along.

    The low bits have room for the sum over all channels. With the places above them, a key passes 63 bits
    only if the blocks hold 2**41 numbers.
    """
    low_bits = (len(output) * prime).bit_length()
    values = SCALED.concatenate([a, b], 1)
    keys = modulo(values, prime) * output[:, None] % prime
    for channel, row in zip(keys, numerators(values).tolist()):
        places = {value: place for place, value in enumerate(sorted(set(row)))}
        channel |= np.array([places[value] for value in row]) << low_bits
    left, right = np.hsplit(keys, [a.shape[1]])
    choose = np.maximum if pooling.has("maximum") else np.minimum

    def scores(entries: slice) -> Array:
        total = choose(left[0, entries, None], right[0])
        for one, other in zip(left[1:], right[1:]):
            total += choose(one[entries, None], other)
        return np.asarray(total & (2**low_bits - 1))

    return scores
