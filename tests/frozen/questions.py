"""The frozen cases, and the questions that they are asked through the public API.

Each line of the `.jsonl` files is a case, with the answers that release 0.2.0 gave. They are a record, so a
better answer is no reason to change one.

| key | |
|---|---|
| `name`, `network` | the case's name, and the network's keys |
| `rows` | a list of patches, the name of a partition, or {"mask": hexadecimal} with bit k for patch k |
| `weights` | a `seed`, the `range` of the integers, and each slot's `shapes` as runs [count, rows, columns] |
| `other`, `tensor` | the second network of `contains`, and the tensor of `realize` and `widths` |
| `options` | more arguments for some questions |
| `answers` | for each question, the fields that were decided. Counts are as in counts.py |
| `sample` | the questions that `make test` asks |
"""

import json
import random
from pathlib import Path

import expressive

FOLDER = Path(__file__).parent


def cases():
    files = [FOLDER / f"{size}.jsonl" for size in ("small", "middle", "image")]
    return [json.loads(line) for file in files for line in file.read_text(encoding="utf-8").splitlines()]


def rows_of(case):
    rows = case["rows"]
    if not isinstance(rows, dict):
        return rows
    mask = int(rows["mask"], 16)
    return [patch for patch in range(mask.bit_length()) if mask & (1 << patch)]


def weights_of(case):
    rng, (low, high) = random.Random(case["weights"]["seed"]), case["weights"]["range"]

    def matrix(rows, columns):
        # Of a generator's methods, only `random` gives the same numbers in every version of Python.
        return [[low + int(rng.random() * (high - low + 1)) for _ in range(columns)] for _ in range(rows)]

    *layers, [output] = [
        [matrix(rows, columns) for count, rows, columns in runs for _ in range(count)]
        for runs in case["weights"]["shapes"]
    ]
    return {"layers": layers, "output": output}


def _bracket(found):
    return {"lower": found.lower, "upper": found.upper, "probable": found.probable and found.probable.value}


def rank(case, **options):
    found = expressive.rank(case["network"], rows_of(case), **options)
    return found, _bracket(found) | {
        "almost_all": found.of == "almost-all",
        "formula": found.formula is not None,
    }


def given_rank(case, **options):
    found = expressive.rank(case["network"], rows_of(case), weights_of(case), **options)
    return found, _bracket(found)


def dimension(case, **options):
    found = expressive.dimension(case["network"], **options)
    return found, _bracket(found)


def universality(case, **options):
    found = expressive.universality(case["network"], **options)
    is_decided = found.universal is not None or found.widths_suffice is not None
    return found if is_decided else None, {
        "universal": found.universal,
        "channels": found.channels,
        "widths_suffice": found.widths_suffice,
        "least_width": found.least_width,
        "formula": found.formula is not None,
    }


def depth(case, **options):
    found = expressive.depth_efficiency(case["network"], **options)
    return found, {
        "efficiency": None if found.efficiency == "unknown" else found.efficiency,
        "shallow_channels": found.shallow_channels,
        "almost_all": found.of == "almost-all",
        "formula": found.formula is not None,
    }


def counterexample(case, **options):
    found = expressive.counterexample(case["network"], **options)
    return found, {
        "box": found.found,
        "alive": found.found and found.shape != "dead",
        "every_patch": bool(found.every_patch),
        "channels": found.twin and max(found.twin.network.channels),
        "shallow_channels": found.hard and found.hard.shallow_channels,
    }


def contains(case, **options):
    found = expressive.contains(case["network"], case["other"], **options)
    fields = {"contains": found.contains, "efficient": found.efficient, "map": found.map is not None}
    return None if found.contains is None else found, fields


def realize(case, **options):
    found = expressive.realize(case["network"], case["tensor"], **options)
    fields = {"realizable": found.realizable} | _by_layer("channels", found.needed or ())
    return None if found.realizable is None else found, fields


def widths(case, **options):
    found = expressive.widths(case["network"], case["tensor"], **options)
    return found, {
        "realizable": found.realizable,
        "channels": found.suggestion and max(found.suggestion.channels),
        **_by_layer("lower", [layer.lower for layer in found.layers]),
        **_by_layer("upper", [layer.upper for layer in found.layers]),
    }


def formula(case, **options):
    """The case's network leaves out the sizes that are symbols."""
    found = expressive.formula(case["network"], rows_of(case), **options)
    return found, {"formula": True, "exact": found.exact, "almost_all": found.of == "almost-all"}


def _by_layer(field, counts):
    return {f"{field}.{layer}": count for layer, count in enumerate(counts)}


# Each returns the result, or None if it proves nothing, and the fields of its answer.
QUESTIONS = {
    question.__name__: question
    for question in (
        *(rank, given_rank, dimension, universality, depth),
        *(counterexample, contains, realize, widths, formula),
    )
}
