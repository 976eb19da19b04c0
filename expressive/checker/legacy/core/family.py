"""What each layer is at every size, and the family of a network. See proofs/family.md."""

from collections.abc import Sequence
from functools import cache
from operator import ge
from typing import Any, NamedTuple, cast

from .chain import Chain
from .formulas import Formula
from .graph import Slides
from .lowering import architecture_of
from .meter import spend
from .reader import require


class Stage(NamedTuple):
    width: int
    activation: Formula
    pooling: Formula
    kind: str | None
    bias: bool
    branches: bool  # Some window has two positions.
    reach: str = "local"  # "full" for a fully connected layer, "global" for a pooling of all positions.
    passes: bool = True  # A tap reads each position's own node, and the windows tile the positions.
    plain: bool = True  # It passes, has one group, and branches here if it does at any size.
    pointwise: bool = True
    has_tree: bool = True  # With one tap kept, each position reads a node of its own, and no windows overlap.
    wide: bool = False  # The kernel slides, and has two taps or more on every axis.
    has_windows: bool | None = None  # It branches once it has enough positions. None if that is fixed.
    pairs: bool = True  # At any size, a window has at most two positions on each axis.


def kind_of(pooling: Formula) -> str | None:
    """The class of a pooling. A "shifted" product is a + b + cab with c > 0."""
    for law in ("product", "maximum", "minimum", "additive"):
        if pooling.has(law):
            return law
    corners = pooling(0, 0), pooling(0, 1), pooling(1, 0)
    return "shifted" if pooling.has("multilinear") and corners == (0, 1, 1) and pooling(1, 1) > 2 else None


class Stack:
    """The layers of this network or, for its `family`, of a member that stands for all large ones."""

    def __init__(self, net: Chain, family: bool) -> None:
        spend(sum(len(layer.taps) * len(layer.taps[0]) + 200 for layer in net.layers))
        described = architecture_of(net.description) in ("conv", "tree")
        require(described or not family, "this network has no family")
        self.geometry = net.description.get("geometry", "square")
        self.recurrent = self.geometry == "recurrent"
        self.stages = stages = _stages(net)
        self.head = next((i for i, stage in enumerate(stages) if stage.reach != "local"), None)
        if family and self.geometry == "mirror":
            local = next((i for i, stage in enumerate(stages) if stage.reach == "full"), len(stages))
            require(all(stage.pairs for stage in stages[:local]), "a mirror window cannot grow past 2")
        for i, stage in enumerate(stages[: len(stages) if self.head is None else self.head + 1]):
            if family and stage.has_windows is not None:
                stages[i] = stage._replace(branches=stage.has_windows)
        self.cell = None
        if family and self.head is None:
            require("tree" not in net.description, "a tree has no family")
            # A recurrence repeats its last widest layer, and any other network its last layer.
            self.cell = cell = max(range(len(stages)), key=lambda i: (stages[i].width * self.recurrent, i))
            require(stages[cell].has_tree and stages[cell].branches, "the last layer cannot be repeated")
            stages[cell:cell] = [stages[cell]] * 2
        self.inner = [i for i, stage in enumerate(stages[:-1]) if stage.branches]
        self.entry_width = min(stage.width for stage in stages[: min(self.inner, default=0) + 1])
        kinds = {stage.kind for stage in stages if stage.branches}
        self.kind = kinds.pop() if len(kinds) == 1 else None
        full = self.head is not None and stages[self.head].reach == "full"
        self.plain = not full and all(stage.plain for stage in stages)
        self.has_tree = not full and all(stage.has_tree for stage in stages)
        # A large member may apply a pooling that the given network does not.
        self.is_analytic = all(
            (s.activation.polynomial or s.activation.has("analytic"))
            and (s.pooling.polynomial or not s.branches)
            for s in stages
        )
        self.pointwise = all(stage.pointwise for stage in stages)


def _stages(net: Chain) -> list[Stage]:
    branching = {node.layer for node in net.pooled.values() if len(node.window) > 1}
    starts = {node.layer: index for index, node in reversed(net.pooled.items())}
    kind, stages = cache(kind_of), []
    for i, layer in enumerate(net.layers):
        stage = Stage(
            layer.channels, layer.activation, layer.pooling, kind(layer.pooling), layer.bias, i in branching
        )
        sliding = isinstance(layer.taps, Slides) and net.settings[i]
        require(
            sliding or (net.is_tree and not net.shared), "the layers neither slide nor form an unshared tree"
        )
        stages.append(_sliding(net, i, stage, range(starts.get(i - 1, 0), starts[i])) if sliding else stage)
    return stages


def _sliding(net: Chain, index: int, stage: Stage, below: range) -> Stage:
    keys, layer = net.settings[index], net.layers[index]

    def sides(value: Any) -> list[Any]:
        return value if isinstance(value, list) else [value] * len(net.shape)

    idle = keys["pooling"] == "none"
    full, whole = keys["kernel"] == "full", keys["window"] == "global" and not idle
    direct = full or (tuple(below) in zip(*layer.taps) and set(sides(keys["stride"])) == {1})
    window = sides(1 if idle else keys["window"])
    abut = keys["pool_stride"] is None or sides(keys["pool_stride"]) == window
    passes = direct and (
        idle or whole or (abut and keys["short_windows"] and not any(sides(keys["pool_padding"])))
    )
    steps = window if keys["pool_stride"] is None else sides(keys["pool_stride"])
    apart = idle or whole or (all(map(ge, steps, window)) and not any(sides(keys["pool_padding"])))
    firsts = [axis[0] for axis in cast(Slides, layer.taps).axes]
    inner_tap = full or all(_has_inner_tap(first, axis, keys, sides) for axis, first in enumerate(firsts))
    return stage._replace(
        has_tree=apart and inner_tap and layer.groups == 1,
        wide=not full and all(len(first) > 1 for first in firsts),
        has_windows=None if full else set(window) != {1},
        reach="full" if full else "global" if whole else "local",
        passes=passes,
        plain=passes and layer.groups == 1 and stage.branches == (set(window) != {1}),
        pointwise=len(layer.taps[0]) == 1,
        pairs=set(window) <= {1, 2},
    )


def _has_inner_tap(first: Sequence[int], axis: int, keys: dict[str, Any], sides: Any) -> bool:
    """Whether one tap is never padding, however long the axis is. Position 0 reads `first`."""
    regular = sides(keys["dilation"])[axis] == 1 or sides(keys["stride"])[axis] == 1
    if keys["padding"] == "same":
        return regular and 0 in first
    axes, pads = len(sides(0)), sides(keys["padding"])
    return regular and 0 in first and pads[axis + len(pads) - axes] <= first[-1]
