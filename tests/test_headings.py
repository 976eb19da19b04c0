import random
from pkgutil import resolve_name

import brute
import pytest

import expressive
from expressive import Network
from expressive.errors import Notice
from expressive.views.summaries import SUMMARIES
from expressive.views.words import headline


def test_every_kind_of_result_has_its_words():
    public = [getattr(expressive, name) for name in dir(expressive) if name[0].isupper()]
    results = {kind.__name__ for kind in public if issubclass(kind, expressive.Result)} - {"Result"}
    assert len(results) > 20 and results <= set(SUMMARIES)
    assert all(callable(resolve_name(f"expressive.views.summaries.{name}")) for name in SUMMARIES.values())


def test_no_two_networks_have_one_heading():
    rng, seen = random.Random(0), {}
    for draw in range(600):
        net = brute.random_wiring(rng) if draw % 20 == 0 else brute.random_network(rng, general=True)
        other = seen.setdefault(headline(net), net)
        # A list of equal entries is the same network as its one value.
        assert other.layers == net.layers and other.channels == net.channels and other.tree == net.tree
        assert (other.geometry, other.output_bias, other.shared) == (
            net.geometry,
            net.output_bias,
            net.shared,
        )


def test_a_heading_has_channels_kernels_and_biases():
    net = Network(patches="8x8", templates=3, channels="4,4,2", pooling="max", kernel=3, bias=True)
    assert headline(net) == (
        "Deep network: 8x8 patches, 3 templates, 3 hidden layers, ReLU with max pooling, "
        "channels 4,4,2, kernel 3, bias"
    )
    long = Network(patches=64, templates=2, channels=[2] * 62 + [1], pooling="max", geometry="recurrent")
    assert "channels 2 (62 layers),1" in headline(long)


@pytest.mark.parametrize("ask", [expressive.rank, expressive.depth_efficiency, expressive.counterexample])
def test_an_answer_about_one_score_says_so(ask):
    keys = {"patches": 4, "templates": 2, "channels": 2, "pooling": "max"}
    several, single = ask(**keys, outputs=3), ask(**keys)
    assert "score 0 of its 3 scores, taken alone" in str(several) and "taken alone" not in str(single)
    assert several.to_json()["one_score"] == {"output": 0, "of": 3} and "one_score" not in single.to_json()


@pytest.mark.parametrize(
    ("keys", "cell"),
    [
        ({"pooling": "sum", "activation": "tanh"}, "sum(tanh(A h[t-1]), tanh(B x[t]))"),
        ({"pooling": "product", "name": "Mine"}, "product(A h[t-1], B x[t])"),
        ({"pooling": "max", "bias": True}, "max(relu(A h[t-1] + a), relu(B x[t] + b))"),
        (
            {"pooling": ["max", "sum"], "activation": "z*z"},
            "pooling(activation(A h[t-1]), activation(B x[t]))",
        ),
    ],
)
def test_the_heading_of_an_rnn_shows_its_cell(keys, cell):
    found = expressive.rank(**keys, kind="rnn", patches=2, templates=2, channels=1)
    assert f"cell h[t] = {cell}" in str(found).splitlines()[0]


def test_the_cell_in_the_heading_gives_the_score():
    net = Network(kind="rnn", patches=2, templates=2, channels=1, pooling="sum", activation="relu")
    assert "sum(relu(A h[t-1]), relu(B x[t]))" in headline(net)
    feed, keep = [2, -3], 5
    scores = brute.tensor(net, {"layers": [[[feed]], [[[keep]]]], "output": [1]})
    assert scores.tolist() == [[max(keep * max(a, 0), 0) + max(b, 0) for b in feed] for a in feed]


def test_a_heading_above_several_configurations_names_none_of_them():
    title = str(expressive.compare(kind="rnn", patches=2, templates=2, channels=1)).splitlines()[0]
    assert "pooling(activation(A h[t-1])" in title and "product" not in title


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"cell": "GRU"}, "GRU cell"),
        ({"cell": "lstm"}, "LSTM cell"),
        ({"cell": "ssm"}, "state-space cell"),
        ({"cell": "elman"}, "Elman cell with tanh activation"),
        ({"cell": "elman", "activation": "relu"}, "Elman cell with ReLU activation"),
    ],
)
def test_a_named_cell_needs_no_kind_and_is_named_in_the_heading(keys, words):
    net = Network(patches=3, templates=2, channels=2, **keys)
    start = "Recurrent network: 3 patches, 2 templates, 1 hidden layer of 2 channels"
    assert headline(net) == f"{start}, {words}, shared weights"
    pooled = Network(kind="rnn", patches=3, templates=2, channels=2, pooling="max")
    assert pooled.replace(**keys) == net
    with pytest.raises(expressive.ExpressiveError, match="no pooling to vary"):
        expressive.compare(net)
    with pytest.raises(expressive.ExpressiveError, match="no use for the key pooling"):
        net.replace(**keys, pooling="max")


def test_the_pooled_cell_of_another_kind_is_noticed():
    with pytest.warns(Notice, match="cell changes nothing"):
        expressive.rank(kind="conv", cell="pooled", patches=2, templates=2, channels=1, pooling="max")
