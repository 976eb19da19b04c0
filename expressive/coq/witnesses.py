"""The two witnesses that Coq cannot find by itself: a minor and a box."""

from collections.abc import Set
from fractions import Fraction
from functools import partial
from itertools import count

import numpy as np

from expressive.checker.arithmetic.forward import scores
from expressive.checker.arithmetic.matrices import flint_integers, flint_mod, integer_form
from expressive.checker.graph.weights import Weights
from expressive.coq.tree import MAX_WEIGHTS, CoqTree, fractions, literal, matrix_term, refusal, table
from expressive.numerics.modular import pivots_mod
from expressive.numerics.primes import is_prime
from expressive.numerics.sampling import fill_weights
from expressive.search.bounds import DEFAULT_EFFORT, Effort
from expressive.search.rank.minor import find_minor
from expressive.search.rank.strategies import best_rank

MAX_SIDE = 128
MAX_PRODUCTS = 5_000_000  # In all the forward passes of a minor.
TRIALS = 20  # Of random weights, after the analyzer's witness.


def search_minor(tree: CoqTree, rows: Set[int], rank: int) -> tuple[Weights, str] | None:
    """Weights with a minor of this rank, and that minor. They are the analyzer's witness, or random."""
    if not _fits(tree, rank):
        return None
    witness = best_rank(tree.graph, tuple(sorted(rows))).lower.witness
    rng = np.random.default_rng(0)
    drawn = partial(fill_weights, tree.graph, lambda _, __, shape: rng.integers(-9, 10, shape))
    for make in filter(None, [witness, *[drawn] * TRIALS]):
        weights = make()
        if term := minor_term(tree, rows, rank, weights, Effort(max_side=4 * MAX_SIDE)):
            return weights, term
    return None


def _fits(tree: CoqTree, side: int) -> bool:
    products = side**2 * tree.graph.products
    return side <= MAX_SIDE and products <= MAX_PRODUCTS and tree.graph.parameters <= MAX_WEIGHTS


def minor_term(
    tree: CoqTree, rows: Set[int], rank: int, weights: Weights, effort: Effort = DEFAULT_EFFORT
) -> str | None:
    """A `minor` of Evaluate.v. Coq multiplies short numbers faster, so it gets the least prime that works."""
    if not _fits(tree, rank):
        raise refusal(
            f"its minor is too large. The limits are a side of {MAX_SIDE}, {MAX_WEIGHTS:,} weights, "
            f"and {MAX_PRODUCTS:,} multiplications in all its forward passes"
        )
    found = find_minor(tree.graph, tuple(sorted(rows)), weights, effort)
    if found.bound.value < rank:
        return None
    # Rows of a non-singular minor are independent, so some of its columns complete the first few.
    residues = found.submatrix.residues(found.prime)
    independent, _ = pivots_mod(residues, found.prime)
    _, completing = pivots_mod(residues[independent[:rank]], found.prime)
    halves = found.submatrix.inputs(independent[:rank], completing)
    left, right = np.zeros((2, rank, tree.graph.size), int)
    left[:, sorted(rows)], right[:, sorted(set(range(tree.graph.size)) - rows)] = halves
    inputs = list(left.T[:, :, None] + right.T[:, None, :])
    integers, scale = integer_form(scores(tree.graph, weights, inputs))
    determinant = flint_integers(integers).det()
    assert determinant != 0
    prime = next(p for p in count(2) if is_prime(p) and determinant % p)
    inverse = [map(int, row) for row in flint_mod(integers, prime).inv().tolist()]
    listed = " ".join(matrix_term(half.tolist()) for half in (left, right))
    return f"Minor {listed} {literal(scale)} {prime} {matrix_term(inverse)}%ZZ"


def box_terms(tree: CoqTree, lower: Weights, upper: Weights) -> tuple[str, str]:
    """The box, and the factors `low` and `high` of Box.v, if it keeps that file's order of the classes."""
    graph, sides, positive = tree.graph, [], True
    ratios = [Fraction(1)]  # What the corners have, divided by what the library's centre has.
    for (address, low), (_, high) in zip(tree.matrices(lower), tree.matrices(upper)):
        corners, node = (fractions(low), fractions(high)), tree.root
        sides.append((address, [list(zip(*pair)) for pair in zip(*corners)]))
        for k in address:
            node = tree.children[node][k]
        for row in (*corners[0], *corners[1]):
            positive &= min(row) >= 0
            if node >= graph.size:
                ratios.append(Fraction(sum(row)))
            else:
                classes = (d if tree.shared or d == 0 else graph.size - node for d in range(len(row)))
                ratios += [weight / (place + 1) for weight, place in zip(row, classes)]
    top = graph.templates - 1 if tree.shared else graph.size
    passes = len(graph.chain) + 1
    if not positive or max(ratios) ** passes * top >= min(ratios) ** passes * (top + 1):
        raise refusal("the rule `box` is formalized only for boxes close to the library's own centre")
    return table(sides), f"({literal(min(ratios))})%QQ ({literal(max(ratios))})%QQ"
