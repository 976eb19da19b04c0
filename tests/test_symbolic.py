import random
from fractions import Fraction
from functools import cache, reduce
from operator import getitem

import brute
import networkx as nx
import numpy as np
import pytest
import sympy

import expressive
from expressive import ExpressiveError
from expressive.checker.graph.graph import build
from expressive.symbolic import chains
from expressive.symbolic.notation import GeneralizedProduct, Over


def values_of(decomposition, weights):
    named = decomposition.symbols.matrices
    given = [*weights["layers"], [[weights["output"]]]]
    return {
        symbol: sympy.Integer(value)
        for layer, numbers in zip(named, given)
        for matrix, rows in zip(layer, numbers)
        for symbol, value in zip(matrix.flat, np.ravel(rows).tolist())
    }


def test_an_entry_evaluates_to_the_score():
    for seed in range(40):
        rng = random.Random(seed)
        net = brute.random_network(rng, entries=16, general=seed % 2, channels=2)
        weights, found = brute.random_weights(rng, net), expressive.decompose(net)
        point = [rng.randrange(net.templates) for _ in range(net.size)]
        if len(net.layers) <= 2:
            value = found.entry(point).xreplace(values_of(found, weights)).doit()
            assert Fraction(value.p, value.q) == brute.scores(net, weights, [point])[0], net
        assert (found.grid_tensor(weights) == brute.tensor(net, weights)).all()
        assert str(found)
        if found.graph.is_chain:
            root = found.graph.chain[-1].top.first
            assert all(chains.site_formula(found.graph, site).mathml for site in (0, root))


@pytest.mark.parametrize("pooling", ["product", "max", "average", "sum"])
@pytest.mark.parametrize("window", [2, "global"])
def test_the_printed_decomposition_gives_the_grid_tensor(pooling, window):
    net = expressive.Network(patches=4, templates=2, channels=2, pooling=pooling, window=window)
    weights = brute.random_weights(random.Random(1), net)
    *layers, score = (formula.right for formula in chains.step_formulas(build(net)))

    def value(term):
        if isinstance(term, sympy.Sum):
            [(index, first, last)] = term.limits
            return sum(value(term.function.subs(index, i)) for i in range(first, last + 1))
        if isinstance(term, GeneralizedProduct):
            arrays = (sympy.Array(value(factor).tolist()) for factor in term.args[1:])
            return np.array(GeneralizedProduct(term.args[0], *arrays).doit().tolist(), dtype=object)
        if isinstance(term, sympy.Mul):
            left, right = term.as_two_terms()
            return value(left) * value(right)
        if not isinstance(term, sympy.Indexed):
            return term
        index = [int(i) for i in term.indices]
        if term.base == chains.phi:
            return value(layers[index[0]].subs({chains.j: index[1], chains.gamma: index[2]}))
        if term.base == chains.f:
            return np.eye(2, dtype=object)[:, index[1]]
        return int(
            np.array(weights["output" if term.base == chains.v else "layers"][index[0]])[tuple(index[1:])]
        )

    assert (value(score) == brute.tensor(net, weights)).all()


def test_the_score_is_the_coefficient_tensor_times_the_representation_functions():
    found = expressive.decompose(patches=3, templates=2, channels=2, pooling="product")
    total = sum(
        coefficient
        * sympy.prod(sympy.Function(f"f_{d}")(sympy.Symbol(f"x_{i}")) for i, d in enumerate(index))
        for index, coefficient in np.ndenumerate(found.coefficient_tensor())
    )
    assert sympy.expand(found.score() - total) == 0


def test_the_grid_tensor_is_the_coefficient_tensor_with_f_along_each_mode():
    net = expressive.Network(patches=3, templates=2, channels=2, pooling="product")
    weights = brute.random_weights(random.Random(0), net) | {"F": [[1, 2], [3, 5]]}
    found, f = expressive.decompose(net, weights), np.array(weights["F"])
    coefficients = found.coefficient_tensor().astype(int)
    assert (np.einsum("ia,jb,kc,abc", f, f, f, coefficients) == found.grid_tensor()).all()
    assert found.matricization([2, 0])[1, 0] == found.grid_tensor()[0, 0, 1]


def test_a_long_window_names_the_pooling_of_its_own_layer():
    text = expressive.decompose(patches=25, templates=2, channels=2, window=5, pooling=["max", "sum"]).text
    assert "P_0(a, b) = Max(a, b)" in text and "P_0(sigma(phi[0, k, alpha]) for k in W(0, j))" in text
    assert "P_1(a, b) = a + b" in text and "P_1(sigma(phi[1, k, alpha]) for k in W(1, 0))" in text


def test_an_activation_keeps_the_parameters_that_it_was_given():
    found = expressive.decompose(
        patches=4, templates=2, channels=1, pooling="max", activation=["elu(0.5)", "elu"]
    )
    assert {"sigma_0(z) = elu(z, 1/2)", "sigma_1(z) = elu(z)"} <= set(found.text.splitlines())


def test_an_average_that_only_divides_has_no_tensor_form():
    keys = {"pooling": "average", "window": 2, "pool_padding": 1, "count_padding": True}
    found = expressive.decompose(patches=1, templates=2, channels=2, **keys)
    assert found.form == "layer-by-layer evaluation"
    assert found.text.endswith("A = Sum(sigma(phi[0, 0, alpha])*v[alpha]/2, (alpha, 0, 1))")


def test_the_flat_tree_numbers_what_each_layer_hands_on():
    keys = {"templates": 2, "pooling": "max"}
    given = expressive.decompose(keys, patches=5, channels=[3, 4, 5], tree=[[0, [3, 1]], [2, 4]])
    assert given.tree == [[3, 1], [2, 4], [0, 5], [7, 6]]
    assert given.to_networkx().nodes[7] == {"layer": 1, "channels": 4}
    assert set(given.to_networkx().predecessors(7)) == {0, 5}
    padded = expressive.decompose(keys, patches=4, channels=2, kernel=3)
    assert padded.tree == [[0, 1, 0, 1, 2], [1, 2, 3, 2, 3], [4, 5, 4, 5]]


def test_names_and_graphs(cli):
    deep = expressive.decompose("examples/deep-relu-max.toml")
    assert deep.form == "generalized Hierarchical Tucker decomposition"
    assert expressive.decompose("examples/shallow-product.toml").form == "CP decomposition"
    assert nx.is_arborescence(deep.to_networkx().reverse())
    assert nx.dag_longest_path_length(deep.to_networkx(layers=True)) == 10
    assert r"\otimes_g" in cli("show examples/deep-relu-max.toml --latex").out
    assert cli("show examples/deep-product.toml --json").json["tree"][-1] == [12, 13]
    leaky = expressive.decompose(deep.network, activation="max(z, z/10)")
    assert "⊗" in deep.text and "⊗" not in leaky.text


def test_large_networks_show_but_do_not_expand():
    found = expressive.decompose(patches="64x64", templates=3, channels=8, pooling="max")
    assert len(str(found)) < 5000
    with pytest.raises(ExpressiveError, match="too large to write out"):
        found.entry([0] * 4096)
    with pytest.raises(ExpressiveError, match="too large to build"):
        found.grid_tensor()
    assert (
        len(
            expressive.decompose(patches=256, templates=2, channels=1, pooling="product")
            .entry([0] * 256)
            .args
        )
        == 511
    )


@pytest.mark.parametrize(
    ("activation", "pooling", "associative", "commutative"),
    [
        ("linear", "product", True, True),
        ("relu", "max", True, True),
        ("relu", "sum", True, True),
        ("linear", "a + b + a*b", True, True),
        ("linear", "average", False, True),
        ("relu", "mean", False, True),
        ("max(z, z/10)", "max", False, True),
        ("linear", "a - b", False, False),
        ("linear", "a + b + max(a - 100, 0)", False, False),
    ],
)
def test_operator_laws(activation, pooling, associative, commutative):
    found = expressive.operator(pooling, activation)
    assert (found.associative, found.commutative) == (associative, commutative)
    s, p = brute._function(activation, "z"), brute._function(found.pooling, "a, b")

    def g(a, b):
        return p(s(a), s(b)) / (2 if found.pooling == "average" else 1)

    for law, violation in found.violations.items():
        a, b, *c = (np.array([brute._number(x)]) for x in violation.numbers)
        left, right = (g(g(a, b), *c), g(a, g(b, *c))) if law == "associative" else (g(a, b), g(b, a))
        assert left[0] == brute._number(violation.left) != right[0] == brute._number(violation.right)
        assert "but" in str(found)


def printed_score(found, weights, point):
    """The number that the equations give, read as their notes say."""
    net, defined = found.network, {formula.left.base: [] for formula in found.formulas[:-1]}
    for formula in found.formulas[:-1]:
        defined[formula.left.base].append(formula)
    names = [formula.left.base.label for formula in found.formulas[:-1]]
    matrices = [*weights["layers"], [[weights["output"]]]]
    reference = brute.Pass(net, weights)

    def window(name, index):
        layer = names.index(name)
        length = net.layers[layer].kernel[0].stops
        return [cell for cell in reference.window_stops(layer, 0, length)[index] if 0 <= cell < length]

    @cache
    def indexed(base, *index):
        if base.name == "w":
            return sympy.Integer(reduce(getitem, index, matrices))
        if index[-2] == -1:
            return sympy.Integer(0)
        assert index[-2] >= 0 and index[-1] >= 0
        if base.name == "x":
            return sympy.Integer(int(point[index[0]] == index[1]))
        [formula] = [each for each in defined[base] if each.left.indices[:-2] == index[:-2]]
        return value(formula.right, dict(zip(formula.left.indices[-2:], index[-2:])))

    def value(term, at):
        if isinstance(term, sympy.Atom):
            return at.get(term, term)
        if isinstance(term, sympy.Sum):
            *inner, (index, first, last) = term.limits
            body = sympy.Sum(term.function, *inner) if inner else term.function
            places = range(value(first, at), value(last, at) + 1)
            return sympy.Add(*(value(body, at | {index: sympy.Integer(place)}) for place in places))
        if isinstance(term, Over):
            sign, body, index, over = term.args
            cells = window(over.args[0], value(over.args[1], at))
            pool = {"sum": sympy.Add, "product": sympy.Mul, "maximum": sympy.Max}[sign.name]
            return pool(*(value(body, at | {index: sympy.Integer(cell)}) for cell in cells))
        if isinstance(term, sympy.Piecewise):
            return next(value(piece, at) for piece, condition in term.args if value(condition, at))
        if isinstance(term, sympy.Indexed):
            return indexed(term.base, *(value(index, at) for index in term.indices))
        arguments, name = [value(argument, at) for argument in term.args], term.func.__name__
        if name == "take":
            return sympy.Integer(net.tables[names.index(term.args[0])]["take"][arguments[1]])
        if name in ("sigmoid", "tanh"):
            z = float(arguments[0])
            return sympy.Float(np.tanh(z) if name == "tanh" else 1 / (1 + np.exp(-z)))
        return term.func(*arguments)

    return value(found.formulas[-1].right, {})


SLIDING = [
    {"name": "x", "kernel": 3, "dilation": 2, "from": ["input[-1]"], "bias": True},
    {"name": "a b", "from": ["x", "a b[-1]"], "join": "concat", "groups": 2},
    {"crop": [[1, 6, 2]], "kernel": 2, "padding": [1, 1], "stride": 2},
]


@pytest.mark.parametrize("seed", range(40))
def test_the_equations_and_an_entry_of_a_recurrence_give_the_score(seed):
    rng = random.Random(seed)
    net = brute.random_steps(rng, entries=32) if seed % 4 else brute.random_cell(rng, entries=8)
    if seed < 2:
        net = expressive.Network(patches=6, templates=2, channels=2, activation="linear", layer=SLIDING)
    weights, found = brute.random_weights(rng, net), expressive.decompose(net)
    point = [rng.randrange(net.templates) for _ in range(net.size)]
    [score] = brute.scores(net, weights, [point])
    assert printed_score(found, weights, point) == score
    assert not net.tables or len(found.formulas) == len(net.tables) + 1
    if found.parameters < 40 and len(net.layers) < 3 and net.size < 5:
        assert found.entry(point).xreplace(values_of(found, weights)).doit() == score


@pytest.mark.parametrize(
    ("cell", "names"), [("elman", "h"), ("gru", "rznh"), ("lstm", "ifgoch"), ("ssm", "hy")]
)
def test_a_cell_has_its_own_few_equations(cell, names):
    net = expressive.Network(cell=cell, patches=3, templates=2, channels=[2, 1], bias=True, shared=False)
    rng = random.Random(0)
    weights = brute.random_weights(rng, net, lambda: rng.choice([-1, 1]))
    [[score]] = brute.Pass(net, weights).all_scores([np.eye(2, dtype=object)[[d]] for d in (1, 0, 1)])
    assert float(printed_score(expressive.decompose(net), weights, [1, 0, 1])) == pytest.approx(float(score))
    long = expressive.decompose(cell=cell, patches=100, templates=2, channels=2)
    assert "".join(formula.text[0] for formula in long.formulas) == f"{names}A"
    assert long.latex.count("&=") == len(names) + 1
    with pytest.raises(ExpressiveError, match="too large to write out"):
        long.entry([0] * 100)


def test_an_entry_of_a_gated_cell_gives_the_score():
    net = expressive.Network(cell="gru", patches=3, templates=2, channels=1)
    rng = random.Random(1)
    weights, found = brute.random_weights(rng, net, lambda: rng.choice([-1, 1, 2])), expressive.decompose(net)
    entry = found.entry([1, 0, 1]).xreplace(values_of(found, weights))
    value = sympy.lambdify([], entry, [{"sigmoid": lambda z: 1 / (1 + np.exp(-z)), "tanh": np.tanh}])()
    [[score]] = brute.Pass(net, weights).all_scores([np.eye(2, dtype=object)[[d]] for d in (1, 0, 1)])
    assert value == pytest.approx(float(score))
