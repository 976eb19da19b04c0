"""Does one network, at its widths, realize every grid tensor of another?"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from expressive.analysis.depth import Depth, depth_efficiency
from expressive.analysis.dimension import dimension
from expressive.analysis.result import Result, conjoin, decided, status_of
from expressive.analysis.universality import universality
from expressive.checker.arithmetic.forward import grid_tensor
from expressive.checker.arithmetic.scaled import SCALED, numerators
from expressive.checker.counts import input_count
from expressive.checker.errors import TooLarge
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.meter import Meter, metered
from expressive.checker.proof import Facts, Proof, derive, prove
from expressive.checker.rules.embed import Places
from expressive.checker.rules.interaction import Interaction
from expressive.checker.statements.realizes import Realizes, TensorsOf, invariants_of
from expressive.checker.statements.rival import is_shallow
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network, network_of
from expressive.inputs.weight_files import read_weights
from expressive.numerics.sampling import integer_weights
from expressive.search.bounds import DEFAULT_EFFORT, Bound, Effort
from expressive.search.containment import find_containment
from expressive.search.depth.separation import candidates
from expressive.search.dimension.counts import dimension_bound
from expressive.search.placement import Placement
from expressive.search.rank.strategies import best_rank, constructed_lower, structural_upper
from expressive.search.universality.invariants import Obstacle, obstacles
from expressive.search.universality.narrow import telling_partitions
from expressive.search.universality.relations import MAX_LISTED_INPUTS, broken_relation


class Names(NamedTuple):
    """What a reason calls the network, and the one that it may contain."""

    own: str
    other: str


NAMES = Names("the first network", "the second network")

_ALL_PARTITIONS_UP_TO = 6  # Patches.
_MOST_LONE_PATCHES = 16
_MOST_FULL_ANALYSES = 4
_MOST_DRAWN_PRODUCTS = 2**22
_WORK_FOR_SCORES, _WORK_PER_WIRE = 10_000_000, 200
_MOST_INTERACTING = 6
_WEIGHT_RANGES = [(-2, 3), (1, 3), (-9, 9), (-9, 9), (-5, 5), (-5, 5), (-9, 9), (-9, 9)]
_MOST_WITNESS_WEIGHTS = 2**20


class _Finding(NamedTuple):
    contains: bool | None
    reason: str
    facts: Facts | None = None  # About the network.
    other_facts: Facts | None = None
    places: Places | None = None
    weights: Weights | None = None  # Of the other network.
    rows: Rows | None = None

    def proof(self, graph: Graph, other: Graph) -> Proof | None:
        if self.contains is None:
            return None
        if self.other_facts:
            target = TensorsOf(self.other_facts, None)
        else:
            target = TensorsOf(derive(other), self.weights)
        return prove(self.facts or derive(graph), Realizes(target, self.contains, "own"))


@dataclass(frozen=True)
class Containment(Result):
    """Whether `network` realizes every grid tensor of `other`.

    If it does, `map` may say where the other's weights go among its own. If it does not, the other's
    `weights` may give a tensor beyond it, and `rows` a partition at which the other has the larger rank.

    It is `efficient` over the other if it contains it, and the other needs a width beyond any polynomial in N
    to match it. `depth` says for which weights.
    """

    network: Network
    other: Network
    contains: bool | None
    reason: str
    map: Places | None
    weights: Weights | None
    rows: Rows | None
    efficient: bool | None
    depth: Depth | None
    proved: Proof | None = field(repr=False, compare=False)

    @property
    def status(self) -> int:
        return status_of(self.contains)

    def __bool__(self) -> bool:
        return decided(self.contains, "contains")

    def apply(self, weights: object) -> Weights:
        """This network's weights that give the same scores as these weights of the other."""
        if self.map is None:
            raise ExpressiveError("no map of weights was found. `realize` finds weights for one tensor.")
        smaller = build(self.other)
        return Placement(build(self.network), smaller, self.map).embedded(read_weights(weights, smaller))

    def proof(self) -> Proof:
        proof = super().proof()
        return conjoin(proof, self.depth.proof()) if self.depth and self.efficient else proof


def containment(
    graph: Graph, other: Graph, effort: Effort = DEFAULT_EFFORT, names: Names = NAMES
) -> Containment:
    if _sizes(graph) != _sizes(other):
        raise ExpressiveError(
            f"the first network has {_sizes(graph)}, but the second has {_sizes(other)}. They must agree."
        )
    found = next(_findings(graph, other, effort, names))
    depth = _gain(graph, other, effort) if found.contains else None
    return Containment(
        network=network_of(graph),
        other=network_of(other),
        contains=found.contains,
        reason=found.reason,
        map=found.places,
        weights=found.weights,
        rows=found.rows,
        efficient=False if found.contains is False else _is_efficient(depth, other),
        depth=depth,
        proved=found.proof(graph, other),
    )


def _sizes(graph: Graph) -> str:
    outputs = "1 output" if graph.outputs == 1 else f"{graph.outputs} outputs"
    return f"{graph.size} patches, {graph.templates} templates and {outputs}"


def _is_efficient(depth: Depth | None, other: Graph) -> bool | None:
    if depth is None or depth.efficiency == "unknown":
        return None
    if depth.efficiency == "none":
        # The rival is unshared. That it matches the network at a small width says nothing of a shared one.
        return None if other.net.shared else False
    return True


def _gain(graph: Graph, other: Graph, effort: Effort) -> Depth | None:
    """The depth efficiency over a shallow `other`, unshared. With sharing it needs no fewer channels."""
    net = network_of(other)
    if len(net.layers) > 1 or net.kind != "conv" or any("shared" in table for table in net.tables):
        return None
    rival = net.replace(shared=False).one_score()
    is_comparable = is_shallow(build(rival)) and rival.shape == graph.shape
    return depth_efficiency(build(graph.net.one_score()), rival, effort) if is_comparable else None


def _findings(graph: Graph, other: Graph, effort: Effort, names: Names) -> Iterator[_Finding]:
    """The ways to decide, in order of cost. Only the first finding is used."""
    if mapped := find_containment(graph, other):
        reason = f"the weights of {names.other} can be copied in, as running both networks on symbols shows"
        yield _Finding(True, reason, mapped.facts, places=mapped.places)
    if graph.outputs == 1 and (found := universality(graph, effort, widths=False)).widths_suffice:
        reason = f"{names.own} computes every function of these inputs"
        yield _Finding(True, reason, found.proof().facts)
    if graph.outputs == 1:
        with suppress(TooLarge):
            yield from _by_invariant(graph, other, effort, names)
        yield from _by_rank(graph, other, effort, names)
    if graph.is_polynomial and other.is_polynomial and (limit := dimension_bound(graph)):
        reached = dimension(other, effort)
        if reached.lower > limit.value:
            reason = (
                f"{names.other}'s functions fill {reached.lower:,} dimensions, and {names.own}'s at most "
                f"{limit.value:,}. So almost all its weights are out of reach, though none is singled out"
            )
            yield _Finding(False, reason, limit.facts, reached.proved.facts)
    if graph.outputs == 1:
        with suppress(TooLarge):
            yield from _by_whole_tensor(graph, other, effort, names)
    yield _Finding(None, "no way to copy weights was found, and no rank or other test sets them apart")


def _by_invariant(graph: Graph, other: Graph, effort: Effort, names: Names) -> Iterator[_Finding]:
    """Something that all scores of the first network obey, and those of some drawn weights do not."""
    if other.products > _MOST_DRAWN_PRODUCTS or other.is_smooth:
        return
    generator, other_facts = np.random.default_rng(effort.seed), derive(other)

    def drawn_weights(refutes: Callable[[TensorsOf], bool]) -> Weights | None:
        for low, high in _WEIGHT_RANGES:
            target = TensorsOf(other_facts, integer_weights(other, generator, low, high))
            with metered(_meter_for_scores(other)):
                if refutes(target):
                    return target.weights
        return None

    activation = graph.output_activation
    if activation and (weights := drawn_weights(lambda target: target.is_missed_by(activation))):
        reason = f"{names.other} has a score that the output activation of {names.own} never gives"
        yield _Finding(False, reason, weights=weights)
    for obstacle in obstacles(graph):
        if isinstance(obstacle, Interaction) and len(obstacle.patches) > _MOST_INTERACTING:
            continue
        facts = derive(graph, obstacle)
        [invariant] = invariants_of(facts)
        if weights := drawn_weights(partial(TensorsOf.breaks, invariant=invariant)):
            yield _Finding(False, _broken(obstacle, names), facts, weights=weights)


def _by_whole_tensor(graph: Graph, other: Graph, effort: Effort, names: Names) -> Iterator[_Finding]:
    """On a small grid, any relation of the first network that one drawn tensor of the second breaks."""
    entries = input_count(graph.templates, graph.size)
    if entries > MAX_LISTED_INPUTS or entries * other.products > _MOST_DRAWN_PRODUCTS or other.is_smooth:
        return
    weights = integer_weights(other, np.random.default_rng(effort.seed), -5, 9)
    with metered(_meter_for_scores(other)):
        tensor = numerators(grid_tensor(other, weights, SCALED))
    if broken := broken_relation(graph, tensor):
        yield _Finding(False, _broken(broken, names), derive(graph, broken), weights=weights)


def _meter_for_scores(graph: Graph) -> Meter:
    """Enough for one pass on short numbers. Exact scores of a deep network can have billions of digits."""
    return Meter(_WORK_FOR_SCORES + _WORK_PER_WIRE * graph.wires)


def _broken(obstacle: Obstacle, names: Names) -> str:
    return f"in {names.own}, {obstacle.reason}. Some weights of {names.other} break that"


def _by_rank(graph: Graph, other: Graph, effort: Effort, names: Names) -> Iterator[_Finding]:
    """A partition at which the other network reaches a rank above this one's limit.

    Constructions are tried at every partition, and a full analysis only at those with the lowest limits.
    """

    def finding(rows: Rows, reached: Bound, limit: Bound) -> _Finding:
        weights = reached.witness() if reached.witness and other.parameters <= _MOST_WITNESS_WEIGHTS else None
        reason = f"{names.other} reaches a rank that no weights of {names.own} do"
        reason += f": {_short(reached)} against {_short(limit)}"
        return _Finding(False, reason, limit.facts, reached.facts, weights=weights, rows=rows)

    limits: dict[Rows, Bound] = {}
    others_limits: dict[Rows, int] = {}
    for rows in _partitions(graph, other):
        limit, others_limit = structural_upper(graph, rows), structural_upper(other, rows).value
        if others_limit > limit.value:
            limits[rows], others_limits[rows] = limit, others_limit
            if (reached := constructed_lower(other, rows)).value > limit.value:
                yield finding(rows, reached, limit)
    hopeful = sorted(limits, key=lambda rows: (limits[rows].value, -others_limits[rows]))
    for rows in hopeful[:_MOST_FULL_ANALYSES]:
        if (reached := best_rank(other, rows, effort).lower).value > limits[rows].value:
            yield finding(rows, reached, limits[rows])


def _partitions(graph: Graph, other: Graph) -> list[Rows]:
    """Those at which the two networks' ranks are likely to differ."""
    partitions = [*telling_partitions(graph), *candidates(other, graph)]
    if graph.size <= _ALL_PARTITIONS_UP_TO:
        for count in range(1, graph.size // 2 + 1):
            partitions += combinations(range(graph.size), count)
    if not graph.is_tree:
        # Each partition costs a pass over both networks, so only some patches are tried alone.
        spread = set(np.linspace(0, graph.size - 1, _MOST_LONE_PATCHES).round().tolist())
        partitions = [rows for rows in partitions if len(rows) != 1 or rows[0] in spread]
    return list(dict.fromkeys(partitions))


def _short(bound: Bound) -> str:
    return f"{bound.value:,}" if bound.value < 10**15 else f"about 2^{bound.value.bit_length() - 1}"
