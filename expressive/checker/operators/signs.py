"""What an activation does to the sign of a number. False means only that it is not known."""

from operator import add, mul

from flint import fmpq, fmpq_poly

from .operator import Operator


def keeps_positive(activation: Operator) -> bool:
    """Whether s(z) > 0 for z > 0. Each of the smooth activations is so."""
    if activation.smooth or activation.has("fixes_positives"):
        return True
    if not activation.polynomial:
        return False
    polynomial = activation.compute(
        [fmpq_poly([0, 1])],
        {"add": add, "mul": mul},
        lambda number: fmpq_poly([fmpq(number.numerator, number.denominator)]),
    )
    return polynomial != 0 and all(coefficient >= 0 for coefficient in polynomial.coeffs())


def keeps_nonnegative(activation: Operator) -> bool:
    """Whether s(z) >= 0 for z >= 0."""
    return keeps_positive(activation) or (activation.has("monotone") and activation(0) >= 0)


def keeps_nonpositive(activation: Operator) -> bool:
    """Whether s(z) <= 0 for z <= 0."""
    return activation.has("monotone") and activation(0) <= 0
