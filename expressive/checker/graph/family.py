"""The family of a network: the same layers on more and more patches. See proofs/family.md.

A theorem about a family reads one *stack*, which says what each layer is at every size. Where the family
repeats a layer, the *cell*, the stack has it three times, so that it has the cell below and above itself:

    the network     A  B  C
    its members     A  B  C  C  ...  C
    the stack       A  B  C  C  C

A network that is no chain has no stack. Its family is in stretched.py.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from ..description.architecture import NoFamily, Stretch
from ..description.layers import Layer, Reach
from ..errors import Rejected, require
from ..meter import spend
from ..operators.operator import Familiar, Operator
from ..wiring.nodes import Slide
from .graph import Graph
from .stretched import Stretched, find_stretched
from .views import ChainLayer

PoolingClass = Familiar | Literal["shifted"]


def class_of(pooling: Operator) -> PoolingClass | None:
    """One of the four familiar poolings, or a "shifted" product: a + b + cab with c > 0."""
    if pooling.law:
        return pooling.law
    corners = pooling(0, 0), pooling(0, 1), pooling(1, 0)
    return "shifted" if pooling.has("multilinear") and corners == (0, 1, 1) and pooling(1, 1) > 2 else None


def is_shared(chain: Graph) -> bool:
    """Whether each layer has one matrix. Where each has one position too, only the description can tell."""
    return chain.shares_weights or (chain.net.shared and "layer" not in chain.net)


class Stage(NamedTuple):
    """One layer of a stack. The defaults are those of a layer of a tree, which does not slide."""

    width: int
    activation: Operator
    pooling: Operator
    bias: bool
    branches: bool  # Some window has two positions.
    reach: Reach = "local"
    passes: bool = True  # One tap reads each position's own site, and the windows tile the positions.
    is_plain: bool = True  # It passes, has one group, and branches in the given network if it does in any.
    has_tree: bool = True  # With one tap kept, each position reads a site of its own, and no windows overlap.
    is_pointwise: bool = True  # The kernel has one tap.
    is_wide: bool = False  # The kernel slides, and has two taps or more on every axis.


@dataclass(frozen=True)
class Stack:
    """Layers, with the properties that theorems ask of them. `cell` is the first copy of the cell."""

    stages: tuple[Stage, ...]
    templates: int
    is_shared: bool
    is_square: bool  # Whether a window holds neighbours.
    is_recurrent: bool = False
    cell: int | None = None

    @cached_property
    def head(self) -> int | None:
        """The first layer that takes in all positions, however many there are."""
        return next((index for index, stage in enumerate(self.stages) if stage.reach != "local"), None)

    @property
    def has_dense_head(self) -> bool:
        return self.head is not None and self.stages[self.head].reach == "full"

    @cached_property
    def inner(self) -> list[int]:
        """The layers that branch and are not the last."""
        return [index for index, stage in enumerate(self.stages[:-1]) if stage.branches]

    @property
    def local(self) -> list[int]:
        """The inner layers of a family that have more and more windows: up to the cell, or below the head."""
        last = self.cell if self.head is None else self.head - 1
        return [index for index in self.inner if last is not None and index <= last]

    @property
    def entry_width(self) -> int:
        """The least width up to the first inner layer."""
        return min(stage.width for stage in self.stages[: min(self.inner, default=0) + 1])

    @cached_property
    def activations(self) -> frozenset[Operator]:
        return frozenset(stage.activation for stage in self.stages)

    @cached_property
    def poolings(self) -> frozenset[Operator]:
        """Those of the layers that branch."""
        return frozenset(stage.pooling for stage in self.stages if stage.branches)

    def activations_are(self, *properties: str) -> bool:
        return all(activation.has(*properties) for activation in self.activations)

    def poolings_are(self, *properties: str) -> bool:
        return all(pooling.has(*properties) for pooling in self.poolings)

    @cached_property
    def pooling_class(self) -> PoolingClass | None:
        """The class of all the poolings. None if they differ, or if no layer branches."""
        classes = set(map(class_of, self.poolings))
        return classes.pop() if len(classes) == 1 else None

    @cached_property
    def has_tree(self) -> bool:
        """Whether, with one tap of each kernel, the layers are a tree on some of the patches."""
        return not self.has_dense_head and all(stage.has_tree for stage in self.stages)

    @property
    def is_plain(self) -> bool:
        """Whether that tree has all the patches, and the same layers branch at every size."""
        return not self.has_dense_head and all(stage.is_plain for stage in self.stages)

    @property
    def can_die(self) -> bool:
        """Whether each layer that reads patches has an activation that is zero on negative numbers."""
        readers = self.stages if self.is_recurrent else self.stages[:1]
        return all(stage.activation.has("kills_negatives") for stage in readers)

    @property
    def is_analytic(self) -> bool:
        """Whether each score is an analytic function of the weights."""
        are_analytic = all(each.polynomial or each.has("analytic") for each in self.activations)
        return are_analytic and all(pooling.polynomial for pooling in self.poolings)


def has_stack(graph: Graph) -> bool:
    """Whether it is a chain whose layers slide, or form an unshared tree."""
    if not graph.is_chain:
        return False
    all_slide = all(layer.kernel for layer in graph.net.layers[: len(graph.chain)])
    return all_slide or (graph.is_tree and not is_shared(graph))


@lru_cache(maxsize=4)
def stack_of(graph: Graph) -> Stack:
    """The layers of this very network."""
    layers, shared = graph.net.layers, is_shared(graph)
    spend(50 * len(layers))
    stages = tuple(map(_stage, graph.chain, layers))
    require(has_stack(graph), "the layers neither slide nor form an unshared tree")
    return Stack(stages, graph.templates, shared, is_square=graph.net.geometry == "square")


@lru_cache(maxsize=4)
def find_family(graph: Graph) -> Stack | Stretched | NoFamily:
    """What stands for all large members of the family."""
    growth = graph.net.architecture.growth()
    if isinstance(growth, NoFamily):
        return growth
    if isinstance(growth, Stretch):
        return find_stretched(graph, growth)
    if not graph.is_chain:
        return NoFamily("families are only followed for chains of layers")
    given = stack_of(graph)
    stages = list(given.stages)
    # A window that finds one position here finds more in a large member, unless a head has taken them all.
    growing = graph.net.layers if given.head is None else graph.net.layers[: given.head + 1]
    for index, layer in enumerate(growing):
        if layer.window and layer.reach != "full":
            stages[index] = stages[index]._replace(branches=_has_windows(layer))
    if growth.cell is not None:
        cell = stages[growth.cell]
        if not (cell.has_tree and cell.branches):
            return NoFamily("the last layer cannot be repeated")
        stages = [*stages[: growth.cell], cell, cell, *stages[growth.cell :]]
    return replace(given, stages=tuple(stages), is_recurrent=growth.recurrent, cell=growth.cell)


def family_of(graph: Graph) -> Stack:
    """To ask for it is to require that the network has a family, and that a stack stands for it."""
    family = find_family(graph)
    if isinstance(family, NoFamily):
        raise Rejected(family.reason)
    if isinstance(family, Stretched):
        raise Rejected("no stack of layers stands for this family")
    return family


def _stage(wired: ChainLayer, layer: Layer) -> Stage:
    stage = Stage(wired.channels, wired.activation, wired.pooling, wired.linear.bias, wired.pools)
    if not layer.kernel:
        return stage
    is_dense, has_one_group = layer.reach == "full", wired.linear.groups == 1
    is_unpadded = all(window.before == window.after == 0 for window in layer.window)
    abut = is_unpadded and all(window.stride == window.size for window in layer.window)
    are_apart = is_unpadded and all(window.stride >= window.size for window in layer.window)
    pool_all = layer.short_windows or layer.reach == "global" or not _has_windows(layer)
    passes = abut and pool_all and (is_dense or all(map(_reads_own_site, layer.kernel)))
    return stage._replace(
        reach=layer.reach,
        passes=passes,
        is_plain=passes and has_one_group and stage.branches == _has_windows(layer),
        has_tree=are_apart and has_one_group and all(map(_has_inner_tap, layer.kernel)),
        is_pointwise=all(kernel.size == 1 for kernel in layer.kernel),
        is_wide=not is_dense and all(kernel.size > 1 for kernel in layer.kernel),
    )


def _has_windows(layer: Layer) -> bool:
    """Whether the layer branches once it has enough positions."""
    return layer.reach == "global" or any(window.size > 1 for window in layer.window)


def _span(kernel: Slide) -> int:
    return (kernel.size - 1) * kernel.dilation + 1


def _has_inner_tap(kernel: Slide) -> bool:
    """Whether one tap is never padding, however long the axis is. At position 0 it reads coordinate 0."""
    meets_zero = kernel.dilation == 1 or (kernel.stride == 1 and kernel.before % kernel.dilation == 0)
    return meets_zero and kernel.before + kernel.after < _span(kernel)


def _reads_own_site(kernel: Slide) -> bool:
    """Whether that tap reads coordinate p at each position p, and leaves none out."""
    keeps_length = kernel.stride == 1 and kernel.before + kernel.after == _span(kernel) - 1
    return keeps_length and _has_inner_tap(kernel)
