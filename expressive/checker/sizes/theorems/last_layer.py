"""Upper bounds on the rank that follow from the last pooling, or from a symmetry of the score."""

from collections.abc import Iterator

from ..family import NetworkFamily, TreeFamily
from ..terms import ONE, L, M, Term, apply, minimum
from ..widths import FIRST, LAST, MOST
from .fact import BEST, COLUMNS, ROWS, SHORTER, WALK_INDEX, CitedFact, multisets
from .hypotheses import (
    is_affine,
    is_graph_network,
    is_linear_product,
    is_plain,
    is_pointwise_tree,
    is_symmetric_attention,
    is_symmetric_if_shallow,
    splits_at_the_root,
)

_ADDS = "The score is a function of the rows plus a function of the columns."


def rank_of_one_channel(family: NetworkFamily, rows: Term = ROWS, columns: Term = COLUMNS) -> Term:
    """The largest rank of one shallow channel, under a pooling that makes gates. See proofs/rival.md."""
    return ONE if family.pooling.has("product") else minimum(rows, columns) * (M - 1) + 1


def _with_output_bias(family: NetworkFamily, bound: Term, page: str, reason: str, *given: Term) -> CitedFact:
    if family.network.output_bias:
        bound, reason = bound + 1, f"{reason} The output bias adds a constant, of rank 1."
    return CitedFact(BEST <= bound, page, reason, given)


def rank_by_the_last_pooling(family: NetworkFamily) -> Iterator[CitedFact]:
    if is_affine(family):
        yield CitedFact(BEST <= 2, "interaction", f"The network is affine. {_ADDS}")
    if is_pointwise_tree(family) or is_graph_network(family):
        yield from _of_one_pooling(family)
    if isinstance(family, TreeFamily) and family.is_regular:
        yield from _of_a_sum_of_subtrees(family) if family.kernel == 1 else _of_one_wide_layer(family)


def _of_one_pooling(family: NetworkFamily) -> Iterator[CitedFact]:
    """The score reads one pooling of sites that each depend on one side. With one layer it always does."""
    splits = isinstance(family, TreeFamily) and splits_at_the_root(family)
    given: tuple[Term, ...] = () if splits else (L <= 1,)
    if is_graph_network(family):
        given = (apply("Or", L <= 1, WALK_INDEX <= 0),)
    if family.pooling.has("additive"):
        yield CitedFact(BEST <= 2, "rival", f"Each term of the last sum depends on one side. {_ADDS}", given)
    elif family.pooling.has("product"):
        reason = "Each channel of the last layer is a function of the rows times a function of the columns."
        yield _with_output_bias(family, LAST, "rival", reason, *given)
    elif family.pooling.has("multilinear", "commutative", "associative"):
        reason = "Each last channel is affine in what it pools of the columns, and so has rank at most 2."
        yield _with_output_bias(family, Term(2) * LAST, "rival", reason, *given)
    elif family.pooling.has_any("maximum", "minimum"):
        reason = (
            "Over the shorter side, a channel's pooled value takes at most min(I, J)*(M - 1) + 1 values, "
            "and inputs with the same value give equal rows or columns. Ranks add over the channels."
        )
        yield _with_output_bias(family, FIRST * rank_of_one_channel(family), "rival", reason, L <= 1)
        if is_plain(family) and family.activation.rectifies and family.pooling.has("maximum"):
            narrow = "With one channel in each layer, the score is a multiple of one shallow channel."
            yield CitedFact(BEST <= rank_of_one_channel(family), "facts", f"{narrow} {reason}", (MOST <= 1,))


def _of_a_sum_of_subtrees(family: TreeFamily) -> Iterator[CitedFact]:
    if family.pooling.has("additive") and family.layout == "windows":
        children = Term(family.window_size)
        reason = (
            "The score is a sum of one function for each child of the root. Ranks add, and the rank of "
            "each is at most the number of inputs of the shorter side of its own patches."
        )
        yield CitedFact(BEST <= children * M ** (children ** (L - 1) // 2), "facts", reason)


def _of_one_wide_layer(family: TreeFamily) -> Iterator[CitedFact]:
    """Between the halves of a sequence, kernel - 1 positions read both sides."""
    if not (family.rows == "left-right" and family.axes == 1):
        return
    mixed = family.kernel - 1
    if is_linear_product(family):
        reason = "At most kernel - 1 factors of a channel read both sides, and each is a sum of two terms."
        yield _with_output_bias(family, Term(2) ** mixed * FIRST, "facts", reason, L <= 1)
    reason = "With the last kernel - 1 row patches fixed, each position depends on one side."
    if family.pooling.has("product"):
        yield _with_output_bias(family, M**mixed * FIRST, "facts", reason, L <= 1)
    elif family.pooling.has("additive"):
        yield CitedFact(BEST <= M**mixed + 1, "facts", reason, (L <= 1,))


def rank_by_symmetry(family: NetworkFamily) -> Iterator[CitedFact]:
    """Equal rows stay equal under an output activation."""
    reason = "So inputs of a side with the same multiset of templates give equal rows or columns."
    if is_symmetric_if_shallow(family):
        reason = f"The score does not depend on the order of the patches. {reason}"
        yield CitedFact(BEST <= multisets(M, SHORTER), "facts", reason, (L <= 1,))
    elif is_symmetric_attention(family):
        reason = f"The score does not depend on the order of the patches before the last. {reason}"
        without_the_last = ROWS if family.rows == "left-right" else apply("max", ROWS, COLUMNS)
        yield CitedFact(BEST <= multisets(M, without_the_last), "facts", reason)
