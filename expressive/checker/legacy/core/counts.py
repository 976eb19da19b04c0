"""Counts that may have very many digits, with their work metered."""

from collections import Counter
from collections.abc import Iterable
from math import comb, prod

from .meter import spend


def binomial(total: int, chosen: int) -> int:
    chosen = min(chosen, total - chosen)
    bits = chosen * (total.bit_length() - chosen.bit_length() + 3)
    spend(max(chosen, 0) + bits * bits // 20_000)
    return comb(total, chosen) if chosen >= 0 else 0


def monomials(variables: int, degree: int) -> int:
    return binomial(variables + degree - 1, degree)


def power_product(factors: Iterable[int]) -> int:
    counts = Counter(factors)
    bits = sum((factor - 1).bit_length() * count for factor, count in counts.items())
    spend(1 + (bits // 512) ** 2 + len(counts) ** 2)
    return prod(factor**count for factor, count in counts.items())
