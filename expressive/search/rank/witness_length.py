"""How long the weights behind a lower bound are. No weights are written only to measure them."""

from math import ceil, log2

from expressive.checker.exact import Number
from expressive.checker.facts import RankAtLeast, TrueOnDiagonal
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.short_weights import distinct, hidden_entries
from expressive.checker.graph.weights import Numbers
from expressive.checker.rules.triangular import Triangular
from expressive.search.bounds import Bound

_FLOAT_BITS = 64


def witness_bits(bound: Bound, rows: Rows) -> int | None:
    """The bits of the longest entry in a hidden matrix, from the search or from the bound's own facts."""
    if bound.witness_bits is not None:
        return bound.witness_bits
    for fact in bound.facts.of(RankAtLeast):
        if fact.rows == rows and fact.rank >= bound.value:
            if fact.weights is not None:
                return max(map(_bits_of_entries, hidden_entries(bound.facts.graph, fact.weights)), default=2)
            if isinstance(fact, TrueOnDiagonal) and fact.is_short:  # Its gates have the weights 0 and 1.
                return 2
    return None


def bits_of(number: Number) -> int:
    """Those of a signed integer, and at least 2. A fraction has those of its denominator too.

    >>> [bits_of(number) for number in (0, -2, 2, 127, -128, 128)]
    [2, 2, 3, 8, 8, 9]
    """
    top = number.numerator
    signed = (top if top >= 0 else -top - 1).bit_length() + 1
    return max(signed + (number.denominator - 1).bit_length(), 2)


def bits_of_powers(evidence: Triangular, base: int) -> int:
    """Each weight is a sum of powers of the base. This is the length of the longest term."""
    terms = {(term.coefficient, term.power) for slot in evidence.weights[:-1] for term in slot}
    return max((bits_of(factor) + ceil(abs(power) * log2(base)) for factor, power in terms), default=2)


def _bits_of_entries(entries: Numbers) -> int:
    if entries.dtype.kind == "f":
        return _FLOAT_BITS
    return max(map(bits_of, distinct(entries)), default=2)
