"""Facts that compare two names, each of its own variant of a family. See proofs/embed.md."""

from collections.abc import Iterator
from typing import NamedTuple

from ..family import NetworkFamily, TreeFamily
from ..terms import M, Term
from ..variants import Variant
from ..widths import LEAST, MOST
from .cuts import WHY_A_CUT_BOUNDS
from .fact import BEST, DIMENSION, MINCUT, PARAMETERS, UNIVERSAL, CitedFact
from .hypotheses import has_positive_score, is_circuit, is_pointwise_tree, splits_at_the_root
from .weights import weights_at_the_patches

_GROW_WITH_THE_NETWORK = (BEST, MINCUT, PARAMETERS, DIMENSION, UNIVERSAL)
_SIZES = ("patches", "templates", "channels")
_MAY_RISE = {"kernel", "bias", "positions"}


class Named(NamedTuple):
    """The `name` stands for the `quantity` of this `variant`."""

    name: Term
    quantity: Term
    variant: Variant


def comparisons(first: Named, second: Named) -> Iterator[CitedFact]:
    one, other = first.variant.family, second.variant.family
    if first.quantity in (BEST, MINCUT) and one.rows != other.rows:
        return
    if first.quantity == second.quantity and first.quantity in _GROW_WITH_THE_NETWORK:
        yield from _containment(first, second)
    if (first.quantity, second.quantity) == (BEST, MINCUT) and _has_the_cuts_of(
        first.variant, second.variant
    ):
        yield CitedFact(first.name <= second.name, "cut", WHY_A_CUT_BOUNDS)
        if splits_at_the_root(one) and not one.network.shared:
            reason = "Each child of the root has its patches on one side, so a routing meets the least cut."
            yield CitedFact(first.name >= second.name, "facts", reason)


def _differing_keys(one: NetworkFamily, other: NetworkFamily) -> set[str]:
    keys = {*one.network, *other.network} - set(_SIZES)
    return {key for key in keys if one.network.get(key) != other.network.get(key)}


def _has_the_cuts_of(circuit: Variant, tree: Variant) -> bool:
    is_same_tree = _differing_keys(circuit.family, tree.family).isdisjoint(("geometry", "window"))
    has_plain_score = circuit.family.output_activation is None
    return is_circuit(circuit.family) and has_plain_score and is_same_tree and circuit.sizes == tree.sizes


def _containment(inner: Named, outer: Named) -> Iterator[CitedFact]:
    """The outer network becomes the inner one if some weights are tied, and others are 0 or 1."""
    small, large = inner.variant, outer.variant
    if small.sizes.get("layers") != large.sizes.get("layers"):
        return
    differing = _differing_keys(small.family, large.family)
    differing -= {
        key for key in differing & _MAY_RISE if _as_number(small.family, key) <= _as_number(large.family, key)
    }
    if small.family.network.shared:
        differing.discard("shared")
    if "output_bias" in differing or small.family.network.output_bias > large.family.network.output_bias:
        return
    reason = _why_contained(inner, outer, differing)
    if reason is None:
        return

    given = []
    if small.size(M) != large.size(M):
        if inner.quantity == UNIVERSAL:
            return
        given.append(small.size(M) <= large.size(M))
    has_same_widths = all(small.size(width) == large.size(width) for width in (LEAST, MOST))
    if not has_same_widths and inner.quantity != UNIVERSAL:
        if small.family.activation.has("mixes_channels"):
            return
        given.append(small.size(MOST) <= large.size(LEAST))
    yield CitedFact(inner.name <= outer.name, "embed", reason, tuple(given))
    if inner.quantity == PARAMETERS:
        reason = (
            "No part of the larger network has fewer weights. Compare the matrices that read the patches."
        )
        saved = _first_weights(large) - _first_weights(small)
        yield CitedFact(inner.name + saved <= outer.name, "facts", reason, tuple(given))


def _why_contained(inner: Named, outer: Named, differing: set[str]) -> str | None:
    """The two also differ in these keys, which no weight that is tied or 0 makes up for."""
    small, large = inner.variant.family, outer.variant.family
    if not differing:
        return (
            "The larger network becomes the smaller if some of its weights are tied or set to 0, and any "
            "further templates are left out."
        )
    if inner.quantity not in (BEST, DIMENSION):
        return None
    if differing == {"window"} and _holds_the_shallow_network(large):
        return "With identity matrices above its first layer, the deep network is the shallow one."
    are_sums = small.pooling.has("additive") and large.pooling.has("additive")
    if differing == {"pooling"} and are_sums and is_pointwise_tree(large) and not large.network.shared:
        return "The matrix that reads a window can turn its sum into its average, or back."
    if inner.quantity == BEST and _agree_on_positive_weights(small, large, differing):
        return (
            "One network is polynomial, so some positive weights reach its largest rank. With those, "
            "the other network gives the same score."
        )
    return None


def _agree_on_positive_weights(small: NetworkFamily, large: NetworkFamily, differing: set[str]) -> bool:
    if not (small.sample.is_polynomial and has_positive_score(small) and small.output_activation is None):
        return False
    operators = [small.activation, large.activation] if "activation" in differing else []
    if large.output_activation:
        operators.append(large.output_activation)
    differs_only_in_those = differing <= {"activation", "output_activation"}
    return differs_only_in_those and all(operator.has("fixes_positives") for operator in operators)


def _first_weights(variant: Variant) -> Term:
    count = weights_at_the_patches(variant.family)
    return count.substitute({name: variant.size(Term(name)) for name in count.names - {"N"}})


def _as_number(family: NetworkFamily, key: str) -> int:
    value = family.key(key)
    assert isinstance(value, int)
    return value


def _holds_the_shallow_network(family: NetworkFamily) -> bool:
    """Later layers must leave the first one's values alone. Short windows make a shared average uneven."""
    if not isinstance(family, TreeFamily) or family.layout == "global":
        return False
    repeats = family.activation.has("identity") or family.activation.rectifies
    return (
        repeats and family.pooling.law is not None and not (family.pooling.averaged and family.network.shared)
    )
