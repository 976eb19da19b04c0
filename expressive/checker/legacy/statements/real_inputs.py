"""Ranks and dimensions where each patch is any vector of M real numbers. See proofs/real_inputs.md.

Templates are real inputs, so lower bounds on the grid hold here. Its upper bounds hold only in a circuit.
"""

from typing import Any

from ..core.chain import is_circuit
from ..core.facts import (
    DimensionAtLeast,
    DimensionAtMost,
    Facts,
    RealDimensionAtLeast,
    RealDimensionAtMost,
    RealRankAtMost,
    TemplateRankAtLeast,
)
from ..core.graph import Net
from ..core.reader import count, require
from ..core.weights import Weights
from ..core.words import between
from .rank import lower_bound, of_score, rank_is, upper_bound

INPUTS = "Each patch is any vector of real numbers, and not a template."


def confirm_rank(net: Net, statement: Any, facts: Facts) -> str:
    rows, of, weights = net.rows(statement["rows"]), statement["of"], statement.get("weights")
    lower, upper = count(statement["lower"]), count(statement["upper"])
    require(net.is_polynomial, "the network is not polynomial")
    require(of == ("almost-all" if weights is None else "weights"), "the quantifier does not fit")
    if weights is not None:
        require("F" not in weights, "real inputs have no F")
        Weights(net, weights)
    minors = [f for f in facts.of(TemplateRankAtLeast) if set(f.block) == {1} and "F" not in f.weights]
    reached = [fact.rank for fact in minors if fact.rows == rows and weights in (None, fact.weights)]
    reached.append(lower_bound(net, facts, rows, weights))
    caps = [fact.rank for fact in facts.of(RealRankAtMost) if fact.rows == rows]
    caps += [upper_bound(net, facts, rows, weights)] if is_circuit(net) else []
    require(lower <= max(reached), "the evidence does not reach the lower bound")
    require(caps and upper >= min(caps), "the evidence does not reach the upper bound")
    subject = "For almost all weights" if weights is None else "With the given weights"
    return f"{INPUTS} {subject}, the separation rank{of_score(net)}{rank_is(rows, lower, upper)}."


def confirm_dimension(net: Net, statement: Any, facts: Facts) -> str:
    lower, upper = count(statement["lower"]), count(statement["upper"])
    reached = [f.dimension for f in facts if isinstance(f, DimensionAtLeast | RealDimensionAtLeast)]
    caps = [fact.dimension for fact in facts.of(RealDimensionAtMost)]
    caps += [fact.dimension for fact in facts.of(DimensionAtMost) if is_circuit(net)]
    require(lower <= max(reached, default=0), "the evidence does not reach the lower bound")
    require(caps and upper >= min(caps), "the evidence does not reach the upper bound")
    return f"{INPUTS} The dimension of the set of functions that it computes is {between(lower, upper)}."
