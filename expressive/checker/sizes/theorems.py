"""What the theorems of proofs/ say of every tree of a family, in the names of the claim language.

No hypothesis here depends on the sizes. Where a theorem does, its formula says so with an `or`.
proofs/all_sizes.md has a table of them all.
"""

from collections.abc import Iterator
from typing import NamedTuple

from .family import HALVES, NetworkFamily, TreeFamily
from .members import Members
from .terms import ONE, L, M, N, Term, apply, minimum
from .widths import LEAST


class CitedFact(NamedTuple):
    """A formula, and the page of proofs/ that proves it."""

    formula: Term
    page: str


# The hypotheses.


def has_gates(family: NetworkFamily) -> bool:
    """Whether the windows can act as the gates of proofs/routing.md."""
    if not isinstance(family, TreeFamily) or family.has_one_cell or not family.sample.is_tree:
        return False
    is_gate = family.pooling.has_any("product", "maximum", "minimum")
    return is_gate and family.activation.has("fixes_positives")


def is_plain(family: TreeFamily) -> bool:
    return family.is_tree and not family.has_bias


def is_circuit(family: NetworkFamily) -> bool:
    """A shared cell counts too. It is a circuit with some weights tied, and so has its upper bounds."""
    if not (isinstance(family, TreeFamily) and is_plain(family)):
        return False
    return family.activation.has("identity") and family.pooling.has("product")


def has_box(family: NetworkFamily) -> bool:
    """Whether one shallow channel matches a box of weights: under max pooling, or ReLU with a sum."""
    if not (isinstance(family, TreeFamily) and is_plain(family)) or family.has_one_cell:
        return False
    if family.pooling.has("maximum"):
        return has_gates(family)
    return family.activation.rectifies and family.pooling.has("additive")


def splits_at_the_root(family: NetworkFamily) -> bool:
    """Whether each child of a tree's root lies on one side.

    The root reads the highest digit of a patch in the square geometry, and the lowest in the dilated one.
    """
    if family.grows != "layers" or family.window % 2:
        return family.depth == 1
    if family.network.geometry == "square":
        return family.rows in HALVES
    return family.network.geometry == "dilated" and family.rows == "even-odd"


def contains(larger: NetworkFamily, smaller: NetworkFamily) -> bool:
    """Whether tying some weights, and setting others to 0, turns one into the other.

    The two differ only in changeable keys. Of those, a family that is no tree may change only `shared`.
    """
    if larger.network.shared and not smaller.network.shared:
        return False
    if not (isinstance(larger, TreeFamily) and isinstance(smaller, TreeFamily)):
        return True
    is_alike = all(larger.key(key) == smaller.key(key) for key in ("geometry", "pooling", "activation"))
    return is_alike and larger.kernel >= smaller.kernel and larger.has_bias >= smaller.has_bias


def lower_method(family: NetworkFamily) -> str | None:
    """The kind of bound that the largest rank reaches, if there is one."""
    if not has_gates(family):
        return None
    return "diagonal" if family.network.shared else "routing"


# The theorems.


def rank_of_one_channel(members: Members[TreeFamily]) -> Term:
    """The largest rank of one shallow channel, under a pooling that makes gates."""
    if members.family.pooling.has("product"):
        return ONE
    rows = members.row_patches
    return minimum(rows, N - rows) * (M - 1) + 1


def facts_of_the_root(rank: Term, members: Members[TreeFamily]) -> Iterator[CitedFact]:
    """A root whose children lie on one side each is a shallow network of them."""
    family = members.family
    if not (is_plain(family) and family.is_regular):
        return
    if family.pooling.has("additive") and splits_at_the_root(family):
        yield CitedFact(rank <= 2, "rival")
    elif family.depth == 1 and has_gates(family):
        yield CitedFact(rank <= Term("r0") * rank_of_one_channel(members), "rival")


def facts_of_universality(universal: Term, family: TreeFamily) -> Iterator[CitedFact]:
    is_shared = family.network.shared
    yield CitedFact(universal <= 1, "grid")
    if has_gates(family):
        exceptions = [apply("And", N >= 2, M >= 2)] if is_shared else []
        yield CitedFact(universal.equals(1).unless(*exceptions), "lookup")
    if family.is_tree and family.is_regular:
        is_not_universal = universal.equals(0).unless(N.equals(1), M.equals(1))
        if is_shared and not family.has_one_cell and family.pooling.has("commutative"):
            yield CitedFact(is_not_universal, "relation")
        if family.pooling.has("additive"):
            yield CitedFact(is_not_universal, "interaction")


class EfficiencyFacts(NamedTuple):
    """The `facts` give the efficiency a value exactly where `is_decided` is positive."""

    facts: list[CitedFact]
    is_decided: Term


def facts_of_efficiency(efficiency: Term, family: TreeFamily) -> EfficiencyFacts:
    """Where no theorem decides it, the efficiency need not be any of its three values."""
    if not (is_plain(family) and family.is_regular and (has_gates(family) or has_box(family))):
        return EfficiencyFacts([], Term(0))
    is_none = efficiency.equals(Term("none"))
    facts = [CitedFact(is_none.unless(L >= 2), "family")]
    if not _gains_from_depth(family):
        return EfficiencyFacts(facts, Term(2) - L)
    # The width that matters is that of the first layer, or in a recurrence the least of all.
    if family.layout == "recurrent":
        width, ranges = LEAST, family.channels
    else:
        width, ranges = Term("r0"), family.channels[:1]
    verdict = efficiency.equals(Term("complete" if is_circuit(family) else "incomplete"))
    facts.append(CitedFact(verdict.unless(L.equals(1), M.equals(1), width.equals(1)), "family"))
    facts.append(CitedFact(is_none.unless(M >= 2), "family"))
    if is_circuit(family) and family.layout == "windows":
        return EfficiencyFacts([*facts, CitedFact(is_none.unless(width >= 2), "family")], ONE)
    if all(sizes.least >= 2 for sizes in ranges):
        return EfficiencyFacts(facts, ONE)
    return EfficiencyFacts(facts, apply("max", Term(2) - L, Term(2) - M, width - 1))


def _gains_from_depth(family: TreeFamily) -> bool:
    """Whether a plain and regular tree is efficient once it has two layers, templates and channels."""
    if family.layout == "global" or not (has_box(family) or is_circuit(family)):
        return False
    if family.layout == "recurrent" and not has_gates(family):
        return False
    sample = family.sample
    return family.axes == 1 or set(sample.shape) == {family.window ** len(sample.channels)}
