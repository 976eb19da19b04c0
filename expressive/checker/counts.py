"""Counts that may have very many digits. They are Python's integers, and their work is metered."""

from collections import Counter
from collections.abc import Iterable
from math import comb, prod

from .meter import spend


def power(base: int, exponent: int) -> int:
    bits = (base - 1).bit_length() * exponent
    spend(1 + bits // 16 + (bits // 2048) ** 2)
    return int(base**exponent)


def input_count(templates: int, patches: int) -> int:
    """The inputs of so many patches, to compare with a limit. Past 64 patches it stays at 2**64 or more."""
    return int(templates ** min(patches, 64))


def product_of(factors: Iterable[int]) -> int:
    """A product of many repeated factors, without the quadratic cost of taking them one by one."""
    repeats = Counter(factors)
    bits = sum((factor - 1).bit_length() * count for factor, count in repeats.items())
    spend(1 + (bits // 512) ** 2 + len(repeats) ** 2)
    return prod(factor**count for factor, count in repeats.items())


def binomial(total: int, chosen: int) -> int:
    """C(total, chosen), which is 0 unless 0 <= chosen <= total."""
    chosen = min(chosen, total - chosen)
    if chosen < 0:
        return 0
    bits = chosen * (total.bit_length() - chosen.bit_length() + 3)
    # Long factors are multiplied, and the product is divided by numbers of about `chosen` bits.
    spend(chosen + (bits // 1024) ** 2 + bits * chosen // 8_000)
    return comb(total, chosen)


def multisets(kinds: int, size: int) -> int:
    """The ways to choose `size` things of so many kinds, when order does not matter.

    >>> multisets(3, 2)
    6
    """
    return binomial(kinds + size - 1, size)


def monomials(variables: int, least: int, most: int) -> int:
    """How many monomials have a degree from `least` to `most`.

    >>> monomials(3, 2, 2), monomials(3, 0, 2)
    (6, 10)
    """
    return binomial(variables + most, most) - binomial(variables + least - 1, least - 1)
