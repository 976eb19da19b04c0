"""Shared 1x1 kernels under maxima, where the members of a window can only be told apart by their values.

The lowest layers are listed outright: a lane for each value below says whether the window holds it. Above
them, a few such bits are each member's *identity*. A lane for each identity passes that member's code, and
turns the others off. At the root, the maximum of two children's codes is the comparison.
"""

from collections.abc import Hashable, Iterator
from itertools import combinations, islice
from math import prod

import numpy as np

from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain
from expressive.search.rank.comparing import lanes
from expressive.search.rank.comparing.lanes import ONE, RESULT, Read
from expressive.search.rank.comparing.path import Path
from expressive.search.rank.triangular import Draft, Plan, Triangular

MOST_BITS, MOST_LISTED = 9, 256  # Of a listed node: its lanes, and its patches.
REASON = "weights that tell a window's members apart by their values, and compare two of the root's children"

State = tuple[frozenset[int], list[int]]  # The lanes that are on, and templates that turn them on.
Program = list[dict[Hashable, list[Read]]]


def identity_plans(tree: Chain, path: Path, rows: Rows) -> Iterator[Plan]:
    sizes = [np.unique(np.diff(pool.starts)).tolist() for _, pool in tree.layers]
    is_regular = all(len(each) == 1 and 1 < each[0] <= 9 for each in sizes)
    if (
        is_regular
        and tree.poolings_are("maximum")
        and tree.activations_are("fixes_positives", "kills_negatives")
    ):
        windows = [size for [size] in sizes]
        for listed in range(1, len(windows)):
            if prod(windows[:listed]) <= MOST_LISTED:
                yield from _plan(tree, path, rows, windows, listed)


def _listing(tree: Chain, windows: list[int]) -> tuple[Program, list[State]]:
    """The lanes of the lowest layers, and the states of their top. Its first state has no lane on."""
    states: list[State] = [(frozenset([d]), [d]) for d in range(tree.templates)]
    program: Program = []
    for layer, window in enumerate(windows):
        skipped = layer == len(windows) - 1
        kept = states[: min(tree.channels[layer] - 1, MOST_BITS) + skipped]
        program.append({})
        for lane, (on, _) in list(enumerate(kept))[skipped:]:
            reads = [Read(lanes.template(lane), 0)]
            if layer:
                reads = [Read(k, 0, 1 if k in on else -1) for k in program[-2]] + [
                    Read(ONE, None, 1 - len(on))
                ]
            program[-1][lane] = reads
        found: dict[frozenset[int], list[int]] = {}
        for chosen in (each for count in range(window) for each in combinations(range(len(kept)), count + 1)):
            members = [*chosen, *[chosen[0]] * (window - len(chosen))]
            found.setdefault(
                frozenset(chosen) - ({0} if skipped else set()), [d for k in members for d in kept[k][1]]
            )
        states = list(found.items())
    return program, states


def _plan(tree: Chain, path: Path, rows: Rows, windows: list[int], listed: int) -> Iterator[Plan]:
    """Layer `listed` reads identities from the listed bits. Each later one has them from one member there."""
    program, states = _listing(tree, windows[:listed])
    bits, gated = len(program[-1]), windows[listed:-1]
    width = (max(gated, default=1) - 1).bit_length()
    if bits < width * min(len(gated), 2) or (gated and len(gated) - 1 > gated[0]):
        return

    def options(members: tuple[int, ...]) -> list[list[int]]:
        """The settings of the listed node that is these members of the gated layers, from the lowest."""
        wanted = [(1, members[0])] if members else []
        if members and (later := members[0] + 1) < len(gated) and not any(members[1:later]):
            wanted.append((1 + width, members[later]))
        fixed = [(first + k, bool(identity >> k & 1)) for first, identity in wanted for k in range(width)]
        return [templates for on, templates in states if all((bit in on) == value for bit, value in fixed)]

    blocks = np.array(tree.patches_below()[tree.root]).reshape(windows[-1], prod(gated), -1)
    settings = [options(members[::-1]) for members in np.ndindex(*gated[::-1])]
    sides = np.isin(blocks, rows).mean(axis=2)

    def usable(pair: tuple[int, int]) -> list[int]:
        return list(np.flatnonzero(np.abs(sides[pair[0]] - sides[pair[1]]) == 1).tolist())

    def rank(pair: tuple[int, int]) -> int:
        return prod(len(settings[block]) for block in usable(pair))

    pair = max(islice(combinations(range(windows[-1]), 2), 64), key=rank)

    def write() -> Triangular:
        draft, varied = Draft(tree, rows), set(usable(pair))
        for block, choices in enumerate(settings):
            children = sorted(pair, key=lambda child: -sides[child, block])
            row, column = (draft.side(blocks[child, block].tolist(), choices) for child in children)
            if block in varied and choices[1:]:
                draft.digit(row, column)
        lanes.write(draft, path, program + _gates(bits, gated, width))
        return draft.finished()

    if all(settings):
        yield Plan(rank(pair), REASON, write)


def _gates(bits: int, gated: list[int], width: int) -> Program:
    """The lanes of the gated layers and of the root. Lane (layer, k) has bit k of that layer's identity."""
    code, span = [Read(bit, 0, 1, bit - 1) for bit in range(1, bits + 1)], bits
    program: Program = []
    for layer, window in enumerate(gated):
        identity: list[Hashable] = [(layer, k) if layer else 1 + k for k in range(width)]
        gates = [
            [Read(lane, 0, 1 if member >> k & 1 else -1, span + 1) for k, lane in enumerate(identity)]
            + [Read(ONE, None, -member.bit_count(), span + 1)]
            for member in range(window)
        ]
        made: dict[Hashable, list[Read]] = {f"code {k}": code + gate for k, gate in enumerate(gates)}
        for later in range(layer + 1, len(gated)):
            for k in range(width):
                made[later, k] = [
                    Read((later, k) if layer else 1 + width + k, 0),
                    *gates[0 if layer else later - 1],
                ]
        program.append(made)
        code, span = [Read(f"code {k}", 0, 1, k * span) for k in range(window)], span * window
    return [*program, {RESULT: [*code, Read(ONE, None, 1, 2 * span + 1)]}]
