"""The rival, and the channels that it needs to reach a rank. See proofs/rival.md."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache, partial
from math import inf, isqrt
from typing import Literal, NamedTuple

from flint import fmpz

from expressive.checker.description.description import Description
from expressive.checker.description.keys import MAX_CHANNELS
from expressive.checker.graph.cuts import least_cut
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.operators.operator import ACTIVATIONS, POOLINGS, Operator, default_activation
from expressive.checker.proof import Evidence, Facts, derive
from expressive.checker.rules.cut import Cut
from expressive.checker.sizes.terms import M, N, apply
from expressive.checker.statements.rival import (
    RANK_OF_A_SUM,
    is_dense,
    is_shallow,
    only_adds,
    rank_per_channel,
)
from expressive.errors import ExpressiveError, at
from expressive.inputs import operators
from expressive.search.bounds import Bound
from expressive.search.closed_form import ClosedForm, Formula
from expressive.search.rank.counting import counting_bound


def shallow_rival(net: Description, named: str | None = None) -> Description | None:
    """The unshared shallow network of one channel with these operators and biases, or a `named` pooling.

    None when the network's own pooling is not associative, and so has no global form.
    """
    pooling, activation = _own_operators(net)
    if named is not None:
        with at("rival"):
            other = operators.pooling(named)
            if other.name == "none" or not other.has("associative"):
                raise ExpressiveError(f"{other.name} cannot pool all patches at once. Try max or product.")
        if other != pooling:
            pooling, activation = other, default_activation([other])
    if not pooling.has("associative"):
        return None
    return Description(
        patches=net.patches,
        templates=net.templates,
        channels=1,
        window="global",
        pooling=pooling.name,
        activation=activation.name,
        bias=any(layer.bias for layer in net.layers),
        output_bias=net.output_bias,
        weight_bits=net.weight_bits,
    )


def dense_rival(net: Description) -> Description:
    """One fully connected unit, with these biases and the first activation that is not the identity."""
    activations = (layer.activation for layer in net.layers)
    bending = (each for each in activations if not each.has_any("identity", "mixes_channels"))
    return Description(
        patches=net.patches,
        templates=net.templates,
        channels=1,
        kernel="full",
        pooling="none",
        activation=next(bending, ACTIVATIONS["linear"]).name,
        bias=any(layer.bias for layer in net.layers),
        output_bias=net.output_bias,
        weight_bits=net.weight_bits,
    )


def _own_operators(net: Description) -> tuple[Operator, Operator]:
    """The pooling and the activation of the first layer that pools. If none does, the pooling is max."""
    with_pooling = [layer for layer in net.layers if layer.pooling.name != "none"]
    branching = [layer for layer in with_pooling if net.tree or layer.window_size > 1]
    own = (branching or with_pooling or net.layers)[0]
    # A rival's channels must be independent, so it never takes an activation that mixes them.
    activations = (layer.activation for layer in (own, *net.layers))
    separate = (each for each in activations if not each.has("mixes_channels"))
    return own.pooling if with_pooling else POOLINGS["max"], next(separate, ACTIVATIONS["linear"])


def rival_name(rival: Description) -> str:
    """What a sentence calls the rival, such as "the rival, a recurrent network of 1 hidden layer"."""
    return f"the rival, {rival_kind(rival)}"


def rival_kind(rival: Description) -> str:
    if is_shallow(build(rival)):
        return f"a one-layer network of 1x1 convolutions with {rival.layers[0].pooling.name} pooling"
    if is_dense(build(rival)):
        activation = rival.layers[0].activation.name.replace("relu", "ReLU")
        return f"a network of one fully connected {activation} layer"
    layers = "1 hidden layer" if len(rival.layers) == 1 else f"{len(rival.layers):,} hidden layers"
    title = "the given network" if rival.kind == "conv" else rival.architecture.title
    return f"{title} of {layers}"


def one_channel_gives_zero(rival: Description) -> bool:
    """Zero weights give the score 0, unless an output activation moves it. Heads need a channel each."""
    activation = rival.architecture.output_activation or ACTIVATIONS["linear"]
    keeps_zero = activation.has("keeps_zero") if activation.smooth else activation(0) == 0
    return keeps_zero and rival.architecture.keys.heads == 1


class Need(NamedTuple):
    """A lower bound on a rival's channels. `narrower` bounds the rank of a deep rival with one fewer."""

    channels: int | Literal["infinite"]
    narrower: Callable[[], Facts] | None = None
    formula: Formula | None = None

    @property
    def order(self) -> float:
        """The channels as a number, by which needs are compared."""
        return inf if self.channels == "infinite" else self.channels


def channels_needed(
    rival: Graph,
    rows: Rows,
    rank: Bound,
    upper: Callable[[Graph, Rows], Bound] = counting_bound,
    widest: int = MAX_CHANNELS,
) -> Need:
    """How wide the rival's widest layer must be for this rank.

    `upper` bounds the rank of a deep rival. Where its widths are tried one by one, that stops at `widest`.
    """
    widening = partial(_by_widening, rival, rows, rank.value, upper, widest)
    if is_shallow(rival):
        return _by_channels(rival, rows, rank)
    if is_dense(rival):
        by_units = _by_channels(rival, rows, rank)._replace(formula=None)
        if rival.net.weight_bits is not None or by_units.channels == "infinite":
            return by_units
        return max(by_units, widening(), key=lambda need: need.order)
    if rival.is_circuit:
        return _by_cuts(rival, rows, rank.value)
    return _by_one_layer(rival, rows, rank.value) or widening()


def _by_channels(rival: Graph, rows: Rows, rank: Bound) -> Need:
    """Ranks add over the channels of a shallow or dense rival, and its output bias."""
    if only_adds(rival):
        return Need("infinite" if rank.value > RANK_OF_A_SUM else 1)
    each, without_bias = rank_per_channel(rival, rows), rank.value - rival.output.bias
    if each is None or without_bias <= each:
        return Need(1)
    return Need(-(-without_bias // each), formula=partial(_closed_form, rival, rows, rank.formula, each))


def _closed_form(rival: Graph, rows: Rows, rank: Formula | None, each: int) -> ClosedForm | None:
    form = rank() if rank else None
    if form is None:
        return None
    if rival.output.bias:
        form = form.then(lambda value: value - 1)
    if rival.chain[0].pooling.has("selects"):
        side = min(len(rows), rival.size - len(rows))
        values = (M - 1) * (N / 2 if 2 * side == rival.size else side) + 1
        return form.then(lambda value: apply("ceil", value / values))
    return form if each == 1 else form.then(lambda value: apply("ceil", value / each))


def _by_cuts(rival: Graph, rows: Rows, rank: int) -> Need:
    """A cut through k pooling nodes costs c * width**k. Widen until the cheapest one reaches the rank."""
    need, width = Need(1), 1
    while True:
        narrow = build(rival.net.at_widths(width))
        cut = least_cut(narrow, rows)
        if cut.cost >= rank:
            return need
        k = int((cut.vertices >= rival.size).sum())
        c = cut.cost // width**k
        width = int(fmpz((rank - 1) // c).root(k)) + 1  # The least with c * width**k >= rank.
        need = Need(width, partial(_cut_of_narrower, rival, width - 1, Cut(rows, cut.vertices)))


def _cut_of_narrower(rival: Graph, width: int, cut: Evidence) -> Facts:
    return derive(build(rival.net.at_widths(width)), cut)


def _by_one_layer(rival: Graph, rows: Rows, rank: int) -> Need | None:
    """One recurrent or graph layer often has no more rank than channels, which may pass any real width.

    The wiring of a cell such as the GRU lists its channels one by one, so it cannot be built at such a width.
    """
    net, too_few = rival.net, rank - 1 - rival.net.output_bias
    is_plain = net.kind == "gnn" or (net.kind == "rnn" and net.cell == "pooled")
    if not is_plain or len(net.layers) > 1 or too_few < 1:
        return None
    bound = counting_bound(build(rival.net.at_widths(too_few)), rows)
    return Need(too_few + 1, bound.prove) if bound.value < rank else None


def _by_widening(
    rival: Graph, rows: Rows, rank: int, upper: Callable[[Graph, Rows], Bound], widest: int
) -> Need:
    """Double the width until `upper` allows the rank, and then bisect. The heads must divide a width."""
    heads = rival.net.architecture.keys.heads
    allowed = isqrt(MAX_CHANNELS * heads) if rival.net.kind == "attention" else MAX_CHANNELS
    widths = range(heads, min(widest + heads - 1, allowed) + 1, heads)

    @cache
    def bound(width: int) -> Bound:
        return upper(build(rival.net.with_channels(width)), rows)

    def suffices(width: int) -> bool:
        return bound(width).value >= rank

    # Most rivals need few channels, and narrow ones are the quickest to bound.
    stop = next((2**k for k in range(len(widths).bit_length()) if suffices(widths[2**k - 1])), len(widths))
    too_few = heads * bisect_left(widths, True, stop // 2, stop, key=suffices)
    return Need(too_few + 1, bound(too_few).prove) if too_few else Need(1)
