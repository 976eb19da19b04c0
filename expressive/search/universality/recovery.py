"""The last layer's channels determine the input, and span all functions of it. See proofs/recovery.md."""

from contextlib import suppress
from functools import partial

import numpy as np

from expressive.checker.errors import TooLarge
from expressive.checker.facts import Universal
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.widening import widening_of
from expressive.checker.meter import WORK, Meter, metered
from expressive.checker.rules.recovery import Recovery, width_terms
from expressive.checker.sizes.terms import M, N, Term
from expressive.checker.wiring.nodes import PADDING
from expressive.search.bounds import Bound, attempt
from expressive.search.closed_form import ClosedForm

MAX_TRIED_POSITIONS = 4
REASON = "the last layer's channels can tell all inputs apart, and span all functions of them"

_LEAST_WORK, _WORK_FOR_EACH_WIRE, _WORK_FOR_EACH_NODE = 10**7, 200, 4000


def recovery(graph: Graph) -> Bound | None:
    """So many channels realize every tensor. The work is limited, so that the certificate can be checked."""
    limit = _LEAST_WORK + _WORK_FOR_EACH_WIRE * graph.wires + _WORK_FOR_EACH_NODE * len(graph.nodes)
    with suppress(TooLarge), metered(Meter(min(limit, WORK * 2 // 3))):
        for position in _central_positions(graph):
            if facts := attempt(graph, Recovery(position)):
                [universal] = facts.of(Universal)
                return Bound(universal.channels, REASON, lambda: facts, partial(_formula, graph))
    return None


def _formula(graph: Graph) -> ClosedForm:
    for_each_input, more = width_terms(widening_of(graph))
    return ClosedForm(Term(for_each_input) * M**N + more, (N.equals(graph.size),))


def _central_positions(graph: Graph) -> list[int]:
    """Of the members of the last window that pools a node whole, those that may see all the patches.

    Those with the most paths to the patches come first.
    """
    whole = [node for node in graph.reduces if node.size == 1 and node.pools]
    whole = [node for node in whole if graph.owners[node.members.min()] == graph.owners[node.members.max()]]
    if not whole:
        return [0]
    first, last, paths = np.arange(graph.sites + 1), np.arange(graph.sites + 1), np.ones(graph.sites + 1)
    first[PADDING], last[PADDING], paths[PADDING] = graph.size, -1, 0
    for node in graph.nodes[1:]:
        if node.reads.size:
            reads, starts = node.reads, node.starts[:-1]
            first[node.span] = np.minimum.reduceat(first[reads], starts)
            last[node.span] = np.maximum.reduceat(last[reads], starts)
            sums = np.add.reduceat(paths[reads], starts)
            paths[node.span] = sums / (sums.max() or 1)
    members = whole[-1].members
    members = members[(first[members] == 0) & (last[members] == graph.size - 1)]
    best = members[np.argsort(-paths[members], kind="stable")[:MAX_TRIED_POSITIONS]]
    return [site - graph.node_at(site).first for site in best.tolist()] or [0]
