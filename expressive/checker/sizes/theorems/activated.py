"""A network with an output activation, from the same network before it. See proofs/activated.md."""

from collections.abc import Iterator
from dataclasses import replace

from ...operators.degrees import activation_degrees
from ...operators.image import misses_some_number
from ...operators.operator import Operator
from ...rules.activated import is_constant, is_onto
from ..terms import Term, name_with
from .fact import BEST, DIMENSION, PARAMETERS, TERMS, UNIVERSAL, CitedFact, Subject, multisets
from .verdicts import NOT_UNIVERSAL
from .witnesses import diagonal_witnesses


def facts_after(activation: Operator, name: Term, subject: Subject) -> Iterator[CitedFact]:
    """The facts about this name. No other theorem may be applied to a network with an output activation."""
    before = name_with(name, output_activation=None)
    if name == BEST:
        yield from _rank(activation, before, subject)
    elif name == PARAMETERS:
        yield CitedFact(name.equals(before), "activated", "An output activation has no weights.")
    elif name == DIMENSION and subject.family.is_polynomial:
        yield CitedFact(name <= before, "activated", "A polynomial map does not raise a dimension.")
    elif name == UNIVERSAL and misses_some_number(activation):
        yield CitedFact(NOT_UNIVERSAL, "relation", "The output activation misses some number.")
    elif name == UNIVERSAL and is_onto(activation):
        reason = "The output activation gives every number, so realize a tensor of preimages."
        yield CitedFact(name, "activated", reason, (before,))


def _rank(activation: Operator, before: Term, subject: Subject) -> Iterator[CitedFact]:
    keeps_diagonals = activation.has("fixes_positives")
    if activation.polynomial:
        least, most = activation_degrees(activation)
        count = multisets(before, Term(most)) if least == most else TERMS.multisets(before + 1, Term(most))
        reason = (
            "The score before the activation is a sum of products of a function of the rows and one of the "
            "columns. After it, the score is a polynomial in the former. Count its monomials."
        )
        if most > 0:
            yield CitedFact(BEST <= count, "activated", reason)
        # Under a maximum, the tests are not 0 off the diagonal.
        keeps_diagonals |= not is_constant(activation) and not subject.family.pooling.has("maximum")
    for witness in diagonal_witnesses(subject) if keeps_diagonals else ():
        yield replace(witness, reason=f"{witness.reason} The output activation keeps its rank.")
