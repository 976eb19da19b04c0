"""Recurrent, attention and graph networks, mixed trees and output activations, as descriptions and graphs."""

import json
import random
import shlex

import brute
import networkx as nx
import numpy as np
import pytest
import sympy

import expressive
from expressive import ExpressiveError, Network
from expressive.checker.graph.graph import build
from expressive.cli import main
from expressive.inputs.flags import command_line
from expressive.symbolic.notation import Over

OF_FOUR = {"gnn": {"edges": "0-1,1-2"}, "trees": {"trees": [[[0, 1], [2, 3]], [[[1, 0], 2], 3]]}}
GNN = {"kind": "gnn", "templates": 2, "channels": 2, "pooling": "product"}


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("kind", brute.KINDS)
def test_every_kind_agrees_with_its_definition(kind, seed):
    rng = random.Random(seed)
    net = brute.random_kind(rng, kind, entries=32)
    assert Network(**net) == net
    rows, weights = brute.random_rows(rng, net), brute.random_weights(rng, net)
    grid = brute.tensor(net, weights)
    assert (expressive.decompose(net).grid_tensor(weights) == grid).all()
    given, best = expressive.rank(net, rows, weights), expressive.rank(net, rows)
    assert given.lower <= brute.tensor_rank(grid, rows) <= min(given.upper, best.upper)


@pytest.mark.parametrize("kind", brute.KINDS)
def test_a_printed_command_rebuilds_the_network(kind, capsys):
    for seed in range(3):
        net = brute.random_kind(seed, kind, entries=16)
        with pytest.raises(SystemExit, match="0"):
            main([*shlex.split(command_line("show", net, {}))[1:], "--json"])
        assert json.loads(capsys.readouterr().out)["network"] == dict(net)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", ["rnn", "gnn", "trees"])
def test_a_universal_kind_realizes_a_random_tensor(kind, seed):
    rng = random.Random(seed)
    keys = {
        "pooling": ["product", "max", "min(a, b)", "max"][seed % 4],
        "activation": rng.choice(["linear", "relu"]),
    }
    keys |= {"output_activation": None, "shared": kind == "rnn" and seed > 1}
    net = brute.random_kind(rng, kind, entries=9, **keys)
    wanted = np.reshape(rng.choices(range(-9, 10), k=net.templates**net.size), [net.templates] * net.size)
    found, made = (
        expressive.universality(net),
        expressive.realize(net.replace(channels=1, layers=len(net.layers)), wanted),
    )
    assert found.universal and expressive.check(found).valid
    # A single step is a tree too, whose construction may need fewer channels.
    assert set(made.network.channels) == {found.channels} or net.size == 1
    assert max(made.network.channels) <= found.channels
    assert (brute.tensor(made.network, made.weights) == wanted).all()


def value_of(expression, formulas, known, net):
    """A number, from the printed equations alone. The first equation that fits a place holds there."""

    def value(part):
        return value_of(part, formulas, known, net)

    if isinstance(expression, sympy.Sum):
        *inner, (index, low, high) = expression.limits
        body = sympy.Sum(expression.function, *inner) if inner else expression.function
        return sum(value(body.subs(index, at)) for at in range(low, high + 1))
    if isinstance(expression, Over) or expression.func.__name__ == "size":
        window = expression.args[-1]
        ends = {v for edge in net["edges"] if window.args and window.args[0] in edge for v in edge}
        vertices = sorted({*ends, *window.args} or range(net.size))
        if not isinstance(expression, Over):
            return len(vertices)
        pool = {"sum": sympy.Add, "product": sympy.Mul, "maximum": sympy.Max}[expression.args[0].name]
        return pool(*(value(expression.args[1].subs(expression.args[2], vertex)) for vertex in vertices))
    if not isinstance(expression, sympy.Indexed):
        return expression.func(*map(value, expression.args)) if expression.args else expression
    for formula in formulas if expression not in known else ():
        pairs = list(zip(formula.left.indices, expression.indices))
        if formula.left.base == expression.base and all(a.is_Symbol or a == b for a, b in pairs):
            known[expression] = value(formula.right.subs({a: b for a, b in pairs if a.is_Symbol}))
            break
    return known[expression]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["rnn", "cell", "attention", "gnn"])
def test_the_printed_equations_give_the_score(kind, seed):
    rng = random.Random(seed)
    net = brute.random_kind(rng, kind, patches=3, templates=2, **{"edges": "0-1"} if kind == "gnn" else {})
    weights, shown = brute.random_weights(rng, net), rng.choices(range(2), k=3)
    w, f = sympy.IndexedBase("w"), sympy.IndexedBase("f")
    known = {f[j, d]: int(shown[j] == d) for j in range(3) for d in range(2)}
    for entry, matrices in enumerate([*weights["layers"], [[weights["output"]]]]):
        known |= {w[entry, *place]: int(number) for place, number in np.ndenumerate(matrices)}
    *formulas, score = expressive.decompose(net).formulas
    assert [value_of(score.right, formulas, known, net)] == brute.scores(net, weights, [shown])


@pytest.mark.parametrize("kind", brute.KINDS)
def test_an_exported_model_gives_the_score(kind):
    import onnxruntime

    rng = random.Random(3)
    net = brute.random_kind(rng, kind, patches=4, templates=2, **OF_FOUR.get(kind, {}))
    weights, shown = brute.random_weights(rng, net, lambda: rng.choice([-1, 1, 2])), [1, 0, 0, 1]
    session = onnxruntime.InferenceSession(
        expressive.to_onnx(net, weights, dtype="float64").SerializeToString()
    )
    [[score]] = session.run(None, {session.get_inputs()[0].name: np.eye(2)[shown].T[None]})[0]
    assert score == pytest.approx(float(brute.scores(net, weights, [shown])[0]))


def test_a_key_that_changes_nothing_may_differ_between_the_steps_of_a_shared_cell():
    keys = {"geometry": "recurrent", "shared": True, "count_padding": [False, True]}
    net = Network(patches=3, templates=2, channels=2, pooling="product", **keys)
    assert build(net).parameters == 2 * 2 + 2 * 2 + 2


def test_edges_come_as_pairs_text_a_file_or_a_graph(tmp_path):
    path = Network(**GNN, edges=[(0, 1), (1, 2)])
    assert path.size == 3
    (tmp_path / "path.csv").write_text("source,target\r\n# a path\r\n1,0\r\n1,2\r\n2,2\r\n\r\n")
    nx.write_edgelist(nx.path_graph(3), tmp_path / "written")
    forms = [
        "0-1, 2-1",
        "[[0,1],[1,2]]",
        nx.path_graph("abc"),
        nx.Graph([(2, 1), (1, 0)]),
        nx.path_graph(3).edges,
    ]
    for edges in [*forms, tmp_path / "path.csv", str(tmp_path / "written")]:
        assert Network(**GNN, edges=edges) == path
    (tmp_path / "net.toml").write_text('edges = "path.csv"')
    assert Network.load(tmp_path / "net.toml", GNN) == path
    assert Network(**GNN, edges=nx.empty_graph(5)).size == 5


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"kind": "gnn"}, "needs edges"),
        ({"kind": "gnn", "edges": "1-2,2-3", "patches": None}, "numbered from 0"),
        ({"kind": "gnn", "edges": "0-9"}, "10 vertices"),
        ({"kind": "gnn", "edges": [[0, 1, 2]]}, "an edge is two vertices"),
        ({"kind": "gnn", "edges": nx.DiGraph([(0, 1)])}, "to_undirected"),
        ({"kind": "gnn", "edges": "0-1", "pooling": "a - b"}, "not associative"),
        ({"kind": "rnn", "kernel": 3}, "no use for the key kernel"),
        ({"kind": "rnn", "patches": "2x2"}, "reads a sequence"),
        ({"kind": "rnn", "channels": [2, 2], "layers": 3}, "2 hidden layers"),
        ({"kind": "attention"}, "no use for the key pooling"),
        ({"kind": "attention", "pooling": None, "heads": 3}, "multiple of 3"),
        ({"heads": 2}, "no use for the key heads"),
        ({"trees": [[[0, 1], [2, 3]]]}, "2 to 16 trees"),
        ({"trees": [[0, 1, 2, 3], [[0], 1, 2, 3]]}, "two children"),
        ({"geometry": "recurrent", "shared": True, "channels": [2, 2, 3]}, "same at every step"),
    ],
)
def test_a_bad_description_names_its_fault(keys, message):
    with pytest.raises(ExpressiveError, match=message):
        Network(**{"patches": 4, "templates": 2, "channels": 2, "pooling": "product"} | keys)
