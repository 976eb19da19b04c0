"""Lower bounds on the largest rank, each from weights that can be written down."""

from collections.abc import Iterator

from ..family import NetworkFamily, TreeFamily
from ..terms import L, M, N, Term, minimum
from ..widths import FIRST, LEAST
from .cuts import induced
from .fact import BEST, SHORTER, TWO_SIDES, CitedFact, Subject, multisets
from .hypotheses import (
    can_test,
    has_positive_score,
    is_circuit,
    is_pooled_recurrence,
    is_state_space,
    lower_method,
    only_adds,
)

# Under a maximum, false is 1, so the submatrix itself need not be a diagonal matrix.
_ON_THE_DIAGONAL = "The tests are true exactly on the diagonal of a submatrix with that many rows."


def _reaches(rank: Term, reason: str, *given: Term) -> CitedFact:
    return CitedFact(BEST >= rank, "facts", reason, given)


def witnesses(subject: Subject) -> Iterator[CitedFact]:
    for witness in diagonal_witnesses(subject):
        yield witness
        if subject.family.pooling.has("maximum"):
            yield _one_more(witness, subject.family)
    yield from _other_witnesses(subject.family)


def _one_more(witness: CitedFact, family: NetworkFamily) -> CitedFact:
    """Under a maximum, false is 1. So one more row and column that are false throughout add 1."""
    side = witness.formula.arguments[1]
    has_room = (FIRST < M, *TWO_SIDES) if family.network.shared else (side < M**SHORTER,)
    reason = f"{witness.reason} Under a maximum, one more row and column that fail every test add 1."
    return CitedFact(BEST >= side + 1, "routing", reason, (*witness.given, *has_room), witness.bound)


def diagonal_witnesses(subject: Subject) -> Iterator[CitedFact]:
    """Each has a square submatrix of that side, on which the tests are true exactly on the diagonal."""
    family = subject.family
    if not can_test(family):
        return
    if family.network.shared:
        reason = f"Let channel k test that all patches show template k. {_ON_THE_DIAGONAL}"
        yield _reaches(minimum(M, LEAST), reason, *TWO_SIDES)
    else:
        reason = (
            "Let each channel test for one whole input, where no two of these inputs agree on a side. "
            f"{_ON_THE_DIAGONAL}"
        )
        yield _reaches(minimum(LEAST, M**SHORTER), reason)
    if is_pooled_recurrence(family) and not family.network.shared and family.rows == "even-odd":
        reason = (
            "Let the top layer test that each even step shows the same template as the step after it. "
            f"{_ON_THE_DIAGONAL}"
        )
        yield _reaches(minimum(M, LEAST) ** (N // 2), reason)
    for bound in induced(subject, lower_method(family)):
        if is_circuit(family) or not bound.rerooted:
            reason = f"An induction gives a routing, whose weights test the patches. {_ON_THE_DIAGONAL}"
            yield CitedFact(BEST >= bound.value, "routing", reason, bound=bound)


def _other_witnesses(family: NetworkFamily) -> Iterator[CitedFact]:
    if has_positive_score(family):
        yield _reaches(Term(1), "Positive weights give a positive score.")
    if only_adds(family) and family.activation.has("fixes_positives"):
        reason = "Let the score count the patches that show the first template, each with a positive weight."
        yield _reaches(minimum(M, Term(2)), reason, *TWO_SIDES)
    if isinstance(family, TreeFamily) and _can_compare_in_a_subtree(family):
        reason = (
            "Under the first child of the root, let two channels read the two sides as numbers u and v in "
            "base M. The last layer takes ReLU(u + 1 - v), whose matrix is triangular."
        )
        yield _reaches(M ** (Term(family.window) ** (L - 1) // 2), reason, L >= 2, LEAST >= 2)
    if can_test(family) and not family.pooling.has("product") and not family.network.shared:
        reason = (
            "Let one channel pool a number for each patch, so that either side gives each of the numbers "
            "from 1 to k, where k is this bound. The matrices of max(i, j) and of min(i, j) are not singular."
        )
        yield _reaches(SHORTER * (M - 1) + 1, reason)
    if is_state_space(family):
        reason = "Let the score count the patches that show the same template as the last one."
        yield _reaches(minimum(M, FIRST), reason, L <= 1, *TWO_SIDES)
    if family.network.shared and can_test(family) and family.pooling.has("product"):
        reason = (
            "Let each channel be the product of one linear form of every patch. On either side, generic "
            "products of this kind are independent until there is one for each multiset of templates."
        )
        if isinstance(family, TreeFamily):
            yield _reaches(minimum(LEAST, multisets(M, SHORTER)), reason)
        elif is_pooled_recurrence(family):
            yield _reaches(minimum(LEAST, multisets(M, SHORTER)), reason, L <= 1)


def _can_compare_in_a_subtree(family: TreeFamily) -> bool:
    """Whether it is an unshared tree of sums and ReLU, whose root's first child has alternating sides."""
    is_square = family.is_regular and family.layout == "windows" and family.network.geometry == "square"
    alternates = is_square and family.axes == 1 and family.rows == "even-odd"
    return alternates and only_adds(family) and family.activation.rectifies and not family.network.shared
