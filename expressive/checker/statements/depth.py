"""Depth efficiency, and the channels that a rival needs. See proofs/family.md and proofs/rival.md."""

from dataclasses import dataclass
from typing import Literal

from ..description.description import Description
from ..errors import Rejected, require
from ..exact import Count
from ..facts import BoxShape, Contains, ExponentialRank, NotAdditive, ShallowBox, ShallowForm
from ..graph.family import Stack, family_of
from ..graph.graph import Graph
from ..graph.partition import Rows, row_mask
from ..proof import Facts, Statement
from ..words import describe_rows, spell
from .quantities import rank_allowed, rank_reached
from .rival import (
    RANK_OF_A_SUM,
    channels_for_box,
    describe_rival,
    is_one_pooled_layer,
    is_shallow,
    is_shallow_sum,
    rank_per_channel,
    realizes_box,
    rival_class,
    rival_graph,
    shallow_rank,
)

Efficiency = Literal["complete", "incomplete", "none", "unknown"]

# For each shallow form, the poolings with which a rival of linear size has it.
_MATCHED_BY = {
    "constant": ("additive", "maximum", "product", "minimum", "shifted"),
    "additive": ("additive", "maximum", "product"),
    "maximum": ("maximum", "product"),
    "product": ("product",),
    "signed": ("product",),
}
_NOT_SHALLOW = "the rival is not one unshared layer of 1x1 convolutions"


@dataclass(frozen=True)
class DepthVerdict(Statement):
    """The family's `efficiency`, and the channels that the rival needs for this very network.

    `narrow_rival` bounds the rank of a deep rival that has one channel fewer in every layer. `wide_rival`
    shows that the rival, at some widths, contains the network.
    """

    kind = "depth"
    efficiency: Efficiency
    rival: Description | None
    shallow_channels: Count | Literal["infinite"]
    rows: Rows
    narrow_rival: Facts | None = None
    wide_rival: Facts | None = None

    def allows_short_weights(self) -> bool:
        return True

    def confirm(self, facts: Facts) -> str:
        row_mask(facts.graph.size, self.rows)
        if self.rival is None:
            require(self.efficiency == "unknown", "depth efficiency needs a rival")
            require(self.shallow_channels == 1, "a bound on channels needs a rival")
            return "Nothing is stated about depth efficiency."
        rival = rival_graph(facts.graph, self.rival)
        weights = "almost all weights" if facts.graph.is_polynomial else "some weights"
        return (
            f"The rival is {describe_rival(rival)}. {self._efficiency(facts, rival)} "
            f"For {weights} of this network, the rival {self._need(facts, rival)}."
        )

    def _efficiency(self, facts: Facts, rival: Graph) -> str:
        """The two networks alone decide which of three cases applies. So only one verdict passes."""
        if self.efficiency == "unknown":
            return "Nothing is stated about depth efficiency."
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
        family = family_of(facts.graph)
        if family.cell is None:
            start = "In the family that keeps these layers as N grows,"
        elif family.cell == len(facts.graph.channels) - 1:
            start = "In the family that repeats the last layer as N grows,"
        else:
            start = f"In the family that repeats layer {family.cell} as N grows,"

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
        lasts = any(box_lasts(family, rival, box.shape) for box in facts.of(ShallowBox))
        require(lasts, "no box lasts as N grows")
        return (
            f"{start} depth efficiency is incomplete: for some weights no polynomial size of the rival "
            "is enough, but one channel serves a box of positive volume."
        )

    def _need(self, facts: Facts, rival: Graph) -> str:
        """What the rival needs for this very network, as the end of a sentence."""
        rank, channels = rank_reached(facts, self.rows), self.shallow_channels
        if channels == "infinite":
            require(is_shallow_sum(rival), "the rival is no shallow sum")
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
        if is_shallow(rival):
            most = shallow_rank(rival, self.rows, channels)
            if most is None:
                raise Rejected("no bound is known on the rank of one channel of this rival")
            return most
        narrow = self.narrow_rival
        if narrow is None or not narrow.graph.net.same_as(rival.net.at_widths(channels)):
            raise Rejected("there are no facts about the rival with one channel fewer")
        return rank_allowed(narrow, self.rows)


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


def box_lasts(family: Stack, rival: Graph, shape: BoxShape) -> bool:
    """Whether each member has a box of this shape if the network has, and one channel realizes it."""
    takes_one_channel = realizes_box(rival, shape) and channels_for_box(shape) == 1
    return takes_one_channel and (shape == "dead" or family.is_plain)


def is_own_kind(graph: Graph, rival: Graph) -> bool:
    """Whether the network is itself a shallow rival: one layer with its operators, and no further bias."""
    if not (is_one_pooled_layer(graph) and is_shallow(rival)):
        return False
    [own], [theirs] = graph.chain, rival.chain
    has_its_operators = (own.activation, own.pooling) == (theirs.activation, theirs.pooling)
    has_further_bias = any(a.bias and not b.bias for a, b in zip(graph.linears, rival.linears))
    return has_its_operators and not has_further_bias
