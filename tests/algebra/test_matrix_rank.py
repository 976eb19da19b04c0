import subprocess
import sys
from itertools import islice

import flint
import numpy as np
import pytest
import sympy

from expressive.algebra import matmul_mod, pivots_mod, rank_mod
from expressive.errors import ExpressiveError
from expressive.numerics import kernel, modular
from expressive.numerics.primes import failure_bound, minor_bits, working_primes

PRIME = 2097143


@pytest.fixture(params=["flint", "kernel"])
def path(request, monkeypatch):
    monkeypatch.setattr(modular, "use_kernel", lambda entries: entries > 0 and request.param == "kernel")


def reference(matrix, prime):
    return flint.nmod_mat(*matrix.shape, [int(x) % prime for x in matrix.flat], prime).rank()


def awkward(rng, prime, most=90):
    """Low rank, with zero and repeated rows and columns scattered about."""
    height, width, rank = rng.integers(1, most, 3)
    left = rng.integers(0, prime, (height, rank)) * (rng.random((height, rank)) < rng.random())
    right = rng.integers(0, prime, (rank, width)) * (rng.random((rank, width)) < rng.random() ** 2)
    return (left @ right)[rng.integers(0, height, height)] * rng.choice([-1, 0, 1, 1], width)


@pytest.mark.parametrize("prime", [2, 3, 5, 65521, PRIME])
def test_rank_minor_and_relations(path, prime):
    rng = np.random.default_rng(prime)
    for _ in range(25):
        matrix = awkward(rng, prime)
        before = matrix.copy()
        rows, columns = pivots_mod(matrix, prime)
        assert rank_mod(matrix, prime) == reference(matrix, prime) == len(rows) == len(columns)
        assert reference(matrix[np.ix_(rows, columns)], prime) == len(rows)
        pivots, others, combinations = modular.relations_mod(matrix, prime)
        assert pivots.tolist() == columns.tolist()
        assert not ((matrix[:, pivots] % prime @ combinations - matrix[:, others]) % prime).any()
        assert (matrix == before).all()


def test_pivots_are_the_first_independent_rows_and_columns(path):
    rng = np.random.default_rng(1)
    for _ in range(20):
        matrix = awkward(rng, 3, most=30)
        for found, side in zip(pivots_mod(matrix, 3), (matrix, matrix.T)):
            ranks = [reference(side[:k], 3) for k in range(len(side) + 1)]
            assert found.tolist() == np.flatnonzero(np.diff(ranks)).tolist()


def test_sums_of_the_largest_residues_stay_exact():
    """Every product is as large as it can be and has one sign, over more terms than a float can add up."""
    terms, half = 8301, PRIME // 2 - 2
    a = np.zeros((terms + 1, terms + 1))
    a[:terms, terms] = a[terms, :terms] = half
    for start, stop in [(0, kernel.TERMS), (kernel.TERMS, terms)]:
        kernel._update(a, terms, terms + 1, start, stop, terms + 1, float(PRIME))
    assert (int(a[terms, terms]) + terms * half * half) % PRIME == 0


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "i4", "u4", "i8", "u8", ">i8", ">u8"])
def test_extremes_of_every_integer_type(path, dtype):
    limits = np.iinfo(np.dtype(dtype))
    values = np.array([limits.min, limits.max, limits.max - 1, 0], dtype)
    rng = np.random.default_rng(0)
    for prime in (2, 3, 7, PRIME):
        for _ in range(10):
            matrix = rng.choice(values, (3, 6)).astype(dtype)[:, ::2].T
            matrix.flags.writeable = False
            assert rank_mod(matrix, prime) == reference(matrix, prime)


def test_lists_booleans_huge_and_empty(path):
    assert rank_mod([[2**63 + 1, -1], [-(2**63) - 1 + PRIME, 1]], PRIME) == 1
    assert rank_mod(np.array([[PRIME**9, np.int8(0)], [0, 10**5000]], dtype=object), np.int32(PRIME)) == 1
    assert rank_mod(~np.eye(3, dtype=bool), 2) == 2
    assert [rank_mod(m, 5) for m in ([], [[]], np.zeros((0, 4)), np.zeros((4, 0), int))] == [0] * 4
    assert [x.tolist() for x in pivots_mod(np.zeros((3, 2), int), 5)] == [[], []]


@pytest.mark.parametrize("prime", [0, 1, -7, 4, 2**21 - 1, 2097169, 7.0, "7", None, True])
def test_bad_modulus(prime):
    with pytest.raises(ExpressiveError, match="prime below"):
        rank_mod([[1]], prime)


@pytest.mark.parametrize("matrix", [[[0.5]], np.eye(2), [[1], [1, 2]], [1, 2], 3, [["1"]], [[[1]]], [[None]]])
def test_bad_matrix(matrix):
    with pytest.raises(ExpressiveError, match="matrix"):
        rank_mod(matrix, 7)


def test_small_input_imports_nothing_heavy():
    script = (
        "import sys; from expressive.algebra import pivots_mod; pivots_mod([[1] * 140] * 140, 7);"
        "assert not {'numba', 'sympy', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("terms", [0, 3, 5000])
def test_product(terms):
    rng = np.random.default_rng(terms)
    left, right = rng.integers(PRIME - 9, PRIME, (2, 3, terms)), rng.integers(PRIME - 9, PRIME, (terms, 4))
    assert (matmul_mod(left, right, PRIME) == left.astype(object) @ right.astype(object) % PRIME).all()


def test_working_primes_are_seeded():
    first = list(islice(working_primes(5), 30))
    assert first == list(islice(working_primes(5), 30)) != list(islice(working_primes(6), 30))
    assert all(sympy.isprime(p) and p.bit_length() == 21 for p in first)


def test_failure_bound_covers_the_worst_integer():
    """The product of the smallest working primes has as many bad primes as its size allows."""
    primes = list(sympy.sieve.primerange(2**20, 2**21))
    share = 500 / len(primes)
    assert share <= failure_bound(int(sympy.prod(primes[:500])).bit_length()) < 1.001 * share
    assert failure_bound(0, degree=2**10, trials=2) >= 2**-20
    assert failure_bound(10**400) == 1
    assert 0 < failure_bound(10**6, bits=62, trials=99) < 1e-300


def test_minor_bits_covers_a_hadamard_matrix():
    matrix = np.kron(np.kron(block := np.array([[1, 1], [1, -1]]), block), block) * 2**5
    assert abs(sympy.Matrix(matrix).det()) <= 2 ** minor_bits(8, 5)
