"""Channels that each recognize one input, on any unshared wiring. See proofs/lookup.md."""

from collections import Counter
from math import lcm
from typing import Any

from ..core.chain import Chain, Layer, as_chain
from ..core.facts import (
    Fact,
    Universal,
)
from ..core.formulas import Formula
from ..core.graph import Net
from ..core.meter import spend
from ..core.reader import Number, integer, items, number, require


def replay(network: Net, evidence: Any) -> list[Fact]:
    net = as_chain(network)
    steps = items(evidence["steps"], len(net.layers))
    require(not net.shared or all(len(layer.taps) == 1 for layer in net.layers), "the weights are shared")
    require(net.layers[0].groups == 1, "the first layer splits the templates into groups")
    windows: list[dict[int, list[int]]] = [{} for _ in net.layers]
    for node, (index, window, _) in net.pooled.items():
        windows[index][node] = window
    flags, copies = [True] * net.size, 1
    for layer, step, pooled in zip(net.layers, steps, windows):
        require(
            layer.bias or all(set(taps) != {None} for taps in layer.taps), "a position reads only padding"
        )
        one_tap = step["tap"] is not None or len(layer.taps[0]) == 1
        reads_flags = one_tap and all(flags[tap] for taps in layer.taps for tap in taps if tap is not None)
        copies = max(copies, _copies(layer, step, list(pooled.values()), reads_flags))
        flags += [step["method"] != "add"] * len(pooled)
    require(flags[net.root], "the root has a distance, not a flag")
    require(_heard(net, steps) >= set(range(net.size)), "the root does not hear every patch")
    spend(net.size * net.templates.bit_length())
    groups = lcm(*(layer.groups for layer in net.layers))
    return [Universal(groups * (copies * net.templates**net.size + 1))]


def _heard(net: Chain, steps: list[Any]) -> set[int | None]:
    heard: set[int | None] = {net.root}
    for node, (index, window, _) in reversed(net.pooled.items()):
        tap, only = steps[index]["tap"], steps[index]["position"]
        for position in window if node in heard else ():
            if only is None or integer(only, 0) == position:
                taps = net.layers[index].taps[position]
                heard.update(taps if tap is None else [taps[integer(tap, 0, len(taps) - 1)]])
    return heard


def _copies(layer: Layer, step: Any, windows: list[list[int]], reads_flags: bool) -> int:
    """Check the hypotheses of a layer's method, and return the channels that one distance takes."""
    activation, pooling, method = layer.activation, layer.pooling, step["method"]
    require(step["position"] is None or pooling.has("additive"), "only a sum can ignore positions")
    sizes = {len(window) for window in windows} if step["position"] is None else {1}
    single = sizes == {1}
    if method in ("add", "kink"):
        require(activation.has("fixes_positives"), "an activation changes positive numbers")
        if method == "add":
            require(
                single or pooling.has("additive") or pooling.has("maximum"), "the pooling loses a distance"
            )
            return 1
        require(activation(-1) != -1, "the activation has no kink")
        require(single or (pooling.has("maximum") and activation(-1) <= 0), "the pooling hides the kink")
        return 2
    on, off = number(step["on"]), number(step["off"])
    require(reads_flags or (off <= 0 < on and activation.has("kills_negatives")), "a mismatch has two values")
    yes, no = activation(on), activation(off)
    require(yes != no, "a match and a mismatch have the same value")
    if method == "and":
        table = [pooling(a, b) for a in (yes, no) for b in (yes, no)]
        require(single or table == [yes, no, no, no], "the pooling does not act as AND")
        return 1
    require(method == "corners", "unknown method")
    require(step["position"] is None, "corners need every position of a window")
    members = [position for window in windows for position in window]
    require(len(members) == len(set(members)), "the windows overlap")
    require(all(_mixed_difference(pooling, yes, no, size) for size in sizes), "a mixed difference vanishes")
    return 1 << max(sizes)


def _mixed_difference(pooling: Formula, yes: Number, no: Number, size: int) -> Number:
    signed = Counter({yes: 1, no: -1})
    for _ in range(size - 1):
        spend(sum(200 + (a.numerator.bit_length() + a.denominator.bit_length()) ** 2 // 4096 for a in signed))
        signed, shorter = Counter(), signed
        for a, times in shorter.items():
            signed[pooling(a, yes)] += times
            signed[pooling(a, no)] -= times
    return sum(value * times for value, times in signed.items())
