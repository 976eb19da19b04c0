"""Attention multiplies the answers to many queries about the other side. See proofs/queries.md."""

from dataclasses import dataclass
from math import comb

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.search.bounds import Bound
from expressive.search.legacy import LegacyEvidence, later


@dataclass(frozen=True)
class Queries(LegacyEvidence):
    """So many queries are asked beside the last position's own."""

    rule = "queries"
    rows: Rows
    queries: int


def query_bound(graph: Graph, rows: Rows) -> Bound | None:
    """Hypothesis: an attention network without an output activation."""
    keys, widths = graph.net.architecture.keys, graph.net.channels
    if keys.kind != "attention" or graph.output_activation or len(rows) in (0, graph.size):
        return None
    embedded = min(graph.templates, widths[0], keys.embedding or widths[0])
    if len(widths) == 1:
        reason = "the last position counts the patches that have its own template"
        return Bound(embedded, reason, later(graph, lambda: Queries(rows, 0)))
    letters, chosen = min(embedded // 2, (graph.templates - 1) // 2), set(rows)
    near = [patch for patch in range(graph.size) if (patch in chosen) == (graph.size - 1 in chosen)]
    degree = 3 ** (len(widths) - 2) if keys.causal else (3 ** (len(widths) - 1) - 1) // 2

    def far_patches(queries: int) -> int:
        """Under a causal mask, only those before the first query count."""
        return near[-queries - 2] - (len(near) - queries - 2) if keys.causal else graph.size - len(near)

    options = range(min(degree, len(near) - 2), -1, -1)
    queries = next((count for count in options if far_patches(count) >= 2 * count + 2), None)
    if queries is None or not letters:
        return None
    reason = f"the score multiplies {queries + 1:,} counts of {letters:,} templates, which the queries choose"
    return Bound(
        letters * comb(letters + queries - 1, queries), reason, later(graph, lambda: Queries(rows, queries))
    )
