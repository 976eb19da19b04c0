"""The rank after a polynomial output activation, from the rank before it. See proofs/activated.md."""

from typing import Any

from ..core.chain import is_circuit
from ..core.degrees import activation_degrees, monomials
from ..core.facts import Fact, RankAtLeast, RankAtMost, RealRankAtMost, TrueOnDiagonal
from ..core.graph import Map, Net
from ..core.lowering import lower
from ..core.meter import spend
from ..core.reader import items, require
from ..core.replay import replay as replay_evidence


def replay(net: Net, evidence: Any) -> list[Fact]:
    last, inner = net.nodes[-1], items(evidence["evidence"])
    require("output_activation" in net.description, "the network has no output activation")
    assert isinstance(last, Map)
    least, most = activation_degrees(last.activation)
    before = lower(
        {key: value for key, value in net.description.items() if key != "output_activation"}, net.channels
    )
    facts = replay_evidence(before, inner)
    if not facts.of(TrueOnDiagonal):
        rows = net.rows(evidence["rows"])
        spend(net.size * net.templates.bit_length())
        bounds = [fact for fact in facts.of(RankAtMost) if fact.weights is None and fact.rows == rows]
        bounds.append(RankAtMost(net.templates ** min(len(rows), net.size - len(rows)), rows))
        least_bound = min(bounds, key=lambda fact: fact.rank)
        real = [fact for fact in bounds if isinstance(fact, RealRankAtMost) or is_circuit(before)]
        return [
            RankAtMost(monomials(least_bound.rank, least, most), rows),
            *(RealRankAtMost(monomials(fact.rank, least, most), rows) for fact in real),
        ]
    require(is_circuit(before) and len(inner) == 1, "only a circuit's diagonal is known to last")
    require(len({last.activation(z) for z in range(most + 1)}) > 1, "the output activation is constant")
    return [RankAtLeast(fact.rank, fact.rows) for fact in facts.of(TrueOnDiagonal)]
