"""ReLU convolutions whose zero padding lets max pooling lose nothing. See proofs/decoding.md."""

from functools import partial

from expressive.checker.facts import Universal
from expressive.checker.graph.graph import Graph
from expressive.checker.proof import derive
from expressive.checker.rules.decoding import Decoding, most_positions, reads_everything
from expressive.checker.sizes.terms import M, N, Term
from expressive.search.bounds import Bound, attempt
from expressive.search.closed_form import ClosedForm


def decoding(graph: Graph) -> Bound | None:
    """So many channels in every layer realize every tensor, shared or not."""
    if (last := reading_layer(graph)) is None:
        return None
    facts = derive(graph, Decoding(last))
    [universal] = facts.of(Universal)
    reason = "no layer loses anything of the input, and then one unit reads all of it"
    channels = Term(most_positions(graph, last)) * M**N + 1
    formula = partial(ClosedForm, channels, (N.equals(graph.size),))
    return Bound(universal.channels, reason, lambda: facts, formula)


def reading_layer(graph: Graph) -> int | None:
    """The first layer in which one unit reads all that is left of the input, if the rule accepts it."""
    reader = next(filter(reads_everything, graph.chain), None) if graph.is_chain else None
    return reader.index if reader and attempt(graph, Decoding(reader.index)) else None
