"""Why is depth efficiency not complete? A box of weights that one shallow channel realizes."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from expressive.analysis.depth import Depth, depth_efficiency, rival_of
from expressive.analysis.result import ANSWERED, REFUTED, UNDECIDED, Result, conjoin
from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.description.description import Description
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights, dense
from expressive.checker.legacy.old_chain import Chain
from expressive.checker.proof import Facts, Proof, derive, prove
from expressive.checker.statements.bound import Bounded
from expressive.checker.statements.rival import ShallowChannelsInABox
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network, network_of
from expressive.inputs.weight_files import read_weights
from expressive.search.bounds import DEFAULT_EFFORT, Effort
from expressive.search.depth.box import Region, Shape, find_region, pattern_region
from expressive.search.depth.rival import channels_needed, rival_name
from expressive.search.depth.shallow_twin import centre_twin, point_twin
from expressive.search.rank.routing import routing_bound


@dataclass(frozen=True)
class Corners:
    lower: Weights
    upper: Weights


@dataclass(frozen=True)
class Twin:
    network: Network
    weights: Weights


@dataclass(frozen=True)
class Hard:
    """Weights that need at least `shallow_channels`, as their matricization by `rows` shows."""

    weights: Weights
    rows: Rows
    rank: Count | None
    shallow_channels: Count | Literal["infinite"]


@dataclass(frozen=True)
class Counterexample(Result):
    """`weights` is the centre of the `box`, in which a weight w moves by `radius` * |w| either way.

    `every_patch` says that the score of each point depends on every patch. Without a box, `reason` says why.
    """

    network: Network
    found: bool
    reason: str
    depth: Depth = field(repr=False, compare=False)
    proved: Proof = field(repr=False, compare=False)
    region: Region | None = field(default=None, repr=False, compare=False)
    shape: Shape | None = None
    every_patch: bool | None = None
    radius: Fraction | None = None
    log10_volume: float | None = None
    box: Corners | None = None
    weights: Weights | None = None
    twin: Twin | None = None
    hard: Hard | None = None

    @property
    def status(self) -> int:
        return ANSWERED if self.found else UNDECIDED if self.depth.efficiency == "unknown" else REFUTED

    def twin_of(self, weights: Any) -> Twin:
        """The shallow network that equals any point of the box."""
        if self.region is None or self.twin is None:
            raise ExpressiveError(f"there is no box: {self.reason}.")
        point = read_weights(weights, self.region.graph)
        if point.F is not None or not _inside(self.region, point):
            raise ExpressiveError("these weights lie outside the box, so they may have no twin.")
        return Twin(self.twin.network, point_twin(self.region, self.twin.network, point))


def box_proof(region: Region, rival: Description, known: Facts | None = None) -> Proof:
    """That the rival, with its own channels, realizes each point of the box. Its facts may be `known`."""
    has_box = known is not None and any(item is region.box for item in known.evidence)
    facts = known if known and has_box else derive(region.graph, region.box)
    scores: Literal["any", "not_constant", "every_patch"] = "any"
    if region.every_patch:
        scores = "every_patch"
    elif region.shape == "pattern":
        scores = "not_constant"
    channels = 2 if region.shape == "pattern" else 1
    return prove(facts, Bounded(ShallowChannelsInABox(rival, scores), 1, channels))


def counterexample(graph: Graph, effort: Effort = DEFAULT_EFFORT) -> Counterexample:
    depth = depth_efficiency(graph, effort=effort)
    if depth.efficiency in ("complete", "none"):
        verdict = (
            "depth efficiency is complete" if depth.efficiency == "complete" else "depth is not efficient"
        )
        return Counterexample(network_of(graph), False, f"{verdict}: {depth.reason}", depth, depth.proved)
    region = find_region(graph, depth.rival) if isinstance(graph, Chain) else None
    if region and depth.region and region.shape == depth.region.shape:
        region = depth.region  # So that a certificate holds the box once.
    if depth.rival is None:
        return Counterexample(
            network_of(graph),
            False,
            "the pooling has no global form, so there is no rival",
            depth,
            depth.proved,
        )
    if region is None:
        reason = f"no box of weights is known that fits into one channel of {rival_name(depth.rival)}"
        return Counterexample(network_of(graph), False, reason, depth, depth.proved)
    rival = depth.rival
    if region.shape == "dead" and (alive := pattern_region(region.graph, rival)):
        region, rival = alive, rival.with_channels(2)
    channels = "one channel" if rival.channels == (1,) else "two channels"
    return Counterexample(
        network_of(graph),
        True,
        f"every point of a box of positive volume fits into {channels} of {rival_name(rival)}",
        depth,
        conjoin(box_proof(region, rival, depth.proved.facts), depth.proved),
        region,
        shape=region.shape,
        every_patch=region.every_patch,
        radius=region.radius,
        log10_volume=region.log10_volume,
        box=Corners(*region.corners),
        weights=region.centre,
        twin=Twin(rival, centre_twin(region, rival)),
        hard=_hard(region.graph, depth),
    )


def _hard(graph: Chain, depth: Depth) -> Hard | None:
    if depth.witness:
        return Hard(depth.witness(), depth.rows, depth.rank, depth.shallow_channels)
    # The best weights are too long to write down, and a routing's never are.
    routed, rival = routing_bound(graph, depth.rows), rival_of(graph, depth.rival)
    if routed is None or routed.witness is None or rival is None:
        return None
    return Hard(
        routed.witness(), depth.rows, routed.value, channels_needed(rival, depth.rows, routed).channels
    )


def _inside(region: Region, point: Weights) -> bool:
    for mix in region.graph.mixes:
        for position in range(mix.slot.matrices):
            corners = region.box.lower, point, region.box.upper
            low, own, high = (EXACT.lift(dense(weights.at(mix.layer, position))) for weights in corners)
            if not np.all((low <= own) & (own <= high)):
                return False
    return True
