"""One shallow channel realizes each point of a box of weights. See proofs/box.md."""

from typing import Any, TypeGuard

from ..core.chain import Chain, is_tree
from ..core.facts import (
    Facts,
    ShallowBox,
)
from ..core.family import kind_of
from ..core.graph import Net
from ..core.lowering import lower
from ..core.reader import flag, require

POOLING = {"order": "maximum", "additive": "additive", "product": "product", "pattern": "maximum"}


def read_rival(net: Net, description: Any, width: int | None = None) -> Net:
    rival = lower(description, width)
    # A bound at one width must cover all narrower ones, which it contains.
    placed = any("take" in table or table.get("join") == "concat" for table in description.get("layer", ()))
    require(
        isinstance(rival, Chain) or not (placed or "trees" in description),
        "the rival's width is not free to vary",
    )
    net.require_one_score()
    rival.require_one_score()
    require((rival.shape, rival.templates) == (net.shape, net.templates), "the rival has other inputs")
    require(all(node.groups == 1 for node in rival.linears), "the rival has groups")
    return rival


def is_one_pooled_layer(net: Net) -> TypeGuard[Chain]:
    """On one patch, a fully connected layer has the graph of a 1x1 convolution. It grows otherwise."""
    if not (is_tree(net) and len(net.layers) == 1):
        return False
    return net.settings[0].get("kernel") != "full" and net.layers[0].pooling.name != "none"


def is_shallow(rival: Net) -> TypeGuard[Chain]:
    return is_one_pooled_layer(rival) and not rival.shared


def rival_kind(rival: Net) -> str | None:
    """The class of a shallow rival's pooling, if its activation lets non-negative numbers through."""
    if is_shallow(rival) and rival.layers[0].activation.has("fixes_positives"):
        return kind_of(rival.layers[0].pooling)
    return None


def boxes(rival: Net, facts: Facts, pattern: bool = False) -> list[ShallowBox]:
    """The boxes that one channel of this rival realizes, or else the patterns, which take two."""
    kind, found = (
        rival_kind(rival),
        [box for box in facts.of(ShallowBox) if (box.shape == "pattern") == pattern],
    )
    return [box for box in found if kind and POOLING.get(box.shape, kind) == kind]


def describe_rival(rival: Net) -> str:
    if not is_shallow(rival):
        return f"the network with {rival.words}, at any widths,"
    layer = rival.layers[0]
    biases = " and ".join(["a bias in each channel"] * layer.bias + ["an output bias"] * rival.output_bias)
    operators = f"the activation {layer.activation.words}, {layer.pooling.words} pooling"
    return f"an unshared shallow network of 1x1 convolutions, with {operators} and {biases or 'no biases'},"


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    rival, every_patch = read_rival(net, statement["rival"]), flag(statement["every_patch"])
    if rival.channels == [2] and not every_patch and boxes(rival, facts, pattern=True):
        return (
            f"Two channels of {describe_rival(rival)} realize the grid tensor of every point of a box "
            "of weights of positive volume, and no such tensor is constant."
        )
    require(
        any(box.feels_every_patch >= every_patch for box in boxes(rival, facts)),
        "the evidence has no such box",
    )
    return (
        f"One channel of {describe_rival(rival)} realizes the grid tensor of every point of a box of weights "
        f"of positive volume{', and each such tensor depends on every patch' * every_patch}."
    )
