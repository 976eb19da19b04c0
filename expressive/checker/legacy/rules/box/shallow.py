"""Every point of a box of positive volume equals a small shallow network. See proofs/box.md."""

from fractions import Fraction
from functools import cache
from itertools import pairwise
from math import ceil, floor
from typing import Any

from ...core.chain import Chain, as_chain
from ...core.facts import (
    Fact,
    ShallowBox,
)
from ...core.graph import Net
from ...core.meter import spend
from ...core.reader import Number, require
from .sides import Sides, Span, hull, read_box

GRID = 2**128  # Gains are rounded outward to this grid, so that long chains keep short numbers.


def replay(network: Net, evidence: Any) -> list[Fact]:
    net = as_chain(network)
    shape = evidence["shape"]
    layers, output = read_box(net, evidence["lower"], evidence["upper"])
    leaves = [sides for layer in layers for sides in layer if sides.patch is not None]
    if shape == "dead":
        first = [layer for layer, read in zip(net.layers, layers) if any(s.patch is not None for s in read)]
        require(all(layer.activation.has("kills_negatives") for layer in first), "negatives get through")
        require(all(sides.hull()[1] < 0 for sides in leaves), "a first-layer weight is not negative")
        return [ShallowBox(shape, False)]
    if shape == "pattern":
        _tests_one_pattern(net, layers, output)
        return [ShallowBox(shape, False)]
    pooling = {"order": "maximum", "additive": "additive", "product": "product"}[shape]
    require(net.poolings_are(pooling), "the pooling does not fit the box")
    require(net.activations_are("fixes_positives"), "an activation changes positive numbers")
    require(net.layers[0].groups == 1, "the first layer has groups")
    distinct = {id(sides): sides for layer in [*layers, [output]] for sides in layer}.values()
    if shape == "product":
        require(net.is_tree and not net.has_bias, "the network is not a tree without biases")
        require(net.activations_are("kills_negatives"), "negatives get through")
        require(
            all(s.hull(outs=s.outs[:1])[0] > 0 for s in distinct),
            "channel 0 has a weight that is not positive",
        )
        require(
            all(s.hull(outs=s.outs[1:])[1] < 0 for s in distinct if s.outs[1:]), "a second channel is alive"
        )
    else:
        require(all(s.hull(bias=shape == "additive")[0] > 0 for s in distinct), "a weight is not positive")
    if shape == "order":
        _keeps_order(net, layers, leaves, output)
    outs = [0] if shape == "product" else None
    moves = net.templates > 1 and all(
        s.templates(True, outs)[1] < s.templates(False, outs)[0] for s in leaves
    )
    return [ShallowBox(shape, moves and all(net.uses[: net.size]))]


def _tests_one_pattern(net: Chain, layers: list[list[Sides]], output: Sides) -> None:
    """One position fires, exactly when its patches all show template 1, and the later layers pass that on."""
    require(net.activations_are("fixes_positives", "kills_negatives"), "an activation is not ReLU")
    require(net.poolings_are("maximum") and net.layers[0].groups == 1, "the layers do not fit the box")
    for sides in [*(sides for layer in layers[1:] for sides in layer), output]:
        passes = sides.patch is None and sides.hull(bias=False)[0] >= 2
        require(passes and -1 <= sides.bias[0] <= sides.bias[1] <= 0, "a later layer may hide the pattern")

    @cache
    def fires(sides: Sides, real: tuple[int, ...]) -> bool:
        spend(20 * len(real) * net.templates * len(sides.outs))
        spans = [[sides.column(tap * net.templates + d) for d in range(net.templates)] for tap in real]
        best = [max(high for _, high in tap) for tap in spans]
        if (most := sum(best) + sides.bias[1]) <= 0:
            return False
        require(real and sum(tap[1][0] for tap in spans) + sides.bias[0] >= 1, "the pattern is too faint")
        for tap, gain in zip(spans, best):
            require(most - gain + hull([tap[0], *tap[2:]])[1] <= 0, "a unit fires off the pattern")
        return True

    first = net.layers[0]
    live = [
        site
        for position, (site, taps) in enumerate(zip(first.linear.sites, first.taps))
        if fires(
            layers[0][position % len(layers[0])], tuple(k for k, tap in enumerate(taps) if tap is not None)
        )
    ]
    require(len(live) == 1 and net.uses[live[0]], "not exactly one position fires and reaches the score")


def _keeps_order(net: Chain, layers: list[list[Sides]], leaves: list[Sides], output: Sides) -> None:
    """The first layer's values fall into classes whose intervals stay apart in every layer."""
    require(
        all(len(t) == 1 and t != [None] for layer in net.layers for t in layer.taps), "a kernel is not 1x1"
    )
    if net.shared:
        require(set(leaves[0].ins) >= set(range(net.templates)), "two templates have the same interval")
        classes = [leaves[0].shifted(leaves[0].hull(ins=[d])) for d in range(net.templates)]
    else:
        later = sorted(leaves, key=lambda sides: sides.patch or 0, reverse=True) if net.templates > 1 else []
        classes = [hull(s.shifted(s.templates(True)) for s in leaves)]
        classes += [s.shifted(s.templates(False)) for s in later]
    least = classes[0][0]
    require(least > 0, "a first-layer value is not positive")
    low, high = _gains(layers, least)
    require(all(a[1] * high < b[0] * low for a, b in pairwise(classes)), "two classes of values overlap")
    require(least * low * output.row_sums()[0] + output.bias[0] > 0, "the score is not positive")


def _gains(layers: list[list[Sides]], least: Number) -> Span:
    """An interval for the ratio of any hidden value to the first-layer value that it came from."""
    low = high = Fraction(1)
    for layer in layers:
        for_nodes = {id(sides): sides for sides in layer if sides.patch is None}.values()
        small, large = hull([(1, 1), *(sides.row_sums() for sides in for_nodes)])
        down, up = hull([(0, 0), *(sides.bias for sides in for_nodes)])
        low = Fraction(floor((low * small + Fraction(down) / least) * GRID), GRID)
        high = Fraction(ceil((high * large + Fraction(up) / least) * GRID), GRID)
        require(low > 0 and high < GRID, "the box is too wide")
    return low, high
