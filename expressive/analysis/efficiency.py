"""Is depth efficient as the network grows, and for how many of its weights? See proofs/family.md."""

from typing import NamedTuple

from expressive.checker.description.architecture import NoFamily
from expressive.checker.description.description import Description
from expressive.checker.graph.graph import Graph, build
from expressive.checker.legacy.old_chain import Chain
from expressive.checker.proof import Evidence, Facts, derive
from expressive.checker.rules.limit import Limit
from expressive.checker.statements.depth import Efficiency
from expressive.search.containment import find_containment
from expressive.search.depth.box import Region, dead_region, find_region
from expressive.search.depth.collapse import find_collapse
from expressive.search.depth.coupling import Coupling, interacting_layer, kernel_couples, saturating_layer
from expressive.search.depth.family import Stack, family_of
from expressive.search.depth.growth import find_growth
from expressive.search.depth.rival import (
    is_own_kind,
    is_shallow,
    is_sum,
    kind_of,
    rank_per_channel,
    rival_name,
)
from expressive.search.rank.limit import smooth_limits


class Verdict(NamedTuple):
    """`family` names the networks that the verdict is about. Without one, the question does not arise."""

    efficiency: Efficiency
    reason: str
    family: str | None = None
    facts: Facts | None = None
    region: Region | None = None  # The box behind an incomplete verdict.
    wide_rival: Facts | None = None  # That the rival contains the network.


def efficiency(graph: Graph, rival: Graph | None) -> Verdict:
    if rival is not None and is_own_kind(graph, rival):
        reason = f"the network is itself of the same kind as {rival_name(rival.net)}"
        return Verdict("none", reason, "this one layer, which pools all the patches however many there are")
    if rival is not None and rival.net.kind == graph.net.kind != "conv":
        compared = f"At this size, it is compared with {rival_name(rival.net)}"
        return Verdict("unknown", f"no theorem here follows this network as N grows. {compared}")
    if rival is not None and not is_shallow(rival):
        if found := _inside(graph, rival.net):
            width = max(found.graph.channels)
            reason = f"for all weights, a width of {width:,} is enough for {rival_name(rival.net)}"
            return Verdict("none", reason, wide_rival=found)
        shallow = "growth is compared only with one unshared layer of 1x1 convolutions"
        return Verdict("unknown", f"{shallow}, and not with {rival_name(rival.net)}")
    if isinstance(family := family_of(graph), NoFamily):
        return Verdict("unknown", f"{family.reason}. Depth efficiency is about growing sizes")
    assert isinstance(graph, Chain)
    cell = "the last one" if family.cell == len(graph.layers) - 1 else f"layer {family.cell}"
    name = f"these layers, {'unchanged' if family.cell is None else f'{cell} repeated'} as N grows"
    if rival is None:
        return Verdict("unknown", "the pooling has no global form. Name a shallow one with --rival", name)
    return _of_family(graph, family, rival)._replace(family=name)


def _inside(graph: Graph, rival: Description) -> Facts | None:
    """In the rival at the network's own largest width, or as it is given."""
    resized = [] if "layer" in rival else [rival.with_channels(max(graph.channels))]
    found = (find_containment(build(each), graph) for each in [*resized, rival])
    return next((each.facts for each in found if each), None)


def _of_family(graph: Chain, family: Stack, rival: Graph) -> Verdict:
    if collapse := find_collapse(graph, family, rival.net):
        reason = f"for all weights, a polynomial size is enough for {rival_name(rival.net)}"
        return Verdict("none", reason, facts=derive(graph, collapse))
    hard = _hardness(graph, family, rival)
    if hard is None:
        return Verdict("unknown", "no construction makes the rank grow, and no theorem bounds it")
    sizes = "size" if is_sum(rival.net) else "polynomial size"
    beyond = f"no {sizes} is enough for {rival_name(rival.net)}"
    if family.is_analytic:
        return Verdict("complete", f"for almost all weights, {beyond}", facts=derive(graph, hard))
    region = find_region(graph, rival.net)
    if region := region and (region if family.plain else dead_region(graph)):
        reason = (
            f"for some weights, {beyond}. But there is a box of weights, of positive volume, "
            "where one channel of that rival gives the same function"
        )
        return Verdict("incomplete", reason, facts=derive(graph, hard, region.box), region=region)
    no_box = f"no box of weights is known that fits into one channel of {rival_name(rival.net)}"
    return Verdict("unknown", f"a construction makes the rank grow, but {no_box}")


def _hardness(graph: Chain, family: Stack, rival: Graph) -> Evidence | None:
    """Why some weights of each large member are beyond every small rival."""
    if is_sum(rival.net) and graph.templates > 1 and (layer := saturating_layer(family)) is not None:
        return Coupling(layer, family=True)
    if graph.is_smooth:
        return _hardness_of_limit(graph, family, rival)
    if is_sum(rival.net) and (layer := interacting_layer(graph, family)) is not None:
        return Coupling(layer, family=True)
    if is_sum(rival.net) and graph.templates > 1 and kernel_couples(family):
        return Coupling(0, family=True)
    return find_growth(graph, family) if rank_per_channel(rival.net, ()) else None


def _hardness_of_limit(graph: Chain, family: Stack, rival: Graph) -> Evidence | None:
    """Under large weights, the activations are ReLU in every member."""
    if all(kind_of(s.pooling) in ("maximum", "minimum", "additive") for s in family.stages if s.branches):
        for _, inner, scales in smooth_limits(graph):
            if set(scales) == {1} and isinstance(inner, Chain) and isinstance(of := family_of(inner), Stack):
                hard = _hardness(inner, of, rival)
                return hard and Limit(derive(inner, hard), scales)
    return None
