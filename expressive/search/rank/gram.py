"""Shared attention sees one side only through its Gram matrix, whatever N is. See proofs/gram.md."""

from dataclasses import dataclass
from math import comb

from expressive.checker.counts import monomials
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.search.bounds import Bound
from expressive.search.legacy import LegacyEvidence, later
from expressive.search.rank.monomials import fewest_bits


@dataclass(frozen=True)
class Gram(LegacyEvidence):
    """Terms of a degree below `split` in the far side's Gram matrix are counted there, the others opposite.

    The far side is the one without the last patch. The split 0 counts monomials in the templates' counts.
    """

    rule = "gram"
    rows: Rows
    split: Count
    real: bool  # Whether the bound is to hold on real inputs too.


def gram_bound(graph: Graph, rows: Rows, most_bits: float, real: bool = False) -> Bound | None:
    """Hypotheses: shared attention that is not causal, and has no output activation."""
    keys = graph.net.architecture.keys
    if keys.kind != "attention" or not keys.shared or keys.causal or graph.output_activation:
        return None
    width, degree = graph.net.channels[0], (3 ** len(graph.net.channels) - 1) // 2
    embedded = min(width, graph.templates, keys.embedding or width)
    if keys.positions:
        entries = min(comb(width + 1, 2), embedded * width - comb(embedded, 2) + 1)
        last = min(width, embedded + 1)
    else:
        entries, last = comb(embedded + 1, 2), embedded
    last = last if real else min(last, graph.templates)
    options = []
    if not (real or keys.positions) and fewest_bits(graph.templates, degree) <= most_bits:
        options.append((monomials(graph.templates, degree, degree), 0))
    if fewest_bits(entries, degree // 2) <= most_bits:
        # Any split is valid, and the two counts cross a little past the middle.
        for split in range(degree // 2 + 1, min(degree + 1, degree // 2 + 4) + 1):
            near = last * monomials(entries, 0, degree - split) if split <= degree else 0
            options.append((monomials(entries, 0, split - 1) + near, split))
    if not options:
        return None
    value, split = min(options)
    reason = f"the score has degree {degree:,} in the Gram matrix, which is a row part plus a column part"
    return Bound(value, reason, later(graph, lambda: Gram(rows, split, real)))
