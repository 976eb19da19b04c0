"""The rival that a network is compared with, and a box of weights that it realizes. See proofs/rival.md."""

from dataclasses import dataclass
from typing import Literal

from ..description.description import Description
from ..errors import require
from ..facts import BoxShape, ShallowBox
from ..graph.family import PoolingClass, class_of, is_shared
from ..graph.graph import Graph, build
from ..graph.partition import Rows
from ..operators.degrees import activation_degrees
from ..operators.signs import keeps_positive
from ..proof import Facts
from ..wiring.nodes import PADDING
from ..words import describe_network, describe_value, spell
from .quantities import Interval, Quantity

RANK_OF_A_SUM = 2  # Of a sum of one-patch functions, on any partition.

# The pooling with which a shallow network realizes a box of each shape. For a dead one, see below.
_POOLING_OF_BOX = {"order": "maximum", "additive": "additive", "product": "product", "pattern": "maximum"}


def rival_graph(graph: Graph, rival: Description) -> Graph:
    """The rival's graph, once it is seen to have the network's inputs and a width that is free to vary.

    A bound at one width must cover all narrower ones, so a wider rival must contain them.
    """
    other = build(rival)
    places_channels = any("take" in table or table.get("join") == "concat" for table in rival.tables)
    is_free = other.is_chain or not (places_channels or "trees" in rival)
    require(is_free, "the rival's width is not free to vary")
    require(graph.outputs == other.outputs == 1, "this is only proved for a network with one score")
    require((other.shape, other.templates) == (graph.shape, graph.templates), "the rival has other inputs")
    require(not other.has_groups, "the rival has groups")
    return other


def is_one_pooled_layer(graph: Graph) -> bool:
    """Whether it is one pooled 1x1 convolution. On one patch, only the description tells that apart."""
    net = graph.net
    if net.kind != "conv" or not graph.is_tree or len(net.layers) > 1:
        return False
    return net.layers[0].reach != "full" and net.layers[0].pooling.name != "none"


def is_shallow(rival: Graph) -> bool:
    """Whether this is one unshared 1x1 convolution, and one pooling of all patches."""
    return is_one_pooled_layer(rival) and not is_shared(rival)


def is_shallow_sum(rival: Graph) -> bool:
    """Whether it is shallow and pools by a sum. On one patch it applies none, but in its family it does."""
    return is_shallow(rival) and rival.chain[0].pooling.has("additive")


def is_dense(rival: Graph) -> bool:
    """Whether this is one fully connected hidden layer, whose units are independent."""
    layers = rival.net.layers
    is_one_layer = rival.net.kind == "conv" and len(layers) == 1 and layers[0].reach == "full"
    return is_one_layer and rival.is_chain and not layers[0].activation.has("mixes_channels")


def only_adds(rival: Graph) -> bool:
    """Whether it is shallow or dense, and at any width gives a sum of one-patch functions."""
    return is_shallow_sum(rival) or (is_dense(rival) and rival.activations_are("affine"))


def rival_class(rival: Graph) -> PoolingClass | None:
    """The class of a shallow rival's pooling, if its activation lets non-negative numbers through."""
    if is_shallow(rival) and rival.chain[0].activation.has("fixes_positives"):
        return class_of(rival.chain[0].pooling)
    return None


def rank_per_channel(rival: Graph, rows: Rows) -> int | None:
    """The most rank that one channel of a shallow or dense rival has, or None where no bound is known."""
    if is_dense(rival):
        return _rank_per_unit(rival, rows)
    if not is_shallow(rival):
        return None
    pooling = rival.chain[0].pooling
    if pooling.has("product"):
        return 1
    if pooling.has_any("maximum", "minimum"):
        return min(len(rows), rival.size - len(rows)) * (rival.templates - 1) + 1
    return 2 if pooling.has("multilinear", "associative", "commutative") else None


def _rank_per_unit(rival: Graph, rows: Rows) -> int | None:
    """A unit is s(u + v), where u comes from the rows and v from the columns."""
    activation, bits = rival.chain[0].activation, rival.net.weight_bits
    bounds = []
    if bits is not None:
        shorter_side = min(len(rows), rival.size - len(rows))
        bounds.append(shorter_side * (2**bits - 1) + 1)  # So many values u or v takes.
    if activation.polynomial:
        _, degree = activation_degrees(activation)
        bounds.append(degree + 1)
    return min(bounds, default=None)


def shallow_rank(rival: Graph, rows: Rows, channels: int) -> int | None:
    """The most rank that so many channels have. An output bias adds a constant, but a sum stays a sum."""
    if only_adds(rival):
        return RANK_OF_A_SUM
    each = rank_per_channel(rival, rows)
    return None if each is None else channels * each + rival.output.bias


def channels_for_box(graph: Graph, rival: Graph, shape: BoxShape) -> int | None:
    """The width at which the rival realizes each point of a box of this shape, if one is known."""
    if rival.net.weight_bits is not None:
        return None
    if shape == "dead":
        has_its_range = rival.output_activation in (None, graph.output_activation)
        return _channels_for_constants(rival) if has_its_range else None
    if rival_class(rival) != _POOLING_OF_BOX[shape]:
        return None
    return 2 if shape == "pattern" else 1


def _channels_for_constants(rival: Graph) -> int | None:
    """A width at which the output map gives every constant. Each head of attention takes a channel."""
    width = rival.net.architecture.keys.heads
    narrow = build(rival.net.at_widths(width))
    if max(narrow.channels) > width or not narrow.absorbs_features:
        return None
    return width if narrow.output.bias or _stays_positive(narrow) else None


def _stays_positive(rival: Graph) -> bool:
    """Whether weights of 1 make the scored channels positive. They tell no two templates apart."""
    if is_shallow(rival):
        [layer] = rival.chain
        is_positive = layer.activation.smooth or layer.activation(1) > 0
        return is_positive and class_of(layer.pooling) is not None
    has_inputs = all(node.bias or (node.taps != PADDING).any(axis=1).all() for node in rival.linears)
    sums_a_patch = rival.poolings_are("additive") and rival.reaches_output[: rival.size].any()
    hidden = {node.activation for node in rival.maps if node.first < rival.output.first}
    keeps_signs = all(map(keeps_positive, hidden)) and all(map(class_of, rival.poolings))
    return keeps_signs and bool(has_inputs or sums_a_patch)


def describe_rival(rival: Graph) -> str:
    if not is_shallow(rival):
        return f"the network with {describe_network(rival.net)}, at any widths"
    [layer] = rival.chain
    has_bias = {"a bias in each channel": layer.linear.bias, "an output bias": rival.output.bias}
    biases = " and ".join(words for words in has_bias if has_bias[words]) or "no biases"
    bits = "" if rival.net.weight_bits is None else f", and hidden weights of {rival.net.weight_bits} bits"
    return (
        "an unshared shallow network of 1x1 convolutions, "
        f"with the activation {describe_value('activation', layer.activation.name)}, "
        f"{describe_value('pooling', layer.pooling.name)} pooling and {biases}{bits}"
    )


@dataclass(frozen=True)
class ShallowChannelsInABox(Quantity):
    """The channels with which the rival realizes every point of some box of weights. See proofs/box.md.

    `scores` says what else is known there: nothing, that none is constant, or that each feels every patch.
    """

    kind = "shallow_channels_in_a_box"
    rival: Description
    scores: Literal["any", "not_constant", "every_patch"]

    def intervals(self, facts: Facts) -> list[Interval]:
        rival = rival_graph(facts.graph, self.rival)
        boxes = [box for box in facts.of(ShallowBox) if channels_for_box(facts.graph, rival, box.shape)]
        if self.scores == "every_patch":
            boxes = [box for box in boxes if box.feels_every_patch]
        if self.scores == "not_constant":
            boxes = [box for box in boxes if box.feels_every_patch or box.shape == "pattern"]
        require(boxes, "the evidence has no such box")
        return [Interval(1, channels_for_box(facts.graph, rival, box.shape)) for box in boxes]

    def sentence(self, graph: Graph, lower: int, upper: int) -> str:
        subject = {1: "One channel", 2: "Two channels"}.get(upper, f"{spell(upper)} channels")
        rival = build(self.rival)
        place = "of" if len(rival.channels) == 1 else "in each layer of"
        words = (
            f"{subject} {place} {describe_rival(rival)}, {'realizes' if upper == 1 else 'realize'} "
            "the grid tensor of every point of a box of weights of positive volume"
        )
        if self.scores == "every_patch":
            return f"{words}, and each such tensor depends on every patch."
        return f"{words}, and no such tensor is constant." if self.scores == "not_constant" else f"{words}."
