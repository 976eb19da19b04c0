"""Answers that were once false as printed, each against its true value."""

import random
import re
from itertools import product

import brute
import numpy as np
import pytest
import sympy

import expressive
from expressive import Network
from expressive.checker.graph.graph import build
from expressive.numerics.sampling import integer_weights
from expressive.views.summary import summarize

SMALL = {"patches": 4, "templates": 2, "channels": 2}


def test_the_rival_has_the_networks_biases():
    net = Network(patches=4, templates=2, channels=[1, 1], pooling="product", output_bias=True)
    found = expressive.depth_efficiency(net)
    assert found.rival.output_bias and found.shallow_channels == 1
    assert "with an output bias" in " ".join(str(found).split())
    assert "an output bias" in expressive.check(found).statement


@pytest.mark.parametrize("seed", range(30))
def test_a_narrower_rival_with_biases_falls_short(seed):
    rng = random.Random(seed)
    keys = {"bias": rng.random() < 0.5, "output_bias": True, "pooling": rng.choice(["product", "max"])}
    net = brute.random_network(rng, entries=81, **keys)
    found = expressive.depth_efficiency(net)
    assert expressive.check(found).valid
    if found.shallow_channels > 1:
        narrow = found.rival.with_channels(found.shallow_channels - 1)
        assert brute.rank(narrow, brute.random_weights(rng, narrow), found.rows) < found.rank


def test_one_layer_is_shallow_only_if_it_is_the_rivals_kind():
    keys = {"patches": 16, "templates": 2, "channels": 2, "window": "global", "pooling": "product"}
    own, wide = expressive.depth_efficiency(**keys), expressive.depth_efficiency(**keys, kernel=2)
    assert own.efficiency == "none" and own.shallow_channels <= 2 and expressive.check(own).valid
    assert wide.efficiency != "none" and wide.shallow_channels > 16
    assert expressive.depth_efficiency(**keys, rival="sum").efficiency == "complete"
    forged = wide.certificate()
    forged["statement"]["efficiency"] = "none"
    assert not expressive.check(forged).valid


@pytest.mark.parametrize(("pooling", "verdict"), [("product", "complete"), ("max", "incomplete")])
def test_a_recurrence_repeats_its_widest_layer(pooling, verdict):
    keys = {"patches": 64, "templates": 2, "geometry": "recurrent", "pooling": pooling}
    found = expressive.depth_efficiency(**keys, channels=[2] * 62 + [1])
    assert (
        found.efficiency == verdict and "layer 61 repeated" in found.family and expressive.check(found).valid
    )
    thin = expressive.depth_efficiency(**keys, channels=1)
    assert (thin.efficiency, thin.shallow_channels) == ("none", 1)


@pytest.mark.parametrize(
    "keys",
    [
        {"patches": 2, "channels": 2, "outputs": 3},
        {"patches": 3, "channels": [2, 3], "outputs": 2},
        {"patches": 4, "channels": [2, 2], "outputs": 2, "shared": True},
        {"patches": 3, "channels": 1, "outputs": 2, "window": "global", "bias": True},
    ],
)
def test_the_dimension_is_that_of_all_scores_together(keys):
    net, rng = Network(**keys, templates=2, pooling="product"), random.Random(0)
    one = expressive.decompose(net.replace(outputs=1))
    entries = [one.entry(x) for x in product(range(2), repeat=net.size)]
    own = {symbol for entry in entries for symbol in entry.free_symbols if symbol.name.startswith("v")}
    copies = [{v: sympy.Symbol(f"{v}_{k}") for v in own} for k in range(net.outputs)]
    entries = sympy.Matrix([entry.xreplace(copy) for copy in copies for entry in entries])
    point = {symbol: rng.randint(-99, 99) for symbol in sorted(entries.free_symbols, key=str)}
    truth = brute.matrix_rank(np.array(entries.jacobian(list(point)).xreplace(point)).astype(str))
    found = expressive.dimension(net)
    assert found.lower == truth <= found.upper and found.parameters == len(point)
    assert "scores together" in str(found) and expressive.check(found).valid


def test_widths_must_suffice_for_all_scores_together():
    keys = {"patches": 2, "templates": 2, "pooling": "product"}
    asked = [(2, 1), (2, 3), (3, 4), (4, 4), (4, 9)]
    found = [expressive.analyze(**keys, channels=r, outputs=k) for r, k in asked]
    assert [each.universality.widths_suffice for each in found] == [True, False, False, True, True]
    assert all(expressive.check(each).valid for each in found)
    assert expressive.decompose(**SMALL, pooling="max", outputs=3).parameters == 30


@pytest.mark.parametrize("seed", range(12))
def test_wide_kernels_under_max_have_a_box_that_is_not_constant(seed):
    rng = random.Random(seed)
    patches = rng.choice([4, 5, 6, [2, 3]])
    keys = {"shared": seed % 2 == 0, "bias": seed % 3 == 0, "kernel": 3, "pooling": "max"}
    found = expressive.counterexample(patches=patches, templates=2, channels=rng.randint(1, 3), **keys)
    assert found.shape == "pattern" and "no such tensor is constant" in expressive.check(found).statement
    twins = [
        (found.weights, found.twin),
        *((corner, found.twin_of(corner)) for corner in vars(found.box).values()),
    ]
    for weights, twin in twins:
        grid = brute.tensor(found.network, weights)
        assert len(set(grid.flat)) == 2 and (grid == brute.tensor(twin.network, twin.weights)).all()


def lenet(**keys):
    keys = {"templates": 2, "channels": 2, "shared": True, "bias": True} | keys
    return Network(**keys, pooling=["max", "max", "none"], short_windows=False)


def test_lenet_is_universal_exactly_when_its_first_layer_is_padded():
    padded = expressive.universality(lenet(patches="28x28", kernel=[5, 5, "full"], padding=[2, 0, 0]))
    bare = expressive.universality(lenet(patches="32x32", kernel=[5, 5, "full"], padding=0))
    assert (padded.universal, bare.universal) == (True, False)
    assert expressive.check(padded).valid and expressive.check(bare).valid


@pytest.mark.parametrize(("patches", "kernel"), [(8, 3), (12, 3)])
def test_an_edge_that_is_carried_up_lets_any_tensor_be_realized(patches, kernel):
    net = lenet(patches=patches, kernel=[3, kernel, "full"], padding=[1, 0, 0])
    assert expressive.universality(net).universal
    wanted = np.zeros((2,) * patches, int)
    wanted[(0, 1) * (patches // 2)] = wanted[(1,) + (0,) * (patches - 1)] = 1
    if patches == 8:
        made = expressive.realize(net, wanted)
        assert (brute.tensor(made.network, made.weights) == wanted).all()

    # What unlimited ReLU channels can tell apart: the set of views in each window, layer by layer.
    def pooled(line, size):
        views = [tuple(line[at : at + size]) for at in range(len(line) - size + 1)]
        return tuple(frozenset(views[at : at + 2]) for at in range(0, len(views) - 1, 2))

    seen = {pooled(pooled((None, *x, None), 3), kernel) for x in product(range(2), repeat=patches)}
    assert len(seen) == 2**patches


def test_channels_at_their_limit_are_not_called_optimal():
    """One more shallow channel would fit the budget, and would raise the rank by one."""
    found = expressive.allocate(patches=64, templates=2, pooling="product", window="global", budget=10**10)
    assert found.channels == (2**20,) and not found.optimal


@pytest.mark.parametrize("top", [False, True])
@pytest.mark.filterwarnings("ignore:The key shared")
def test_a_heading_follows_the_tables_sharing(top):
    tables = [{"pooling": "max", "window": "global", "shared": not top}]
    assert ("shared weights" in str(expressive.rank(**SMALL, shared=top, layer=tables))) == (not top)


def test_a_shared_cell_of_two_steps_has_the_family_of_longer_ones():
    """It has the form of a chain, but a longer one does not."""
    found = expressive.depth_efficiency(
        **SMALL | {"patches": 2}, rival="product", pooling="sum", geometry="recurrent", shared=True
    )
    assert found.efficiency == "incomplete" and expressive.check(found).valid


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.filterwarnings("ignore:The key shared")
def test_a_rivals_table_says_whether_it_is_shared(shared):
    table = {"pooling": "max", "window": "global", "shared": shared}
    found = expressive.depth_efficiency(
        **SMALL, pooling="max", rival=SMALL | {"shared": not shared, "layer": [table]}
    )
    assert found.efficiency == ("unknown" if shared else "incomplete") and expressive.check(found).valid


POOLED = {"pooling": "product", "window": "global"}


def test_a_residual_rival_has_a_certificate_and_needs_its_channels():
    tables = [{"name": "a"}, {"name": "b"}, {"from": ["a", "b"], "join": "sum"} | POOLED]
    rival = Network(**SMALL, activation="linear", layer=tables)
    found = expressive.depth_efficiency(**SMALL, pooling="product", rival=rival)
    assert found.shallow_channels == 4 and expressive.check(found).valid
    narrow = rival.with_channels(3)
    weights = integer_weights(build(narrow), np.random.default_rng(0), -9, 9).describe()
    assert brute.rank(narrow, weights, found.rows) == 3 < found.rank


@pytest.mark.parametrize(
    "tables",
    [
        [{}, {"take": [1, 0]} | POOLED],
        [{"name": "a"}, {"from": ["a", "a"], "join": "concat"} | POOLED],
        [{"name": "a"}, {"from": ["a", "input"], "join": "sum"} | POOLED],
        [{"kernel": "none"} | POOLED],
    ],
)
def test_a_rival_whose_width_cannot_vary_is_refused(tables):
    with pytest.raises(expressive.ExpressiveError, match="free to vary"):
        expressive.depth_efficiency(**SMALL, pooling="product", rival=Network(**SMALL, layer=tables))


def test_the_spectrums_rival_has_the_networks_biases():
    """One channel with an output bias equals this network, so no error may be claimed."""
    net = Network(patches=4, templates=2, channels=1, pooling="product", output_bias=True)
    assert expressive.spectrum(net, shallow_channels=1).shallow[0].error < 1e-12


def flat(words):
    return " ".join(str(words).split())


@pytest.mark.parametrize(
    ("keys", "rival"),
    [
        ({"kind": "rnn", "pooling": "product"}, "a recurrent network of 1 hidden layer"),
        ({"kind": "attention"}, "an attention network of 1 hidden layer"),
        ({"kind": "gnn", "pooling": "product", "edges": "0-1,1-2,2-3"}, "a graph network of 1 hidden layer"),
    ],
)
def test_an_analysis_and_its_report_name_a_rival_of_the_networks_own_kind(keys, rival, tmp_path, monkeypatch):
    monkeypatch.setattr("expressive.views.report._figures", lambda *_: [])
    found = expressive.analyze(**SMALL, **keys, layers=2, html=tmp_path / "report.html")
    assert found.depth.rival.kind == keys["kind"]
    for words in (flat(found), (tmp_path / "report.html").read_text("utf-8")):
        assert re.search(rf"{rival} \(the rival\) needs at least [\d,]+ channels in some layer", words)
        assert "convolution" not in words and "shallow" not in words.lower()


def test_a_comparison_names_the_rival_of_each_column():
    own = flat(expressive.compare(**SMALL, kind="rnn", layers=2))
    assert "a recurrent network of 1 hidden layer" in own and "shallow" not in own.lower()
    dense = flat(expressive.compare(**SMALL, kernel="full", pooling=["none", "none"]))
    assert "1x1 convolutions" in dense and "By column, it is linear with max pooling; ReLU with max" in dense


@pytest.mark.parametrize("ask", [expressive.depth_efficiency, expressive.analyze, expressive.counterexample])
@pytest.mark.parametrize("keys", [{"kernel": "full", "pooling": "none", "layers": 2}, {"pooling": "max"}])
def test_each_sentence_about_a_shallow_rival_names_it(ask, keys):
    """Otherwise a dense network seems to be set apart from dense networks of one layer."""
    rows = summarize(ask(**SMALL, **keys)).rows
    sentences = [row.detail for row in rows if "rival" in row.detail or "one-layer" in row.detail]
    assert len(sentences) >= 2 and "shallow network" not in flat(ask(**SMALL, **keys))
    for sentence in sentences:
        assert (
            "a one-layer network of 1x1 convolutions with max pooling" in sentence or "that rival" in sentence
        )


@pytest.mark.parametrize(
    ("activation", "verdict"), [("z**2 + 1", "undecided"), ("sigmoid", "undecided"), ("z**2", "holds")]
)
def test_a_rival_realizes_zero_only_if_its_output_activation_keeps_it(activation, verdict):
    rival = SMALL | {"pooling": "max", "window": "global", "output_activation": activation}
    asked = {"pooling": "max", "rival": rival, "quantifier": "some", "workers": 1}
    assert expressive.verify("shallow_channels == 1", **SMALL, **asked).verdict == verdict
