"""The bounds of the rule `closed_form`, on recurrent and attention networks. See proofs/closed_form.md."""

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.rules.closed_form import (
    ClosedFormBound,
    attention_sizes,
    gram_dimensions,
    has_one_gram_matrix,
    queries_that_fit,
)
from expressive.search.bounds import Bound, attempt, rank_at_least, rank_at_most, real_rank_at_most
from expressive.search.rank.monomials import fewest_bits

_SHIFTS = range(4)  # The counts of the two sides cross a little past the middle of the degree.


def multiset_bound(graph: Graph, rows: Rows) -> Bound | None:
    facts = attempt(graph, ClosedFormBound(rows, "multisets"))
    if facts is None:
        return None
    letters = min(graph.templates, *graph.channels[:-1])
    reason = f"a layer counts {letters:,} templates, and the one above it tells the counts apart"
    return rank_at_least(facts, rows, reason)


def query_bound(graph: Graph, rows: Rows) -> Bound | None:
    facts = attempt(graph, ClosedFormBound(rows, "queries"))
    if facts is None:
        return None
    sizes = attention_sizes(graph)
    if sizes.layers == 1:
        return rank_at_least(facts, rows, "the last position counts the patches that have its own template")
    counts, letters = queries_that_fit(graph, rows) + 1, sizes.letters
    reason = f"the score multiplies {counts:,} counts of {letters:,} templates, which the queries choose"
    return rank_at_least(facts, rows, reason)


def gram_bound(graph: Graph, rows: Rows, most_bits: float, real: bool = False) -> Bound | None:
    """The best upper bound, of those that are not sure to have more than `most_bits` bits."""
    if not has_one_gram_matrix(graph):
        return None
    sizes = attention_sizes(graph)
    degree, (entries, _) = sizes.degree(sizes.layers), gram_dimensions(sizes)
    options = []
    if not real and fewest_bits(sizes.templates, degree) <= most_bits:
        options.append(ClosedFormBound(rows, "template_counts"))
    if fewest_bits(entries, degree // 2) <= most_bits:
        options += [ClosedFormBound(rows, "real_gram" if real else "gram", shift) for shift in _SHIFTS]
    reason = f"the score has degree {degree:,} in the Gram matrix, which is a row part plus a column part"
    found = filter(None, (attempt(graph, evidence) for evidence in options))
    at_most = real_rank_at_most if real else rank_at_most
    return min((at_most(facts, rows, reason) for facts in found), default=None)
