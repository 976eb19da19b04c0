import random
from itertools import product

import brute
import pytest

import expressive
from expressive import ExpressiveError, Network
from expressive.checker.graph.graph import build


def parallel_trees(join):
    tables = [
        {"name": "a0", "from": ["input"]},
        {"name": "a1", "channels": 2},
        {"name": "b0", "from": ["input"]},
        {"name": "b1", "channels": 2},
        {"from": ["a1", "b1"], "join": join, "kernel": "none"},
    ]
    return Network(patches=4, templates=4, channels=4, pooling="product", layer=tables)


@pytest.mark.parametrize(("join", "expected"), [("concat", 4), ("product", 2), ("sum", 4)])
def test_parallel_trees(join, expected):
    net = parallel_trees(join)
    found = expressive.rank(net, rows="left-right")
    assert (found.lower, found.upper) == (expected, expected)
    assert brute.rank(net, brute.random_weights(random.Random(0), net), [0, 1]) == expected


@pytest.mark.parametrize("seed", range(60))
def test_any_wiring_agrees_with_brute_force(seed):
    rng = random.Random(seed)
    net = brute.random_wiring(rng, entries=64)
    assert Network(**net) == net
    rows, weights = brute.random_rows(rng, net), brute.random_weights(rng, net)
    grid = brute.tensor(net, weights)
    assert (expressive.decompose(net).grid_tensor(weights) == grid).all()
    given, best = expressive.rank(net, rows, weights), expressive.rank(net, rows)
    assert given.lower == given.upper == brute.tensor_rank(grid, rows) <= best.upper


@pytest.mark.parametrize("seed", range(8))
def test_the_dimension_of_any_wiring_is_the_rank_of_its_symbolic_jacobian(seed):
    import sympy

    rng = random.Random(seed)
    net = brute.random_wiring(rng, entries=9, pooling="product", activation="linear")
    while not build(net).is_polynomial or build(net).parameters > 40:
        net = brute.random_wiring(rng, entries=9, pooling="product", activation="linear")
    shown = expressive.decompose(net)
    entries = sympy.Matrix([shown.entry(x) for x in product(range(net.templates), repeat=net.size)])
    point = {symbol: rng.randint(-999, 999) for symbol in entries.free_symbols}
    slopes = [[entry.diff(symbol).xreplace(point) for symbol in point] for entry in entries]
    assert expressive.dimension(net).lower == brute.matrix_rank([list(map(str, row)) for row in slopes])


def test_a_list_without_branches_is_a_chain_and_gets_its_theorems():
    net = Network(patches=1024, templates=3, channels=3, pooling="product", layer=[{}] * 10)
    assert build(net).is_circuit
    assert expressive.rank(net).lower == 3**512


def test_tied_layers_are_no_chain_and_count_their_weights_once():
    tables = [{"name": "first"}, {"weights": "first"}]
    net = Network(patches=4, templates=2, channels=2, pooling="product", shared=True, layer=tables)
    assert not build(net).is_chain
    assert expressive.decompose(net).parameters == 2 * 2 + 2


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ([{"from": ["nope"]}], "unknown layer 'nope'"),
        ([{"name": "a"}, {"from": ["a", "input"]}], "needs a join"),
        ([{"name": "a"}, {"from": ["a", "input"], "join": "sum"}], "2 and 4 positions"),
        (
            [{"name": "a", "channels": 3, "pooling": "none"}, {"from": ["a", "input"], "join": "sum"}],
            "3 and 2",
        ),
        ([{"name": "a"}, {"from": ["input"], "window": "global"}], "no layer reads 'a'"),
        ([{"name": "a"}, {"name": "a"}], "name is taken"),
        ([{"name": "a"}, {"weights": "a"}], "Make that layer shared"),
        ([{"name": "a"}, {"weights": "a", "kernel": 2}], "2 x 4 matrices"),
        ([{"kernel": "none", "channels": 5}], "Leave out channels"),
        ([{"take": [2]}], "channels are 0 to 1"),
        ([{"chanels": 2}], "Did you mean 'channels'"),
        ([{}], "must leave one position"),
        ([], "from 1 to"),
        ("a, b", "list of tables"),
    ],
)
def test_a_bad_list_names_its_fault(tables, message):
    with pytest.raises(ExpressiveError, match=message):
        Network(patches=4, templates=2, channels=2, pooling="max", layer=tables)


def test_a_flag_that_no_table_would_read_is_refused():
    net = Network(patches=2, templates=2, layer=[{"channels": 2, "pooling": "max"}])
    with pytest.raises(ExpressiveError, match="sets its own channels"):
        expressive.rank(net, channels=8)
