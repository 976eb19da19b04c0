"""Why is depth efficiency not complete? A box of weights that a narrow rival realizes."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from expressive.analysis.depth import Depth, depth_efficiency
from expressive.analysis.result import ANSWERED, REFUTED, UNDECIDED, Result, conjoin
from expressive.checker.description.description import Description
from expressive.checker.exact import Count
from expressive.checker.facts import BoxShape
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.proof import Proof, prove
from expressive.checker.statements.bound import Bounded
from expressive.checker.statements.rival import ShallowChannelsInABox, channels_for_box
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network, network_of
from expressive.inputs.weight_files import read_weights
from expressive.search.bounds import DEFAULT_EFFORT, Effort
from expressive.search.depth.box import Region, find_region
from expressive.search.depth.rival import channels_needed, rival_name
from expressive.search.depth.shallow_twin import centre_twin, point_twin
from expressive.search.rank.routing import routing_bound


@dataclass(frozen=True)
class Corners:
    lower: Weights
    upper: Weights


@dataclass(frozen=True)
class Twin:
    """A narrow rival, and weights with which it gives the same scores."""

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

    A zero moves by a quarter of `radius`. `every_patch` says that the score of each point depends on every
    patch. Without a box, `reason` says why.
    """

    network: Network
    found: bool
    reason: str
    depth: Depth = field(repr=False, compare=False)
    proved: Proof = field(repr=False, compare=False)
    region: Region | None = field(default=None, repr=False, compare=False)
    shape: BoxShape | None = None
    every_patch: bool | None = None
    radius: Fraction | None = None
    log10_volume: float | None = None
    box: Corners | None = None
    weights: Weights | None = None
    twin: Twin | None = None
    hard: Hard | None = None

    @property
    def status(self) -> int:
        if self.found:
            return ANSWERED
        return REFUTED if _why_there_is_none(self.depth) else UNDECIDED

    def twin_of(self, weights: object) -> Twin:
        """The shallow network that equals any point of the box."""
        if self.region is None or self.twin is None:
            raise ExpressiveError(f"there is no box: {self.reason}.")
        point = read_weights(weights, self.region.graph)
        if not self.region.contains(point):
            raise ExpressiveError("these weights lie outside the box, so they may have no twin.")
        return Twin(self.twin.network, point_twin(self.region, self.twin.network, point))


def box_proof(region: Region, rival: Description) -> Proof:
    """That the rival realizes each point of the box, with the channels that its shape takes."""
    scores: Literal["any", "not_constant", "every_patch"] = "any"
    if region.every_patch:
        scores = "every_patch"
    elif region.shape == "pattern":
        scores = "not_constant"
    return prove(region.facts, Bounded(ShallowChannelsInABox(rival, scores), 1, twin_width(region, rival)))


def twin_width(region: Region, rival: Description) -> int:
    """The channels that the box takes in a rival that it was found for."""
    width = channels_for_box(region.graph, build(rival), region.shape)
    assert width is not None, "the rival realizes the box"
    return width


def _why_there_is_none(depth: Depth) -> str | None:
    if depth.at_this_size == "incomplete":
        return None
    if depth.efficiency == "complete":
        return f"depth efficiency is complete: as the number N of patches grows, {depth.reason}"
    if depth.efficiency == "none":
        return f"depth is not efficient: {depth.reason}"
    if depth.at_this_size == "complete" and depth.rival:
        return f"at this size, almost all weights need more channels in {rival_name(depth.rival)}"
    return None


def counterexample(graph: Graph, effort: Effort = DEFAULT_EFFORT) -> Counterexample:
    depth = depth_efficiency(graph, effort=effort)

    def not_found(reason: str) -> Counterexample:
        return Counterexample(network_of(graph), False, reason, depth, depth.proved)

    if reason := _why_there_is_none(depth):
        return not_found(reason)
    if depth.rival is None:
        return not_found("this pooling cannot merge all patches at once, so no one-layer network has it")
    region = find_region(graph, build(depth.rival), channels=max(2, *graph.channels))
    if region is None:
        name = rival_name(depth.rival)
        return not_found(f"no region of weights is known where one channel is enough for {name}")
    if depth.region and region.shape == depth.region.shape:
        region = depth.region  # So that its rule runs once, and a certificate holds the box once.
    width = twin_width(region, depth.rival)
    rival = twin = depth.rival.with_channels(width)
    if region.shape == "dead" and graph.output_activation:
        twin = rival.replace(output_activation=graph.output_activation.name)
    channels = {1: "one channel", 2: "two channels"}.get(width, f"{width} channels")
    return Counterexample(
        network_of(graph),
        True,
        f"every point of a box of positive volume fits into {channels} of {rival_name(rival)}",
        depth,
        conjoin(box_proof(region, rival), depth.proved),
        region,
        shape=region.shape,
        every_patch=region.every_patch,
        radius=region.radius,
        log10_volume=region.log10_volume,
        box=Corners(*region.corners),
        weights=region.centre,
        twin=Twin(twin, centre_twin(region, twin)),
        hard=_hard(graph, depth),
    )


def _hard(graph: Graph, depth: Depth) -> Hard | None:
    if depth.witness:
        return Hard(depth.witness(), depth.rows, depth.rank, depth.shallow_channels)
    # The best weights are too long to write down, and a routing's never are.
    routed = routing_bound(graph, depth.rows)
    if routed is None or routed.witness is None or depth.rival is None:
        return None
    need = channels_needed(build(depth.rival), depth.rows, routed)
    return Hard(routed.witness(), depth.rows, routed.value, need.channels)
