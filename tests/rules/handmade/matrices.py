"""Evidence for the rules that compute a matrix: minors, spans and tiles."""

from itertools import product
from math import prod

import flint
import numpy as np

from ..subject import WHOLE_ENTRIES, Subject, Trial
from .parts import PRIME, pooling_nodes, small_weights, square_lines

MODULO = {"kind": "modulo", "prime": PRIME}
BALLS = {"kind": "balls", "bits": 128}


def minor(kind, arithmetic=MODULO, **fields):
    return {"rule": "minor", "matrix": {"kind": kind, **fields}, "arithmetic": arithmetic}


def minors(subject, partitions):
    rng = subject.rng
    for rows in partitions:
        weights = small_weights(subject)
        for side in (2, rng.randint(3, 9)):
            lines = square_lines(subject, rows, side)
            for arithmetic in (MODULO, BALLS):
                yield minor("scores", arithmetic, weights=weights, rows=rows, **lines)


def minors_on_a_background(subject, partitions):
    rng = subject.rng
    for rows in partitions:
        free = sorted(rng.sample(range(subject.size), subject.size - rng.randint(0, 1)))
        lengths = {"row_inputs": len(set(free) & set(rows)), "column_inputs": len(set(free) - set(rows))}
        side = rng.randint(1, 3)
        lines = {
            name: [[rng.randrange(subject.templates) for _ in range(length)] for _ in range(side)]
            for name, length in lengths.items()
        }
        fields = dict(weights=small_weights(subject), rows=rows, free=free, **lines)
        yield minor("background", rng.choice([MODULO, BALLS]), background=subject.templates - 1, **fields)


def minors_on_templates(subject, partitions):
    rng = subject.rng
    block = [rng.choice([1, 2]) if side % 2 == 0 else 1 for side in subject.net.shape]
    blocks, count = subject.size // prod(block), 2 if subject.size > 4 else 3
    rows = sorted(rng.sample(range(blocks), blocks // 2))
    templates = {"block": block, "values": subject.real_inputs(prod(block), count)}
    sides = [list(map(list, product(range(count), repeat=n))) for n in (len(rows), blocks - len(rows))]
    side = min(rng.randint(2, 4), len(sides[0]))
    lines = {"row_inputs": rng.sample(sides[0], side), "column_inputs": rng.sample(sides[1], side)}
    yield minor("templates", weights=small_weights(subject), rows=rows, templates=templates, **lines)


def jacobians(subject, partitions):
    rng = subject.rng
    for on_grid in (True, False):
        side = rng.randint(1, min(subject.parameters, 12))
        if on_grid:
            features = subject.one_hot(subject.random_inputs(subject.size, side))
        else:
            features = np.abs(subject.real_inputs(subject.size, side)).tolist()
        yield minor(
            "derivatives",
            features=features,
            weights=subject.weights(lambda: rng.randint(1, 999)),
            varied=rng.sample(range(subject.parameters), len(features)),
            scores=rng.choices(range(subject.net.outputs), k=len(features)),
        )


def spannings(subject, partitions):
    yield minor("positive_score", None)
    if subject.entries <= 9 and "groups" not in subject.keys and "layer" not in subject.keys:
        wide = Subject(subject.net.replace(channels=subject.entries + 2, outputs=subject.entries))
        yield minor("all_scores", network=wide.keys, weights=wide.weights(lambda: subject.rng.randint(-9, 9)))


def spans(subject, partitions):
    """Each row is said to be a combination of the first few. That is true once they span the others."""
    if subject.entries > WHOLE_ENTRIES:
        return
    for rows in partitions:
        yield from _spans(subject, rows, small_weights(subject))


def _spans(subject, rows, weights):
    tensor = np.moveaxis(Trial(subject, weights).tensor, rows, range(len(rows)))
    matrix = tensor.reshape(subject.templates ** len(rows), -1)
    if any(isinstance(entry, flint.arb) for entry in matrix.flat):
        return
    reduced, count = flint.fmpq_mat(matrix.T.tolist()).rref()
    basis = [next(k for k, entry in enumerate(line) if entry) for line in reduced.tolist()[:count]]
    for kept in (count, max(count - 1, 0)):
        relations = [
            {"target": row, "sources": basis[:kept], "scale": 1}
            | {"coefficients": [str(reduced[k, row]) for k in range(kept)]}
            for row in range(len(matrix))
            if row not in basis[:kept]
        ]
        root = {"rows": relations, "columns": []}
        yield {
            "rule": "span",
            "rows": rows,
            "weights": weights,
            "blocks": None,
            "root": root,
            "rank": str(kept),
        }


def reduced_spans(subject, partitions):
    """The last template's features are a combination of the others, and patch 0 drops its line for that."""
    rng, last, rows = subject.rng, subject.templates - 1, partitions[0]
    coefficients = rng.choice([[1, 0], [2, 0], [-1, 0], [2, -1], [-1, 2]])[:last]
    if len(coefficients) != last or 0 not in rows:
        return
    features = np.eye(subject.templates, dtype=int)
    features[last] = np.array(coefficients, dtype=int) @ features[:last]
    relation = {"target": last, "sources": list(range(last)), "scale": 1, "coefficients": coefficients}
    nothing = {"rows": [], "columns": []}
    blocks = [nothing | {"rows": [relation]}] + [nothing] * (subject.size + pooling_nodes(subject) - 2)
    weights = subject.weights(lambda: rng.randint(-5, 9)) | {"F": features.tolist()}
    left = min(last * subject.templates ** (len(rows) - 1), subject.templates ** (subject.size - len(rows)))
    for rank in {left, max(left - 1, 0)}:
        yield {
            "rule": "span",
            "rows": rows,
            "weights": weights,
            "blocks": blocks,
            "root": nothing,
            "rank": str(rank),
        }


def tiles(subject, partitions):
    """Weights in which few channels are alive, so that the score may be a product, or have two values."""
    rng = subject.rng

    def variable(patches):
        first = [0] * len(patches)
        return [patches, [first, *([rng.randrange(2) for _ in patches] for _ in range(2))]]

    for rows in partitions:
        columns = [patch for patch in range(subject.size) if patch not in rows]
        pairs = list(zip(rng.sample(list(rows), len(rows)), rng.sample(columns, len(columns))))
        for way, values in (("factors", [0, 0, 1, 2, 3]), ("flags", [-2, -1, 0, 0, 1, 1])):
            chosen = pairs[: rng.randint(1, 3)]
            yield {
                "rule": "tiles",
                "rows": rows,
                "prime": PRIME,
                "weights": subject.weights(lambda values=values: rng.choice(values)),
                "inputs": {
                    "background": rng.choices([0, 1], k=subject.size),
                    "variables": [variable([patch]) for pair in chosen for patch in pair],
                },
                "combined_as": way,
            }


MAKERS = [
    minors,
    minors_on_a_background,
    minors_on_templates,
    jacobians,
    spannings,
    spans,
    reduced_spans,
    tiles,
]
