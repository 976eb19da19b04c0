"""Rank for given weights

`rank` with weights, from Python and after a warm-up, on fresh random weights. The NumPy peer builds the
tensor by broadcasting, with one matrix product for a product-pooling root, and calls `matrix_rank`. It may
miss small singular values, so we ask only that its rank not exceed ours. SymPy is handed the finished
matrix.
"""

from functools import partial, reduce
from statistics import median

import numpy as np

import expressive
from benchmarks.harness import Row, agree, peak_memory, timed
from expressive.checker.graph.graph import build

RELU = {"patches": 8, "templates": 8, "channels": 8, "pooling": "max"}
NEARLY_FULL = {"patches": 8, "templates": 7, "channels": 7, "pooling": "max"}
CIRCUIT = {"patches": 12, "templates": 4, "channels": 4, "window": [2, 2, 3], "pooling": "product"}
SMALL = {"patches": 8, "templates": 3, "channels": 3, "pooling": "product"}
EVEN = [0, 2, 4, 6]


def drawn(keys, draw):
    slots = build(expressive.Network(**keys)).slots
    *layers, output = (draw((slot.matrices, *slot.shape(0))) for slot in slots)
    return {"layers": layers, "output": output[0, 0]}


def floats(keys):
    return drawn(keys, partial(np.random.default_rng().uniform, -1, 1))


def matricization(keys, weights, rows):
    """As a researcher's script would, but the root is summed without a full array for each channel."""
    relu, (values, *later) = keys["pooling"] == "max", weights["layers"]
    outer = (np.maximum if relu else np.multiply).outer

    def pooled(members):
        return np.array([reduce(outer, channel).ravel() for channel in members.swapaxes(0, 1)])

    for matrices in later:
        windows = np.split(np.maximum(values, 0) if relu else values, len(matrices))
        values = np.array([matrix @ pooled(window) for matrix, window in zip(matrices, windows)])
    if relu:
        tensor = sum(
            weight * outer(*pair) for weight, *pair in zip(weights["output"], *np.maximum(values, 0))
        )
    else:
        tensor = (pooled(values[:-1]).T * weights["output"]) @ values[-1]
    tensor = tensor.reshape((keys["templates"],) * keys["patches"])
    return np.moveaxis(tensor, rows, range(len(rows))).reshape(keys["templates"] ** len(rows), -1)


def against_numpy(keys, rows, repeats):
    weights = floats(keys)
    found, ours = timed(lambda: expressive.rank(keys, rows, weights), repeats)
    rounded, theirs = timed(lambda: np.linalg.matrix_rank(matricization(keys, weights, rows)), 1)
    agree("rank", min(found.lower, rounded), rounded)
    return ours, theirs, found, rounded


def relu_row():
    """The peer's time does not depend on the weights. Ours is longer for a deficient rank."""
    theirs = against_numpy(RELU, EVEN, 1)[1]
    found, ours = zip(*(timed(partial(expressive.rank, RELU, EVEN, floats(RELU)), 1) for _ in range(15)))
    memory = peak_memory("from benchmarks.weights import *; expressive.rank(RELU, EVEN, floats(RELU))")
    full, closed = sum(r.lower == 4096 for r in found), sum(r.lower == r.upper for r in found)
    note = f"{full} of full rank, {closed} closed; the slowest is {theirs / max(ours):.1f}x (target 12x)"
    work = "ReLU-max, N = 8, M = 8, 8 channels, floats (4096 x 4096), median of 15 draws"
    return Row(work, median(ours), "NumPy `matrix_rank`", theirs, memory, note, speedup=25, fits=512)


def nearly_full_row():
    """Weights are drawn until ten fall short of full rank by at most 5%. Lower ranks are counted too."""
    theirs = against_numpy(NEARLY_FULL, EVEN, 1)[1]
    near, lower = [], []
    while len(near) < 10:
        found, seconds = timed(partial(expressive.rank, NEARLY_FULL, EVEN, floats(NEARLY_FULL)), 1)
        if found.lower < 2401:
            (near if found.lower >= 0.95 * 2401 else lower).append((found.lower == found.upper, seconds))
    closed, ours = zip(*near)
    note = (
        f"{sum(closed)} closed; the slowest is {theirs / max(ours):.1f}x. "
        f"Of {len(lower)} draws with a lower rank, {sum(is_closed for is_closed, _ in lower)} closed"
    )
    work = "ReLU-max, N = 8, M = 7, 7 channels, floats (2401 x 2401), median of 10 draws of rank 2281 to 2400"
    return Row(work, median(ours), "NumPy `matrix_rank`", theirs, note=note, speedup=4)


def circuit_row():
    partitions = [sorted(np.random.default_rng().permutation(12)[:6].tolist()) for _ in range(7)]
    ours, theirs, found, rounded = zip(*(against_numpy(CIRCUIT, rows, 5) for rows in partitions))
    closed = sum(result.lower == result.upper for result in found)
    missed = sum(result.lower > rank for result, rank in zip(found, rounded))
    work = "product, N = 12, M = 4, 4 channels, floats, median of 7 balanced partitions"
    note = f"{closed} closed; NumPy fell short on {missed}"
    return Row(work, median(ours), "NumPy `matrix_rank`", median(theirs), note=note, speedup=300)


def sympy_row():
    from sympy import ZZ
    from sympy.polys.matrices import DomainMatrix

    weights = drawn(SMALL, lambda shape: np.random.default_rng().integers(-1000, 1001, shape).astype(object))
    matrix = DomainMatrix.from_list(matricization(SMALL, weights, EVEN).tolist(), ZZ)
    found, ours = timed(lambda: expressive.rank(SMALL, EVEN, weights), 10)
    rank, theirs = timed(matrix.rank, 1)
    agree("rank", (found.lower, found.upper), (rank, rank))
    return Row("product, integers to 1000 (81 x 81)", ours, "SymPy `DomainMatrix.rank`", theirs, speedup=500)


def rows():
    yield from (relu_row(), nearly_full_row(), circuit_row(), sympy_row())
