"""Depth efficiency, and the channels that a rival needs. See proofs/family.md and proofs/rival.md."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..description.architecture import NoFamily
from ..description.description import Description
from ..errors import Rejected, require
from ..exact import Count
from ..facts import BoxShape, Contains, ExponentialRank, NotAdditive, PolynomialRank, ShallowBox, ShallowForm
from ..graph.family import Stack, find_family
from ..graph.graph import Graph
from ..graph.partition import Rows, row_mask
from ..graph.stretched import Stretched
from ..proof import Facts, Statement
from ..rules.box.dead import steps_can_die
from ..words import describe_rows, spell
from .quantities import rank_allowed, rank_reached
from .rival import (
    RANK_OF_A_SUM,
    channels_for_box,
    describe_rival,
    is_dense,
    is_one_pooled_layer,
    is_shallow,
    is_shallow_sum,
    only_adds,
    rank_per_channel,
    rival_class,
    rival_graph,
    shallow_rank,
)

Efficiency = Literal["complete", "incomplete", "none", "unknown"]
AtThisSize = Literal["complete", "incomplete"]
RankGrowth = Literal["polynomial"]

# For each shallow form, the poolings with which a rival of linear size has it.
_MATCHED_BY = {
    "constant": ("additive", "maximum", "product", "minimum", "shifted"),
    "additive": ("additive", "maximum", "product"),
    "maximum": ("maximum", "product"),
    "product": ("product",),
    "signed": ("product",),
}
_NOT_SHALLOW = "the rival is not one unshared layer of 1x1 convolutions"
_SHORT_WEIGHTS = "this verdict is about real weights, and not those of weight_bits"


@dataclass(frozen=True)
class DepthVerdict(Statement):
    """The family's `efficiency`, and the channels that the rival needs for this very network.

    `narrow_rival` bounds the rank of a deep rival that has one channel fewer in every layer. `wide_rival`
    shows that the rival, at some widths, contains the network. `at_this_size` compares those channels with
    the network's own, and needs no family. `rank_growth` is about the family, and needs no rival.
    """

    kind = "depth"
    efficiency: Efficiency
    rival: Description | None
    shallow_channels: Count | Literal["infinite"]
    rows: Rows
    narrow_rival: Facts | None = None
    wide_rival: Facts | None = None
    at_this_size: AtThisSize | None = None
    rank_growth: RankGrowth | None = None

    def allows_short_weights(self) -> bool:
        return True

    def confirm(self, facts: Facts) -> str:
        row_mask(facts.graph.size, self.rows)
        if self.rival is None:
            require(self.efficiency == "unknown", "depth efficiency needs a rival")
            require(self.shallow_channels == 1, "a bound on channels needs a rival")
            require(self.at_this_size is None, "a verdict at this size needs a rival")
            return " ".join(["Nothing is stated about depth efficiency.", *self._growth(facts)])
        rival = rival_graph(facts.graph, self.rival)
        weights = _hard_weights(facts.graph, self.at_this_size)
        sentences = [
            f"The rival is {describe_rival(rival)}.",
            self._efficiency(facts, rival),
            *self._growth(facts),
            f"For {weights} of this network, the rival {self._need(facts, rival)}.",
            *self._at_this_size(facts, rival),
        ]
        return " ".join(sentences)

    def _growth(self, facts: Facts) -> Iterator[str]:
        if self.rank_growth is not None:
            require(facts.of(PolynomialRank), "the evidence does not show that the rank grows slowly")
            yield (
                f"{_in_the_family(facts.graph)} the rank is at most a polynomial in N, "
                "for all weights and on every partition."
            )

    def _at_this_size(self, facts: Facts, rival: Graph) -> Iterator[str]:
        """`_need` has confirmed the channels."""
        if self.at_this_size is None:
            return
        graph, widest = facts.graph, max(facts.graph.channels)
        require(has_real_weights(graph, rival), _SHORT_WEIGHTS)
        require(
            is_wider(self.shallow_channels, graph), "the rival may need no more channels than the network"
        )
        start = f"That is more than the {spell(widest)} of this network's widest layer"
        if self.shallow_channels == "infinite":
            start = "So no rival of this network's width is enough"
        if self.at_this_size == "complete":
            require(graph.is_analytic, "only an analytic network has an almost-sure rank")
            yield f"{start}, and at this size alone the separation is complete."
            return
        widths = [channels_for_box(graph, rival, box.shape) for box in facts.of(ShallowBox)]
        require(any(width and width <= widest for width in widths), "no box fits into a rival of that width")
        yield (
            f"{start}. But that width serves a box of weights of positive volume, "
            "so at this size alone the separation is incomplete."
        )

    def _efficiency(self, facts: Facts, rival: Graph) -> str:
        """The two networks alone decide which of three cases applies. So only one verdict passes."""
        if self.efficiency == "unknown":
            return "Nothing is stated about depth efficiency as N grows."
        require(has_real_weights(facts.graph, rival) or is_own_kind(facts.graph, rival), _SHORT_WEIGHTS)
        if not is_shallow(rival):
            require(self.efficiency == "none", f"{_NOT_SHALLOW}, so no family is compared with it")
            return self._contained(facts.graph, rival)
        if is_own_kind(facts.graph, rival):
            fault = "the network is of the rival's own kind, so its verdict is none"
            require(self.efficiency == "none", fault)
            return "This network is of the rival's own kind, so it has no depth efficiency."
        return self._in_family(facts, rival)

    def _contained(self, graph: Graph, rival: Graph) -> str:
        wide = self.wide_rival
        if wide is None or not any(fact.other.same_as(graph.net) for fact in wide.of(Contains)):
            raise Rejected(f"{_NOT_SHALLOW}, and it is not shown to contain this network")
        widths = wide.graph.channels
        has_its_layers = len(widths) == len(rival.channels)
        is_resized = has_its_layers and wide.graph.net.at_widths(widths).same_as(rival.net.at_widths(widths))
        require(is_resized, "the network that contains this one is not the rival at other widths")
        listed = ", ".join(map(spell, widths))
        return f"This network gains nothing: the rival realizes all its tensors with {listed} channels."

    def _in_family(self, facts: Facts, rival: Graph) -> str:
        family, start = _family(facts.graph), _in_the_family(facts.graph)
        if self.efficiency == "none":
            fault = "the network is not of the rival's own kind, and no collapse fits the rival"
            require(collapses(facts, rival), fault)
            return (
                f"{start} depth is not efficient: for all weights, a rival of a size linear in N is enough."
            )

        require(outgrows(facts, rival), "the evidence does not show that depth is efficient")
        if self.efficiency == "complete":
            require(family.is_analytic, "only an analytic network has an almost-sure rank")
            return (
                f"{start} depth efficiency is complete: "
                "for almost all weights, no polynomial size of the rival is enough."
            )

        require(not family.is_analytic, "in an analytic network, almost all weights are as hard as any")
        lasts = any(box_lasts(facts.graph, rival, box.shape) for box in facts.of(ShallowBox))
        require(lasts, "no box lasts as N grows")
        return (
            f"{start} depth efficiency is incomplete: for some weights no polynomial size of the rival "
            "is enough, but one channel serves a box of positive volume."
        )

    def _need(self, facts: Facts, rival: Graph) -> str:
        """What the rival needs for this very network, as the end of a sentence."""
        rank, channels = rank_reached(facts, self.rows), self.shallow_channels
        if channels == "infinite":
            require(only_adds(rival), "the rival is no shallow sum")
            is_no_sum = any(not fact.in_family for fact in facts.of(NotAdditive))
            require(rank > RANK_OF_A_SUM or is_no_sum, "the evidence does not rule out a sum")
            return "cannot give the same grid tensor with any number of channels"
        if channels <= 1:
            return "needs at least 1 channel, which is no condition"
        require(self._most_rank(rival, channels - 1) < rank, "a narrower rival may do")
        where = "" if len(rival.channels) == 1 else " in some layer"
        return (
            f"needs at least {spell(channels)} channels{where}, "
            f"since the rank is at least {spell(rank)} with the patches {describe_rows(self.rows)} as rows"
        )

    def _most_rank(self, rival: Graph, channels: int) -> int:
        """An upper bound on the rank of the rival with so many channels in every layer."""
        if is_shallow(rival) or (is_dense(rival) and self.narrow_rival is None):
            most = shallow_rank(rival, self.rows, channels)
            if most is None:
                raise Rejected("no bound is known on the rank of one channel of this rival")
            return most
        narrow = self.narrow_rival
        if narrow is None or not narrow.graph.net.same_as(rival.net.at_widths(channels)):
            raise Rejected("there are no facts about the rival with one channel fewer")
        return rank_allowed(narrow, self.rows)


def has_real_weights(graph: Graph, rival: Graph) -> bool:
    """Short weights have no volume, and a rival with short weights cannot follow real ones."""
    return graph.net.weight_bits is None and rival.net.weight_bits is None


def is_almost_sure(graph: Graph, at_this_size: AtThisSize | None) -> bool:
    """Whether the bound on the channels is stated for almost all weights, and not just for some."""
    return at_this_size == "complete" or (graph.is_polynomial and graph.net.weight_bits is None)


def is_wider(channels: int | Literal["infinite"], graph: Graph) -> bool:
    """Whether that is more than the network's widest layer has."""
    return channels == "infinite" or channels > max(graph.channels)


def _hard_weights(graph: Graph, at_this_size: AtThisSize | None) -> str:
    if graph.net.weight_bits is not None:
        return f"some {graph.net.weight_bits}-bit weights"
    return "almost all weights" if is_almost_sure(graph, at_this_size) else "some weights"


def _family(graph: Graph) -> Stack | Stretched:
    family = find_family(graph)
    if isinstance(family, NoFamily):
        raise Rejected(family.reason)
    return family


def _in_the_family(graph: Graph) -> str:
    family = _family(graph)
    if isinstance(family, Stretched) or family.cell is None:
        return "In the family that keeps these layers as N grows,"
    if family.cell == len(graph.channels) - 1:
        return "In the family that repeats the last layer as N grows,"
    return f"In the family that repeats layer {family.cell} as N grows,"


def collapses(facts: Facts, rival: Graph) -> bool:
    """Whether, for all weights of each member, a shallow rival of a size linear in N is enough."""
    is_linear = rival.chain[0].activation.has("identity")
    forms = [fact.form for fact in facts.of(ShallowForm) if is_linear or fact.form != "signed"]
    return any(rival_class(rival) in _MATCHED_BY[form] for form in forms)


def outgrows(facts: Facts, rival: Graph) -> bool:
    """Whether some weights of each large member are beyond a shallow rival of any polynomial size."""
    if is_shallow_sum(rival) and any(fact.in_family for fact in facts.of(NotAdditive)):
        return True
    return len(facts.of(ExponentialRank)) > 0 and rank_per_channel(rival, ()) is not None


def box_lasts(graph: Graph, rival: Graph, shape: BoxShape) -> bool:
    """Whether each member has a box of this shape if the network has, and one channel realizes it."""
    family = _family(graph)
    if channels_for_box(graph, rival, shape) != 1:
        return False
    if shape == "dead":
        if isinstance(family, Stretched) and family.wiring == "steps":
            return steps_can_die(family)
        return family.can_die
    if isinstance(family, Stretched):
        return shape == "additive" and family.poolings_are("additive")
    return family.is_plain


def is_own_kind(graph: Graph, rival: Graph) -> bool:
    """Whether the network is itself a shallow rival: one layer with its operators, and no freer weights."""
    if not (is_one_pooled_layer(graph) and is_shallow(rival)):
        return False
    [own], [theirs] = graph.chain, rival.chain
    has_its_operators = (own.activation, own.pooling) == (theirs.activation, theirs.pooling)
    has_further_bias = any(a.bias and not b.bias for a, b in zip(graph.linears, rival.linears))
    own_bits, their_bits = graph.net.weight_bits, rival.net.weight_bits
    has_longer_weights = their_bits is not None and (own_bits is None or own_bits > their_bits)
    return has_its_operators and not (has_further_bias or has_longer_weights)
