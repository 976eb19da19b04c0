"""Layer lists that read the position before, and the recurrent cells that are such lists under a name."""

import random
import re

import brute
import pytest

import expressive
from expressive import ExpressiveError, Network
from expressive.checker.graph.graph import build
from expressive.checker.graph.widening import widening_of

SMALL = {"patches": 4, "templates": 2, "channels": 2, "shared": True, "activation": "linear"}
RUNNING_SUM = {"name": "sum", "from": ["input", "sum[-1]"], "join": "sum", "kernel": "none"}


def steps(*tables, **keys):
    return Network(**SMALL | keys, layer=list(tables))


def rnn(cell, **keys):
    return Network(kind="rnn", cell=cell, **{"patches": 4, "templates": 2, "channels": 2} | keys)


def counts_of_ones(net):
    return expressive.decompose(net).grid_tensor({"layers": [], "output": [0, 1]})


def test_a_running_sum_counts_the_ones():
    grid = counts_of_ones(steps(RUNNING_SUM))
    assert (grid[1, 0, 1, 1], grid[0, 0, 0, 0], grid[1, 0, 0, 0]) == (3, 0, 1)


def test_a_step_back_starts_with_zeros_and_leaves_the_last_position_out():
    late = {"name": "late", "from": ["input[-1]"], "kernel": "none"}
    grid = counts_of_ones(steps(late, RUNNING_SUM | {"from": ["late", "sum[-1]"]}))
    assert (grid[1, 1, 1, 1], grid[0, 0, 0, 1], grid[1, 0, 0, 0]) == (3, 0, 1)


def test_a_layer_that_is_so_named_wins():
    net = steps({"name": "input[-1]"}, {"from": ["input[-1]"], "pooling": "sum", "window": "global"})
    assert build(net).is_chain


@pytest.mark.parametrize("seed", range(45))
def test_any_cell_agrees_with_brute_force(seed):
    rng = random.Random(seed)
    net = (brute.random_steps if seed % 3 else brute.random_cell)(rng, entries=32)
    assert Network(**net) == net
    rows, weights = brute.random_rows(rng, net), brute.random_weights(rng, net)
    grid = brute.tensor(net, weights)
    assert (expressive.decompose(net).grid_tensor(weights) == grid).all()
    given, best = expressive.rank(net, rows, weights), expressive.rank(net, rows)
    assert given.lower == given.upper == brute.tensor_rank(grid, rows) <= best.upper
    assert expressive.check(best).valid


@pytest.mark.parametrize("seed", range(6))
def test_the_witness_of_a_gated_cell_reaches_its_bound(seed):
    rng = random.Random(seed)
    net = brute.random_cell(rng, ("gru", "lstm"), entries=16, patches=4, templates=2)
    found = expressive.rank(net, "left-right")
    assert found.lower == brute.certain_rank(net, found.witness().describe(), [0, 1]) == 4


@pytest.mark.parametrize("seed", range(20))
def test_a_list_with_loops_can_be_widened(seed):
    net = brute.random_steps(seed)
    widening = widening_of(build(net))
    wide = widening.at_least(3 * widening.step)
    assert all(wide.channels[layer] == 3 * net.channels[layer] for layer in widening.free)
    assert all(wide.channels[layer] == net.channels[layer] for layer in widening.pinned)


@pytest.mark.parametrize(
    ("patches", "templates", "rows", "ranks"),
    [
        (12, 2, "left-right", [3, 64, 64]),
        (12, 2, "even-odd", [12, 64]),
        (8, 4, "left-right", [3, 59, 256]),
        (8, 4, "even-odd", [14, 256]),
    ],
)
def test_the_ranks_of_state_space_layers(patches, templates, rows, ranks):
    for layers, rank in enumerate(ranks, 1):
        found = expressive.rank(rnn("ssm", patches=patches, templates=templates, layers=layers), rows)
        assert found.lower == rank


def test_one_state_space_layer_has_the_rank_of_its_state_and_a_constant():
    found = expressive.rank(rnn("ssm", patches=300, templates=16, channels=16), "left-right")
    assert found.lower == found.upper == 17


def test_one_state_space_layer_is_a_short_sum_of_products():
    """Each channel has one product of all patches for each step."""
    assert expressive.rank(rnn("ssm", patches=40, channels=3), "even-odd").upper <= 3 * 40


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_a_gated_cell_passes_the_bound_of_a_linear_state(cell):
    assert expressive.rank(rnn(cell, patches=100, templates=8, channels=16), "left-right").lower >= 32


def test_the_dimension_of_a_linear_elman_cell_is_that_of_a_linear_system():
    """It has r poles, r residues for each template but the first, and a constant."""
    found = expressive.dimension(rnn("elman", patches=8, templates=3, activation="linear"))
    assert found.lower == 2 + 2 * (3 - 1) + 1


def test_a_certificate_names_each_step_back():
    verdict = expressive.check(expressive.rank(steps(RUNNING_SUM), "left-right"))
    assert "from [input, 0[-1]]" in verdict.statement


def test_the_pooled_cell_is_the_default():
    assert rnn("pooled", pooling="max") == rnn(None, pooling="max")


@pytest.mark.parametrize("keys", [{"cell": "pooled", "pooling": "max"}, {"cell": "gru"}])
def test_a_cell_says_the_kind(keys):
    assert Network(patches=4, templates=2, channels=2, **keys) == rnn(**keys)


def test_a_smooth_cell_is_told_why_it_has_no_dimension():
    with pytest.raises(ExpressiveError, match="smooth activation"):
        expressive.dimension(rnn("gru"))


A, B = {"name": "a"}, {"name": "b"}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: steps(A | {"from": ["a"]}), "a cycle has no step back: 'a' reads 'a'"),
        (lambda: steps(A | {"from": ["c"]}, B, {"name": "c"}), "'a' reads 'c' reads 'b' reads 'a'"),
        (lambda: steps(A | {"from": ["b"]}, B | {"from": ["input"]}), "'b' is no earlier layer"),
        (lambda: steps(A | {"from": ["input[-2]"]}), "Only 'input[-1]' reads another position"),
        (lambda: steps(A | {"from": ["inpt[-1]"]}), "Did you mean 'input'"),
        (lambda: steps(RUNNING_SUM, patches=[2, 2]), "[-1] is for a sequence"),
        (lambda: steps(RUNNING_SUM | {"kernel": 2}), "run one position at a time"),
        (lambda: steps(RUNNING_SUM, pooling="max"), "run one position at a time"),
        (lambda: steps(RUNNING_SUM | {"join": "concat"}), "how many channels 'sum' has"),
        (lambda: steps(RUNNING_SUM, A | {"from": ["input"]}), "no layer reads 'sum'"),
        (lambda: rnn("gru", pooling="max"), "a GRU has no use for the key pooling"),
        (lambda: rnn("ssm", activation="relu"), "no use for the key activation"),
        (lambda: rnn("lstm", patches=30_000), "past the limit of 262,144"),
        (lambda: steps(A | {"from": ["b[-1]"]}, B | {"stride": 2}), "from 'a' to 'b' run one position"),
        (lambda: steps(RUNNING_SUM | {"join": "max"}, inputs="real"), "max is no polynomial"),
        (lambda: Network(cell="ssm"), "For example: patches 8, templates 3, channels 3."),
        (lambda: Network(**SMALL, kind="lstm"), "Give cell lstm"),
        (lambda: Network(**SMALL, kind="conv", cell="ssm"), "no use for the key cell"),
        (lambda: rnn("gruu"), "Did you mean 'gru'"),
    ],
)
def test_a_fault_is_named(make, message):
    with pytest.raises(ExpressiveError, match=re.escape(message)):
        make()
