"""The rival, and the channels that it needs to reach a rank. See proofs/rival.md."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from math import inf, isqrt
from typing import Any, Literal, NamedTuple, TypeGuard

import numpy as np
from flint import fmpz

from expressive.checker.description.description import Description
from expressive.checker.description.keys import MAX_CHANNELS
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain, is_circuit, is_tree
from expressive.checker.operators.operator import (
    ACTIVATIONS,
    POOLINGS,
    Familiar as Law,
    Operator,
    default_activation,
)
from expressive.checker.proof import Evidence, Facts, derive
from expressive.checker.sizes.terms import M, N, apply
from expressive.errors import ExpressiveError, at
from expressive.inputs import operators
from expressive.search.bounds import Bound
from expressive.search.closed_form import ClosedForm, Formula
from expressive.search.rank.counting import counting_bound
from expressive.search.rank.cut import min_cut

Kind = Law | Literal["shifted"]

_KINDS = {"rnn": "a recurrent network", "attention": "an attention network", "gnn": "a graph network"}


@cache
def kind_of(pooling: Operator) -> Kind | None:
    """The class of a pooling. A "shifted" product is a + b + cab with c > 0."""
    corners = [pooling(a, b) for a in (0, 1) for b in (0, 1)]
    shifted = pooling.has("multilinear") and corners[:3] == [0, 1, 1] and corners[3] > 2
    return pooling.law or ("shifted" if shifted else None)


def rival_kind(rival: Description) -> Kind | None:
    """The class of a shallow rival's pooling, if its activation lets non-negative numbers through."""
    [layer] = rival.layers
    return kind_of(layer.pooling) if layer.activation.has("fixes_positives") else None


def shallow_rival(net: Description, pooling: Any = None) -> Description | None:
    """The unshared shallow network of one channel with these operators and biases, or another pooling.

    None when the network's own pooling is not associative, and so has no global form.
    """
    pooled = [layer for layer in net.layers if layer.pooling.name != "none"]
    own = next((layer for layer in pooled if layer.window_size > 1 or net.tree), (*pooled, None)[0])
    chosen = own.pooling if own else POOLINGS["max"]
    # A rival's channels must be independent, so it never takes an activation that mixes them.
    activations = (layer.activation for layer in (own or net.layers[0], *net.layers))
    separate = (each for each in activations if not each.has("mixes_channels"))
    activation = next(separate, ACTIVATIONS["linear"])
    if pooling is not None:
        with at("rival"):
            named = operators.pooling(pooling)
            if named.name == "none" or not named.has("associative"):
                raise ExpressiveError(f"{named.name} cannot pool all patches at once. Try max or product.")
        if named != chosen:
            chosen, activation = named, default_activation([named])
    if not chosen.has("associative"):
        return None
    keys = {"patches": net.patches, "templates": net.templates, "channels": 1, "window": "global"}
    biases = {"bias": any(layer.bias for layer in net.layers), "output_bias": net.output_bias}
    return Description(**keys, **biases, pooling=chosen.name, activation=activation.name)


def _is_one_pooled_layer(graph: Graph) -> TypeGuard[Chain]:
    """On one patch, a fully connected layer has the graph of a 1x1 convolution. It grows otherwise."""
    if not (is_tree(graph) and len(graph.layers) == 1):
        return False
    [layer] = graph.net.layers
    return layer.reach != "full" and layer.pooling.name != "none"


def is_shallow(graph: Graph) -> TypeGuard[Chain]:
    """Whether this is one unshared 1x1 convolution, and one pooling of all patches."""
    return _is_one_pooled_layer(graph) and not graph.shared


def is_own_kind(graph: Graph, rival: Graph) -> bool:
    """Whether the network is itself a shallow rival: one layer with its operators, and no further bias."""
    if not (_is_one_pooled_layer(graph) and is_shallow(rival)):
        return False
    [(_, pool)], [(_, theirs)] = graph.layers, rival.layers
    alike = (pool.activation, pool.pooling) == (theirs.activation, theirs.pooling)
    return alike and all(own.bias <= other.bias for own, other in zip(graph.mixes, rival.mixes))


def rival_name(rival: Description) -> str:
    """What a sentence calls the rival, such as "the rival, a recurrent network of 1 hidden layer"."""
    if is_shallow(build(rival)):
        return f"the rival, a shallow 1x1 convolutional network with {rival.layers[0].pooling.name} pooling"
    layers = "1 hidden layer" if len(rival.layers) == 1 else f"{len(rival.layers):,} hidden layers"
    return f"the rival, {_KINDS.get(rival.kind, 'the given network')} of {layers}"


def one_channel_gives_zero(rival: Description) -> bool:
    """Zero weights give the score 0, unless an output activation moves it. Heads need a channel each."""
    activation = rival.architecture.output_activation or ACTIVATIONS["linear"]
    keeps_zero = activation.has("keeps_zero") if activation.smooth else activation(0) == 0
    return keeps_zero and rival.architecture.keys.heads == 1


def is_sum(rival: Description) -> bool:
    """Whether a shallow rival pools by a sum. On one patch it applies none, but in its family it does."""
    return rival.layers[0].pooling.has("additive")


def rank_per_channel(rival: Description, rows: Rows) -> int | None:
    """The most rank that one channel of a shallow network has, or None where no bound is known."""
    pooling = rival.layers[0].pooling
    if pooling.has("product"):
        return 1
    if pooling.has("maximum") or pooling.has("minimum"):
        return min(len(rows), rival.size - len(rows)) * (rival.templates - 1) + 1
    return 2 if pooling.has("multilinear", "associative", "commutative") else None


class Need(NamedTuple):
    """A lower bound on a rival's channels. `narrower` bounds the rank of a deep rival with one fewer."""

    channels: int | Literal["infinite"]
    narrower: Callable[[], Facts] | None = None
    formula: Formula | None = None

    @property
    def order(self) -> float:
        return inf if self.channels == "infinite" else self.channels


def channels_needed(
    rival: Graph, rows: Rows, rank: Bound, upper: Callable[[Graph, Rows], Bound] = counting_bound
) -> Need:
    """How wide the rival's widest layer must be for this rank. `upper` bounds the rank of a deep rival."""
    if not is_shallow(rival):
        if is_circuit(rival):
            return _by_cuts(rival, rows, rank.value)
        return _by_one_layer(rival, rows, rank.value) or _by_widening(rival, rows, rank.value, upper)
    if is_sum(rival.net):
        return Need("infinite" if rank.value > 2 else 1)
    each = rank_per_channel(rival.net, rows)
    spare = int(rival.output_mix.bias)  # The bias adds a constant, of rank 1.
    if each is None or rank.value - spare <= each:
        return Need(1)
    side = min(len(rows), rival.size - len(rows))
    values = (M - 1) * (N / 2 if 2 * side == rival.size else side) + 1
    divisor = values if rival.net.layers[0].pooling.has("selects") else each

    def formula() -> ClosedForm | None:
        form = rank.formula and rank.formula()
        form = form.then(lambda value: value - 1) if form and spare else form
        return form.then(lambda value: apply("ceil", value / divisor)) if form and divisor != 1 else form

    return Need(-(-(rank.value - spare) // each), formula=formula)


def _by_cuts(rival: Chain, rows: Rows, rank: int) -> Need:
    """A cut through k pooling nodes costs c * width**k. Widen until the cheapest one reaches the rank."""
    need, width = Need(1), 1
    while True:
        widths = np.array([rival.templates] * rival.size + [width] * (rival.root + 1 - rival.size), object)
        cut = min_cut(replace(rival, widths=widths), rows)
        if cut.value >= rank:
            return need
        inner = sum(node >= rival.size for node in cut.nodes)
        width = int(fmpz((rank - 1) // (cut.value // width**inner)).root(inner)) + 1
        need = Need(width, partial(_cut_of_narrower, rival, width - 1, cut))


def _cut_of_narrower(rival: Graph, width: int, cut: Evidence) -> Facts:
    return derive(build(rival.net.at_widths(width)), cut)


def _by_one_layer(rival: Graph, rows: Rows, rank: int) -> Need | None:
    """One recurrent or graph layer often has no more rank than channels, which may pass any real width."""
    short = rank - 1 - rival.net.output_bias
    if rival.net.kind not in ("rnn", "gnn") or len(rival.net.layers) > 1 or short < 1:
        return None
    bound = counting_bound(build(rival.net.at_widths(short)), rows)
    return Need(short + 1, bound.prove) if bound.value < rank else None


def _by_widening(rival: Graph, rows: Rows, rank: int, upper: Callable[[Graph, Rows], Bound]) -> Need:
    heads = rival.net.architecture.keys.heads
    widest = isqrt(MAX_CHANNELS * heads) if rival.net.kind == "attention" else MAX_CHANNELS
    widths = range(heads, widest + 1, heads)

    @cache
    def bound(width: int) -> Bound:
        return upper(build(rival.net.with_channels(width)), rows)

    def suffices(width: int) -> bool:
        return bound(width).value >= rank

    # Most rivals need few channels, and narrow ones are the quickest to bound.
    past = next((2**k for k in range(len(widths).bit_length()) if suffices(widths[2**k - 1])), len(widths))
    short = heads * bisect_left(widths, True, past // 2, past, key=suffices)
    return Need(short + 1, bound(short).prove) if short else Need(1)
