"""The steps of `batch` on one block: mixing, pooling, dropping repeated lines, and scoring.

A block is an array [part, channel, row, column], whose parts are a float and the residue of the exact value.
One number bounds the error of all its floats. A comparison is certain if the floats are further apart than
that, and does not matter if the residues are equal. Any other comparison makes the error infinite.
"""

import math

import numpy as np

from expressive.checker.arithmetic.enclosures import ROUNDING, TINY
from expressive.numerics.compiling import compiled
from expressive.numerics.kernel import Floats, balanced
from expressive.numerics.primes import Integers
from expressive.numerics.steps import MAXIMUM, MULTIPLY
from expressive.numerics.wide import inverse, times, zeros

VALUE, RESIDUE = range(2)

_SCATTER = 0x61C8864680B583EB  # An odd multiplier for hashing.


@compiled
def mixed(
    block: Floats,
    error: float,
    weights: Floats,
    residues: Floats,
    channels: int,
    rectified: int,
    divisor: int,
    prime: float,
) -> tuple[Floats, float]:
    """A linear map, its activation, and the share that the result has of an average."""
    _, inputs, height, width = block.shape
    x, y = block.reshape(2, inputs, height * width), np.zeros((2, channels, height * width))
    share, slack, norm, sure = inverse(float(divisor), prime), (inputs + 3) * ROUNDING, 0.0, True
    for channel in range(channels):
        total = 0.0
        for k in range(inputs):
            weight = weights[channel * inputs + k]
            factor = times(residues[channel * inputs + k], share, prime)
            total += abs(weight)
            for j in range(height * width):
                y[VALUE, channel, j] += weight * x[VALUE, k, j]
                term = times(factor, x[RESIDUE, k, j], prime)
                y[RESIDUE, channel, j] = balanced(y[RESIDUE, channel, j] + term, prime)
        norm = max(norm, total)
    error = norm * (error + _largest(block) * slack) * (1 + slack) + TINY
    flat = y.reshape(2, channels * height * width)
    for j in range(flat.shape[1]):
        value, residue = flat[VALUE, j], flat[RESIDUE, j]
        sure &= (rectified == 0) | (abs(value) > error) | (residue == 0)
        kept = (rectified == 0) | (value > 0)
        flat[VALUE, j], flat[RESIDUE, j] = (value / divisor, residue) if kept else (0.0, 0.0)
    return y.reshape(2, channels, height, width), error if sure else math.inf


@compiled
def _largest(block: Floats) -> float:
    largest = 0.0
    for value in block[VALUE].flat:
        largest = max(largest, abs(value))
    return largest


@compiled
def pooled(a: Floats, b: Floats, error: float, pooling: int, prime: float) -> tuple[Floats, float]:
    """Each row of `a` with each row of `b`, and likewise the columns. `error` bounds the sum of theirs."""
    _, channels, height, width = b.shape
    y, sure = np.empty((2, channels, a.shape[2] * height, a.shape[3] * width)), True
    for k in range(channels):
        for i in range(a.shape[2]):
            for j in range(a.shape[3]):
                u, q = a[VALUE, k, i, j], a[RESIDUE, k, i, j]
                for m in range(height):
                    for n in range(width):
                        v, r = b[VALUE, k, m, n], b[RESIDUE, k, m, n]
                        value, residue, settled = _pair(u, q, v, r, error, pooling, prime)
                        y[VALUE, k, i * height + m, j * width + n] = value
                        y[RESIDUE, k, i * height + m, j * width + n] = balanced(residue, prime)
                        sure &= settled
    if pooling == MULTIPLY:
        error *= _largest(a) + _largest(b) + error
    if pooling != MAXIMUM:
        error = (error + _largest(y) * ROUNDING) * (1 + 4 * ROUNDING) + TINY
    return y, error if sure else math.inf


@compiled
def _pair(
    u: float, q: float, v: float, r: float, error: float, pooling: int, prime: float
) -> tuple[float, float, bool]:
    """The pooling of the floats u and v, that of their residues q and r, and whether that is certain."""
    if pooling == MAXIMUM:
        return (u if u > v else v), (q if u > v else r), (abs(u - v) > 2 * error) | (q == r)
    return (u * v, times(q, r, prime), True) if pooling == MULTIPLY else (u + v, q + r, True)


@compiled
def all_scores(
    a: Floats, b: Floats, error: float, output: Floats, pooling: int, prime: float
) -> tuple[Floats, bool]:
    """The residues of the scores on all that `pooled` would make, which is never held."""
    _, channels, height, width = b.shape
    matrix, sure = zeros(a.shape[2] * height, a.shape[3] * width), True
    # Padded with copies of an entry, the inner loop leaves no slow remainder.
    padded = (height * width + 7) // 8 * 8
    y, sums = np.empty((2, channels, padded)), np.empty(padded)
    flat = b.reshape(2, channels, height * width)
    for k in range(channels):
        weight = 1.0 if pooling == MULTIPLY else output[k]
        for n in range(len(sums)):
            at = min(n, height * width - 1)
            y[VALUE, k, n] = flat[VALUE, k, at]
            y[RESIDUE, k, n] = balanced(times(flat[RESIDUE, k, at], weight, prime), prime)
    for i, j in np.ndindex(a.shape[2:]):
        sums[:] = 0
        for k in range(channels):
            u, q = a[VALUE, k, i, j], balanced(times(a[RESIDUE, k, i, j], output[k], prime), prime)
            for n in range(len(sums)):
                _, residue, settled = _pair(u, q, y[VALUE, k, n], y[RESIDUE, k, n], error, pooling, prime)
                sums[n] = balanced(sums[n] + residue, prime)
                sure &= settled
        for m in range(height):
            for n in range(width):
                matrix[np.uint64(i * height + m), np.uint64(j * width + n)] = sums[np.uint64(m * width + n)]
    return matrix, sure


@compiled
def some_scores(
    a: Floats,
    b: Floats,
    error: float,
    rows: Integers,
    columns: Integers,
    output: Floats,
    pooling: int,
    prime: float,
) -> tuple[Floats, bool]:
    """The same at some rows and columns only."""
    matrix, sure = zeros(len(rows), len(columns)), True
    a_rows, a_row = _used(rows // b.shape[2], a.shape[2])
    b_rows, b_row = _used(rows % b.shape[2], b.shape[2])
    a_columns, b_columns = columns // b.shape[3], columns % b.shape[3]
    width = matrix.shape[1]  # With its padding of zeros, a row leaves no slow remainder.
    x, y = np.zeros((2, len(a_rows), width)), np.zeros((2, len(b_rows), width))
    for k in range(a.shape[1]):
        # A channel's weight goes into its two small blocks, and not into each of their many pairs.
        _spread(a[:, k], a_rows, a_columns, output[k], prime, x)
        _spread(b[:, k], b_rows, b_columns, 1.0 if pooling == MULTIPLY else output[k], prime, y)
        for i in range(len(rows)):
            m, n = a_row[i], b_row[i]
            for j in range(width):
                u, q, v, r = x[VALUE, m, j], x[RESIDUE, m, j], y[VALUE, n, j], y[RESIDUE, n, j]
                _, residue, settled = _pair(u, q, v, r, error, pooling, prime)
                matrix[i, j] = balanced(matrix[i, j] + residue, prime)
                sure &= settled
    return matrix, sure


@compiled
def _used(lines: Integers, count: int) -> tuple[Integers, Integers]:
    """The distinct ones among some lines, and the place of each line among those."""
    used, places, place_of, found = np.empty_like(lines), np.empty_like(lines), np.full(count, -1), 0
    for i, line in enumerate(lines):
        if place_of[line] < 0:
            used[found], place_of[line], found = line, found, found + 1
        places[i] = place_of[line]
    return used[:found], places


@compiled
def _spread(
    channel: Floats, rows: Integers, columns: Integers, weight: float, prime: float, out: Floats
) -> None:
    """Copy a submatrix of one channel into `out`, with its residues times the weight."""
    for i in range(len(rows)):
        for j in range(len(columns)):
            out[VALUE, i, j] = channel[VALUE, rows[i], columns[j]]
            out[RESIDUE, i, j] = channel[RESIDUE, rows[i], columns[j]]
        for j in range(out.shape[2]):
            out[RESIDUE, i, j] = balanced(times(out[RESIDUE, i, j], weight, prime), prime)


@compiled
def scattered(total: int, count: int) -> Integers:
    """So many distinct lines. Steps of the golden ratio spread them evenly over both blocks' lines."""
    step, lines = int(0.618 * total), np.empty(count, np.int64)
    while math.gcd(step, total) > 1:
        step += 1
    for i in range(count):
        lines[i] = i * step % total
    return lines


@compiled
def distinct(block: Floats, error: float) -> tuple[Floats, float]:
    """The block without rows and columns whose floats repeat earlier ones. Their residues must repeat too."""
    _, channels, height, width = block.shape
    if height * width < 8:
        return block, error
    rows, rows_agree = _first_rows(block.transpose(0, 2, 1, 3))
    columns, columns_agree = _first_rows(block.transpose(0, 3, 1, 2))
    if len(rows) * len(columns) == height * width:
        return block, error
    smaller = np.empty((2, channels, len(rows), len(columns)))
    for part, k, i, j in np.ndindex(smaller.shape):
        smaller[part, k, i, j] = block[part, k, rows[i], columns[j]]
    return smaller, error if rows_agree and columns_agree else math.inf


@compiled
def _first_rows(lines: Floats) -> tuple[Integers, bool]:
    """Of lines[part, line, ...], those whose floats are new, and whether the others' residues repeat too."""
    _, count, channels, length = lines.shape
    kept, found, agree = np.empty(count, np.int64), 0, True
    table = np.full(2 * count, -1)  # A hash table of the lines that are kept.
    for line in range(count):
        code = 0
        for k, j in np.ndindex(channels, length):
            bits = int(np.float64(lines[VALUE, line, k, j]).view(np.int64))
            code = (code ^ bits ^ bits >> 32) * _SCATTER
        slot = (code >> 24 & 0xFFFFFFFFFF) % len(table)
        while table[slot] >= 0 and not _same(lines[VALUE], table[slot], line):
            slot = (slot + 1) % len(table)
        if table[slot] < 0:
            table[slot], kept[found], found = line, line, found + 1
        else:
            agree &= _same(lines[RESIDUE], table[slot], line)
    return kept[:found], agree


@compiled
def _same(lines: Floats, one: int, other: int) -> bool:
    for k, j in np.ndindex(lines.shape[1:]):  # noqa: SIM110 (Numba has no `all` over a generator.)
        if lines[one, k, j] != lines[other, k, j]:
            return False
    return True
