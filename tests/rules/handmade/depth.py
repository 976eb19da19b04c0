"""Evidence for families and boxes."""

from fractions import Fraction
from math import prod

import flint

from ..subject import Trial, rank
from .parts import square_lines


def families(subject, partitions):
    yield {"rule": "growth"}
    for form in ("constant", "additive", "maximum", "product", "signed"):
        yield {"rule": "collapse", "form": form}
    for layer in range(len(subject.net.channels)):
        yield {"rule": "coupling", "layer": layer, "family": False}
        yield {"rule": "coupling", "layer": layer, "family": True}


def listed_boxes(subject, partitions):
    """A small box and a large one around random weights, with the inverse of a minor at the centre."""
    rng, rows = subject.rng, partitions[0]
    if subject.entries > 32 or not 0 < len(rows) < subject.size:
        return
    centre = [rng.choice([-1, 1, 1, 1]) * rng.randint(1, 99) for _ in range(subject.parameters)]

    tiny = Fraction(1, 10**9)
    if rng.random() < 0.3:  # At one corner of the small box, the whole output map is then 0.
        centre[-prod(subject.shapes[-1][0]) :] = [tiny] * prod(subject.shapes[-1][0])

    def moved(step):
        numbers = (str(number + step) for number in centre)
        return subject.weights(numbers.__next__)

    lines = square_lines(subject, rows, 2)
    minor = Trial(subject, moved(0)).matrix(rows, *map(subject.one_hot, lines.values()))
    if any(isinstance(entry, flint.arb) for entry in minor.flat) or rank(minor) < len(minor):
        lines, inverse = {"row_inputs": [], "column_inputs": []}, []
    else:
        inverse = [list(map(str, line)) for line in flint.fmpq_mat(minor.tolist()).inv().tolist()]
    first = rng.choices(range(subject.templates), k=subject.size)
    changes = [[first, [(first[0] + 1) % subject.templates, *first[1:]]]]
    for radius in (tiny, rng.choice([1, 10, 40])):
        box = {"lower": moved(-radius), "upper": moved(radius), "inverse": inverse, **lines}
        options = {"count_rows": True, "changes": rng.choice([changes, []])}
        yield {"rule": "box", "shape": "listed", "rows": rows, **box, **options}


def regular_boxes(subject, partitions):
    """Every weight of an entry lies in one interval. Channel 0 or template 0 may have another."""
    rng = subject.rng
    for shape in ("dead", "additive", "product", "order", "pattern"):
        corners = [], []
        for slot in range(len(subject.shapes)):
            usual = -2 if shape == "product" or (shape == "dead" and slot == 0) else rng.choice([3, 3, 3, -2])
            places = [[0, None]] if shape == "product" else rng.choice([[], [[None, 0]]])
            special = -4 if shape == "dead" else 1
            if rng.random() < 0.15:
                usual, special = rng.choice([(-usual, special), (usual, -special)])
            for end, corner in enumerate(corners):
                corner.append({"fill": usual + end, "set": [[*at, special + end] for at in places]})
        lower, upper = (
            {"layers": [[matrix] for matrix in each[:-1]], "output": each[-1]} for each in corners
        )
        yield {"rule": "box", "shape": shape, "lower": lower, "upper": upper}


MAKERS = [families, listed_boxes, regular_boxes]
