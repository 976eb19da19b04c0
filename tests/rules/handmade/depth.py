"""Evidence for families and boxes."""

from fractions import Fraction
from itertools import product
from math import prod

import flint

from ..family import has_head
from ..subject import Trial, rank
from .parts import square_lines

COPY, COPY_TWO, SWAP_TWO, BIT = [[1, 0]], [[1, 0, 0], [0, 1, 0]], [[0, 1, 0], [1, 0, 0]], [[0, 1, 0]]
# The first matrix, the row that makes a test of a window, and a gauge. Each is right for some pooling.
TESTS = [
    *((entry, [1, 1, 0], [1, 0]) for entry in (COPY_TWO, SWAP_TWO)),
    *((entry, [1, 1, 0], [-1, 2]) for entry in (COPY_TWO, SWAP_TWO)),
    *((entry, [3, 3, 0], ["-1/3", 2]) for entry in (COPY_TWO, SWAP_TWO)),
    *((entry, [-1, 1], gauge) for entry in (BIT, [[1, 0, 0]]) for gauge in ([1, 0], [-1, 1])),
    (BIT, [2, 0], [1, 1]),
]


def families(subject, partitions):
    yield {"rule": "family", "tests": None}
    for tests in (*_in_windows(subject), *_in_sequence(subject.rng)):
        yield {"rule": "family", "tests": tests}


def _in_windows(subject):
    """The tests are in layer 0 or 1. Without a head, the copies of the cell take two more steps."""
    layers = len(subject.net.channels)
    for (entry, row, gauge), layer, lone in product(TESTS, range(min(layers, 2)), (0, 1)):
        *carriers, test = entry, *[COPY if len(entry) == 1 else COPY_TWO] * layer
        above = layers - layer - 1 + (0 if has_head(subject.keys) else 2)
        steps = [{"row": each, "gauge": gauge} for each in [row, *COPY * above][:above]]
        unbounded = gauge == [1, 1]
        bits = {"fillers": [0, 0] if unbounded else [0, 1], "lone": lone}
        matrices = {"carriers": carriers, "first": test, "others": test}
        yield {"kind": "in_windows", **matrices, **bits, "steps": steps, "unbounded": unbounded}


def _in_sequence(rng):
    """The first layer hands on two channels, and the second pools them with two functions of its patch."""
    for on_patches in product([COPY_TWO, SWAP_TWO], repeat=2):
        layers = [list(pair) for pair in zip([COPY * 2, COPY_TWO], on_patches)]
        yield {"kind": "in_sequence", "start": 1, "layers": layers, "read": [1, 1], "gauge": [1, 0]}
    bits = rng.choice([BIT, [[1, 0, 0]]])
    layers = [[[[2, 0], [1, 0]], bits * 2], [COPY_TWO, [*bits, [0, 0, 0]]]]
    yield {"kind": "in_sequence", "start": 0, "layers": layers, "read": [1, -1], "gauge": [-1, 1]}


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
        options = {"count_rows": True, "changes": rng.choice([changes, []])}
        listed = {"kind": "listed", "rows": rows, **lines, "inverse": inverse, **options}
        yield {"rule": "box", "lower": moved(-radius), "upper": moved(radius), "shape": listed}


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


def ladders(subject, partitions):
    """Template d gives about d + 1 in the first layer, and any later weight is about 1."""
    width = Fraction(1, subject.rng.choice([3, 30, 300]))

    def corner(shift):
        first = {
            "fill": str(1 + shift),
            "set": [[None, d, str(d + 1 + shift)] for d in range(subject.templates)],
        }
        *later, output = [{"fill": str(1 + shift), "set": []}] * (len(subject.shapes) - 1)
        return {"layers": [[first], *([matrix] for matrix in later)], "output": output}

    for shape in ("order", "additive"):
        yield {"rule": "box", "shape": shape, "lower": corner(0), "upper": corner(width)}


MAKERS = [families, listed_boxes, regular_boxes, ladders]
