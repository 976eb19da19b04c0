"""Random working primes, and the chance that a rank found with one is too low."""

import math
import random
import sys
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import islice

import numpy as np
from flint import fmpz
from numpy.typing import NDArray

from expressive.checker.arithmetic.residues import PRIME_BITS
from expressive.checker.exact import Number
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Sparse, Weights

Integers = NDArray[np.int64]  # Such as residues.

WIDE_BITS = 50  # Of the primes of `wide`: slower, and far less often bad.
_KERNEL_PRIMES = 73_586  # The number of primes of PRIME_BITS bits.


@lru_cache(maxsize=256)
def is_prime(number: int) -> bool:
    return bool(fmpz(number).is_prime())


def working_primes(seed: int = 0, bits: int = PRIME_BITS) -> Iterator[int]:
    """Independent, uniformly random primes of exactly this many bits, the same for the same seed."""
    generator = random.Random(f"primes {seed}")
    while True:
        candidate = generator.randrange(2 ** (bits - 1) + 1, 2**bits, 2)
        if is_prime(candidate):
            yield candidate


@lru_cache(maxsize=256)
def working_prime(seed: int = 0, bits: int = PRIME_BITS) -> int:
    """The first of `working_primes`."""
    return next(working_primes(seed, bits))


def usable_primes(avoided: set[int], seed: int) -> Iterator[int]:
    """Working primes that divide none of these denominators. Nearly all do not, so the search is bounded."""
    primes = islice(working_primes(seed), 100_000)
    return (prime for prime in primes if all(denominator % prime for denominator in avoided))


def denominators(graph: Graph, weights: Weights) -> set[int]:
    """The denominators of the network's numbers, but for the powers of 2 in floats."""
    matrices = {id(matrix): matrix for slot in (*weights.matrices, [weights.F]) for matrix in slot}
    numbers: list[Number | float] = []
    for matrix in matrices.values():
        if isinstance(matrix, Sparse):
            numbers += [matrix.fill, *(value for _, _, value in matrix.cells)]
        elif matrix is not None and matrix.dtype == object:
            numbers += matrix.ravel().tolist()
    terms = [operator.term for operator in graph.activations | graph.poolings]
    while terms:
        term = terms.pop()
        if isinstance(term, tuple):
            terms += term[1:]
        elif isinstance(term, Fraction):
            numbers.append(term)
    averages = [set(node.divisors.tolist()) for node in graph.reduces if node.pooling.averaged]
    return {number.denominator for number in numbers if isinstance(number, Fraction)}.union(*averages)


def minor_bits(side: int, entry_bits: int) -> int:
    """A bound on log2 |det| for integer entries of at most 2**entry_bits in size (Hadamard's inequality)."""
    return side * entry_bits + (side * side.bit_length() + 1) // 2


def failure_bound(size_bits: int, *, degree: int = 0, bits: int = PRIME_BITS, trials: int = 1) -> float:
    """A bound on the chance that a non-zero integer polynomial vanishes in every one of `trials` trials.

    A trial draws a working prime and, if `degree` is positive, a uniform point modulo it. Some non-zero
    coefficient is at most 2**size_bits in size, so at most size_bits / (bits - 1) working primes divide it.
    Modulo any other, the Schwartz-Zippel lemma bounds the share of roots by degree / prime. For the rank,
    the polynomial is a largest non-singular minor: size it by a proved upper bound, not by the rank seen.
    """
    least = 2 ** (bits - 1)
    # Chebyshev-type bound: more than n / (3 ln 2n) primes lie between n and 2n.
    primes = _KERNEL_PRIMES if bits == PRIME_BITS else least // math.ceil(3 * bits * math.log(2))
    bad = size_bits // (bits - 1)
    if bad >= primes or degree >= least:
        return 1.0
    chance = (bad / primes + degree / least) * (1 + 1e-12)  # Rounding must not lower a bound.
    return max(min(chance, 1.0) ** trials, sys.float_info.min)
