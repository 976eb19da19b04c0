"""Shared trees, where the members of a window can only be told apart by their values.

Under sums, a vertex can only *count*. It adds up the templates under it, or tallies two of them. A ReLU is
zero exactly if the rows' count and the columns' together stay within a target. A later ReLU, if there is one,
tells whether all of these are zero, so that their ranks multiply:

    r r c c    r r c c
    ╰──┬──╯    ╰──┬──╯      max(rows + columns - target, 0)
       ╰────┬─────╯         max(1/B - their sum, 0)

Under maxima, each member carries an *identity*. The lowest layers are *listed* outright: a bit for each value
below says whether the window holds it. A few of these bits say which member a vertex is, and all of them
spell its code. In the *gated* layers above, lane k passes the code of member k, and turns the others off. At
the root, the maximum of two children's codes is the comparison.

              member 0   member 1   their maximum
    lane 0       x          0            x
    lane 1       0          y            y          The window's code is x, plus y times a power of B.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import combinations, compress, product
from math import prod
from operator import sub
from typing import NamedTuple

import numpy as np

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, row_mask
from expressive.checker.rules.triangular import Digit, Triangular
from expressive.search.rank.comparing.draft import (
    CONSTANT,
    RESULT,
    Draft,
    Inputs,
    Lanes,
    Plan,
    Read,
    numbered,
)
from expressive.search.rank.comparing.path import Path

BY_COUNTS = "weights that count the templates under each of many nodes, and compare the two sides' counts"
BY_IDENTITIES = (
    "weights that tell a window's members apart by their values, and compare two of the root's children"
)
MOST_SUM, MOST_TALLIED = 256, 64  # Under a vertex that counts: the sum of its templates, and its patches.
MOST_BITS, MOST_LISTED = 9, 256  # Of a listed vertex: its bits, and its patches.
MOST_MEMBERS = 9

Settings = tuple[tuple[int, ...], ...]  # Each has a template for each patch of a side.
Target = tuple[int, ...]  # One number is a sum of templates. Two say how many patches show templates 1 and 2.


class PatchGroup(NamedTuple):
    """Row patches and column patches, each with its settings. With two settings or more, they are a digit."""

    rows: list[int]
    row_settings: Settings
    columns: list[int]
    column_settings: Settings


def _write(
    path: Path, rows: Rows, blocks: list[PatchGroup], inputs: Inputs, program: list[Lanes]
) -> Triangular:
    draft = Draft(path.graph, rows)
    for block in blocks:
        row = draft.side(block.rows, block.row_settings)
        column = draft.side(block.columns, block.column_settings)
        if len(block.row_settings) > 1:
            draft.digits.append(Digit(row, column))
    draft.add_lanes(path, inputs, program)
    return draft.finished()


# Counts, under sums.


def count_plans(path: Path, rows: Rows) -> Iterator[Plan]:
    """The vertices that one layer reads compare, if they have as many patches as full ones do."""
    graph, row_set = path.graph, set(rows)
    if not (graph.poolings_are("additive") and graph.activations_are("fixes_positives", "kills_negatives")):
        return
    tree, below = graph.tree, graph.tree.patches_below()
    branch_of = {patch: child for child in tree.children[tree.root] for patch in below[child]}
    for layer in tree.layers[1:]:
        size = prod(stage.gain for stage in path.stages[: layer.index])
        full = [below[vertex] for vertex in layer.linear.taps[:, 0].tolist() if len(below[vertex]) == size]
        for target in _targets(size, graph.templates):
            blocks = [_counted(patches, row_set, target, graph.templates) for patches in full]
            blocks = [block for block in blocks if len(block.row_settings) > 1]
            # The ranks multiply under each child of the root, and the root adds those up.
            values: dict[int, int] = defaultdict(lambda: 1)
            for block in blocks:
                values[branch_of[block.rows[0]]] *= len(block.row_settings)
            write = partial(_write, path, rows, blocks, *_counting_lanes(graph, layer.index, target))
            yield Plan(sum(values.values()) - len(values), BY_COUNTS, write)


def _targets(size: int, templates: int) -> Iterator[Target]:
    """Those that so many patches can make up in the most ways."""
    if size * (templates - 1) <= MOST_SUM:
        yield (size * (templates - 1) // 2,)
    if templates > 2 and size <= MOST_TALLIED:
        yield from ((tally, tally) for tally in sorted({size // 3, 3 * size // 8}))


def _counted(patches: list[int], row_set: set[int], target: Target, templates: int) -> PatchGroup:
    rows = [patch for patch in patches if patch in row_set]
    columns = [patch for patch in patches if patch not in row_set]
    if len(rows) <= len(columns):
        row_settings, column_settings = _shares(len(rows), len(columns), target, templates)
    else:
        column_settings, row_settings = _shares(len(columns), len(rows), target, templates)
    return PatchGroup(rows, row_settings, columns, column_settings)


@lru_cache(maxsize=1024)
def _shares(first: int, second: int, target: Target, templates: int) -> tuple[Settings, Settings]:
    """The ways in which two sides of so many patches make up the target."""
    of_first, of_second = [], []
    for share in product(*(range(amount + 1) for amount in target)):
        own = _showing(share, first, templates)
        other = _showing(tuple(map(sub, target, share)), second, templates)
        if own and other:
            of_first.append(own)
            of_second.append(other)
    return tuple(of_first), tuple(of_second)


def _showing(share: Target, patches: int, templates: int) -> tuple[int, ...] | None:
    """Templates for so many patches that have this sum or these tallies, if there are any."""
    if len(share) == 1:
        shown = [min(share[0] - done, templates - 1) for done in range(0, share[0], templates - 1)]
    else:
        shown = [1] * share[0] + [2] * share[1]
    return (*shown, *[0] * (patches - len(shown))) if len(shown) <= patches else None


def _counting_lanes(graph: Graph, comparing: int, target: Target) -> tuple[Inputs, list[Lanes]]:
    """Each number of the target has its own power of B."""
    counted = [numbered(graph.templates)] if len(target) == 1 else [{1: 1}, {2: 1}]
    reads = [[Read(power, 0, 1, power) for power in range(len(target))]]
    reads += [[Read(RESULT, 0)] for _ in graph.chain[1:]]
    reads[comparing] += [Read(CONSTANT, None, -amount, power) for power, amount in enumerate(target)]
    if comparing < len(reads) - 1:
        reads[-1] = [Read(RESULT, 0, -1), Read(CONSTANT, None, 1, -1)]
    return dict(enumerate(counted)), [{RESULT: each} for each in reads]


# Identities, under maxima.

States = dict[frozenset[int], tuple[int, ...]]  # For each set of lanes that may be on, templates that do it.


@dataclass(frozen=True)
class GatedLayers:
    """A listed vertex has the `bits` from 1 on. The gated layers above it have `windows` of these sizes.

    Its first bits are its identity in the first gated layer. If it is member k there, its next bits are the
    identity for the gated layer k + 1, and are handed up through the first member of each window between.
    """

    bits: int
    windows: list[int]

    @property
    def width(self) -> int:
        """The bits of one identity."""
        return (max(self.windows, default=1) - 1).bit_length()

    @property
    def fit(self) -> bool:
        has_members = not self.windows or len(self.windows) - 1 <= self.windows[0]
        return has_members and self.bits >= self.width * min(len(self.windows), 2)


def identity_plans(path: Path, rows: Rows) -> Iterator[Plan]:
    graph = path.graph
    if not (graph.poolings_are("maximum") and graph.activations_are("fixes_positives", "kills_negatives")):
        return
    sizes = [np.unique(layer.window_sizes).tolist() for layer in graph.chain]
    if not all(len(each) == 1 and 1 < each[0] <= MOST_MEMBERS for each in sizes):
        return
    windows = [size for [size] in sizes]
    inputs: Inputs = {template: {template: 1} for template in range(graph.templates)}
    for listed in range(1, len(windows)):
        if prod(windows[:listed]) > MOST_LISTED:
            return
        program, states = _listing(graph, windows[:listed])
        gates = GatedLayers(len(program[-1]), windows[listed:-1])
        if not gates.fit:
            continue
        settings = [_identified(gates, states, members[::-1]) for members in np.ndindex(*gates.windows[::-1])]
        if all(settings):
            blocks = _best_blocks(graph, rows, windows[-1], settings)
            write = partial(_write, path, rows, blocks, inputs, program + _gating_lanes(gates))
            yield Plan(prod(len(block.row_settings) for block in blocks), BY_IDENTITIES, write)


def _listing(graph: Graph, windows: list[int]) -> tuple[list[Lanes], States]:
    """The lanes of the listed layers, and the states of a vertex that the last one hands on.

    A layer has a lane for each of the first states below it. The last needs none for state 0.
    """
    states: States = {frozenset([template]): (template,) for template in range(graph.templates)}
    program: list[Lanes] = []
    for layer, window in enumerate(windows):
        first = 1 if layer == len(windows) - 1 else 0
        kept = list(states)[: first + min(graph.channels[layer] - 1, MOST_BITS)]
        lanes = range(first, len(kept))
        program.append({k: _is_exactly(kept[k], program[-1]) if layer else [Read(k, 0)] for k in lanes})
        below, states = states, {}
        for count in range(1, window + 1):
            for held in combinations(range(len(kept)), count):
                members = [*held, *[held[0]] * (window - count)]
                templates = tuple(template for k in members for template in below[kept[k]])
                states.setdefault(frozenset(held).intersection(lanes), templates)
    return program, states


def _is_exactly(on: frozenset[int], below: Lanes) -> list[Read]:
    """A sum that is 1 if just these of the lanes below are on, and otherwise 0 or less."""
    return [*(Read(lane, 0, 1 if lane in on else -1) for lane in below), Read(CONSTANT, None, 1 - len(on))]


def _identified(gates: GatedLayers, states: States, members: tuple[int, ...]) -> Settings:
    """The settings of the listed vertex that is these members of the gated layers, from the lowest."""
    identities = list(members[:1])
    if members and members[0] + 1 < len(members) and not any(members[1 : members[0] + 1]):
        identities.append(members[members[0] + 1])
    wanted = [bit for identity in identities for bit in _binary(identity, gates.width)]
    return tuple(
        templates
        for on, templates in states.items()
        if all((lane in on) == bit for lane, bit in enumerate(wanted, 1))
    )


def _binary(number: int, width: int) -> list[bool]:
    return [bool(number & 2**place) for place in range(width)]


def _best_blocks(graph: Graph, rows: Rows, children: int, settings: list[Settings]) -> list[PatchGroup]:
    """The listed vertices under the best two children of the root, side by side.

    Two of them vary if one has only rows and the other only columns. The others keep their first setting.
    """
    patches = np.array(graph.tree.patches_below()[graph.tree.root]).reshape(children, len(settings), -1)
    share_of_rows = row_mask(graph.size, rows)[patches].mean(axis=2)

    def varying(pair: tuple[int, int]) -> list[bool]:
        return list(np.abs(share_of_rows[pair[0]] - share_of_rows[pair[1]]) == 1)

    def rank(pair: tuple[int, int]) -> int:
        return prod(map(len, compress(settings, varying(pair))))

    pair = max(combinations(range(children), 2), key=rank)
    blocks = []
    for vertex, (choices, varies) in enumerate(zip(settings, varying(pair))):
        row, column = sorted(pair, key=lambda child: -share_of_rows[child, vertex])
        kept = choices if varies else choices[:1]
        blocks.append(PatchGroup(patches[row, vertex].tolist(), kept, patches[column, vertex].tolist(), kept))
    return blocks


def _gating_lanes(gates: GatedLayers) -> list[Lanes]:
    """Those of the gated layers and of the root. Lane (layer, k) has bit k of the identity for that layer."""
    code, span = [Read(bit, 0, 1, bit - 1) for bit in range(1, gates.bits + 1)], gates.bits
    program: list[Lanes] = []
    for layer, window in enumerate(gates.windows):
        identity: list[Hashable] = [(layer, k) if layer else 1 + k for k in range(gates.width)]
        only = [_only_member(member, identity, span + 1) for member in range(window)]
        lanes: Lanes = {f"code {member}": code + only[member] for member in range(window)}
        for later, k in product(range(layer + 1, len(gates.windows)), range(gates.width)):
            source, member = ((later, k), 0) if layer else (1 + gates.width + k, later - 1)
            lanes[later, k] = [Read(source, 0), *only[member]]
        program.append(lanes)
        code, span = [Read(f"code {member}", 0, 1, member * span) for member in range(window)], span * window
    # The large constant gains one in rank.
    return [*program, {RESULT: [*code, Read(CONSTANT, None, 1, 2 * span + 1)]}]


def _only_member(member: int, identity: list[Hashable], power: int) -> list[Read]:
    """A sum that is 0 if these lanes spell the member, and otherwise -B**power or less."""
    bits = _binary(member, len(identity))
    reads = [Read(lane, 0, 1 if bit else -1, power) for lane, bit in zip(identity, bits)]
    return [*reads, Read(CONSTANT, None, -sum(bits), power)]
