"""Rank modulo a prime

`rank_mod` on random matrices modulo 2,097,143. Our time includes the conversion from int64; the peers' times
include no conversion. All sides get equal threads. Elimination needs a third of the arithmetic of a matrix
product, so a ratio of 0.667 to that third means 1.5 times its time. FFLAS-FFPACK appears where it and g++ are
installed, built with `-O3 -march=native`, on the system's OpenBLAS set to the same kernels as ours.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import Row, agree, timed
from expressive.algebra import matmul_mod, rank_mod
from expressive.checker.arithmetic.matrices import flint_mod
from expressive.numerics.modular import Integers

PRIME = 2097143


def rows() -> Iterator[Row]:
    rng = np.random.default_rng()
    with TemporaryDirectory() as folder:
        fflas = _build_fflas(Path(folder))
        for side in (2187, 4096):
            full = rng.integers(0, PRIME, (side, side))
            half = matmul_mod(full[:, : side // 2], rng.integers(0, PRIME, (side // 2, side)), PRIME)
            yield from _against_peers(f"side {side}, full rank", full, fflas)
            yield from _against_peers(f"side {side}, half rank", half, fflas)


def _against_peers(work: str, matrix: Integers, fflas: Path | None) -> Iterator[Row]:
    import flint
    from threadpoolctl import threadpool_info

    rank, ours = timed(partial(rank_mod, matrix, PRIME), 5)
    floats = matrix.astype(float)
    time.sleep(0.2)  # One BLAS's idle threads spin for a while, and would slow the other's.
    _, product = timed(lambda: floats @ floats, 5)
    flint.ctx.threads = max((pool["num_threads"] for pool in threadpool_info()), default=os.cpu_count())
    their_rank, theirs = timed(flint_mod(matrix, PRIME).rank, 2)
    flint.ctx.threads = 1
    agree(work, rank, their_rank)
    yield Row(work, ours, "FLINT `nmod_mat.rank`", theirs, speedup=5)
    yield Row(work, ours, "a third of a float64 product", product / 3, speedup=1 / 1.5)
    if fflas:
        command = [str(fflas), str(len(matrix)), str(PRIME)]
        answer = subprocess.check_output(command, input=floats.tobytes(), env=_same_kernels()).split()
        agree(work, rank, int(answer[0]))
        yield Row(
            work, ours, "FFLAS-FFPACK `Rank`", float(answer[1]), speedup=2 if len(matrix) == 4096 else None
        )


def _same_kernels() -> dict[str, str]:
    """An older OpenBLAS may not know this processor, and would fall back to slow kernels."""
    from threadpoolctl import threadpool_info

    ours = [library["architecture"] for library in threadpool_info() if library["internal_api"] == "openblas"]
    return {**os.environ, "OPENBLAS_CORETYPE": ours[0]} if ours else dict(os.environ)


def _build_fflas(folder: Path) -> Path | None:
    program, source = folder / "fflas_rank", Path(__file__).with_name("fflas_rank.cpp")
    libraries = ["-lgivaro", "-lgmpxx", "-lgmp", "-lopenblas"]
    try:
        command = ["g++", "-O3", "-march=native", str(source), "-o", str(program), *libraries]
        subprocess.run(command, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        print("FFLAS-FFPACK is left out: it needs g++, fflas-ffpack and libopenblas-dev.", file=sys.stderr)
        return None
    return program
