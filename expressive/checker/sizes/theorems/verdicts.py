"""Universality and depth efficiency."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...description.architectures.message_passing import MessagePassing
from ...meter import spend
from ...rules.closed_form import is_attention
from ..family import NetworkFamily, TreeFamily
from ..terms import ONE, L, M, N, Term, apply, minimum
from ..widths import FIRST, LEAST
from .dense import degree_of_a_layer
from .fact import EFFICIENCY, UNIVERSAL, CitedFact
from .hypotheses import (
    can_test,
    has_any_bias,
    has_box,
    has_gates,
    is_affine,
    is_circuit,
    is_dense,
    is_graph_network,
    is_linear_product,
    is_one_recurrent_cell,
    is_plain,
    is_pointwise_tree,
    is_pooled_recurrence,
    is_symmetric_attention,
)

NOT_UNIVERSAL = apply("Not", UNIVERSAL)

_GENERIC = "A minor is a polynomial, so almost all weights reach that rank."
_BOX = "But on a box of weights, a shallow network with no more channels gives the same score."


def facts_of_universality(family: NetworkFamily) -> Iterator[CitedFact]:
    is_shared = family.network.shared
    if can_test(family) or (is_dense(family) and family.activation.rectifies):
        reason = "With enough channels there is one that tests for each input, and those span all tensors."
        if not is_shared or is_pooled_recurrence(family) or is_dense(family):
            yield CitedFact(UNIVERSAL, "lookup", reason)
        else:
            yield CitedFact(UNIVERSAL, "lookup", reason, (apply("Or", N <= 1, M <= 1),))

    def is_not(page: str, reason: str, *given: Term) -> CitedFact:
        return CitedFact(NOT_UNIVERSAL, page, reason, (M >= 2, *given))

    is_regular_tree = isinstance(family, TreeFamily) and is_pointwise_tree(family) and family.is_regular
    if is_regular_tree and is_shared and family.pooling.has("commutative"):
        yield is_not(
            "relation", "Two patches of the first window can swap without changing the score.", N >= 2
        )
    misses_a_patch = "The score is a sum of terms that each miss some patch, and not every tensor is."
    if is_affine(family) or (is_regular_tree and family.pooling.has("additive")):
        yield is_not("interaction", misses_a_patch, N >= 2)
    elif is_graph_network(family) and family.pooling.has("additive"):
        yield is_not("interaction", misses_a_patch, N >= 2, L <= 1)
    if is_shared and family.pooling.has("commutative", "associative") and _has_a_symmetry(family):
        yield is_not("relation", "The graph has a symmetry, and the score does not change under it.")
    if is_attention(family.sample):
        yield is_not(
            "interaction", f"No term reads more than 3**L patches. {misses_a_patch}", Term(3) ** L < N
        )
    if is_dense(family) and family.activation.polynomial:
        degree = Term(degree_of_a_layer(family))
        yield is_not("interaction", f"Its degree is below N. {misses_a_patch}", degree**L < N)
    if is_symmetric_attention(family):
        yield is_not("relation", "The first two patches can swap without changing the score.", N >= 3)


def _has_a_symmetry(family: NetworkFamily) -> bool:
    """Whether it is a graph that stays the same if its numbering is reversed, or two twins are swapped."""
    architecture, size = family.network.architecture, family.network.size
    if not isinstance(architecture, MessagePassing) or size < 2:
        return False
    members, counts = architecture.neighbours
    spend(10 * len(members))
    windows = [frozenset(window.tolist()) for window in np.split(members, np.cumsum(counts)[:-1])]
    reversed_windows = [frozenset(size - 1 - vertex for vertex in window) for window in reversed(windows)]
    neighbours = {window - {vertex} for vertex, window in enumerate(windows)}
    return windows == reversed_windows or min(len(set(windows)), len(neighbours)) < size


class EfficiencyFacts(NamedTuple):
    """The `facts` give the efficiency a value exactly where `is_decided` is positive."""

    facts: list[CitedFact]
    is_decided: Term


def facts_of_efficiency(family: NetworkFamily) -> EfficiencyFacts:
    """Where no theorem decides it, the efficiency need not be any of its three values."""
    if is_one_recurrent_cell(family):
        return _efficiency_of_a_cell(family)
    is_plain_tree = isinstance(family, TreeFamily) and is_plain(family) and family.is_regular
    if not (is_plain_tree and (has_gates(family) or has_box(family))):
        return EfficiencyFacts([], Term(0))
    assert isinstance(family, TreeFamily)

    def has_value(value: str, reason: str, *given: Term) -> CitedFact:
        return CitedFact(EFFICIENCY.equals(Term(value)), "family", reason, given)

    facts = [has_value("none", "A network of one layer is itself shallow.", L <= 1)]
    if not _gains_from_depth(family):
        return EfficiencyFacts(facts, Term(2) - L)
    # The width that matters is that of the first layer, or in a recurrence the least of all.
    if family.layout == "recurrent":
        width, ranges = LEAST, family.channels
    else:
        width, ranges = FIRST, family.channels[:1]
    if family.pooling.has("additive"):
        reason = "Some weights make two patches interact, which no shallow sum does at any width."
    else:
        reason = (
            "A routing reaches a rank that is exponential in N, and that of a shallow channel is at most M*N."
        )
    facts.append(_is_efficient(family, reason, L >= 2, M >= 2, width >= 2))
    facts.append(has_value("none", "With one template, the grid tensor is one number.", M <= 1))
    if is_circuit(family) and family.layout == "windows":
        facts.append(has_value("none", "With one first channel, the tensor has rank at most 1.", width <= 1))
        return EfficiencyFacts(facts, ONE)
    if all(sizes.least >= 2 for sizes in ranges):
        return EfficiencyFacts(facts, ONE)
    return EfficiencyFacts(facts, apply("max", Term(2) - L, Term(2) - M, width - 1))


def _efficiency_of_a_cell(family: NetworkFamily) -> EfficiencyFacts:
    is_rectified_maximum = family.activation.rectifies and family.pooling.has("maximum")
    if has_any_bias(family) or not (is_linear_product(family) or is_rectified_maximum):
        return EfficiencyFacts([], Term(0))
    reason = (
        "Some weights reach a rank that is exponential in N, and that of a shallow channel is at most M*N."
    )
    fact = _is_efficient(family, reason, N >= 3, M >= 2, FIRST >= 2)
    return EfficiencyFacts([fact], minimum(N - 1, M, FIRST) - 1)


def _is_efficient(family: NetworkFamily, reason: str, *given: Term) -> CitedFact:
    """The `reason` is why some weights gain from depth. The family is a linear product, or else has a box."""
    verdict, more = ("complete", _GENERIC) if is_linear_product(family) else ("incomplete", _BOX)
    return CitedFact(EFFICIENCY.equals(Term(verdict)), "family", f"{reason} {more}", given)


def _gains_from_depth(family: TreeFamily) -> bool:
    """Whether a plain and regular tree is efficient once it has two layers, templates and channels."""
    if family.layout == "global" or not (has_box(family) or is_circuit(family)):
        return False
    if family.layout == "recurrent" and not has_gates(family):
        return False
    sample = family.sample
    return family.axes == 1 or set(sample.shape) == {family.window ** len(sample.channels)}
