"""The rival that a network is compared with, and a box of weights that it realizes. See proofs/rival.md."""

from dataclasses import dataclass
from typing import Literal

from ..description.description import Description
from ..errors import require
from ..facts import BoxShape, ShallowBox
from ..graph.family import PoolingClass, class_of, is_shared
from ..graph.graph import Graph, build
from ..graph.partition import Rows
from ..proof import Facts
from ..words import describe_network, describe_value, spell
from .quantities import Interval, Quantity

RANK_OF_A_SUM = 2  # Of a sum of one-patch functions, on any partition.

# The pooling with which a shallow network realizes a box of each shape. Any will do for a dead one.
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


def rival_class(rival: Graph) -> PoolingClass | None:
    """The class of a shallow rival's pooling, if its activation lets non-negative numbers through."""
    if is_shallow(rival) and rival.chain[0].activation.has("fixes_positives"):
        return class_of(rival.chain[0].pooling)
    return None


def rank_per_channel(rival: Graph, rows: Rows) -> int | None:
    """The most rank that one channel of a shallow network has, or None where no bound is known."""
    pooling = rival.chain[0].pooling
    if pooling.has("product"):
        return 1
    if pooling.has_any("maximum", "minimum"):
        return min(len(rows), rival.size - len(rows)) * (rival.templates - 1) + 1
    return 2 if pooling.has("multilinear", "associative", "commutative") else None


def shallow_rank(rival: Graph, rows: Rows, channels: int) -> int | None:
    """The most rank that so many channels have. An output bias adds a constant, but a sum stays a sum."""
    if is_shallow_sum(rival):
        return RANK_OF_A_SUM
    each = rank_per_channel(rival, rows)
    return None if each is None else channels * each + rival.output.bias


def realizes_box(rival: Graph, shape: BoxShape) -> bool:
    """Whether it realizes each point of a box of this shape, given `channels_for_box`."""
    pooling = rival_class(rival)
    return pooling is not None and (shape == "dead" or pooling == _POOLING_OF_BOX[shape])


def channels_for_box(shape: BoxShape) -> int:
    return 2 if shape == "pattern" else 1


def describe_rival(rival: Graph) -> str:
    if not is_shallow(rival):
        return f"the network with {describe_network(rival.net)}, at any widths"
    [layer] = rival.chain
    has_bias = {"a bias in each channel": layer.linear.bias, "an output bias": rival.output.bias}
    biases = [words for words in has_bias if has_bias[words]]
    return (
        "an unshared shallow network of 1x1 convolutions, "
        f"with the activation {describe_value('activation', layer.activation.name)}, "
        f"{describe_value('pooling', layer.pooling.name)} pooling and {' and '.join(biases) or 'no biases'}"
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
        boxes = [box for box in facts.of(ShallowBox) if realizes_box(rival, box.shape)]
        if self.scores == "every_patch":
            boxes = [box for box in boxes if box.feels_every_patch]
        if self.scores == "not_constant":
            boxes = [box for box in boxes if box.feels_every_patch or box.shape == "pattern"]
        require(boxes, "the evidence has no such box")
        return [Interval(1, channels_for_box(box.shape)) for box in boxes]

    def sentence(self, graph: Graph, lower: int, upper: int) -> str:
        subject = {1: "One channel", 2: "Two channels"}.get(upper, f"{spell(upper)} channels")
        words = (
            f"{subject} of {describe_rival(build(self.rival))}, {'realizes' if upper == 1 else 'realize'} "
            "the grid tensor of every point of a box of weights of positive volume"
        )
        if self.scores == "every_patch":
            return f"{words}, and each such tensor depends on every patch."
        return f"{words}, and no such tensor is constant." if self.scores == "not_constant" else f"{words}."
