"""How wide must a rival be to compute what this network computes?"""

from dataclasses import dataclass, field
from typing import Literal

from expressive.analysis.efficiency import efficiency
from expressive.analysis.rank import Quantifier
from expressive.analysis.result import ANSWERED, UNDECIDED, Result, WithFormula
from expressive.checker.description.architectures.stacked import Stacked
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.proof import Proof, derive, prove
from expressive.checker.statements.depth import DepthVerdict, Efficiency
from expressive.checker.statements.rival import is_shallow_sum
from expressive.errors import ExpressiveError, at
from expressive.inputs.network import Network, network_of
from expressive.inputs.values import whole
from expressive.search.bounds import DEFAULT_EFFORT, Effort, Witness
from expressive.search.closed_form import Formula
from expressive.search.depth.box import Region
from expressive.search.depth.coupling import find_coupling
from expressive.search.depth.rival import Need, shallow_rival
from expressive.search.depth.separation import Separation, separation


@dataclass(frozen=True)
class Depth(Result, WithFormula):
    """`efficiency` is about the `family`, and `shallow_channels` about this very network.

    For the weights that `of` names, the rival needs that many channels in some layer. The bound comes from
    a `rank` at `rows`, or from two patches that interact when `rank` is None. `witness()` gives weights that
    need so many channels, unless they are too long to write down.
    """

    network: Network
    efficiency: Efficiency
    reason: str
    family: str | None
    rival: Network | None
    shallow_channels: Count | Literal["infinite"]
    of: Quantifier
    rows: Rows
    rank: Count | None
    make_formula: Formula | None = field(repr=False, compare=False)
    witness: Witness | None = field(repr=False, compare=False)
    region: Region | None = field(repr=False, compare=False)  # The box behind an incomplete verdict.
    proved: Proof = field(repr=False, compare=False)

    @property
    def status(self) -> int:
        return UNDECIDED if self.efficiency == "unknown" and self.family else ANSWERED


def rival_of(graph: Graph, rival: Network | str | None) -> Graph | None:
    """The rival's graph, from a network, a pooling, or None for this network's own operators.

    A recurrent, attention or graph network meets its own kind: with so many layers, or else with one fewer.
    """
    net = network_of(graph)
    if rival is None and isinstance(net.architecture, Stacked) and len(net.layers) > 1:
        rival = str(len(net.layers) - 1)
    if isinstance(rival, str) and rival.isdecimal():
        with at("rival"):
            if not isinstance(net.architecture, Stacked) or len(net.layers) == 1:
                raise ExpressiveError(
                    "a number of layers is for deep recurrent, attention and graph networks."
                )
            fewer = net.architecture.with_layers(whole(rival, 1, len(net.layers) - 1))
            # The default activation follows the poolings, so it could change with the layers that go.
            rival = net.replace(**{"activation": net.get("activation")} | fewer)
    if not isinstance(rival, Network):
        shallow = shallow_rival(net, rival)
        return None if shallow is None else build(shallow)
    if (rival.shape, rival.templates) != (net.shape, net.templates):
        sizes = [f"patches {'x'.join(map(str, n.shape))} and templates {n.templates}" for n in (rival, net)]
        raise ExpressiveError(f"rival: it has {sizes[0]}, but the network has {sizes[1]}. They must agree.")
    if any(layer.groups > 1 for layer in rival.layers):
        raise ExpressiveError("rival: its width must be free to vary, so leave out its groups.")
    if "trees" in rival:
        raise ExpressiveError("rival: wider mixed trees need not contain narrower ones. Give one tree.")
    if "layer" in rival:
        _check_free_width(rival)
    return build(rival.replace(outputs=1))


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
    against = rival_of(graph, rival)
    verdict = efficiency(graph, against)
    found = separation(graph, against, effort, rows)
    is_settled = found.need.channels == "infinite" and found.rank.witness is not None
    coupled = None if is_settled or rows is not None else _coupled(graph, against)
    found = coupled or found
    statement = DepthVerdict(
        verdict.efficiency,
        against.net if against else None,
        found.need.channels,
        found.rows,
        narrow_rival=found.need.narrower() if found.need.narrower else None,
        wide_rival=verdict.wide_rival,
    )
    return Depth(
        network=network_of(graph),
        efficiency=verdict.efficiency,
        reason=verdict.reason,
        family=verdict.family,
        rival=None if against is None else network_of(against),
        shallow_channels=found.need.channels,
        of="almost-all" if graph.is_polynomial else "best",
        rows=found.rows,
        rank=None if coupled else found.rank.value,
        make_formula=found.need.formula,
        witness=found.rank.witness,
        region=verdict.region,
        proved=prove((verdict.facts or derive(graph)) + found.rank.facts, statement),
    )


def _coupled(graph: Graph, rival: Graph | None) -> Separation | None:
    """A shallow sum has no mixed differences, so two patches that interact are beyond it at any width."""
    found = find_coupling(graph) if rival and is_shallow_sum(rival) else None
    return Separation(*found, Need("infinite")) if found else None
