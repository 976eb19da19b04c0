"""How wide must a rival be to compute what this network computes, at its size and as it grows?"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from expressive.analysis.rank import Quantifier
from expressive.analysis.result import ANSWERED, UNDECIDED, Result, WithFormula
from expressive.checker.description.architecture import NoFamily
from expressive.checker.description.architectures.stacked import Stacked
from expressive.checker.description.description import Description
from expressive.checker.errors import Rejected
from expressive.checker.exact import Count
from expressive.checker.graph.family import Stack, find_family
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.proof import Facts, Proof, derive, prove
from expressive.checker.rules.family.terms import has_small_terms
from expressive.checker.statements.depth import (
    AtThisSize,
    DepthVerdict,
    Efficiency,
    RankGrowth,
    box_lasts,
    has_real_weights,
    is_almost_sure,
    is_own_kind,
    is_wider,
    outgrows,
)
from expressive.checker.statements.rival import (
    is_dense,
    is_shallow,
    is_shallow_sum,
    only_adds,
    rank_per_channel,
)
from expressive.errors import ExpressiveError, at
from expressive.inputs.network import Network, network_of
from expressive.inputs.values import whole
from expressive.search.bounds import DEFAULT_EFFORT, Effort, Witness
from expressive.search.closed_form import Formula
from expressive.search.containment import find_containment
from expressive.search.depth.box import SHAPES, Region, find_region
from expressive.search.depth.coupling import find_coupling
from expressive.search.depth.family import WITHOUT_TESTS, family_facts
from expressive.search.depth.rival import Need, dense_rival, rival_kind, rival_name, shallow_rival
from expressive.search.depth.separation import Separation, separation
from expressive.search.rank.strategies import RankSearch
from expressive.search.rank.witness_length import witness_bits


@dataclass(frozen=True)
class Depth(Result, WithFormula):
    """`efficiency` and `rank_growth` are about the `family`. The other fields are about this very network.

    `at_this_size` is a verdict where the rival needs more channels than the network's widest layer has.
    For the weights that `of` names, the rival needs that many channels in some layer. The bound comes from
    a `rank` at `rows`, or from two patches that interact when `rank` is None. `witness()` gives weights that
    need so many channels, unless they are too long to write down.
    """

    network: Network
    efficiency: Efficiency
    reason: str
    family: str | None
    rank_growth: RankGrowth | None
    rival: Network | None
    at_this_size: AtThisSize | None
    shallow_channels: Count | Literal["infinite"]
    of: Quantifier
    rows: Rows
    rank: Count | None
    witness_bits: int | None = field(default=None, kw_only=True)  # As for a `Rank`.
    advice: str | None
    make_formula: Formula | None = field(repr=False, compare=False)
    witness: Witness | None = field(repr=False, compare=False)
    region: Region | None = field(repr=False, compare=False)  # The box behind an incomplete verdict.
    proved: Proof = field(repr=False, compare=False)

    @property
    def status(self) -> int:
        is_open = self.efficiency == "unknown" and not (self.at_this_size or self.rank_growth)
        return UNDECIDED if is_open and self.family else ANSWERED


def rival_of(graph: Graph, rival: Network | str | None) -> Graph | None:
    """The rival's graph, from a network, a pooling, "dense", or None for this network's own operators.

    A recurrent, attention or graph network meets its own kind: with so many layers, or else with one fewer.
    """
    net = network_of(graph)
    if isinstance(rival, str) and rival == "dense":
        return build(dense_rival(net))
    if rival is None and isinstance(net.architecture, Stacked) and len(net.layers) > 1:
        rival = _with_layers(net, len(net.layers) - 1)
    elif isinstance(rival, str) and rival.isdecimal():
        with at("rival"):
            rival = _with_layers(net, rival)
    if not isinstance(rival, Network):
        shallow = shallow_rival(net, rival)
        return None if shallow is None else build(shallow)
    if (rival.shape, rival.templates) != (net.shape, net.templates):
        raise ExpressiveError(
            f"rival: it has {_sizes(rival)}, but the network has {_sizes(net)}. They must agree."
        )
    if any(layer.groups > 1 for layer in rival.layers):
        raise ExpressiveError("rival: its width must be free to vary, so leave out its groups.")
    if "trees" in rival:
        raise ExpressiveError("rival: wider mixed trees need not contain narrower ones. Give one tree.")
    if "layer" in rival:
        _check_free_width(rival)
    return build(rival.replace(outputs=1, weight_bits=rival.weight_bits or net.weight_bits))


def _sizes(net: Network) -> str:
    return f"patches {'x'.join(map(str, net.shape))} and templates {net.templates}"


def _with_layers(net: Network, count: int | str) -> Network:
    if not isinstance(net.architecture, Stacked) or len(net.layers) == 1:
        raise ExpressiveError("a number of layers is for deep recurrent, attention and graph networks.")
    fewer = net.architecture.with_layers(whole(count, 1, len(net.layers) - 1))
    # The default activation follows the poolings, so it could change with the layers that go.
    return net.replace(**{"activation": net.get("activation")} | fewer)


def _check_free_width(rival: Network) -> None:
    """A bound on a layer list at one width must cover all narrower ones, so it must contain them."""
    refusal = "rival: its width must be free to vary, but"
    if any("take" in table or table.get("join") == "concat" for table in rival.tables):
        raise ExpressiveError(f"{refusal} take and concat give each channel a fixed place. Ask `contains`.")
    try:
        is_free = rival.with_channels(1).channels != rival.with_channels(2).channels
    except ExpressiveError:
        is_free = False
    if not is_free:
        raise ExpressiveError(f"{refusal} its wiring ties its channels to the templates. Ask `contains`.")


def depth_efficiency(
    graph: Graph,
    rival: Network | str | None = None,
    effort: Effort = DEFAULT_EFFORT,
    rows: Rows | None = None,
) -> Depth:
    return depth_from_ranks(RankSearch(graph, effort), rival, rows)


def depth_from_ranks(
    ranks: RankSearch, rival: Network | str | None = None, rows: Rows | None = None
) -> Depth:
    graph = ranks.graph
    against = rival_of(graph, rival)
    verdict = _efficiency(graph, against)
    found = separation(ranks, against, rows)
    is_settled = found.need.channels == "infinite" and found.rank.witness is not None
    coupled = _coupled(graph, against) if rows is None and not is_settled else None
    found = coupled or found
    at_this_size, region = _at_this_size(graph, against, found.need, verdict.region)
    grows_slowly = verdict.efficiency != "none" and has_small_terms(graph)  # The verdict none says more.
    rank_growth: RankGrowth | None = "polynomial" if grows_slowly else None
    facts = (verdict.facts or derive(graph)) + found.rank.facts
    if region and not verdict.region:
        facts += region.facts
    if rank_growth:
        facts += derive(graph, WITHOUT_TESTS)
    statement = DepthVerdict(
        verdict.efficiency,
        against.net if against else None,
        found.need.channels,
        found.rows,
        narrow_rival=found.need.narrower() if found.need.narrower else None,
        wide_rival=verdict.wide_rival,
        at_this_size=at_this_size,
        rank_growth=rank_growth,
    )
    return Depth(
        network=network_of(graph),
        efficiency=verdict.efficiency,
        reason=verdict.reason,
        family=_family_name(graph) if rank_growth else verdict.family,
        rank_growth=rank_growth,
        rival=None if against is None else network_of(against),
        at_this_size=at_this_size,
        shallow_channels=found.need.channels,
        of="almost-all" if is_almost_sure(graph, at_this_size) else "best",
        rows=found.rows,
        rank=None if coupled else found.rank.value,
        advice=_advice(against, found),
        make_formula=found.need.formula,
        witness=found.rank.witness,
        witness_bits=witness_bits(found.rank, found.rows),
        region=region,
        proved=prove(facts, statement),
    )


def _at_this_size(
    graph: Graph, rival: Graph | None, need: Need, region: Region | None
) -> tuple[AtThisSize | None, Region | None]:
    """The verdict on this very network, and the box behind either verdict. `region` is the family's box."""
    if rival is None or not has_real_weights(graph, rival) or not is_wider(need.channels, graph):
        return None, region
    if graph.is_analytic:
        return "complete", region
    region = region or find_region(graph, rival, channels=max(graph.channels))
    return "incomplete" if region else None, region


def _advice(rival: Graph | None, found: Separation) -> str | None:
    """Why a rank says nothing against a dense rival with real weights."""
    if rival is None or not is_dense(rival) or rank_per_channel(rival, found.rows) is not None:
        return None
    cause = "no bound is known on the rank of one dense unit"
    if rival.chain[0].activation.rectifies:
        cause = "one dense ReLU unit can compare two long numbers and so reach the full rank"
    return f"With real weights, {cause}: limit them, as with --weight-bits 8."


def _coupled(graph: Graph, rival: Graph | None) -> Separation | None:
    """A shallow sum has no mixed differences, so two patches that interact are beyond it at any width."""
    found = find_coupling(graph) if rival and only_adds(rival) else None
    return Separation(*found, Need("infinite")) if found else None


# Is depth efficient as the network grows, and for how many of its weights? See proofs/family.md.


class _Verdict(NamedTuple):
    """`family` names the networks that the verdict is about. Without one, the question does not arise."""

    efficiency: Efficiency
    reason: str
    family: str | None = None
    facts: Facts | None = None
    region: Region | None = None  # The box behind an incomplete verdict.
    wide_rival: Facts | None = None  # That the rival contains the network.


def _efficiency(graph: Graph, rival: Graph | None) -> _Verdict:
    if rival is not None and is_own_kind(graph, rival):
        reason = f"the network is itself of the same kind as {rival_name(rival.net)}"
        return _Verdict("none", reason, "this one layer, which pools all the patches however many there are")
    if rival is not None and not has_real_weights(graph, rival):
        return _Verdict(
            "unknown", "the verdicts are about real weights, and weight_bits allows only short ones"
        )
    if rival is not None and not is_shallow(rival):
        return _against_deep_rival(graph, rival.net)
    family = find_family(graph)
    if isinstance(family, NoFamily):
        return _Verdict("unknown", f"it needs a family (one design at every size), but {family.reason}")
    name = _family_name(graph)
    if rival is None:
        return _Verdict("unknown", "its pooling cannot take all patches at once. Name one with --rival", name)
    return _in_family(graph, rival)._replace(family=name)


def _against_deep_rival(graph: Graph, rival: Description) -> _Verdict:
    name = rival_name(rival)
    if rival.kind == graph.net.kind and rival.kind != "conv":
        return _Verdict("unknown", f"no theorem here compares it, at growing sizes, with {name}")
    # The rival is tried at the network's own largest width, and then as it is given.
    widened = [] if "layer" in rival else [rival.with_channels(max(graph.channels))]
    for each in [*widened, rival]:
        if found := find_containment(build(each), graph):
            reason = f"for all weights, a width of {max(each.channels):,} is enough for {name}"
            return _Verdict("none", reason, wide_rival=found.facts)
    reason = f"growth is compared only with one unshared layer of 1x1 convolutions, and not with {name}"
    return _Verdict("unknown", reason)


def _family_name(graph: Graph) -> str:
    """The network must have a family."""
    family = find_family(graph)
    if not isinstance(family, Stack) or family.cell is None:
        return "these layers, unchanged as N grows"
    cell = "the last one" if family.cell == len(graph.channels) - 1 else f"layer {family.cell}"
    return f"these layers, {cell} repeated as N grows"


def _in_family(graph: Graph, rival: Graph) -> _Verdict:
    for facts in family_facts(graph):
        if _is_accepted("none", facts, rival):
            needs = "needs at most polynomially many channels as the number of patches grows"
            return _Verdict("none", f"for all weights, {rival_kind(rival.net)} {needs}", facts=facts)
        if outgrows(facts, rival):
            return _complete_or_not(facts, rival)
    if has_small_terms(graph):
        name = rival_name(rival.net)
        return _Verdict("unknown", f"the rank is not exponential, but no theorem fits the score into {name}")
    return _Verdict("unknown", "no known weights make the rank grow fast, and no theorem bounds it")


def _complete_or_not(facts: Facts, rival: Graph) -> _Verdict:
    """The facts show that some weights are beyond every small rival."""
    name = rival_name(rival.net)
    beyond = f"{rival_kind(rival.net)} needs more channels than any polynomial in N"
    if is_shallow_sum(rival):
        beyond = f"no number of channels is enough for {rival_kind(rival.net)}"
    if _is_accepted("complete", facts, rival):
        return _Verdict("complete", f"for almost all weights, {beyond}", facts=facts)
    lasting = [shape for shape in SHAPES if box_lasts(facts.graph, rival, shape)]
    region = find_region(facts.graph, rival, lasting)
    if region and _is_accepted("incomplete", facts + region.facts, rival):
        reason = (
            f"for some weights, {beyond}. But for other weights, in a region of positive volume, "
            "one channel is enough"
        )
        return _Verdict("incomplete", reason, facts=facts + region.facts, region=region)
    no_box = f"no region of weights is known where one channel is enough for {name}"
    return _Verdict("unknown", f"some weights make the rank grow fast, but {no_box}")


def _is_accepted(efficiency: Efficiency, facts: Facts, rival: Graph) -> bool:
    """Whether the checker finds that the facts imply this verdict."""
    try:
        prove(facts, DepthVerdict(efficiency, rival.net, shallow_channels=1, rows=()))
    except Rejected:
        return False
    return True
