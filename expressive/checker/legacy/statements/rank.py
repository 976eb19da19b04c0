"""Bounds on the rank of a matricization. See proofs/rank.md."""

from typing import Any

from ..core.facts import (
    Facts,
    RankAtLeast,
    RankAtMost,
)
from ..core.graph import Net
from ..core.meter import spend
from ..core.reader import count, require
from ..core.weights import Weights
from ..core.words import between, describe_rows

WORDS = {
    "weights": "With the given weights, the rank",
    "almost-all": "For almost all weights, the rank",
    "best": "The largest rank that any weights give",
}


def lower_bound(net: Net, facts: Facts, rows: frozenset[int], weights: Any = None) -> int:
    """The best lower bound derived for these weights or, without any, for some weights."""
    found = [fact for fact in facts.of(RankAtLeast) if fact.rows == rows and weights in (None, fact.weights)]
    if weights is None:
        found = [fact for fact in found if fact.is_reached_by(net)]
    return max((fact.rank for fact in found), default=0)


def upper_bound(net: Net, facts: Facts, rows: frozenset[int], weights: Any = None) -> int:
    """The best upper bound for these weights or, without any, for all. The shorter side is always one."""
    shorter = min(len(rows), net.size - len(rows))
    spend(shorter * net.templates.bit_length())
    found = [f.rank for f in facts.of(RankAtMost) if f.rows == rows and f.weights in (None, weights)]
    return int(min([net.templates**shorter, *found]))


def of_score(net: Net) -> str:
    return " of the first score" if net.outputs > 1 else ""


def rank_is(rows: frozenset[int], lower: int, upper: int) -> str:
    return f", with the patches {describe_rows(rows)} as rows, is {between(lower, upper)}"


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    rows, of, weights = net.rows(statement["rows"]), statement["of"], statement.get("weights")
    lower, upper = count(statement["lower"]), count(statement["upper"])
    require(of in WORDS and (of == "weights") == (weights is not None), "the quantifier does not fit")
    require(of != "almost-all" or net.is_polynomial, "only a polynomial network has an almost-sure rank")
    if weights is not None:
        Weights(net, weights)
    require(lower <= lower_bound(net, facts, rows, weights), "the evidence does not reach the lower bound")
    require(upper >= upper_bound(net, facts, rows, weights), "the evidence does not reach the upper bound")
    return f"{WORDS[of]}{of_score(net)}{rank_is(rows, lower, upper)}."
