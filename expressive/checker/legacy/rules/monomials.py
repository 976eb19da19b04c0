"""The score is a polynomial in the sites where one side ends, so its monomials bound the rank.

See proofs/monomials.md.
"""

from collections.abc import Hashable
from functools import reduce
from operator import add
from typing import Any, NamedTuple

from ..core.counts import power_product
from ..core.degrees import Degrees, monomials
from ..core.facts import Fact, RealRankAtMost
from ..core.graph import Linear, Map, Net, Node, Reduce
from ..core.meter import spend
from ..core.reader import flag, require

INSIDE, OUTSIDE, BOTH = 1, 2, 3


class Variable(NamedTuple):
    """A site, or the pooling of several that a window has among its members."""

    name: Hashable
    layer: int
    channels: int


def replay(net: Net, evidence: Any) -> list[Fact]:
    rows = net.rows(evidence["rows"])
    side = frozenset(range(net.size)) - rows if flag(evidence["transposed"]) else rows
    return [
        RealRankAtMost(count_monomials(net, side, flag(evidence["frontier"]), evidence["grouping"]), rows)
    ]


def count_monomials(net: Net, side: frozenset[int], frontier: bool, grouping: Any) -> int:
    groups = monomial_groups(net, side, frontier, grouping)
    return power_product(
        [monomials(sum(v.channels for v in group), least, most) for group, least, most in groups]
    )


def monomial_groups(
    net: Net, side: frozenset[int], frontier: bool, grouping: Any
) -> list[tuple[list[Variable], int, int]]:
    """The variables of each group, and the score's least and largest degree in them."""
    require(net.is_polynomial, "the network is not polynomial")
    require(grouping in ("site", "layer", "all"), "unknown grouping")
    steps = _steps(net, side, frontier)
    names = {
        read: {"site": read, "layer": read.layer, "all": 0}[grouping]
        for _, reads in steps.values()
        for read in reads
        if isinstance(read, Variable)
    }
    members: dict[Any, list[Variable]] = {}
    for variable, group in names.items():
        members.setdefault(group, []).append(variable)
    spend(len(members) * (len(members) + sum(len(reads) for _, reads in steps.values())))
    units = {group: tuple(int(group == other) for other in members) for group in members}

    # What does not depend on the side is a coefficient, for which the number 1 stands.
    values: dict[Any, Any] = {None: 1} | {
        v: Degrees(units[group], units[group]) for v, group in names.items()
    }
    known: dict[tuple[Any, ...], Any] = {}
    for site, (node, reads) in steps.items():
        key = (node, *(values[read] for read in reads))
        if key not in known:
            found = _applied(node, list(key[1:]))
            known[key] = found if isinstance(found, Degrees) else 1
        values[site] = known[key]
    score = values.get(net.sites - 1)
    return list(zip(members.values(), score.least, score.most)) if isinstance(score, Degrees) else []


def _applied(node: Node, read: list[Any]) -> Any:
    if isinstance(node, Linear):
        return reduce(add, read + [1] * node.bias)
    spend(100 * len(read))
    if isinstance(node, Map):
        return node.activation(*read)
    assert isinstance(node, Reduce)
    return reduce(node.pooling, read)


def _steps(net: Net, side: frozenset[int], frontier: bool) -> dict[int, tuple[Node, list[Any]]]:
    """The sites above the variables. Each reads other such sites, variables, or None for anything else."""
    spend(15 * net.sites + 10 * net.wires)
    marks = [INSIDE if patch in side else OUTSIDE for patch in range(net.size)]
    owners, steps = [node for node in net.nodes for _ in node.sites], {}

    def read(site: int) -> Any:
        if marks[site] == INSIDE:
            return Variable(site, owners[site].layer, owners[site].channels)
        return site if marks[site] == BOTH else None

    for node in net.nodes[1:]:
        merges = frontier and isinstance(node, Reduce) and any(map(node.pooling.has, ("product", "additive")))
        for site, reads in zip(node.sites, node.reads):
            sites, mark = [source for source in reads if source is not None], 0 if frontier else OUTSIDE
            for source in sites:
                mark |= marks[source]
            marks.append(mark)
            if mark != BOTH or not net.uses[site]:
                continue
            inside = [source for source in sites if marks[source] == INSIDE]
            if merges and len(inside) > 1:
                pooled = Variable((node.first, *inside), node.layer, node.channels)
                steps[site] = node, [pooled, *(read(source) for source in sites if marks[source] != INSIDE)]
            else:
                steps[site] = node, list(map(read, sites))
    return steps
