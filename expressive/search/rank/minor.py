"""A minor that is non-singular modulo a prime is a lower bound on the rank. See proofs/minor.md."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.legacy.old_chain import is_tree
from expressive.errors import ExpressiveError
from expressive.inputs.fingerprint import fingerprint
from expressive.numerics.compress import ALWAYS_EXACT, Compressed, compress, is_multiaffine
from expressive.numerics.cost import TooCostly, suits_integers
from expressive.numerics.entries import Sampled, fits_whole, sample
from expressive.numerics.modular import Profile, pivots_mod, profile_mod
from expressive.numerics.scaled import denominators, usable_primes
from expressive.search.bounds import DEFAULT_EFFORT, Bound, Effort, obvious
from expressive.search.legacy import LegacyDense, later

Submatrix = Compressed | Sampled


@dataclass(frozen=True)
class Minor(LegacyDense):
    """An input lists the templates of its side's patches, in increasing order of patch."""

    rule = "minor"
    weights: Weights
    rows: Rows
    prime: int
    row_inputs: tuple[tuple[int, ...], ...]
    column_inputs: tuple[tuple[int, ...], ...]
    of: Literal["scores"] = "scores"


class Found(NamedTuple):
    """A lower bound, and the submatrix that it was found in."""

    bound: Bound
    submatrix: Submatrix
    prime: int
    profile: Profile | None = None  # Of a large, complete submatrix.

    @property
    def graph(self) -> Graph:
        return _graph_of(self.submatrix)

    @property
    def complete(self) -> bool:
        """Whether the bound is the whole matricization's rank modulo the prime."""
        return self.submatrix.complete


def find_minor(
    graph: Graph, rows: Rows, weights: Weights, effort: Effort = DEFAULT_EFFORT, prime: int | None = None
) -> Found:
    """The largest non-singular minor within the effort, for any graph. A `prime` must divide no denominator.

    Raises TooCostly if a comparison needs exact numbers that are too large.
    """
    prime = prime or next(primes_for(graph, weights, effort.seed), None)
    if prime is None:
        raise ExpressiveError("the weights' denominators are multiples of every working prime. Round them.")
    submatrix: Submatrix | None = None
    if is_multiaffine(graph):
        submatrix = compress(graph, rows, weights, effort.max_side, prime)
    elif is_tree(graph) and suits_integers(graph):
        with suppress(TooCostly):
            submatrix = compress(graph, rows, weights, effort.max_side)
    if submatrix is None or (not submatrix.complete and fits_whole(graph, rows, effort.max_side)):
        submatrix = sample(graph, rows, weights, effort.max_side, effort.seed)
    return minor_of(submatrix, rows, weights, prime)


def primes_for(graph: Graph, weights: Weights, seed: int) -> Iterator[int]:
    """The primes to try for these weights, which cannot have been chosen to suit them."""
    return usable_primes(denominators(graph, weights), fingerprint(seed, graph.net, weights))


def minor_of(submatrix: Submatrix, rows: Rows, weights: Weights, prime: int) -> Found:
    """The rank of a submatrix modulo a prime, as a lower bound."""
    matrix = submatrix.residues(prime)
    profile = profile_mod(matrix, prime) if submatrix.complete and matrix.size > ALWAYS_EXACT else None
    pivots = profile[:2] if profile else pivots_mod(matrix, prime)
    rank, graph = len(pivots[0]), _graph_of(submatrix)

    def evidence() -> Minor:
        left, right = (tuple(map(tuple, side.tolist())) for side in submatrix.inputs(*pivots))
        return Minor(weights, rows, prime, left, right)

    bound = Bound(
        rank,
        f"a {rank:,} x {rank:,} minor is non-singular",
        later(graph, evidence),
        witness=partial(copy, weights),
    )
    return Found(bound if rank else no_minor(graph, weights), submatrix, prime, profile)


def _graph_of(submatrix: Submatrix) -> Graph:
    return submatrix.graph if isinstance(submatrix, Sampled) else submatrix.evaluation.graph


def no_minor(graph: Graph, weights: Weights) -> Bound:
    return replace(obvious(graph, 0, "no rank is negative"), witness=partial(copy, weights))
