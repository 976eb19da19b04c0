"""A square submatrix that is non-singular modulo a prime bounds a rank by its side. See proofs/minor.md.

The matrix is `of` the scores on the grid, of the scores on given templates, or of the scores' derivatives.
"""

from itertools import product
from math import prod
from operator import mul
from typing import Any

from ..core.batches import Batch
from ..core.chain import is_circuit
from ..core.facts import DimensionAtLeast, Fact, RankAtLeast, RealDimensionAtLeast, TemplateRankAtLeast
from ..core.gradients import derivative_rows
from ..core.graph import Net
from ..core.meter import spend
from ..core.reader import Number, indices, integer, items, number, require
from ..core.tables import Inputs, score_rows
from ..core.vectors import read_prime
from ..core.weights import Weights

Matrix = list[Batch]  # Row by row.
Submatrix = tuple[frozenset[int], Inputs, Inputs, Fact]


def replay(net: Net, evidence: Any) -> list[Fact]:
    prime, weights = read_prime(evidence["prime"]), Weights(net, evidence["weights"])
    matrix, fact = (_of_derivatives if evidence["of"] == "derivatives" else _of_scores)(
        weights, prime, evidence
    )
    # The numerators of a row are a multiple of it, so they have the same rank.
    numerators = [row.values for row in matrix]
    require(
        not matrix or matrix[0].numbers.vectors.is_nonsingular(numerators, prime), "the minor is singular"
    )
    return [fact]


def _of_scores(weights: Weights, prime: int, evidence: Any) -> tuple[Matrix, Fact]:
    rows, left, right, fact = submatrix_of(weights, evidence)
    return score_rows(weights, rows, left, right, prime), fact


def submatrix_of(weights: Weights, evidence: Any) -> Submatrix:
    """The row patches, the inputs of each side, and what follows if their scores are non-singular."""
    if evidence["of"] == "templates":
        return _on_templates(weights, evidence)
    require(evidence["of"] == "scores", "unknown matrix")
    net, rows = weights.net, weights.net.rows(evidence["rows"])
    left, right = _read_inputs(evidence, net.templates, len(rows), net.size - len(rows))
    return rows, left, right, RankAtLeast(len(left), rows, evidence["weights"])


def _on_templates(weights: Weights, evidence: Any) -> Submatrix:
    """Each cell of each template becomes a row of F, so that a patch's input is again the index of a row."""
    net, block = weights.net, evidence["block"]
    grid, rows, templates = read_grid(net, evidence)
    columns = set(range(prod(grid))) - rows
    left, right = _read_inputs(evidence, len(templates), len(rows), len(columns))
    cells = [cell for template in templates for cell in template]
    spend(20 * len(cells) * net.templates**2 + 4 * (len(left) + 2) * net.size)
    weights.features = [[sum(map(mul, cell, column)) for column in zip(*weights.features)] for cell in cells]

    places = []  # Each patch's block, and its cell in that block.
    for patch in product(*map(range, net.shape)):
        outer = inner = 0
        for at, size, count in zip(patch, block, grid):
            outer, inner = outer * count + at // size, inner * size + at % size
        places.append((outer, inner))

    def on_patches(inputs: Inputs, blocks: list[int]) -> Inputs:
        shown = (dict(zip(blocks, line)) for line in inputs)
        return [
            [line[outer] * prod(block) + cell for outer, cell in places if outer in line] for line in shown
        ]

    patches = frozenset(patch for patch, (outer, _) in enumerate(places) if outer in rows)
    fact = TemplateRankAtLeast(len(left), rows, evidence["weights"], block, evidence["templates"])
    return patches, on_patches(left, sorted(rows)), on_patches(right, sorted(columns)), fact


def _of_derivatives(weights: Weights, prime: int, evidence: Any) -> tuple[Matrix, Fact]:
    net = weights.net
    require(net.is_polynomial, "the network is not polynomial")
    require("F" not in evidence["weights"], "F is not among the weights that vary")
    varied = indices(evidence["columns"], net.parameters)
    scores = indices(evidence["scores"], net.outputs, len(varied))
    inputs = [
        [indices(patch, 2**24, net.templates) for patch in items(given, net.size)]
        for given in items(evidence["features"], len(varied))
    ]
    on_grid = all(sum(patch) == 1 for given in inputs for patch in given)
    # Only a circuit is linear in each patch, so that any input is a mixture of templates.
    fact = DimensionAtLeast if on_grid or is_circuit(net) else RealDimensionAtLeast
    return derivative_rows(weights, prime, inputs, scores, varied), fact(len(varied))


def _read_inputs(evidence: Any, templates: int, height: int, width: int) -> tuple[Inputs, Inputs]:
    left = [indices(line, templates, height) for line in items(evidence["row_inputs"])]
    return left, [indices(line, templates, width) for line in items(evidence["column_inputs"], len(left))]


def read_grid(net: Net, data: Any) -> tuple[list[int], frozenset[int], list[list[list[Number]]]]:
    """The number of blocks along each axis, the row blocks, and the templates."""
    block = [integer(size, 1) for size in items(data["block"], len(net.shape))]
    require(all(side % size == 0 for side, size in zip(net.shape, block)), "the blocks do not tile the input")
    grid = [side // size for side, size in zip(net.shape, block)]
    rows = net.rows(data["rows"])
    require(all(row < prod(grid) for row in rows), "a row block is out of range")
    templates = [
        [list(map(number, items(cell, net.templates))) for cell in items(template, prod(block))]
        for template in items(data["templates"])
    ]
    require(templates, "there are no templates")
    return grid, rows, templates
