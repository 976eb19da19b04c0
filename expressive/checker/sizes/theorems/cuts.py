"""The least cut of a tree, and the rank of a linear tree of products, which no cut is below."""

from collections.abc import Iterator
from dataclasses import replace

from ..family import NetworkFamily, TreeFamily
from ..induction import TreeBound
from ..terms import L, M, N, Term, apply, minimum
from ..widths import FIRST, LAST, LEAST, MOST, is_width
from .fact import BEST, MINCUT, SHORTER, CitedFact, Subject
from .hypotheses import (
    has_any_bias,
    is_linear_product,
    is_linear_product_tree,
    is_pooled_recurrence,
    splits_at_the_root,
)

WHY_A_CUT_BOUNDS = "With a channel fixed in each node of a cut, the score has one factor for each side."


def induced(subject: Subject, method: str | None) -> list[TreeBound]:
    """What the inductions of this method gave for the subject's own tree and rows."""
    family = subject.family
    if not isinstance(family, TreeFamily) or family.layout == "global":
        return []
    own = family.network.geometry, family.rows, method
    return [bound for bound in subject.bounds if (bound.geometry, bound.rows, bound.method) == own]


def _cuts(name: Term, subject: Subject, family: TreeFamily) -> Iterator[CitedFact]:
    """Each fact says that the name is at most the cost of some cut."""

    def cut(cost: Term, reason: str, bound: TreeBound | None = None) -> CitedFact:
        return CitedFact(name <= cost, "cut", reason, bound=bound)

    if splits_at_the_root(family):
        yield cut(LAST, "Each child of the root has its patches on one side, so cut the root.")
    all_read_by_the_first = family.is_regular and family.layout != "recurrent"
    yield cut(
        (FIRST if all_read_by_the_first else MOST) ** SHORTER,
        "Cut each node that pools a patch of the shorter side.",
    )
    if family.is_regular and family.layout == "windows" and family.axes == 1:
        yield cut(FIRST ** apply("ceil", N / family.window), "Cut all nodes of the first layer.")
        if family.rows == "left-right" and family.network.geometry == "square":
            yield cut(MOST**L, "At most one node in each layer has patches on both sides, so cut those.")
    for bound in induced(subject, "cut"):
        yield cut(bound.value, "An induction gives a cut of this cost.", bound)


def facts_of_the_least_cut(subject: Subject) -> Iterator[CitedFact]:
    assert isinstance(subject.family, TreeFamily)
    yield CitedFact(MINCUT <= M**SHORTER, "cut", "Cut the patches of the shorter side.")
    yield from _cuts(MINCUT, subject, subject.family)
    yield CitedFact(
        MINCUT >= minimum(LEAST, M**SHORTER),
        "cut",
        "A cut holds a hidden node, or else all the patches of one side.",
    )
    for bound in induced(subject, "routing"):
        reason = "An induction gives a routing in the circuit on this tree, and no cut is below its rank."
        yield CitedFact(MINCUT >= bound.value, "routing", reason, bound=bound)


def rank_by_cuts(subject: Subject) -> Iterator[CitedFact]:
    family = subject.family
    if not (isinstance(family, TreeFamily) and is_linear_product_tree(family)):
        return
    reason = WHY_A_CUT_BOUNDS
    if family.has_bias:
        reason += " The biases act as one more channel in each node, which is always 1."
    for cut in _cuts(BEST, subject, family):
        one_more = {name: Term(name) + 1 for name in cut.formula.names if is_width(name) and family.has_bias}
        yield replace(cut, formula=cut.formula.substitute(one_more), reason=f"{reason} {cut.reason}")


def rank_by_the_first_layer(family: NetworkFamily) -> Iterator[CitedFact]:
    """Without activations and biases, all that is known of a patch is r0 linear forms of it."""
    if isinstance(family, TreeFamily) or not is_linear_product(family) or has_any_bias(family):
        return
    reason = "With one first channel, every channel is a product of one function for each patch."
    yield CitedFact(BEST <= 1, "facts", reason, (FIRST <= 1,))
    if is_pooled_recurrence(family):
        reason = "The score is linear in the r0 channels that each patch is turned into."
        yield CitedFact(BEST <= FIRST**SHORTER, "facts", reason, (L <= 1,))
