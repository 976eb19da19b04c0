"""Rank of circuits, for almost all weights

`rank` without weights under product pooling. Images have 2 x 2 windows, 4 templates, unshared weights and
random widths that are powers of 2. Their time is the worst of the named partitions and a random one, it
includes building the network, and each bracket must close. The small networks are random, with N <= 12, M
<= 5, 1 to 9 channels and mixed windows. Each of their brackets must hold the rank of a whole matricization,
for random weights modulo a prime, where that has at most 2^16 entries.
"""

import os
import random
import subprocess
import sys
from functools import partial
from math import log2
from tempfile import TemporaryDirectory

import numpy as np

import expressive
from benchmarks.harness import Row, agree, peak_memory, timed
from expressive.checker.arithmetic.forward import grid_tensor
from expressive.checker.arithmetic.matrices import flint_mod, matricize
from expressive.checker.arithmetic.residues import residues
from expressive.checker.graph.graph import build
from expressive.numerics.sampling import integer_weights

PRIME = 2097143
NETWORKS = 2000


def image_seconds(side):
    keys = {"patches": [side, side], "templates": 4, "pooling": "product"}
    scattered, worst = random.sample(range(side**2), side**2 // 2), 0.0
    for rows in ("left-right", "top-bottom", "even-odd", "checkerboard", scattered):
        best = float("inf")
        for _ in range(3):  # New widths each time, so that nothing comes from a cache.
            channels = [2 ** random.randint(1, 9) for _ in range(int(log2(side)))]
            found, seconds = timed(partial(expressive.rank, keys, rows, channels=channels), 1)
            agree("the bracket", found.lower == found.upper, True)
            best = min(best, seconds)
        worst = max(worst, best)
    return worst


def small_circuit(shared):
    left = patches = random.randint(2, 12)
    windows = []
    while left > 1:
        windows.append(min(left, random.choice([2, 2, 3, 4])))
        left = -(-left // windows[-1])
    keys = {"patches": patches, "templates": random.randint(2, 5), "window": windows, "shared": shared}
    net = expressive.Network(**keys, channels=[random.randint(1, 9) for _ in windows], pooling="product")
    return net, tuple(sorted(random.sample(range(patches), random.randint(1, patches - 1))))


def whole_rank(net, rows):
    graph = build(net)
    weights = integer_weights(graph, np.random.default_rng(), 0, PRIME - 1)
    return flint_mod(matricize(grid_tensor(graph, weights, residues(PRIME)), rows), PRIME).rank()


def closure_row(shared):
    cases = [small_circuit(shared) for _ in range(NETWORKS)]
    results, seconds = timed(lambda: [expressive.rank(*case) for case in cases], 1)
    for (net, rows), found in zip(cases, results):
        if net.templates**net.size <= 2**16:
            rank = whole_rank(net, rows)
            rank = rank if rank >= found.lower else max(whole_rank(net, rows) for _ in range(3))
            agree(f"{net}, rows {rows}", min(max(rank, found.lower), found.upper), rank)
    share = sum(found.lower == found.upper for found in results) / NETWORKS
    note = f"{share:.2%} closed; target 99%, {'met' if share >= 0.99 else 'missed'}"
    return Row(f"{NETWORKS:,} small networks, {'shared' if shared else 'unshared'}", seconds, note=note)


def start_up_row():
    small = "-m expressive rank --patches 8 --templates 3 --channels 3 --pooling product"
    commands = [sys.executable, *small.split()], [sys.executable, "-c", "import numpy, networkx"]
    with TemporaryDirectory() as cache:  # Both sides run from bytecode, as installed packages do.
        settings = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        runs = [partial(subprocess.check_output, command, env=settings) for command in commands]
        ours, theirs = zip(*([timed(run, 1)[1] for run in runs] for _ in range(10)))
    work = "a small `expressive rank`, whole process"
    return Row(work, min(ours), "importing NumPy and networkx", min(theirs), speedup=0.5)


def rows():
    small, middle, large = map(image_seconds, (64, 128, 256))
    memory = peak_memory("from benchmarks.circuits import *; image_seconds(256)")
    yield Row("64 x 64 patches", small, under=0.2)
    yield Row("128 x 128 patches", middle)
    note = f"time grows as N^{log2(large / small) / 4:.2f} from 64 x 64"
    yield Row("256 x 256 patches, up to 512 channels", large, memory=memory, note=note, under=5, fits=512)
    yield from map(closure_row, (False, True))
    yield start_up_row()
