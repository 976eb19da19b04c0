"""Inputs whose scores are linearly dependent for all weights. See proofs/relation.md."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import product

import numpy as np

from expressive.checker.arithmetic.matrices import integer_form
from expressive.checker.arithmetic.residues import residues_of
from expressive.checker.arithmetic.score_matrix import all_inputs
from expressive.checker.arithmetic.symbolic_pass import symbolic_scores
from expressive.checker.arithmetic.symbols import Sum
from expressive.checker.counts import input_count
from expressive.checker.errors import Rejected, TooLarge
from expressive.checker.graph.colours import largest_batch, site_colours
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Numbers
from expressive.checker.meter import Meter, metered, spend
from expressive.checker.rules.relation import ScoreRelation
from expressive.checker.wiring.nodes import PADDING, Indices
from expressive.numerics.modular import relations_mod
from expressive.numerics.primes import working_prime, working_primes
from expressive.numerics.relations import dependencies
from expressive.search.bounds import attempt

MAX_LISTED_PATCHES = 12  # Up to here, every input of two templates is coloured.
MAX_LISTED_INPUTS = 1024  # Up to here, every input is run on symbols.
# On a larger grid, so many patches at a time take both templates.
COLOURED_PATCHES, SYMBOLIC_PATCHES = 9, 4
MAX_COLOURED_SITES = 2**21  # In a batch of that kind.
# Steps for all batches together. On 2,000 random networks, no relation that was found took over 400,000.
RELATION_WORK = 2_000_000
STEPS_WORK = 10_000_000  # The same with a zero state. Each step may multiply out all those before it.
TENSOR_WORK = 30_000_000  # A tensor may break only a rare relation, and is searched as a last resort.


def collision(graph: Graph) -> ScoreRelation | None:
    """Two inputs with one colour."""
    if not graph.shares_weights or graph.templates == 1:
        return None
    for batch in _fitting(graph, _likely_to_collide(graph)):
        first_inputs: dict[int, Indices] = {}
        for colour, templates in zip(_score_colours(graph, batch).tolist(), batch):
            if (first_inputs.setdefault(colour, templates) != templates).any():
                return _same_score(first_inputs[colour], templates)
    return None


def relation(graph: Graph) -> ScoreRelation | None:
    """Inputs whose scores are dependent on symbols."""
    has_zero_state = any(node.slot is None and not node.taps.size for node in graph.linears)
    with suppress(TooLarge), metered(Meter(STEPS_WORK if has_zero_state else RELATION_WORK)):
        for batch in _fitting(graph, _likely_to_depend(graph)):
            if found := _relation_among(graph, batch):
                return found
    return None


def broken_collision(graph: Graph, tensor: Numbers) -> ScoreRelation | None:
    """Two inputs with one colour, but with different entries in the tensor."""
    if not graph.shares_weights or tensor.size > largest_batch(graph):
        return None
    inputs, entries = all_inputs(graph.templates, graph.size), tensor.ravel()
    _, examples, colours = np.unique(_score_colours(graph, inputs), return_index=True, return_inverse=True)
    first_alike = examples[colours]
    differing = np.flatnonzero(entries != entries[first_alike])
    if len(differing) == 0:
        return None
    return _same_score(inputs[first_alike[differing[0]]], inputs[differing[0]])


def broken_relation(graph: Graph, tensor: Numbers) -> ScoreRelation | None:
    """A relation among the scores that the tensor's entries do not obey."""
    if not graph.has_plain_scores:
        return None
    integers = integer_form(tensor)[0]
    with suppress(TooLarge), metered(Meter(TENSOR_WORK)):
        for batch in _fitting(graph, _likely_to_depend(graph)):
            if found := _relation_among(graph, batch, integers[tuple(batch.T)]):
                return found
    return None


def _score_colours(graph: Graph, inputs: Indices) -> Indices:
    return site_colours(graph, inputs)[:, graph.output.first]


def _same_score(first: Indices, second: Indices) -> ScoreRelation:
    return ScoreRelation((tuple(first.tolist()), tuple(second.tolist())), (1, -1))


# Linear dependence.


def _relation_among(graph: Graph, inputs: Indices, entries: Numbers | None = None) -> ScoreRelation | None:
    """A short relation among these inputs. If each has an entry, it is one that the entries break."""
    scores = symbolic_scores(graph, site_colours(graph, inputs))
    rows = _without_lone_atoms(scores)
    if len(rows) == 0:
        return None
    prime = working_prime()
    try:
        sketch = _sketch([scores[row] for row in rows], prime)
    except Rejected:  # The prime divides a denominator.
        return None
    basis, others, combinations = relations_mod(sketch.T, prime)
    hopeful = np.arange(len(others))
    if entries is not None:
        residues = residues_of(entries[rows], prime)
        hopeful = np.flatnonzero((residues[basis] @ combinations - residues[others]) % prime)
    if len(hopeful) == 0:
        return None
    shortest = hopeful[np.count_nonzero(combinations[:, hopeful], axis=0).argmin()]
    needed = rows[[*basis[combinations[:, shortest] != 0], others[shortest]]]
    coefficients = _cancelling_coefficients([scores[row] for row in needed])
    if entries is not None and np.dot(entries[needed], np.array(coefficients, object)) == 0:
        return None
    found = ScoreRelation(tuple(map(tuple, inputs[needed].tolist())), coefficients)
    return found if attempt(graph, found) else None


def _without_lone_atoms(scores: list[Sum]) -> Indices:
    """The places of the scores that may cancel. One cannot if it alone has some atom."""
    rows = list(range(len(scores)))
    while True:
        spend(sum(len(scores[row]) for row in rows))
        counts = Counter(atom for row in rows for atom, _ in scores[row])
        kept = [row for row in rows if all(counts[atom] > 1 for atom, _ in scores[row])]
        if len(kept) == len(rows):
            return np.array(rows, np.int64)
        rows = kept


def _sketch(scores: list[Sum], prime: int) -> Indices:
    """Residues [score, trial], with a random number for each atom in each trial. They keep every relation."""
    atoms = sorted({atom for score in scores for atom, _ in score})
    trials = min(len(scores), len(atoms)) + 1
    spend(trials * (len(atoms) + sum(map(len, scores)) // 16))
    numbers = np.random.default_rng(0).integers(0, prime, (len(atoms), trials))
    places = {atom: place for place, atom in enumerate(atoms)}
    sketch = np.zeros((len(scores), trials), np.int64)
    for row, score in enumerate(scores):
        coefficients = residues_of(np.array([coefficient for _, coefficient in score], object), prime)
        sketch[row] = coefficients @ numbers[[places[atom] for atom, _ in score]] % prime
    return sketch


def _cancelling_coefficients(scores: list[Sum]) -> tuple[int, ...]:
    """Whole numbers, one for each score, with which the scores add up to 0. All are 0 if there are none."""
    if not any(scores):
        return (1,) * len(scores)
    atoms = sorted({atom for score in scores for atom, _ in score})
    spend(len(scores) * len(atoms))
    matrix = np.array([[terms.get(atom, 0) for atom in atoms] for terms in map(dict, scores)], object)
    coefficients = {}
    for found in dependencies(integer_form(matrix)[0], working_primes())[:1]:
        coefficients = dict(zip(found.sources, found.coefficients)) | {found.target: -found.scale}
    return tuple(int(coefficients.get(row, 0)) for row in range(len(scores)))


# Batches of inputs, as arrays [input, patch]. The blank input has template 0 everywhere, and a dot is a 1.


def _fitting(graph: Graph, batches: Iterator[Indices]) -> Iterator[Indices]:
    most = largest_batch(graph)
    return (batch for batch in batches if len(batch) <= most)


def _likely_to_collide(graph: Graph) -> Iterator[Indices]:
    """The smallest batches come first.

    one dot            1 0 0 0 0 0     0 1 0 0 0 0     0 0 0 0 0 1
    shifted stripes    1 0 0 1 0 0     0 1 0 0 1 0     0 0 1 0 0 1
    """
    patches = np.arange(graph.size)
    marked = np.unique([0, 1, graph.size - 1, *_patches_of_siblings(graph)])
    yield (patches == marked[:, None]).astype(np.int64)
    for coordinates, period in product(np.unravel_index(patches, graph.shape), (2, 3, 4)):
        yield (coordinates % period == np.arange(period)[:, None]).astype(np.int64)
    if graph.size <= MAX_LISTED_PATCHES:
        yield (np.arange(2**graph.size)[:, None] >> patches) & 1
        return
    yield _repeated_dots(graph)
    yield from _on_some_patches(graph, COLOURED_PATCHES)
    yield from _all_dots(graph)


def _likely_to_depend(graph: Graph) -> Iterator[Indices]:
    """A small grid is taken whole."""
    if input_count(graph.templates, graph.size) <= MAX_LISTED_INPUTS:
        yield _fewest_dots_first(all_inputs(graph.templates, graph.size))
    else:
        yield from _on_some_patches(graph, SYMBOLIC_PATCHES)
        yield from _all_dots(graph)


def _fewest_dots_first(inputs: Indices) -> Indices:
    order: Indices = np.count_nonzero(inputs, axis=1).argsort(kind="stable")
    return inputs[order]


def _all_dots(graph: Graph) -> Iterator[Indices]:
    """The blank input, and a dot at each patch."""
    if graph.size * graph.sites <= MAX_COLOURED_SITES:
        yield np.eye(graph.size + 1, graph.size, -1, np.int64)


def _on_some_patches(graph: Graph, count: int) -> Iterator[Indices]:
    """All inputs on so many patches: those near the middle, near either end, and spread evenly."""
    if 2**count * graph.sites > MAX_COLOURED_SITES:
        return
    coordinates = np.indices(graph.shape).reshape(len(graph.shape), -1).T
    sides = np.array(graph.shape)
    distances = (np.abs(coordinates - centre).max(axis=1) for centre in (sides // 2, sides - 1, 0))
    blocks = [distance.argsort(kind="stable")[:count] for distance in distances]
    spread = np.unique(np.linspace(0, graph.size - 1, count).astype(np.int64))
    for patches in (*blocks, spread):
        inputs = np.zeros((2 ** len(patches), graph.size), np.int64)
        inputs[:, patches] = all_inputs(2, len(patches))
        yield _fewest_dots_first(inputs)


def _repeated_dots(graph: Graph) -> Indices:
    """A dot near the middle, alone and repeated at a likely stride. A maximum may miss the repeat."""
    middle, last = np.array(graph.shape) // 2, np.array(graph.shape) - 1
    pairs = list(product(range(4), (0, 1, 2, 4)))
    inputs = np.zeros((len(pairs), *graph.shape), np.int64)
    for image, (offset, stride) in zip(inputs, pairs):
        for shift in (offset, offset - stride):
            image[tuple(np.clip(middle + shift, 0, last))] = 1
    return inputs.reshape(len(pairs), -1)


def _patches_of_siblings(graph: Graph) -> Iterator[int]:
    """A patch below each of two sites that are pooled together, as early as any are."""
    pooled = next((node for node in graph.reduces if node.pools), None)
    if pooled is None:
        return
    start = pooled.bounds[np.diff(pooled.bounds).argmax()]
    for site in pooled.members[start : start + 2].tolist():
        while site >= graph.size:
            node = graph.node_at(site)
            begin, end = node.starts[site - node.first : site - node.first + 2]
            site = int(node.reads[begin:end].max(initial=PADDING))
        yield site
