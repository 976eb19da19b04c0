"""Claims and formulas about named cells, and about layer lists that read the position before."""

import copy
import json
import random
import shlex

import brute
import flint
import numpy as np
import pytest
import sympy

import expressive
from expressive import ExpressiveError, Network, checker
from expressive.checker.description.architectures.layer_list import INPUT
from expressive.checker.description.architectures.table import CELLS

BOUND = "rank <= r0 + 1"
SSM = {"kind": "rnn", "cell": "ssm", "layers": 1, "rows": "left-right"}
EVERY = {"patches": "2..", "templates": "1..", "channels": "1..", "quantifier": "all", "workers": 1}
AFFINE = [
    {},
    {"bias": True},
    {"bias": True, "shared": False},
    {"output_bias": True},
    {"cell": "elman", "activation": "2*z + 1"},
]


def generic_rank(net, rows):
    rng = random.Random(0)
    return brute.rank(net, brute.random_weights(rng, net, lambda: rng.randint(-99, 99)), rows)


@pytest.mark.parametrize("keys", AFFINE)
def test_one_affine_layer_has_the_bound_at_all_sizes(keys):
    found = expressive.verify(BOUND, **SSM | EVERY | keys)
    assert (found.verdict, found.sizes) == ("holds", "all")
    checked = checker.check(found.certificate())
    sentence = checked.statement.splitlines()[-1]
    hypotheses = ["layers 1,", "rows left-right", f"cell {keys.get('cell', 'ssm')}", *keys]
    assert checked.valid and all(word in sentence for word in hypotheses)


@pytest.mark.parametrize("keys", AFFINE[:4])
def test_an_ssm_layer_reaches_the_bound(keys):
    for width in (1, 2):
        net = Network(kind="rnn", cell="ssm", patches=4, templates=3, channels=width, **keys)
        assert generic_rank(net, (0, 1)) == width + 1


@pytest.mark.parametrize(
    "keys",
    [
        *AFFINE,
        {"layers": 2},
        {"layers": 2, "patches": 4, "bias": True},
        {"patches": 4, "rows": "even-odd", "shared": False},
        {"cell": "elman", "activation": "z**2"},
        {"cell": "elman", "activation": "z**2", "patches": 2},
        {"cell": "pooled", "pooling": "product", "output_bias": True},
    ],
)
def test_a_formula_brackets_brute_force(keys):
    keys = SSM | keys
    found, rows = expressive.formula(**keys), keys.pop("rows")
    for size, templates, width in ((2, 5, 1), (3, 4, 2), (5, 2, 2)):
        net = Network(**{"patches": size} | keys, templates=templates, channels=width)
        if templates**net.size > 256:
            continue
        sizes = {"N": net.size, "M": templates, "r": width}
        sizes = {sympy.Symbol(name): sympy.Integer(value) for name, value in sizes.items()}
        rank = generic_rank(net, range(net.size // 2) if rows == "left-right" else range(0, net.size, 2))
        assert found.lower.xreplace(sizes) <= rank <= found.upper.xreplace(sizes)


def test_the_formula_of_an_ssm_layer():
    N, M, r = sympy.symbols("N M r")
    assert expressive.formula(**SSM).upper == sympy.Min(M ** sympy.floor(N / 2), r + 1)


@pytest.mark.parametrize("cell", sorted(CELLS.keys() - {"pooled"}))
def test_the_state_of_a_cell_is_tables_of_the_layers_width(cell):
    """The bound for all sizes counts r0 numbers for each table that is read at the step before."""
    [layer] = Network(kind="rnn", cell=cell, patches=2, templates=5, channels=3).architecture.cells
    for table in layer.tables:
        assert table.is_pointwise and table.channels == 3 and table.feed.join in (None, "sum", "product")
        assert (INPUT, True) not in zip(table.feed.sources, table.feed.steps_back)


@pytest.mark.parametrize("layers", [2, "1.."])
def test_two_layers_escape_in_the_smallest_case(layers):
    """No smaller case can fail: with 2 templates, 2 patches have rank at most 2."""
    found = expressive.verify(BOUND, **SSM | EVERY | {"layers": layers, "templates": "3..", "channels": 1})
    net, weights = found.counterexample.network, found.counterexample.weights
    assert (net.cell, net.size, net.templates, net.channels) == ("ssm", 2, 3, (1, 1))
    assert brute.rank(net, weights.describe(), (0,)) == 3


@pytest.mark.parametrize("cell", ["elman", "gru", "lstm"])
def test_a_smooth_cell_is_refuted_with_its_weights(cell):
    found = expressive.verify(BOUND, **SSM | EVERY | {"cell": cell, "templates": "3.."})
    net, weights = found.counterexample.network, found.counterexample.weights
    assert (net.cell, net.size, net.channels) == (cell, 2, (1,))
    first, second = np.divmod(np.arange(9), 3)
    templates = np.eye(3, dtype=int).astype(object)
    with flint.ctx.workprec(600):
        balls = brute.Pass(net, weights.describe()).raw_scores([templates[first], templates[second]])
        assert not flint.arb_mat(3, 3, list(balls)).det().contains(0)


def test_the_certificate_proves_nothing_of_another_family():
    """This claim is a fact word for word, so no step of arithmetic can fail in the theorem's place."""
    found = expressive.verify("best_rank <= r0 + 1", **SSM | EVERY)
    certificate = json.loads(json.dumps(found.certificate()))
    [proof] = certificate["statement"]["families"]
    family, network = proof["family"], proof["family"]["network"]
    networks = [
        {"cell": "gru"},
        {"cell": "lstm"},
        {"cell": "elman"},
        {"cell": "elman", "activation": "z**2"},
        {"cell": "pooled", "pooling": "max"},
        {"output_activation": "z**2"},
    ]
    families = [
        *({"network": network | each} for each in networks),
        {"layers": [2, 2], "network": network | {"channels": [1, 1]}},
        *({"layers": layers} for layers in ([1, None], [1, 2], [2, 2])),
        *({"rows": rows} for rows in ("even-odd", "all", "repeat:1100")),
    ]

    def is_valid_beside_it(change):
        altered = copy.deepcopy(certificate)
        altered["statement"]["families"].append(proof | change)
        return checker.check(altered).valid

    assert is_valid_beside_it({"family": family | {"network": network | {"bias": True}}})
    for change in [{"claim": "best_rank <= r0"}, *({"family": family | each} for each in families)]:
        assert not is_valid_beside_it(change), change


@pytest.mark.parametrize(
    ("name", "case", "other"),
    [
        ("best_rank(cell=ssm)", {"pooling": "product"}, {"cell": "ssm"}),
        ("best_rank(cell=ssm)", {"cell": "elman", "activation": "relu"}, {"cell": "ssm"}),
        (
            "best_rank(cell=elman)",
            {"pooling": "product", "activation": "z**2"},
            {"cell": "elman", "activation": "z**2"},
        ),
        ("best_rank(cell=pooled, pooling=product)", {"cell": "ssm"}, {"pooling": "product"}),
        ("best_rank(layers=2)", {"cell": "ssm"}, {"cell": "ssm", "layers": 2}),
        ("best_rank(named)", {"cell": "elman"}, {"cell": "ssm", "layers": 2}),
    ],
)
def test_a_name_is_about_the_cell_that_it_says(name, case, other):
    keys = {"kind": "rnn", "patches": 4, "templates": 2, "channels": 1}
    rank = generic_rank(Network(**keys | other), (0, 1))
    networks = {"named": {"kind": "rnn"} | other} if "named" in name else None
    found = expressive.verify(
        f"{name} == {rank}", **keys | case, rows="left-right", networks=networks, workers=1
    )
    assert found.verdict == "holds"


def test_a_cell_without_its_kind_asks_the_same():
    for keys in ({}, {"layers": 1}):
        keys |= {"cell": "ssm", "rows": "left-right"}
        assert expressive.formula(**keys).upper == expressive.formula(**keys, kind="rnn").upper
    found = expressive.verify(BOUND, cell="ssm", layers=1, channels=1, rows="left-right", workers=1)
    assert found.ranges["patches"] == "2..4"


def test_a_name_with_the_pooled_cell_is_a_recurrence():
    keys = {"patches": 4, "templates": 2, "channels": 2, "pooling": "product"}
    assert expressive.verify("L(cell=pooled) == 1 and L == 2", **keys, workers=1).verdict == "holds"


@pytest.mark.parametrize(
    ("keys", "layers"),
    [
        (EVERY | {"cell": "ssm"}, "1"),
        ({"cell": "ssm|elman"}, "1"),
        ({"cell": "ssm", "channels": "1,1"}, None),
        ({"cell": "elman", "activation": "relu|relu,relu"}, None),
        ({"kind": "conv|rnn", "pooling": "product"}, None),
    ],
)
def test_the_cases_say_that_there_is_one_layer(keys, layers):
    """The bound is false for two, so "for all sizes" must not leave the default unsaid."""
    sizes = {"patches": 4, "templates": 2, "channels": 1, "rows": "left-right", "workers": 1}
    assert expressive.verify("best_rank <= M**(N//2)", **sizes | keys).ranges.get("layers") == layers


def test_a_claim_file_keeps_its_cell_in_what_it_saves(cli, tmp_path):
    keys = {"claim": BOUND, "for": "all", "patches": "2..3", "templates": 3, "channels": 1, "layers": "1..2"}
    lines = [f"{key} = {json.dumps(value)}" for key, value in (SSM | keys).items()]
    (tmp_path / "claim.toml").write_text("\n".join(lines))
    assert cli("verify", tmp_path / "claim.toml", "--save", tmp_path / "out", "--workers", "1").status == 1
    assert json.loads((tmp_path / "out/network.json").read_text())["cell"] == "ssm"
    again = cli("", *shlex.split((tmp_path / "out/reproduce.sh").read_text())[1:], "--json").json
    assert again["verdict"] == "refuted" and again["counterexample"]["network"]["cell"] == "ssm"


def test_a_list_with_a_step_back_is_taken_for_no_family():
    tables = [
        {"name": "fed"},
        {"name": "h", "from": ["fed", "h[-1]"], "join": "sum", "activation": "z**2"},
    ]
    keys = {"layer": tables, "activation": "linear", "shared": True, "rows": "left-right"}
    with pytest.raises(ExpressiveError, match="'layer' has no rule"):
        expressive.formula(**keys, patches="2..")
    assert expressive.verify(BOUND, **keys | EVERY | {"templates": "3.."}).verdict == "refuted"
