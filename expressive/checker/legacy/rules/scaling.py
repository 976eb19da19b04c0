"""Counting the freedom of a polynomial network. See proofs/scaling.md."""

from collections import Counter
from math import comb
from typing import Any

from ..core.chain import Chain, is_circuit
from ..core.facts import (
    DimensionAtMost,
    Fact,
)
from ..core.graph import Net
from ..core.meter import spend
from ..core.reader import require


def replay(net: Net, evidence: Any) -> list[Fact]:
    require(net.is_polynomial, "the network is not polynomial")
    spend(net.size * net.templates.bit_length() + 10 * net.sites)
    bounds = [net.outputs * net.templates**net.size, net.freedom]
    if is_circuit(net):
        bounds.append(_subspaces(net))
    return [DimensionAtMost(min(bounds))]


def _subspaces(net: Chain) -> int:
    # Unshared, every node is its own shape. Shared, a shape is the multiset of its children's shapes.
    shape = dict.fromkeys(range(net.size), 0) if net.shared else {patch: patch for patch in range(net.size)}
    first: dict[tuple[int, ...], int] = {}
    read_by = {net.root: net.outputs}
    for node in net.pooled:
        children = net.children(node)
        shape[node] = first.setdefault(tuple(sorted(shape[child] for child in children)), node)
        read_by |= dict.fromkeys(children, net.widths[node])
    handed: dict[int, int] = {}
    total = 0
    for node in sorted(set(shape.values())):
        below = Counter(shape[child] for child in net.children(node)) if node >= net.size else Counter()
        factors = [(handed[child], count) for child, count in below.items()]
        ambient = 1 if factors else net.templates
        for (side, count), alike in Counter(factors).items():
            spend(min(side, count) ** 2 // 100 + alike * side.bit_length())
            ambient *= comb(side + count - 1, count) ** alike
        directions = sum(side - 1 for side, _ in factors)
        if node == net.root and net.outputs == 1:
            total += min(
                ambient, net.widths[node] * (directions + 1), _root(factors, net.widths[node], ambient)
            )
        else:
            span = min(net.widths[node], ambient)
            handed[node] = t = min(span, read_by[node])
            total += min(span * directions + t * (span - t), t * (ambient - t))
    return total + net.outputs * handed.get(net.root, 0)


def _root(factors: list[tuple[int, int]], terms: int, ambient: int) -> int:
    """What the rank of a matricization forbids at the root."""
    sides, counts = [side for side, _ in factors], [count for _, count in factors]
    rank = min(terms, *sides)
    if counts == [1, 1]:
        return rank * (sum(sides) - rank)
    if counts == [2]:
        return rank * sides[0] - rank * (rank - 1) // 2
    if (
        len(counts) == 1
        and counts[0] % 2 == 0
        and terms < comb(sides[0] + counts[0] // 2 - 1, counts[0] // 2)
    ):
        return ambient - 1
    if counts == [1] * 4 and len(set(sides)) == 1 and terms < sides[0] ** 2:
        return terms * (2 * sides[0] ** 2 - terms) - 1
    return ambient
