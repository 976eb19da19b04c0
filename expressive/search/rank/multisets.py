"""Two recurrent layers remember how often each template came. See proofs/multisets.md."""

from dataclasses import dataclass
from math import comb

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.search.bounds import Bound
from expressive.search.legacy import LegacyEvidence, later


@dataclass(frozen=True)
class Multisets(LegacyEvidence):
    """The bound follows from the sizes, so the checker repeats it."""

    rule = "multisets"
    rows: Rows


def multiset_bound(graph: Graph, rows: Rows) -> Bound | None:
    """Hypotheses: a recurrent network of two layers or more, with product pooling and no output activation.

    Its activations leave positive numbers unchanged.
    """
    net = graph.net
    if net.kind != "rnn" or len(net.channels) < 2 or net.architecture.output_activation:
        return None
    if not (graph.poolings_are("product") and graph.activations_are("fixes_positives")):
        return None
    start = set(range(graph.size)) - set(rows) if graph.size - 1 in rows else set(rows)
    if not start:
        return None
    early, late = len(start), graph.size - 1 - max(start)
    letters = min(graph.templates, *net.channels[:-1])

    def multisets(size: int) -> int:
        return comb(letters + size - 1, size)

    tops = range(1, min(letters, net.channels[-1], early) + 1)
    value = max(multisets(min(early, late)), *(top * multisets(min(late - 1, early - top)) for top in tops))
    reason = f"a layer counts {letters:,} templates, and the one above it tells the counts apart"
    return Bound(value, reason, later(graph, lambda: Multisets(rows)))
