"""Depth efficiency, and the channels that a rival needs. See proofs/family.md and proofs/rival.md."""

from typing import Any

from ..core.chain import Chain, as_chain
from ..core.facts import (
    ContainedIn,
    ExponentialRank,
    Facts,
    NotAdditive,
    ShallowForm,
)
from ..core.family import Stack
from ..core.graph import Net
from ..core.lowering import lower
from ..core.reader import Rejected, count, items, require
from ..core.replay import replay as replay_evidence
from ..core.words import describe_rows, spell
from .rank import lower_bound, upper_bound
from .shallow_box import boxes, describe_rival, is_one_pooled_layer, is_shallow, read_rival, rival_kind

MATCHED_BY = {
    "constant": ("additive", "maximum", "product", "minimum", "shifted"),
    "additive": ("additive", "maximum", "product"),
    "maximum": ("maximum", "product"),
    "product": ("product",),
    "signed": ("product",),
}
RIVAL_RULES = ("cut", "counting", "monomials", "gram", "activated")
NOT_SHALLOW = "the rival is not one unshared layer of 1x1 convolutions"
WEIGHTS = {"almost-all": "almost all weights", "best": "some weights"}


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    efficiency, of, rows = statement["efficiency"], statement["of"], net.rows(statement["rows"])
    require(of == "best" or (of == "almost-all" and net.is_polynomial), "the quantifier does not fit")
    rival = None if statement["rival"] is None else read_rival(net, statement["rival"])
    words = _efficiency(net, efficiency, rival, facts)
    if rival is None:
        require(statement["shallow_channels"] == "1", "a bound on channels needs a rival")
        return words
    need = _channels(net, statement, rival, rows, facts)
    named = f"The rival is {describe_rival(rival).rstrip(',')}."
    return f"{named} {words} For {WEIGHTS[of]} of this network, the rival {need}."


def _efficiency(net: Net, efficiency: Any, rival: Net | None, facts: Facts) -> str:
    """The network and the rival alone decide which of three cases applies, so no two verdicts can pass."""
    if efficiency == "unknown":
        return "Nothing is stated about depth efficiency."
    if rival is None:
        raise Rejected("depth efficiency needs a rival")
    if not is_shallow(rival):
        require(efficiency == "none", f"{NOT_SHALLOW}, so no family is compared with it")
        return _contained(rival, facts)
    if _is_own_kind(net, rival):
        require(efficiency == "none", "the network is of the rival's own kind, so its verdict is none")
        return "This network is of the rival's own kind, so it has no depth efficiency."
    return _in_family(net, efficiency, rival, facts)


def _contained(rival: Net, facts: Facts) -> str:
    for outer in (lower(fact.description) for fact in facts.of(ContainedIn)):
        if _is_resized(outer, rival):
            widths = ", ".join(map(spell, outer.channels))
            return f"This network gains nothing: the rival realizes all its tensors with {widths} channels."
    raise Rejected(f"{NOT_SHALLOW}, and it is not shown to contain this network")


def _in_family(net: Net, efficiency: Any, rival: Chain, facts: Facts) -> str:
    family = Stack(as_chain(net), family=True)
    cell = "the last layer" if family.cell == len(net.channels) - 1 else f"layer {family.cell}"
    start = (
        f"In the family that {'keeps these layers' if family.cell is None else f'repeats {cell}'} as N grows,"
    )
    if efficiency == "none":
        linear = rival.layers[0].activation.has("identity")
        forms = [fact.form for fact in facts.of(ShallowForm) if linear or fact.form != "signed"]
        require(
            any(rival_kind(rival) in MATCHED_BY[form] for form in forms),
            "the network is not of the rival's own kind, and no collapse fits the rival",
        )
        return f"{start} depth is not efficient: for all weights, a rival of a size linear in N is enough."
    grows = ExponentialRank() in facts and _rank_per_channel(rival, frozenset())
    coupled = NotAdditive(True) in facts and rival.layers[0].pooling.has("additive")
    require(grows or coupled, "the evidence does not show that depth is efficient")
    if efficiency == "complete":
        require(family.is_analytic, "only an analytic network has an almost-sure rank")
        return (
            f"{start} depth efficiency is complete: "
            "for almost all weights, no polynomial size of the rival is enough."
        )
    require(efficiency == "incomplete", "unknown verdict")
    require(not family.is_analytic, "in an analytic network, almost all weights are as hard as any")
    require(
        any(family.plain or box.shape == "dead" for box in boxes(rival, facts)), "no box lasts as N grows"
    )
    return (
        f"{start} depth efficiency is incomplete: for some weights no polynomial size of the rival "
        "is enough, but one channel serves a box of positive volume."
    )


def _is_resized(outer: Net, rival: Net) -> bool:
    """The list of channels also gives the number of layers, which must stay."""
    keys = [net.description | {"channels": len(net.channels)} for net in (outer, rival)]
    return keys[0] == keys[1]


def _is_own_kind(net: Net, rival: Chain) -> bool:
    if not is_one_pooled_layer(net):
        return False
    own, theirs = net.layers[0], rival.layers[0]
    alike = (own.activation.name, own.pooling.name) == (theirs.activation.name, theirs.pooling.name)
    return alike and own.bias <= theirs.bias and net.output_bias <= rival.output_bias


def _channels(net: Net, statement: Any, rival: Net, rows: frozenset[int], facts: Facts) -> str:
    rank = lower_bound(net, facts, rows)
    if statement["shallow_channels"] == "infinite":
        require(is_shallow(rival) and rival.layers[0].pooling.has("additive"), "the rival is no shallow sum")
        require(rank > 2 or NotAdditive(False) in facts, "the evidence does not rule out a sum")
        return "cannot give the same grid tensor with any number of channels"
    channels = count(statement["shallow_channels"])
    if channels <= 1:
        return "needs at least 1 channel, which is no condition"
    if is_shallow(rival):
        each = _rank_per_channel(rival, rows)
        reaches = each and (channels - 1) * each + rival.output_bias < rank
        require(reaches, "the evidence does not reach the bound on channels")
    else:
        evidence = items(statement["rival_evidence"])
        require(all(item["rule"] in RIVAL_RULES for item in evidence), "a rule does not fit a rival")
        narrow = read_rival(net, statement["rival"], channels - 1)
        require(
            upper_bound(narrow, replay_evidence(narrow, evidence), rows) < rank, "a narrower rival may do"
        )
    return (
        f"needs at least {spell(channels)} channels{'' if len(rival.channels) == 1 else ' in some layer'}, "
        f"since the rank is at least {spell(rank)} with the patches {describe_rows(rows)} as rows"
    )


def _rank_per_channel(rival: Chain, rows: frozenset[int]) -> int | None:
    pooling = rival.layers[0].pooling
    if pooling.has("product"):
        return 1
    if pooling.has("maximum") or pooling.has("minimum"):
        return min(len(rows), rival.size - len(rows)) * (rival.templates - 1) + 1
    return 2 if pooling.has("multilinear", "associative", "commutative") else None
