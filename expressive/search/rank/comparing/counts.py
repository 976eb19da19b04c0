"""Shared 1x1 kernels under sums, where a site can only count. Many sites each compare two counts.

A site adds up its patches' templates, or tallies two of them. A ReLU is zero exactly if that stays within a
target. Where a later ReLU is at hand, it tells whether all of these are zero, and the ranks multiply.
"""

from collections.abc import Hashable, Iterator
from functools import cache
from itertools import product
from math import prod
from operator import sub

from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain
from expressive.search.rank.comparing import lanes
from expressive.search.rank.comparing.lanes import ONE, RESULT, Read
from expressive.search.rank.comparing.path import Path
from expressive.search.rank.triangular import Draft, Plan, Triangular

MOST_COUNT, MOST_TALLIED = 256, 64
REASON = "weights that count the templates under each of many nodes, and compare the two sides' counts"


Tally = tuple[int, ...]  # How many patches show each template from 1 on.
Settings = list[list[list[int]]]  # For each setting, the templates of the smaller side and of the larger.


def count_plans(tree: Chain, path: Path, rows: Rows) -> Iterator[Plan]:
    if tree.poolings_are("additive") and tree.activations_are("fixes_positives", "kills_negatives"):
        for layer in range(1, len(tree.layers)):
            size = prod(stage.gain for stage in path.stages[:layer])
            if size * (tree.templates - 1) <= MOST_COUNT:
                yield _plan(tree, path, rows, layer, size, (size * (tree.templates - 1) // 2,))
            if tree.templates > 2 and size <= MOST_TALLIED:
                yield from (_plan(tree, path, rows, layer, size, (n, n)) for n in {size // 3, 3 * size // 8})


@cache
def _settings(small: int, large: int, target: Tally, most: int) -> Settings:
    """The ways in which sides of so many patches make up the target: a sum of templates, or a tally."""

    def filled(patches: int, amounts: Tally) -> list[int] | None:
        if len(target) == 1:
            templates = [min(amounts[0] - done, most) for done in range(0, amounts[0], most)]
        else:
            templates = [d for d, amount in enumerate(amounts, 1) for _ in range(amount)]
        return templates + [0] * (patches - len(templates)) if len(templates) <= patches else None

    shares = product(*(range(amount + 1) for amount in target))
    both = ([filled(small, share), filled(large, tuple(map(sub, target, share)))] for share in shares)
    return [[first, second] for first, second in both if first and second]


def _plan(tree: Chain, path: Path, rows: Rows, layer: int, size: int, target: Tally) -> Plan:
    """The nodes that this layer reads compare, if they have `size` patches, as full ones do."""
    chosen, below, last = set(rows), tree.patches_below(), len(tree.layers) - 1
    top_of = {patch: top for top in tree.children[tree.root] for patch in below[top]}
    digits: list[tuple[list[list[int]], Settings]] = []
    values: dict[int, int] = {}  # How many values the comparisons under each child of the root tell apart.
    for node in tree.mixes[layer].taps[:, 0].tolist():
        sides = sorted(([p for p in below[node] if (p in chosen) == side] for side in (True, False)), key=len)
        if (
            len(below[node]) == size
            and len(settings := _settings(*map(len, sides), target, tree.templates - 1)) > 1
        ):
            digits.append((sides, settings))
            values[top_of[sides[0][0]]] = values.get(top_of[sides[0][0]], 1) * len(settings)

    def write() -> Triangular:
        draft = Draft(tree, rows)
        for sides, settings in digits:
            written = [draft.side(side, [setting[k] for setting in settings]) for k, side in enumerate(sides)]
            draft.digit(*written[:: 1 if sides[0][0] in chosen else -1])
        tallied = [Read(lanes.template(1 + power), 0, 1, power) for power in range(len(target))]
        reads = [tallied if target[1:] else lanes.numbered(tree.templates, 0)]
        reads += ([Read(RESULT, 0)] for _ in range(last))
        reads[layer] += [Read(ONE, None, -amount, power) for power, amount in enumerate(target)]
        if layer < last:
            reads[last] = [Read(RESULT, 0, -1), Read(ONE, None, 1, -1)]
        program: list[dict[Hashable, list[Read]]] = [{RESULT: each} for each in reads]
        lanes.write(draft, path, program)
        return draft.finished()

    return Plan(sum(values.values()) - len(values), REASON, write)
