"""The manual's table of what is decided agrees with the answers."""

import tomllib
from pathlib import Path

import pytest

import expressive

ROOT = Path(__file__).parent.parent
IMAGE = {"patches": "8x8", "templates": 3, "channels": 4}
SEQUENCE = {"patches": 12, "templates": 3, "channels": 4, "layers": 2}
TREES = [[[[0, 1], [2, 3]], [[4, 5], [6, 7]]], [[[0, 2], [1, 3]], [[4, 6], [5, 7]]]]
EXAMPLES = {
    "1×1 kernels, product pooling": IMAGE | {"pooling": "product"},
    "1×1 kernels, ReLU, max pooling": IMAGE | {"pooling": "max"},
    "1×1 kernels, ReLU, average pooling": IMAGE | {"pooling": "average"},
    "padded 3×3 kernels, product pooling": IMAGE | {"pooling": "product", "kernel": 3},
    "padded 3×3 kernels, ReLU, max pooling": IMAGE | {"pooling": "max", "kernel": 3},
    "padded 3×3 kernels, ReLU, average pooling": IMAGE | {"pooling": "average", "kernel": 3},
    "a residual block under a final average": tomllib.loads((ROOT / "examples/residual.toml").read_text()),
    "a squared circuit": IMAGE | {"pooling": "product", "output_activation": "z**2"},
    "one pooled recurrent layer, product pooling": SEQUENCE
    | {"kind": "rnn", "pooling": "product", "layers": 1},
    "one pooled recurrent layer, ReLU, max pooling": SEQUENCE
    | {"kind": "rnn", "pooling": "max", "layers": 1},
    "deep pooled recurrent, product pooling": SEQUENCE | {"kind": "rnn", "pooling": "product"},
    "deep pooled recurrent, ReLU, max pooling": SEQUENCE | {"kind": "rnn", "pooling": "max"},
    "attention with positions, L layers": SEQUENCE | {"kind": "attention"},
    "a graph network, product pooling": SEQUENCE
    | {"kind": "gnn", "pooling": "product", "edges": [[i, i + 1] for i in range(11)]},
    "mixed trees, product pooling": IMAGE | {"patches": 8, "pooling": "product", "trees": TREES},
}
WORDS = {True: "yes", False: "no", None: "unknown"}


def table():
    page = (ROOT / "docs/architectures.md").read_text(encoding="utf-8")
    section = page.split("## What is decided")[1].split("##")[0]
    lines = [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line] for line in lines[2:]]


def has_formula(network):
    try:
        expressive.formula(network, "left-right")
    except expressive.ExpressiveError:
        return False
    return True


@pytest.mark.parametrize(("name", "unshared", "shared", "growth", "at_this_size", "formula"), table())
def test_a_row_of_the_table_is_true(name, unshared, shared, growth, at_this_size, formula):
    network = EXAMPLES[name]
    for is_shared, cell in ((False, unshared), (True, shared)):
        if cell:
            assert WORDS[expressive.universality(network, shared=is_shared).universal] == cell.split(",")[0]
    depth = expressive.depth_efficiency(network)
    assert depth.efficiency == growth.split(",")[0]
    assert (depth.rank_growth == "polynomial") == ("polynomial" in growth)
    assert (depth.at_this_size or "unknown") == at_this_size
    assert WORDS[has_formula(network)] == formula
