"""Is depth efficient as the network grows, and for how many of its weights? See proofs/family.md."""

from typing import NamedTuple

from expressive.checker.description.architecture import NoFamily
from expressive.checker.description.description import Description
from expressive.checker.errors import Rejected
from expressive.checker.graph.family import Stack, find_family
from expressive.checker.graph.graph import Graph, build
from expressive.checker.proof import Facts, prove
from expressive.checker.statements.depth import DepthVerdict, Efficiency, box_lasts, is_own_kind, outgrows
from expressive.checker.statements.rival import is_shallow, is_shallow_sum
from expressive.search.containment import find_containment
from expressive.search.depth.box import SHAPES, Region, find_region
from expressive.search.depth.family import family_facts
from expressive.search.depth.rival import rival_name


class EfficiencyVerdict(NamedTuple):
    """`family` names the networks that the verdict is about. Without one, the question does not arise."""

    efficiency: Efficiency
    reason: str
    family: str | None = None
    facts: Facts | None = None
    region: Region | None = None  # The box behind an incomplete verdict.
    wide_rival: Facts | None = None  # That the rival contains the network.


def efficiency(graph: Graph, rival: Graph | None) -> EfficiencyVerdict:
    if rival is not None and not is_shallow(rival):
        return _against_deep_rival(graph, rival.net)
    if rival is not None and is_own_kind(graph, rival):
        reason = f"the network is itself of the same kind as {rival_name(rival.net)}"
        return EfficiencyVerdict(
            "none", reason, "this one layer, which pools all the patches however many there are"
        )
    family = find_family(graph)
    if isinstance(family, NoFamily):
        return EfficiencyVerdict("unknown", f"{family.reason}. Depth efficiency is about growing sizes")
    name = _family_name(graph, family)
    if rival is None:
        return EfficiencyVerdict(
            "unknown", "the pooling has no global form. Name a shallow one with --rival", name
        )
    return _in_family(graph, family, rival)._replace(family=name)


def _against_deep_rival(graph: Graph, rival: Description) -> EfficiencyVerdict:
    name = rival_name(rival)
    if rival.kind == graph.net.kind != "conv":
        reason = f"no theorem here follows this network as N grows. At this size, it is compared with {name}"
        return EfficiencyVerdict("unknown", reason)
    # The rival is tried at the network's own largest width, and then as it is given.
    widened = [] if "layer" in rival else [rival.with_channels(max(graph.channels))]
    for each in [*widened, rival]:
        if found := find_containment(build(each), graph):
            reason = f"for all weights, a width of {max(each.channels):,} is enough for {name}"
            return EfficiencyVerdict("none", reason, wide_rival=found.facts)
    reason = f"growth is compared only with one unshared layer of 1x1 convolutions, and not with {name}"
    return EfficiencyVerdict("unknown", reason)


def _family_name(graph: Graph, family: Stack) -> str:
    if family.cell is None:
        return "these layers, unchanged as N grows"
    cell = "the last one" if family.cell == len(graph.channels) - 1 else f"layer {family.cell}"
    return f"these layers, {cell} repeated as N grows"


def _in_family(graph: Graph, family: Stack, rival: Graph) -> EfficiencyVerdict:
    for facts in family_facts(graph):
        if _is_accepted("none", facts, rival):
            reason = f"for all weights, a polynomial size is enough for {rival_name(rival.net)}"
            return EfficiencyVerdict("none", reason, facts=facts)
        if outgrows(facts, rival):
            return _complete_or_not(facts, family, rival)
    return EfficiencyVerdict("unknown", "no construction makes the rank grow, and no theorem bounds it")


def _complete_or_not(facts: Facts, family: Stack, rival: Graph) -> EfficiencyVerdict:
    """The facts show that some weights are beyond every small rival."""
    name = rival_name(rival.net)
    beyond = f"no {'size' if is_shallow_sum(rival) else 'polynomial size'} is enough for {name}"
    if _is_accepted("complete", facts, rival):
        return EfficiencyVerdict("complete", f"for almost all weights, {beyond}", facts=facts)
    region = find_region(facts.graph, rival, [shape for shape in SHAPES if box_lasts(family, rival, shape)])
    if region and _is_accepted("incomplete", facts + region.facts, rival):
        reason = (
            f"for some weights, {beyond}. But there is a box of weights, of positive volume, "
            "where one channel of that rival gives the same function"
        )
        return EfficiencyVerdict("incomplete", reason, facts=facts + region.facts, region=region)
    no_box = f"no box of weights is known that fits into one channel of {name}"
    return EfficiencyVerdict("unknown", f"a construction makes the rank grow, but {no_box}")


def _is_accepted(efficiency: Efficiency, facts: Facts, rival: Graph) -> bool:
    try:
        prove(facts, DepthVerdict(efficiency, rival.net, shallow_channels=1, rows=()))
    except Rejected:
        return False
    return True
