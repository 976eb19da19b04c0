"""Bounds on the dimension that need no search. See proofs/dimension.md."""

from expressive.checker.facts import DimensionAtLeast, DimensionAtMost, RealDimensionAtMost
from expressive.checker.graph.graph import Graph
from expressive.checker.proof import derive
from expressive.checker.rules.dimension import DimensionCount, entries
from expressive.search.bounds import Bound, attempt, obvious


def dimension_bound(graph: Graph) -> Bound | None:
    """On the grid. None if the network is not polynomial."""
    facts = attempt(graph, DimensionCount())
    if facts is None:
        return None
    [found] = facts.of(DimensionAtMost)
    if found.dimension == entries(graph):
        reason = "the number of entries"
    elif found.dimension == graph.freedom:
        reason = "the number of weights" + ("" if graph.absorbs_features else ", with those of F")
    else:
        reason = "a count of the subspaces that each node can hand to its parent"
    return Bound(found.dimension, reason, lambda: facts)


def counted_dimension(upper: Bound) -> Bound:
    """The lower bound that the same count gives, if the network is a circuit without shared weights."""
    for found in upper.facts.of(DimensionAtLeast):
        reason = "a count of the directions in which each node can move, whatever the others do"
        return Bound(found.dimension, reason, lambda: upper.facts)
    return obvious(upper.facts.graph, 0, "no Jacobian was built")


def weight_bound(graph: Graph) -> Bound:
    """On real inputs: the weights, less the changes of them that leave every score as it is."""
    facts = derive(graph, DimensionCount())
    [found] = facts.of(RealDimensionAtMost)
    if found.dimension == graph.parameters:
        reason = "the number of weights"
    else:
        reason = "the weights, less those that only rescale or rotate channels"
    return Bound(found.dimension, reason, lambda: facts)
