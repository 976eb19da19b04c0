"""The family of a network: the same layers on more and more patches. See proofs/family.md."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from expressive.checker.description.architecture import NoFamily
from expressive.checker.description.layers import Layer, Reach
from expressive.checker.exact import Number
from expressive.checker.graph.graph import Graph
from expressive.checker.legacy.old_chain import Chain, Mix
from expressive.checker.operators.operator import Operator
from expressive.checker.wiring.nodes import Slide
from expressive.search.depth.rival import Kind, kind_of


class Stage(NamedTuple):
    """What a layer is at every size."""

    width: int
    activation: Operator
    pooling: Operator
    bias: bool
    branches: bool  # Some window has two positions.
    reach: Reach = "local"
    passes: bool = True  # A tap reads each position's own node, and the windows tile the positions.
    plain: bool = True  # It passes, has one group, and branches here if it does at any size.
    pointwise: bool = True
    has_tree: bool = True  # With one tap kept, each position reads a node of its own, and no windows overlap.
    wide: bool = False  # The kernel slides, and has two taps or more on every axis.


@dataclass(frozen=True)
class Stack:
    """A list of layers, with the properties that theorems ask of it. A family repeats its `cell`."""

    stages: tuple[Stage, ...]
    shared: bool
    recurrent: bool = False
    cell: int | None = None

    @cached_property
    def head(self) -> int | None:
        """The first layer that takes in all positions, however many there are."""
        return next((i for i, stage in enumerate(self.stages) if stage.reach != "local"), None)

    @cached_property
    def inner(self) -> list[int]:
        """The layers that branch and are not the last."""
        return [i for i, stage in enumerate(self.stages[:-1]) if stage.branches]

    @cached_property
    def kind(self) -> Kind | None:
        """The class of every pooling that is applied."""
        kinds = {kind_of(stage.pooling) for stage in self.stages if stage.branches}
        return kinds.pop() if len(kinds) == 1 else None

    @property
    def plain(self) -> bool:
        full = self.head is not None and self.stages[self.head].reach == "full"
        return not full and all(stage.plain for stage in self.stages)

    @property
    def has_tree(self) -> bool:
        """Whether every member contains a tree on some of its patches. A plain stack's has them all."""
        full = self.head is not None and self.stages[self.head].reach == "full"
        return not full and all(stage.has_tree for stage in self.stages)

    @property
    def is_analytic(self) -> bool:
        """Whether each score is analytic in the weights, also under the poolings of a large member."""
        activations = all(s.activation.polynomial or s.activation.has("analytic") for s in self.stages)
        return activations and all(s.pooling.polynomial or not s.branches for s in self.stages)

    @property
    def entry_width(self) -> int:
        """The least width up to the first inner layer."""
        return min(stage.width for stage in self.stages[: self.inner[0] + 1])

    def activations_are(self, *properties: str) -> bool:
        return all(stage.activation.has(*properties) for stage in self.stages)


def value(activation: Operator, z: int) -> Number:
    return activation(z)


def own_tap(graph: Chain, mix: Mix) -> int:
    """The tap at which position 0 reads the first node below it. In a plain layer it suits all positions."""
    if mix.taps.shape[1] == 1:
        return 0
    return int(mix.taps[0].tolist().index(graph.layers[mix.layer - 1][1].first if mix.layer else 0))


def stack_of(graph: Chain) -> Stack:
    """This very network."""
    return Stack(tuple(_stage(graph, index) for index in range(len(graph.layers))), graph.shared)


def family_of(graph: Graph) -> Stack | NoFamily:
    """A member that stands for all large ones. It has the cell three times, if there is one."""
    family = graph.net.architecture.growth()
    if isinstance(family, NoFamily):
        return family
    if not isinstance(graph, Chain):
        return NoFamily("families are only followed for chains of layers")
    stack, cell = stack_of(graph), family.cell
    # A window that finds one position here finds more in a large member, unless a head has taken them all.
    last = len(stack.stages) if stack.head is None else stack.head
    stages = tuple(
        stage._replace(branches=_has_windows(layer))
        if layer.window and index <= last and layer.reach != "full"
        else stage
        for index, (stage, layer) in enumerate(zip(stack.stages, graph.net.layers))
    )
    if cell is not None:
        if not (stages[cell].has_tree and stages[cell].branches):
            return NoFamily("the last layer cannot be repeated")
        stages = (*stages[:cell], *[stages[cell]] * 3, *stages[cell + 1 :])
    return Stack(stages, graph.net.shared, family.recurrent, cell)


def _has_windows(layer: Layer) -> bool:
    return layer.reach == "global" or any(slide.size > 1 for slide in layer.window)


def _has_inner_tap(kernel: Slide) -> bool:
    """Whether one tap is never padding, however long the axis is."""
    span, spaced = (kernel.size - 1) * kernel.dilation + 1, kernel.dilation > 1
    regular = not spaced or (kernel.stride == 1 and kernel.before % kernel.dilation == 0)
    return regular and kernel.before >= 0 and kernel.before + kernel.after < span


def _stage(graph: Chain, index: int) -> Stage:
    layer, (mix, pool) = graph.net.layers[index], graph.layers[index]
    stage = Stage(mix.channels, pool.activation, pool.pooling, mix.bias, pool.pools)
    if not layer.kernel:
        return stage
    below = np.arange(graph.layers[index - 1][1].first if index else 0, pool.first)
    direct = len(below) == len(mix.taps) and bool((mix.taps == below[:, None]).all(axis=0).any())
    direct = layer.reach == "full" or (direct and all(slide.stride == 1 for slide in layer.kernel))
    tiles = all(slide.stride == slide.size and slide.before == slide.after == 0 for slide in layer.window)
    whole = layer.reach == "global"
    passes = direct and (pool.pooling.name == "none" or whole or (tiles and layer.short_windows))
    apart = all(slide.stride >= slide.size and slide.before == slide.after == 0 for slide in layer.window)
    return stage._replace(
        reach=layer.reach,
        passes=passes,
        plain=passes and pool.pools == _has_windows(layer) and mix.groups == 1,
        pointwise=mix.taps.shape[1] == 1,
        has_tree=apart and mix.groups == 1 and all(map(_has_inner_tap, layer.kernel)),
        wide=layer.reach != "full" and all(slide.size > 1 for slide in layer.kernel),
    )
