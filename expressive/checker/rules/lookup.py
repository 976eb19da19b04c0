"""Give each input channels that respond to it alone, and the output map can look up any tensor.

    input     its channels test the patches,    the layers combine the tests,    and the score adds
    (0, 0)    x0 = 0    x1 = 0                  [x = (0, 0)]                     A[0, 0] times this
    (0, 1)    x0 = 0    x1 = 1                  [x = (0, 1)]                     A[0, 1] times this
    ...

What a site hands on is a *distance* to the input: a whole number that is 0 exactly when all the patches that
the site hears match. A *flag* is a distance of at most 1. See proofs/lookup.md.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..counts import power
from ..description.architectures.message_passing import MessagePassing
from ..description.architectures.mixed_trees import MixedTrees
from ..description.architectures.recurrent import Recurrent
from ..errors import require
from ..exact import Number
from ..facts import Fact, Universal, WidthsSuffice
from ..graph.graph import Graph
from ..graph.views import ChainLayer
from ..graph.widening import least_channels
from ..meter import spend
from ..operators.operator import Operator
from ..proof import Evidence
from ..wiring.nodes import PADDING

SiteMask = NDArray[np.bool_]  # An entry for each site, and a last one that takes the padding.


@dataclass(frozen=True)
class Step:
    """How a layer passes distances on. `on` and `off` are the pre-activations of a match and a mismatch.

    Each position listens to the one `tap`, and each window to the one `position`. None means all of them.
    """

    method: Literal["and", "kink", "corners", "add"]
    on: Number = 0
    off: Number = 1
    tap: int | None = None
    position: int | None = None


@dataclass(frozen=True)
class Lookup(Evidence):
    """A step for each layer of a chain, or None if each pooling is a *gate*: a product, maximum or minimum.

    A gate is an AND of zeros and ones, so it needs no instructions, and fewer channels.
    """

    rule = "lookup"
    steps: tuple[Step, ...] | None

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        if self.steps is not None:
            yield Universal(_channels_with_steps(graph, self.steps))
            return
        require(graph.activations_are("fixes_positives"), "an activation changes positive numbers")
        if lists_every_input(graph):
            yield Universal(_channels_for_every_input(graph))
        else:
            yield from _facts_of_a_tree(graph)


# Steps.


class Setting(NamedTuple):
    """All that the hypotheses of a step ask about its layer."""

    activation: Operator
    pooling: Operator
    window_sizes: frozenset[int]  # Only the positions that are listened to count.
    windows_overlap: bool
    reads_one_flag: bool  # Whether each position listens to one tap, which has a flag.


def _channels_with_steps(graph: Graph, steps: Sequence[Step]) -> int:
    """A block for each input and one constant channel, all in the first group of each layer."""
    require(len(steps) == len(graph.chain), "each layer needs one step")
    require(has_free_positions(graph), "some position cannot form every function of its taps")
    require(steps[-1].method != "add", "the root has a distance, not a flag")
    require(heard_sites(graph, steps)[: graph.size].all(), "the root does not hear every patch")
    largest_block = max(block_sizes(graph, steps))
    return least_channels(graph) * (largest_block * power(graph.templates, graph.size) + 1)


def has_free_positions(graph: Graph) -> bool:
    """Whether each position has its own weights, can form a constant and, on patches, sees all templates."""
    if graph.shares_weights or graph.linears[0].groups > 1:
        return False
    return all(node.bias or (node.taps != PADDING).any(axis=1).all() for node in graph.linears)


def heard_sites(graph: Graph, steps: Sequence[Step]) -> SiteMask:
    """The patches, positions and windows that the root listens to, directly or through others."""
    spend(300 * len(steps) + graph.wires // 4)
    heard = np.zeros(graph.sites + 1, bool)
    heard[graph.output.taps] = True
    for layer, step in zip(reversed(graph.chain), reversed(steps)):
        linear = layer.linear
        positions = layer.members[heard[layer.top.span].repeat(layer.window_sizes)]
        if step.position is not None:
            positions = positions[positions == step.position]
        heard[linear.first + positions] = True
        require(step.tap is None or 0 <= step.tap < linear.taps.shape[1], "there is no such tap")
        heard[linear.taps[positions] if step.tap is None else linear.taps[positions, step.tap]] = True
    return heard


def block_sizes(graph: Graph, steps: Sequence[Step]) -> Iterator[int]:
    """For each layer, the channels that one input takes."""
    has_flag = np.ones(graph.sites + 1, bool)
    for layer, step in zip(graph.chain, steps):
        yield block_size(setting_of(layer, step, has_flag), step)
        has_flag[layer.top.span] = step.method != "add"


def setting_of(layer: ChainLayer, step: Step, has_flag: SiteMask) -> Setting:
    """The layer as this step listens to it."""
    taps = layer.linear.taps
    sizes = frozenset(layer.window_sizes.tolist() if step.position is None else [1])
    overlap = len(set(layer.members.tolist())) < len(layer.members)
    has_one_tap = step.tap is not None or taps.shape[1] == 1
    reads_one_flag = has_one_tap and bool(has_flag[taps].all())
    return Setting(layer.activation, layer.pooling, sizes, overlap, reads_one_flag)


def block_size(setting: Setting, step: Step) -> int:
    """The channels that one input takes under this step, once the hypotheses of its method hold."""
    activation, pooling = setting.activation, setting.pooling
    require(step.position is None or pooling.has("additive"), "only a sum can ignore positions")
    require(not activation.smooth, "an activation has irrational values")
    is_single = setting.window_sizes == {1}
    if step.method in ("add", "kink"):
        require(activation.has("fixes_positives"), "an activation changes positive numbers")
    if step.method == "add":
        require(is_single or pooling.has_any("additive", "maximum"), "the pooling loses a distance")
        return 1
    if step.method == "kink":
        require(activation(-1) != -1, "the activation has no kink")
        require(is_single or (pooling.has("maximum") and activation(-1) <= 0), "the pooling hides the kink")
        return 2

    flattens_distances = step.off <= 0 < step.on and activation.has("kills_negatives")
    require(setting.reads_one_flag or flattens_distances, "a mismatch has two values")
    _spend_on(step.on, step.off)
    yes, no = activation(step.on), activation(step.off)
    require(yes != no, "a match and a mismatch have the same value")
    if step.method == "and":
        require(is_single or _acts_as_and(pooling, yes, no), "the pooling does not act as AND")
        return 1
    require(step.position is None, "corners need every position of a window")
    require(not setting.windows_overlap, "the windows overlap")
    for size in setting.window_sizes:
        require(_mixed_difference(pooling, yes, no, size) != 0, "a mixed difference vanishes")
    return power(2, max(setting.window_sizes))


def _acts_as_and(pooling: Operator, yes: Number, no: Number) -> bool:
    _spend_on(yes, no)
    return pooling(yes, yes) == yes and pooling(yes, no) == pooling(no, yes) == pooling(no, no) == no


@lru_cache(maxsize=64)
def _mixed_difference(pooling: Operator, yes: Number, no: Number, size: int) -> Number:
    """A window's values, added over all ways to fill it with the two numbers. Each `no` flips the sign."""
    signed_counts = Counter({yes: 1, no: -1})
    for _ in range(size - 1):
        _spend_on(*signed_counts)
        shorter, signed_counts = signed_counts, Counter()
        for value, count in shorter.items():
            signed_counts[pooling(value, yes)] += count
            signed_counts[pooling(value, no)] -= count
    return sum(value * count for value, count in signed_counts.items())


def _spend_on(*arguments: Number) -> None:
    """The work of an operator on these numbers, which may be very long."""
    lengths = (each.numerator.bit_length() + each.denominator.bit_length() for each in arguments)
    spend(sum(200 + bits**2 // 4096 for bits in lengths))


# Gates.


def lists_every_input(graph: Graph) -> bool:
    """Whether it is of a kind that is no tree, and yet can hand each channel up to the root by itself."""
    return type(graph.net.architecture) in (Recurrent, MessagePassing, MixedTrees)


def gates_are(graph: Graph, *laws: str) -> bool:
    """Whether each pooling has one of these laws. The sum of the roots of mixed trees does not count."""
    gates = graph.reduces[:-1] if type(graph.net.architecture) is MixedTrees else graph.reduces
    return all(pooling.has_any(*laws) for pooling in {node.pooling for node in gates})


def _channels_for_every_input(graph: Graph) -> int:
    """A channel for each input. Shared steps in time need one for each start of an input too."""
    templates = graph.templates
    require(graph.output_activation is None, "the network has an output activation")
    require(templates > 1, "there is only one template")
    agree_on_true = gates_are(graph, "maximum") or gates_are(graph, "product", "minimum")
    require(agree_on_true, "the poolings are not all maxima, nor all products and minima")
    inputs = power(templates, graph.size)
    if not graph.shares_weights:
        return inputs
    require(type(graph.net.architecture) is Recurrent, "the weights are shared")
    return (inputs - 1) * templates // (templates - 1)


def _facts_of_a_tree(graph: Graph) -> Iterator[Fact]:
    """One child hands on a tensor's entries and not a test, so its patches need not be listed."""
    require(graph.is_tree and not graph.shares_weights, "the network is not an unshared tree")
    are_gates = all(pooling.has_any("product", "maximum", "minimum") for pooling in _applied_poolings(graph))
    require(are_gates, "a pooling is not the product, the maximum or the minimum")
    constants = constant_channels(graph)
    yield Universal(min(graph.outputs, graph.templates) * power(graph.templates, graph.size - 1) + constants)
    if all(needed + constants <= graph.site_channels[vertex] for vertex, needed in _gates_needed(graph)):
        yield WidthsSuffice()


def constant_channels(tree: Graph) -> int:
    """A tree needs one constant channel, unless it is linear and pools by products."""
    are_products = all(pooling.has("product") for pooling in _applied_poolings(tree))
    return 0 if are_products and tree.activations_are("identity") else 1


def _applied_poolings(tree: Graph) -> set[Operator]:
    return {node.pooling for node in tree.reduces if node.pools}


def _gates_needed(tree: Graph) -> Iterator[tuple[int, int]]:
    """Each inner vertex, from the patches up, and how many channels it needs beside the constant one."""
    patches_below: dict[int, int] = {}
    for layer in tree.chain:
        taps = layer.linear.reads.tolist()
        for vertex, window in enumerate(layer.windows, layer.top.first):
            below_children = [patches_below.get(taps[position], 1) for position in window]
            patches_below[vertex] = sum(below_children)
            needed = power(tree.templates, patches_below[vertex])
            if patches_below[vertex] == tree.size:
                needed = min(needed, tree.outputs * power(tree.templates, tree.size - max(below_children)))
            yield vertex, needed
