"""Random working primes, and the chance that a rank found with one is too low."""

import math
import random
import sys
from collections.abc import Iterator
from functools import lru_cache

BITS = 21  # The dense kernel's primes.
WIDE_BITS = 50  # Those of `algebra.wide`: slower, and far less often bad.
_KERNEL_PRIMES = 73_586  # The number of primes of BITS bits.


@lru_cache(maxsize=256)
def is_prime(number: int) -> bool:
    from flint import fmpz

    return bool(fmpz(number).is_prime())


def working_primes(seed: int = 0, bits: int = BITS) -> Iterator[int]:
    """Independent, uniformly random primes of exactly this many bits, the same for the same seed."""
    generator = random.Random(f"primes {seed}")
    while True:
        candidate = generator.randrange(2 ** (bits - 1) + 1, 2**bits, 2)
        if is_prime(candidate):
            yield candidate


@lru_cache(maxsize=256)
def working_prime(seed: int = 0, bits: int = BITS) -> int:
    """The first of `working_primes`."""
    return next(working_primes(seed, bits))


def minor_bits(side: int, entry_bits: int) -> int:
    """A bound on log2 |det| for integer entries of at most 2**entry_bits in size (Hadamard's inequality)."""
    return side * entry_bits + (side * side.bit_length() + 1) // 2


def failure_bound(size_bits: int, *, degree: int = 0, bits: int = BITS, trials: int = 1) -> float:
    """A bound on the chance that a non-zero integer polynomial vanishes in every one of `trials` trials.

    A trial draws a working prime and, if `degree` is positive, a uniform point modulo it. Some non-zero
    coefficient is at most 2**size_bits in size, so at most size_bits / (bits - 1) working primes divide it.
    Modulo any other, the Schwartz-Zippel lemma bounds the share of roots by degree / prime. For the rank,
    the polynomial is a largest non-singular minor: size it by a proved upper bound, not by the rank seen.
    """
    least = 2 ** (bits - 1)
    # Chebyshev-type bound: more than n / (3 ln 2n) primes lie between n and 2n.
    primes = _KERNEL_PRIMES if bits == BITS else least // math.ceil(3 * bits * math.log(2))
    bad = size_bits // (bits - 1)
    if bad >= primes or degree >= least:
        return 1.0
    chance = (bad / primes + degree / least) * (1 + 1e-12)  # Rounding must not lower a bound.
    return max(min(chance, 1.0) ** trials, sys.float_info.min)
