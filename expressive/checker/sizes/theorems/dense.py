"""The rank of networks whose layers are all fully connected."""

from collections.abc import Iterator

from ...operators.degrees import activation_degrees
from ..family import NetworkFamily
from ..terms import L, M, Term
from ..widths import FIRST
from .fact import BEST, SHORTER, TERMS, CitedFact

_SPLITS = "Each unit of the first layer reads u + v, where u depends on the rows and v on the columns."


def degree_of_a_layer(family: NetworkFamily) -> int:
    """A bound on the degree of the polynomial activation, which is at least 1."""
    return max(activation_degrees(family.activation)[1], 1)


def rank_of_dense_layers(family: NetworkFamily) -> Iterator[CitedFact]:
    if family.activation.rectifies:
        reason = (
            "Read min(I, J) patches of each side as numbers u and v in base M. One unit takes "
            "ReLU(u + 1 - v), whose matrix is triangular, and later layers pass that on."
        )
        yield CitedFact(BEST >= M**SHORTER, "facts", reason)
    if not family.activation.polynomial:
        return
    degree = degree_of_a_layer(family)
    reason = (
        f"{_SPLITS} Expand its activation in powers of v. The terms without v add up to one function of the "
        "rows, and those of the highest power to one of the columns."
    )
    yield CitedFact(BEST <= Term(degree - 1) * FIRST + 2, "facts", reason, (L <= 1,))
    reason = f"{_SPLITS} The score is a polynomial in those u. Count its monomials."
    yield CitedFact(BEST <= TERMS.monomials_up_to(FIRST, Term(degree) ** L), "facts", reason)
