"""An upper bound on the dimension of the set of realizable tensors. See proofs/scaling.md."""

from collections import Counter
from dataclasses import dataclass
from math import comb, prod

from expressive.checker.graph.graph import Graph
from expressive.checker.legacy.old_chain import Chain, is_circuit
from expressive.search.bounds import Bound
from expressive.search.legacy import LegacyEvidence, later

# Each distinct shape among a node's children: the dimension of its subspace, and how many children have it.
Factors = list[tuple[int, int]]


@dataclass(frozen=True)
class Scaling(LegacyEvidence):
    """The count follows from the network alone, so the checker repeats it."""

    rule = "scaling"


def freedom(graph: Graph) -> int:
    """The numbers that a tensor depends on. F counts too, unless the weights absorb it."""
    return graph.parameters + graph.templates**2 * (not graph.absorbs_features)


def dimension_bound(graph: Graph) -> Bound | None:
    """Hypothesis: the network is polynomial. An arithmetic circuit gets the count of its subspaces too."""
    if not graph.is_polynomial:
        return None
    bounds = [
        (graph.outputs * graph.templates**graph.size, "the number of entries"),
        (freedom(graph), "the number of weights" + ", with those of F" * (not graph.absorbs_features)),
    ]
    if is_circuit(graph):
        bounds.append(
            (_subspace_count(graph), "a count of the subspaces that each node can hand to its parent")
        )
    value, reason = min(bounds, key=lambda bound: bound[0])
    return Bound(value, reason, later(graph, lambda: Scaling()))


def _subspace_count(graph: Chain) -> int:
    """Each node hands its parent a subspace. Count the ways to choose each, once for each shape if shared."""
    widths, shared = graph.widths.tolist(), graph.shared
    readers = {child: widths[node] for node, children in enumerate(graph.children) for child in children}
    shapes: list[int] = []
    known: dict[tuple[int, ...], int] = {}
    handed: dict[int, int] = {}
    total = 0
    for node, children in enumerate(graph.children):
        key = tuple(sorted(shapes[child] for child in children)) if shared else (node,)
        shapes.append(known.setdefault(key, len(known)))
        if shapes[node] in handed:
            continue
        factors = [(handed[shape], count) for shape, count in Counter(shapes[c] for c in children).items()]
        if node == graph.root and graph.outputs == 1:
            return total + _root_count(factors, widths[node])
        ambient = _ambient(factors) if children else widths[node]
        span = min(widths[node], ambient)
        kept = handed[shapes[node]] = min(span, readers.get(node, graph.outputs))
        total += min(span * _rank_one_count(factors) + kept * (span - kept), kept * (ambient - kept))
    return total + graph.outputs * kept  # Each score is a point of the root's subspace.


def _ambient(factors: Factors) -> int:
    return prod(comb(side + count - 1, count) ** alike for (side, count), alike in Counter(factors).items())


def _rank_one_count(factors: Factors) -> int:
    return sum(side - 1 for side, _ in factors)


def _root_count(factors: Factors, terms: int) -> int:
    """The dimension of the sums of so many rank-one tensors."""
    counts = [_ambient(factors), terms * (_rank_one_count(factors) + 1)]
    match factors:
        case [(left, 1), (right, 1)]:
            rank = min(terms, left, right)
            counts.append(rank * (left + right - rank))
        case [(side, 2)]:
            rank = min(terms, side)
            counts.append(rank * side - comb(rank, 2))
        case [(side, order)] if order % 2 == 0 and terms < comb(side + order // 2 - 1, order // 2):
            counts.append(_ambient(factors) - 1)
        case [(side, 1), _, _, _] if len(set(factors)) == 1 and terms < side**2:
            counts.append(terms * (2 * side**2 - terms) - 1)
    return min(counts)
