"""Lower bounds carry over from a network that this one contains. See proofs/restriction.md."""

from typing import Any

from ..core.expressions import computes
from ..core.facts import Fact, RankAtLeast
from ..core.graph import Net
from ..core.lowering import lower
from ..core.reader import indices, require
from ..core.replay import replay as replay_evidence


def replay(net: Net, evidence: Any) -> list[Fact]:
    rows, inner = net.rows(evidence["rows"]), lower(evidence["network"])
    given = evidence["patches"]
    patches = list(range(net.size)) if given is None else indices(given, net.size)
    require(len(set(patches)) == len(patches) == inner.size, "the inner network has other patches")
    require(inner.templates == net.templates, "the inner network has other templates")
    require(all(node.groups == 1 for node in inner.linears), "the inner network has groups")
    require(computes(net, inner, evidence["places"], patches), "the restricted network is not the inner one")
    inner_rows = {k for k, patch in enumerate(patches) if patch in rows}
    facts = replay_evidence(inner, evidence["evidence"]).of(RankAtLeast)
    reached = [fact for fact in facts if fact.rows == inner_rows and fact.is_reached_by(inner)]
    return [RankAtLeast(fact.rank, rows) for fact in reached]
