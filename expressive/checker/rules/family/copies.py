"""Stretched families in which copies of one tile multiply the rank. See proofs/family.md.

A *tile* is a run of patches, in which x is a row bit and y a column bit. All other patches show template 0,
the *background*. Every position has the same weights, so one small member shows what any copy does:

    0 0 0   x y 0   x y 0   x y 0   ...   0 0 0
            copy 1  copy 2  copy 3

The copies meet in a *state*: what the later steps of a recurrence read, or what a global window pools.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from math import prod
from typing import Literal, NamedTuple

import numpy as np

from ...arithmetic.arithmetic import Array
from ...arithmetic.forward import Evaluation, broadcast, template_features
from ...arithmetic.scaled import SCALED, first_number
from ...description.architectures.layer_list import INPUT
from ...errors import require
from ...exact import Number
from ...graph.fold import spread
from ...graph.graph import Graph
from ...graph.stretched import Stretched
from ...graph.weights import Sparse, Weights
from ...meter import spend
from ...wiring.nodes import PADDING, Indices, Node
from .growth import PAIRS, require_nonsingular
from .heads import only_head

Tile = tuple[Literal["0", "1", "x", "y"], ...]

_SUFFIX = 3  # Patches of background after the last copy in a recurrence.


class Entry(NamedTuple):
    row: int
    column: int
    value: Number


@dataclass(frozen=True)
class InCopies:
    """`matrices[slot]` has the entries that are not 0, at each position. The `tile` lies along the `axis`."""

    kind = "in_copies"
    matrices: tuple[tuple[Entry, ...], ...]
    tile: Tile
    axis: int = 0

    def templates(self, x: int, y: int) -> list[int]:
        return [{"0": 0, "1": 1, "x": x, "y": y}[symbol] for symbol in self.tile]


def require_copies(family: Stretched, tests: InCopies) -> None:
    require(family.graph.templates > 1, "one template gives a constant score")
    require(not family.graph.is_smooth, "an activation has irrational values")
    require({"x", "y"} <= set(tests.tile), "the tile needs a row bit and a column bit")
    require(0 <= tests.axis < len(family.step), "the tile lies along no axis")
    if family.wiring in ("recurrence", "steps"):
        _require_two_states(family, tests)
    else:
        _require_pooled_copies(family, tests)


# In a recurrence.


def _require_two_states(family: Stretched, tests: InCopies) -> None:
    """A copy that passes keeps the state, and one that fails leads to a second state, which nothing leaves.

    The member reads a run of background, two copies in all their 16 settings, and the suffix.
    """
    length = len(tests.tile)
    member = family.member((3 * length + _SUFFIX,))
    if family.wiring == "steps":
        are_early = _hidden_constants(member) == _hidden_constants(family.member((1,)))
        require(are_early, "a site after the first step reads no patch, so it could count the steps")
    words = [tests.templates(*bits) for bits in PAIRS]
    inputs = np.array([[0] * length + a + b + [0] * _SUFFIX for a, b in product(words, repeat=2)])
    values = _site_values(member, tests, inputs, member.nodes)
    before, after_one, after_two, later = (
        _numbers([values[site] for site in _state_sites(member, steps)], len(inputs))
        for steps in (length, 2 * length, 3 * length, 3 * length + 1)
    )
    passing = before[0]
    passes = [state == passing for state in after_one[:: len(PAIRS)]]
    require_nonsingular(passes)
    both_pass = [a and b for a, b in product(passes, repeat=2)]
    require([state == passing for state in after_two] == both_pass, "a copy undoes a failure")
    require(len({*after_one, *after_two}) == 2, "there are more than two states")
    require(later == after_two, "the background changes a state")
    scores = _numbers([values[-1][:1]], len(inputs))
    require(len(set(scores)) == 2, "the score does not tell the two states apart")


def _hidden_constants(member: Graph) -> int:
    """How many sites below the output map depend on no patch."""
    reads_patch = spread(member, np.ones(member.size, np.int64))
    return int((reads_patch[: member.output.first] == 0).sum())


def _state_sites(member: Graph, steps: int) -> list[int]:
    """The sites that depend on patches of the first so many steps alone, and that a later step reads."""
    spend(member.sites + member.wires)
    last_step = spread(member, np.arange(1, member.size + 1)).tolist()  # It is 0 for a constant.
    later = (reads for site, reads in enumerate(member.site_reads) if last_step[site] > steps)
    read = {site for reads in later for site in reads if site != PADDING}
    return sorted(site for site in read if 0 < last_step[site] <= steps)


# Under a global window.


def _require_pooled_copies(family: Stretched, tests: InCopies) -> None:
    """Channel 0 of the head is run on one copy in its four settings, and on the background alone."""
    head = only_head(family)
    require(head is not None, "the score is not seen to follow from one head")
    assert head is not None
    layer = family.tables[head].layer
    is_known = layer.reach == "global" and layer.pooling.has_any("product", "maximum", "minimum")
    require(is_known, "the head is no global product, maximum or minimum")

    member, inputs = _one_copy(family, tests, head)
    nodes = [node for node in member.nodes if node.layer <= head]
    values = _site_values(member, tests, inputs, nodes)
    members = _numbers([values[site][:1] for site in nodes[-1].reads.tolist()], len(inputs))
    require(min(map(min, members)) >= 0, "the head pools a negative number")
    *tested, background = (value for [value] in _numbers([values[-1][:1]], len(inputs)))
    if layer.pooling.has("product"):
        require(background != 0, "the background hides the copies")
        require_nonsingular(tested)
    else:
        pooled = [layer.pooling(value, background) for value in tested]
        winner = max(pooled) if layer.pooling.has("maximum") else min(pooled)
        require_nonsingular(value != winner for value in pooled)


def _one_copy(family: Stretched, tests: InCopies, head: int) -> tuple[Graph, Indices]:
    """The layers on so many patches that no position sees both the copy and an edge, and their inputs."""
    corner, shape = [], []
    for axis, (side, step) in enumerate(zip(family.graph.shape, family.step)):
        radius, end = _radius_and_end(family, head, axis)
        start = _round_up(2 * radius, step)
        needed_end = start + len(tests.tile) + 2 * radius + step
        corner.append(start)
        shape.append(side + _round_up(needed_end - end, step))
    spend(1500 * prod(shape) * (head + 1))  # Mostly for the run, which is so refused before it starts.
    member = family.member(tuple(shape))
    inputs = np.zeros((len(PAIRS) + 1, *shape), np.int64)
    place = [slice(start, start + 1) for start in corner]
    place[tests.axis] = slice(corner[tests.axis], corner[tests.axis] + len(tests.tile))
    for image, bits in zip(inputs, PAIRS):
        image[tuple(place)].flat = tests.templates(*bits)
    return member, inputs.reshape(len(inputs), -1)


def _round_up(number: int, step: int) -> int:
    return number + -number % step


def _radius_and_end(family: Stretched, head: int, axis: int) -> tuple[int, int]:
    """How far a position below the head's window sees, and where the shortest table ends, both in patches."""
    strides, radii, end = {INPUT: 1}, {INPUT: 0}, family.graph.shape[axis]
    for place, table in enumerate(family.tables[: head + 1]):
        stride = strides[table.feed.sources[0]]
        radius = max(radii[source] for source in table.feed.sources)
        kernel, window = table.layer.kernel[axis], table.layer.window[axis]
        for slide in [kernel] if place == head else [kernel, window]:
            radius += stride * max(slide.before, (slide.size - 1) * slide.dilation - slide.before)
            stride *= slide.stride
            end = min(end, slide.stops * stride)
        strides[place], radii[place] = stride, radius
    return radii[head], end


# One member, in exact numbers.


def _site_values(member: Graph, tests: InCopies, inputs: Indices, nodes: Sequence[Node]) -> list[Array]:
    """The array [channel, input] at each site of these first nodes."""
    weights = copy_weights(member, tests)
    features = template_features(member, weights, SCALED)
    evaluation = Evaluation(weights, SCALED, lambda patch: features[:, inputs[:, patch]])
    values: list[Array] = []
    for node in nodes:
        spend(node.size * (30 + node.channels * len(inputs)) + 4 * len(node.reads))
        for position, reads in enumerate(member.site_reads[node.span]):
            read = [None if site == PADDING else values[site] for site in reads]
            values.append(evaluation.site(node, position, read))
    return values


def copy_weights(member: Graph, tests: InCopies) -> Weights:
    require(len(tests.matrices) == len(member.slots), "the matrices do not match the slots")
    matrices = []
    for slot, entries in zip(member.slots, tests.matrices):
        height, width = slot.shape(0)
        fits = all(0 <= row < height and 0 <= column < width for row, column, _ in entries)
        require(fits and len(slot.inputs) == 1, "an entry lies outside its matrix")
        matrices.append((Sparse((height, width), 0, entries),))
    return Weights(tuple(matrices))


def _numbers(values: Sequence[Array], inputs: int) -> list[tuple[Fraction, ...]]:
    """For each input, the channels of these sites, laid end to end."""
    spend(20 * inputs * sum(map(len, values)))
    channels = [row for value in values for row in broadcast(value, (len(value), inputs))]
    return [tuple(first_number(row[index : index + 1]) for row in channels) for index in range(inputs)]
