"""Evidence that no search wrote, for every rule: all that there is, or some at random.

Nothing here asks whether a rule fits the network. Most items are wrong, and the rule must refuse them.
Each function takes a `Subject` and a few partitions, and yields items.
"""

import json
from fractions import Fraction
from itertools import combinations, product
from math import prod
from pathlib import Path

import flint
import numpy as np

from expressive import Network

from . import adapter
from .subject import WHOLE_ENTRIES, Subject, Trial, rank

PRIME = 2_097_143
GROUPINGS = ("site", "layer", "all")


def _small_weights(subject):
    low, high = subject.rng.choice([(-9, 9), (-2, 5), (-1, 1)])
    weights = subject.weights(lambda: subject.rng.randint(low, high))
    return weights | {"F": subject.random_features()} if subject.rng.random() < 0.2 else weights


def _lines(subject, rows, side):
    """The inputs of a square submatrix."""
    side = min(side, subject.side(rows))
    return {
        key: [list(line) for line in subject.rng.sample(subject.random_inputs(length, 2 * side), side)]
        for key, length in (("row_inputs", len(rows)), ("column_inputs", subject.size - len(rows)))
    }


def closed_forms(subject, partitions):
    """The rules for ranks whose evidence is little more than the rows."""
    for rows in partitions:
        yield {"rule": "counting", "rows": rows}
        yield {"rule": "multisets", "rows": rows}
        for queries in range(3):
            yield {"rule": "queries", "rows": rows, "queries": queries}
        for split, real in product(range(4), (False, True)):
            yield {"rule": "gram", "rows": rows, "split": split, "real": real}
        for grouping, frontier in product(GROUPINGS, (False, True)):
            options = {"grouping": grouping, "frontier": frontier, "transposed": subject.rng.random() < 0.5}
            yield {"rule": "monomials", "rows": rows, **options}


def without_rows(subject, partitions):
    """The rules whose evidence is nothing, or one small choice."""
    for rule in ("scaling", "table", "indicators", "growth"):
        yield {"rule": rule}
    for grouping in (None, *GROUPINGS):
        yield {"rule": "polynomials", "grouping": grouping}
    for form in ("constant", "additive", "maximum", "product", "signed"):
        yield {"rule": "collapse", "form": form}
    for layer in range(len(subject.net.channels)):
        yield {"rule": "decoding", "layer": layer}
        yield {"rule": "coupling", "layer": layer, "family": False}
        yield {"rule": "coupling", "layer": layer, "family": True}


def invariants(subject, partitions):
    rng, patches = subject.rng, range(subject.size)
    subsets = [list(chosen) for size in (1, 2, 3, 4) for chosen in combinations(patches, size)]
    for chosen in [*rng.sample(subsets, min(len(subsets), 6)), list(patches)]:
        yield {"rule": "interaction", "patches": chosen}
    for _ in range(3):
        first = rng.choices(range(subject.templates), k=subject.size)
        swapped, changed, i, j = first[:], first[:], rng.choice(patches), rng.choice(patches)
        swapped[i], swapped[j], changed[i] = first[j], first[i], rng.randrange(subject.templates)
        for second in (swapped, changed, first[::-1]):
            yield {"rule": "collision", "first": first, "second": second}


def cuts(subject, partitions):
    rng, nodes = subject.rng, range(subject.size + _pooling_nodes(subject))

    def some_nodes():
        share = rng.choice([0.3, 0.5, 0.7])
        return [node for node in nodes if rng.random() < share]

    for rows in partitions:
        for _ in range(3):
            yield {"rule": "cut", "rows": rows, "nodes": some_nodes(), "split": None}
            top = rng.choice(nodes[subject.size :])
            split = {"tops": rng.choice([[top], [top, top + 1]]), "second_cut": some_nodes()}
            yield {"rule": "cut", "rows": rows, "nodes": some_nodes(), "split": split}


def _pooling_nodes(subject):
    """In a tree, a matrix of the unshared network reads each node but the root."""
    net = subject.net
    shapes = (
        Subject(net.replace(shared=False)).shapes if net.shared and "layer" not in net else subject.shapes
    )
    return max(sum(map(len, shapes)) - subject.size, 1)


def routings(subject, partitions):
    rng, count = subject.rng, _pooling_nodes(subject)
    for rows in partitions:
        for layer, size in product(range(len(subject.net.channels)), range(1, subject.templates + 2)):
            yield {"rule": "routing", "rows": rows, "layer": layer, "size": size}
        for _ in range(5):
            turns, lifts = (
                rng.choices([1, 1, 2, 2, 3, 4], k=count),
                rng.choices([1, 1, 1, 2, -2, 3, -4], k=count),
            )
            yield {"rule": "routing", "rows": rows, "turns": turns, "lifts": lifts, "blocks": []}


def routings_with_blocks(subject, partitions):
    """A block copies a node over one row patch and one column patch, and is placed at the first nodes."""
    rng, count, first = subject.rng, _pooling_nodes(subject), subject.size
    keys = {"patches": 3, "templates": 4, "pooling": "product", "tree": [[0, 1], 2]}
    for turn, lift in ((2, 1), (3, 1), (1, 2)):
        copy = Subject(Network(**keys, channels=[turn * lift, lift]))
        minor = {"rule": "minor", "of": "scores", "rows": [0], "prime": PRIME}
        minor["weights"] = copy.weights(lambda: rng.randint(1, 99))
        minor["row_inputs"] = [[template] for template in range(turn * lift)]
        minor["column_inputs"] = [list(pair) for pair in product(range(turn), range(lift))]
        tops = rng.choice([[first], [first, first + 1]])
        turns = [turn if first + node in tops else rng.choice([1, 1, 2]) for node in range(count)]
        lifts = [lift if first + node in tops else 1 for node in range(count)]
        blocks = [{"network": copy.keys, "minor": minor, "tops": tops}]
        yield {"rule": "routing", "rows": partitions[0], "turns": turns, "lifts": lifts, "blocks": blocks}


def minors(subject, partitions):
    rng = subject.rng
    for rows in partitions:
        submatrix = {"of": "scores", "rows": rows, "weights": _small_weights(subject)}
        for side in (2, rng.randint(3, 9)):
            lines = _lines(subject, rows, side)
            yield {"rule": "minor", "prime": PRIME, **submatrix, **lines}
            yield {"rule": "ball_minor", "bits": 128, **submatrix, **lines}


def minors_on_templates(subject, partitions):
    rng = subject.rng
    block = [rng.choice([1, 2]) if side % 2 == 0 else 1 for side in subject.net.shape]
    blocks, count = subject.size // prod(block), 2 if subject.size > 4 else 3
    rows = sorted(rng.sample(range(blocks), blocks // 2))
    templates = subject.real_inputs(prod(block), count)
    submatrix = {"of": "templates", "rows": rows, "block": block, "templates": templates}
    sides = [list(map(list, product(range(count), repeat=n))) for n in (len(rows), blocks - len(rows))]
    side = min(rng.randint(2, 4), len(sides[0]))
    submatrix |= {"row_inputs": rng.sample(sides[0], side), "column_inputs": rng.sample(sides[1], side)}
    yield {"rule": "minor", "prime": PRIME, "weights": _small_weights(subject), **submatrix}


def jacobians(subject, partitions):
    rng = subject.rng
    for on_grid in (True, False):
        side = rng.randint(1, min(subject.parameters, 12))
        if on_grid:
            features = subject.one_hot(subject.random_inputs(subject.size, side))
        else:
            features = np.abs(subject.real_inputs(subject.size, side)).tolist()
        yield {
            **{"rule": "minor", "of": "derivatives", "prime": PRIME, "features": features},
            "weights": subject.weights(lambda: rng.randint(1, 999)),
            "columns": rng.sample(range(subject.parameters), len(features)),
            "scores": rng.choices(range(subject.net.outputs), k=len(features)),
        }


def spans(subject, partitions):
    """Each row is said to be a combination of the first few. That is true once they span the others."""
    rows, weights = partitions[0], _small_weights(subject)
    if subject.entries > WHOLE_ENTRIES:
        return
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
        yield {"rule": "span", "rows": rows, "weights": weights, "nodes": None, "root": root}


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
    nodes = [nothing | {"rows": [relation]}] + [nothing] * (subject.size + _pooling_nodes(subject) - 2)
    weights = subject.weights(lambda: rng.randint(-5, 9)) | {"F": features.tolist()}
    yield {"rule": "span", "rows": rows, "weights": weights, "nodes": nodes, "root": nothing}


def kroneckers(subject, partitions):
    """Weights in which few channels are alive, so that the score may be a product."""
    rng = subject.rng
    for rows in partitions:
        weights = subject.weights(lambda: rng.choice([0, 0, 1, 2, 3]))
        inputs = rng.choices([-1, -1, -1, 0, 1], k=subject.size)
        for blocks in (1, 2):
            lines = [list(range(rng.choice([1, 2, 2, 3]))) for _ in range(blocks)]
            options = {"inputs": inputs, "letters": 2, "minors": [[line, line] for line in lines]}
            yield {"rule": "kronecker", "rows": rows, "prime": PRIME, "weights": weights, **options}


def comparisons(subject, partitions):
    """One row patch and one column patch vary, under sparse weights with a few powers of the large number."""
    rng = subject.rng
    for rows in partitions:
        columns = [patch for patch in range(subject.size) if patch not in rows]
        if not (rows and columns):
            continue
        terms = [
            [
                [matrix, out, column, rng.choice([1, 1, 2, -1]), rng.choice([0, 0, 1, 2])]
                for matrix, shape in enumerate(slot)
                for out, column in np.ndindex(shape)
                if rng.random() < 0.6
            ]
            for slot in subject.shapes
        ]
        yield {
            **{"rule": "triangular", "rows": rows, "weights": terms, "background": [0] * subject.size},
            "alphabets": [[[[0, template]] for template in range(1, subject.templates)]],
            "digits": [[[[rng.choice(rows)], 0], [[rng.choice(columns)], 0]]],
        }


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

    lines = _lines(subject, rows, 2)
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


def lookups(subject, partitions):
    rng = subject.rng
    for _ in range(10):
        on, off = rng.choice([(1, 0), (1, 0), (0, 1), (1, -1), (2, 1)])
        steps = [
            {"method": rng.choice(["add", "kink", "and", "and", "corners"]), "on": on, "off": off}
            | {"tap": rng.choice([None, None, None, 0, 1]), "position": rng.choice([None, None, None, 0, 1])}
            for _ in subject.net.channels
        ]
        yield {"rule": "lookup", "steps": steps}


def spannings(subject, partitions):
    yield {"rule": "spanning", "weights": None, "channels": None, "prime": PRIME}
    if subject.entries <= 9 and "groups" not in subject.keys and "layer" not in subject.keys:
        wide = Subject(subject.net.replace(channels=subject.entries + 2, outputs=subject.entries))
        options = {"weights": wide.weights(lambda: subject.rng.randint(-9, 9)), "prime": PRIME}
        yield {"rule": "spanning", "channels": list(wide.net.channels), **options}


def nested(subject, partitions):
    """The rules that hand evidence on to another network."""
    rng, layers = subject.rng, len(subject.net.channels)
    for rows in partitions:
        upper = [{"rule": "counting", "rows": rows}, *cuts(subject, [rows])]
        diagonal = {"rule": "routing", "rows": rows, "layer": 0, "size": 2}
        lower = [diagonal, *minors(subject, [rows]), *comparisons(subject, [rows])]
        for inner in (upper[0], rng.choice(upper), diagonal):
            before = {"network": subject.net.replace(output_activation=None).describe(), "evidence": [inner]}
            yield {"rule": "activated", "rows": rows, "before": before}
        for limit, scale in (("relu", 1), ("linear", -1), ("relu", -1), ("linear", 1)):
            inside = {
                "network": adapter.limit_of(subject.net, [limit] * layers),
                "evidence": [rng.choice(lower)],
            }
            yield {"rule": "limit", "limit": inside, "scales": [scale] * len(subject.shapes)}
        for side in (2, 3, 4):
            submatrix = [list(range(side)), list(range(side)), PRIME]
            options = {"layer": rng.randrange(layers), "channels": rng.choice([1, 2]), "submatrix": submatrix}
            yield {
                "rule": "narrow",
                "rows": rows,
                "bounds": [rng.choice([upper[0], rng.choice(upper)])],
                **options,
            }


def maps_of_weights(subject, partitions, other):
    """Each slot of one network takes the matrices of the same slot of the other, tap for tap."""
    kernel = subject.rng.choice([subject.net, other]).get("kernel", 1)
    taps = list(range(kernel ** len(subject.net.shape))) if isinstance(kernel, int) else [0]
    last = len(subject.shapes) - 1
    places = [[[slot, None, [0] if slot == last else taps, 0, 0, 1]] for slot in range(last + 1)]
    embedded = {"rule": "embed", "places": places, "patches": None, "rows": None}
    yield embedded | {"inner": {"network": other.describe(), "evidence": []}}
    inner = Subject(other)
    for item in minors(inner, partitions[:1]):
        order = subject.rng.choice([None, None, list(range(subject.size))[::-1]])
        rows = item["rows"] if order is None else sorted(order[patch] for patch in item["rows"])
        inside = {"network": other.describe(), "evidence": [item]}
        yield embedded | {"inner": inside, "patches": order, "rows": rows}


MAKERS = [
    *(closed_forms, without_rows, invariants, cuts, routings, minors, minors_on_templates, jacobians, spans),
    *(kroneckers, comparisons, listed_boxes, regular_boxes, lookups, spannings, nested),
    *(routings_with_blocks, reduced_spans),
]


def close_calls():
    """Networks with one item each, on which a rule that lacks a hypothesis, or miscounts, gives a false fact.

    Each was found by planting such a fault. Random evidence seldom comes so close.
    They are stored in version 2 of the format, so they also pass through the migration.
    """
    lines = (Path(__file__).parent / "close_calls.jsonl").read_text(encoding="utf-8").splitlines()
    calls = (adapter.from_version_2(call["network"], call["item"]) for call in map(json.loads, lines))
    return [(Network(**network), item) for network, item in filter(None, calls)]


def items(subject, partitions, relatives):
    """`relatives` are networks on the same inputs."""
    for maker in MAKERS:
        yield from maker(subject, partitions)
    for other in relatives:
        yield from maps_of_weights(subject, partitions, other)
