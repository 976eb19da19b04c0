"""Surveys, spectra and dimension

The peer draws the same weights, builds each tensor by broadcasting and calls `matrix_rank`. Both sides run in
one process, after a warm-up. Floating point misses some ranks, so the histograms need only be close: the
note gives the number of trials that would have to move to make them equal.
"""

import warnings
from collections import Counter
from functools import partial

import numpy as np

import expressive
from benchmarks.harness import Row, agree, timed


def numpy_loop(channels, trials):
    histogram = Counter()
    shapes = [(8, channels, 3), (4, channels, channels), (2, channels, channels), (1, 1, channels)]
    for trial in range(trials):
        generator = np.random.default_rng((0, trial))
        first, *later = (generator.uniform(-1, 1, shape) for shape in shapes)
        values = first
        for matrices in later:
            active = np.maximum(values, 0)
            pooled = np.maximum(active[0::2, :, :, None], active[1::2, :, None, :])
            values = matrices @ pooled.reshape(len(matrices), channels, -1)
        matrix = values.reshape((3,) * 8).transpose(0, 2, 4, 6, 1, 3, 5, 7).reshape(81, 81)
        histogram[int(np.linalg.matrix_rank(matrix))] += 1
    return histogram


def survey_row(channels):
    keys = {"patches": 8, "templates": 3, "channels": channels, "pooling": "max"}
    work = f"1,000 ReLU-max trials, N = 8, M = 3, {channels} channels"
    ours, our_time = timed(lambda: expressive.survey(trials=1000, workers=1, **keys), 5)
    theirs, their_time = timed(lambda: numpy_loop(channels, 1000), 5)
    moved = (Counter(ours.histogram) - theirs).total()
    agree(work, min(moved, 20), moved)
    note = f"{ours.proved} proved, {ours.probable} probable to {ours.failure:.0e}; {moved} moved"
    return Row(work, our_time, "NumPy `matrix_rank`", their_time, note=note, speedup=5)


def image_row():
    keys = {"patches": "28x28", "templates": 2, "channels": 16, "kernel": 3, "pooling": "max", "shared": True}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It says first that it will give only lower bounds.
        found, seconds = timed(lambda: expressive.survey(trials=10, workers=1, **keys))
    note = f"only lower bounds, up to {max(found.at_least)}"
    return Row("one trial of a shared 28×28 CNN, kernel 3, 16 channels", seconds / 10, note=note, under=0.2)


def spectrum_row():
    found, seconds = timed(lambda: expressive.spectrum(patches=12, templates=4, channels=5, pooling="max"))
    note = "{} x {}".format(*found.shape) + ("" if found.whole else ", a submatrix")
    return Row("`spectrum`, ReLU-max, N = 12, M = 4, 5 channels", seconds, note=note, under=3)


def dimension_row(work, under, **keys):
    found, seconds = timed(partial(expressive.dimension, pooling="product", **keys))
    note = f"{found.lower:,}, proved" if found.lower == found.upper else f"{found.lower:,} to {found.upper:,}"
    return Row(f"`dimension`, {work}", seconds, note=note, under=under)


def rows():
    yield from map(survey_row, (3, 4, 8))
    yield from (image_row(), spectrum_row())
    yield dimension_row("N = 64, M = 2, 2 channels", 5, patches=64, templates=2, channels=2)
    yield dimension_row("N = 2,560, M = 4, 6 channels", 2, patches=2560, templates=4, channels=6)
    yield dimension_row(
        "shared, N = 1,024, M = 8, 64 channels", 2, patches=1024, templates=8, channels=64, shared=True
    )
