"""Wherever the explorer hands a network on, it is the one on the screen."""

import json
import random
import shlex
from base64 import b64decode
from contextlib import suppress

import brute
import pytest
from asking import ask, start, view
from test_descriptions import some_networks

import expressive
from expressive import ExpressiveError, Network
from expressive.checker.graph.graph import build
from expressive.inputs.flags import command_line
from expressive.views.explorer import statements
from expressive.views.explorer.messages import Reply
from expressive.views.explorer.questions import answer
from expressive.views.explorer.settings import read_settings
from expressive.views.plots import measure
from expressive.views.summary import summarize
from expressive.views.words import headline

pytestmark = pytest.mark.filterwarnings("ignore::expressive.errors.Notice")

SIZES = {"templates": 2, "channels": 2}
FOUR = SIZES | {"patches": 4}
RNN = SIZES | {"kind": "rnn", "patches": 12, "pooling": "product"}
GNN = SIZES | {"kind": "gnn", "edges": "0-1,1-2,2-3", "pooling": "product"}
DENSE = FOUR | {"kernel": "full", "pooling": "none"}
# Each says its layers, its patches or its channels in another way.
AWKWARD = [
    RNN | {"patches": 4, "layers": 2},
    RNN | {"patches": 4, "channels": [2, 2]},
    RNN | {"patches": 4, "bias": [True, False]},
    FOUR | {"kind": "attention", "layers": 2},
    FOUR | {"kind": "attention", "channels": [2, 2], "heads": 2, "positions": False, "shared": False},
    GNN | {"layers": 2},
    GNN | {"channels": [2, 2], "patches": 5},
    GNN | {"edges": [], "patches": 3},
    DENSE | {"channels": [3, 2]},
    DENSE | {"channels": [2, 2], "groups": [1, 2]},
    DENSE | {"layers": 3},
    FOUR | {"pooling": "none", "kernel": 2, "padding": "valid", "channels": [2, 3, 2]},
    SIZES | {"pooling": "max", "layers": 2},
    SIZES | {"pooling": "max", "layers": 1, "window": "2x2"},
    FOUR | {"pooling": "max", "bias": [True, False]},
    FOUR | {"pooling": "max", "bias": [True, True]},
    FOUR | {"pooling": "min(a, b)", "activation": "max(z, z / 10)", "name": "it's a = b, c"},
    FOUR | {"pooling": "max", "outputs": 2},
    {"patches": 4, "templates": 2, "layer": [{"channels": 3}, {"channels": 2, "kernel": "full"}]},
]
NETWORKS = [Network(**keys) for keys in AWKWARD] + random.Random(0).sample(some_networks(), 60)
each_network = pytest.mark.parametrize("net", NETWORKS, ids=range(len(NETWORKS)))


class Enough(Exception):
    """The part that a test waits for has come."""


def first_part(name, settings, field):
    """The first part of a tab's answer that has this field. The rest is not computed."""
    found = []

    def receive(message):
        if field in message.get("part", ()):
            found.append(message["part"])
            raise Enough

    with suppress(Enough):
        answer({"ask": "view", "settings": settings | {"view": name}, "width": 700}, Reply(receive))
    return found[0]


def saved_network(settings, folder):
    [saved] = ask("file", settings, file="network")
    path = folder / saved["name"]
    path.write_bytes(b64decode(saved["base64"]))
    return path


@each_network
def test_the_screen_the_download_and_the_opened_file_agree(net, tmp_path):
    settings = start(net)
    assert read_settings(settings).network == net
    path = saved_network(settings, tmp_path)
    assert Network.load(path) == net
    for description in (net.said, net.describe(), {"network": net.describe(), "lower": "1"}):
        path.write_text(json.dumps(description))
        [opened] = ask("open", {}, path=str(path), name="mine.json")
        assert read_settings(opened["settings"]).network == Network.load(path)


@each_network
def test_both_commands_are_about_the_screen(net, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    opened = []
    monkeypatch.setattr("expressive.views.explorer.server.serve", lambda start, *_: opened.append(start))
    rows = brute.random_rows(random.Random(0), net)
    settings = start(net, rows, max_side=2)
    saved_network(settings, tmp_path)
    explore, rank = (shlex.split(line)[1:] for line in first_part("tree", settings, "commands")["commands"])
    assert cli("", *explore).status == 0
    reopened = read_settings(opened[0]["settings"])
    assert (reopened.network, list(reopened.rows)) == (net, rows)
    printed = cli("", *rank, "--json").json
    assert (printed["network"], printed["rows"]) == (net.one_score().describe(), rows)


@each_network
def test_a_kept_network_is_the_second_one(net):
    settings = start(net.on_grid())
    settings |= first_part("versus", settings, "actions")["actions"][0]["changes"]
    titles = first_part("versus", settings, "titles")["titles"]
    assert [title.endswith(headline(net.on_grid().one_score())) for title in titles] == [True, True]


@each_network
def test_a_claim_without_ranges_is_about_the_screen(net):
    sizes = {"N": net.size, "M": net.templates, "L": len(net.layers)}
    sizes |= {f"r{layer}": width for layer, width in enumerate(net.channels)}
    sizes["parameters"] = build(net.on_grid()).parameters
    claim = " and ".join(f"{name} == {size}" for name, size in sizes.items())
    assert "Holds" in view("claim", start(net) | {"claim": claim})[0]["text"]
    assert "Refuted" in view("claim", start(net) | {"claim": f"not ({claim})"})[0]["text"]


def test_a_claim_about_two_recurrent_layers_sees_their_rank():
    settings = start(RNN, "left-right", layers=2)
    assert ask("rank", settings)[-1]["rank"]["lower"] == "14"
    assert "Refuted" in view("claim", settings | {"claim": "rank <= 2"})[0]["text"]
    assert "Holds" in view("claim", settings | {"claim": "rank == 14"})[0]["text"]


@pytest.mark.parametrize(
    ("keys", "ranges", "claim"),
    [
        (SIZES | {"pooling": "max", "layers": 2}, "patches=8", "L == 3"),
        (SIZES | {"pooling": "max", "layers": 2}, "layers=3", "N == 8"),
        (FOUR | {"pooling": "max", "patches": "4x4"}, "layers=1", "N == 4"),
        (FOUR | {"pooling": "max", "channels": [2, 2]}, "patches=8", "L == 3"),
        (DENSE | {"layers": 3}, "patches=5", "L == 3"),
        (DENSE | {"layers": 3}, "layers=2", "N == 4 and L == 2"),
        (DENSE | {"layers": 3, "patches": 3}, "layers=2", "N == 3 and L == 2"),
        (RNN | {"channels": [2, 2]}, "channels=3", "L == 2"),
        (RNN | {"channels": [2, 2]}, "layers=3", "N == 12 and L == 3"),
        (GNN | {"layers": 2, "patches": 5}, "templates=3", "N == 5 and L == 2"),
    ],
)
def test_a_range_changes_only_what_follows_from_it(keys, ranges, claim):
    assert "Holds" in view("claim", start(keys) | {"claim": claim, "ranges": ranges})[0]["text"]


def test_a_default_follows_its_key_after_an_equal_network_spelled_it_out():
    keys = {"patches": "4", "templates": "2", "channels": "3", "pooling": "max"}
    assert "activation" in read_settings(keys | {"activation": "relu"}).network.said
    assert read_settings(keys).network.replace(pooling="product")["activation"] == "linear"


@pytest.mark.parametrize(
    ("address", "channels", "more"),
    [
        ("kind=rnn&patches=6&templates=2&channels=2&pooling=product", (2,), {"shared": True}),
        ("kind=rnn&patches=6&templates=2&channels=2,3&pooling=max", (2, 3), {"activation": "relu"}),
        ("kind=gnn&patches=5&templates=2&channels=2&layers=2&pooling=sum&edges=0-1", (2, 2), {"patches": 5}),
        ("patches=16&templates=2&channels=4,2&pooling=product", (4, 2, 2, 2), {"activation": "linear"}),
        ("patches=4&templates=2&channels=4,2&pooling=none&kernel=full", (4,), {"kernel": "full"}),
        ("patches=4&templates=2&channels=2&pooling=max&bias=True,False", (2, 2), {"bias": [True, False]}),
        ("patches=4x1&templates=2&channels=2&pooling=max&window=2x1,2x1", (2, 2), {"window": [[2, 1]] * 2}),
    ],
)
def test_a_stored_address_keeps_its_meaning(address, channels, more):
    net = read_settings(dict(pair.split("=") for pair in address.split("&"))).network
    assert net.channels == channels and {key: net[key] for key in more} == more


def test_keys_that_make_no_network_are_filled_in_from_the_first_one():
    assert read_settings(start(kind="attention")).network.channels == (3,)
    assert read_settings(start(kind="gnn", edges="0-1,1-2")).network.size == 3
    assert read_settings(start(layers=1, window="global")).network.size == 8


def test_a_switch_that_differs_between_layers_is_never_written_as_a_flag():
    net = Network(**FOUR, pooling="max", bias=[True, False])
    assert ask("rank", start(net))[0]["layout"]["switches"]["bias"] == "mixed"
    with pytest.raises(ExpressiveError, match="bias has a value for each layer"):
        command_line("rank", net, {})


def test_the_growth_figure_has_other_sizes_where_layers_gave_the_patches():
    by_layers, by_patches = (
        [found.network.describe() for found in measure("growth", read_settings(start(keys))).numbers[0]]
        for keys in (SIZES | {"pooling": "product", "layers": 2}, FOUR | {"pooling": "product"})
    )
    assert by_layers == by_patches and len(by_layers) > 1


def test_fewer_layers_keep_the_activation_that_all_the_poolings_chose():
    net = Network(**RNN | {"patches": 3, "pooling": ["product", "max"]})
    drawn = [found.network for found in measure("growth", read_settings(start(net))).numbers]
    assert {each["activation"] for each in [*drawn, expressive.depth_efficiency(net).rival]} == {"relu"}


def test_both_cards_call_each_network_by_its_own_place():
    settings = start(FOUR, pooling="product", channels=4) | {"second": "channels=1 pooling=product"}
    heads, *parts = view("versus", settings)
    assert [title.split(".")[0] for title in heads["titles"]] == ["The first network", "The second network"]
    left, right = (part["text"] for part in parts[-2:])
    assert "of the second network</dt><dd><b>yes" in left and "of the first network</dt><dd><b>no" in right
    assert "the first network reaches a rank that no weights of the second network do" in right


PRODUCT = SIZES | {"pooling": "product"}


@pytest.mark.parametrize(
    ("keys", "rows", "cause"),
    [
        (PRODUCT | {"patches": "2x8"}, "top-bottom", "N = 16 and L = 3, but the formula needs N = 4<sup>L"),
        (PRODUCT | {"patches": 6}, "even-odd", "N = 6 and L = 3"),
        (PRODUCT | {"patches": 8, "channels": [3, 1, 2]}, "left-right", "differ in their channels"),
        (SIZES | {"kind": "attention", "patches": 2, "layers": 2}, "left-right", "needs N ≥ 4"),
    ],
)
def test_the_formula_tab_says_first_that_the_screen_is_outside_its_conditions(keys, rows, cause):
    first = view("formula", start(keys, rows))[0]["text"].partition("</p>")[0]
    assert "does not cover the network on the screen" in first and cause in first


@pytest.mark.parametrize(
    "keys",
    [
        PRODUCT | {"patches": 8},
        PRODUCT | {"layers": 2, "shared": True},
        PRODUCT | {"patches": "2x2", "pooling": "max"},
        PRODUCT | {"patches": 5, "window": "global"},
        PRODUCT | {"patches": "2x4", "window": "global", "kernel": 3},
        PRODUCT | {"patches": 8, "window": [2, "global"], "channels": [3, 3]},
        PRODUCT | {"patches": "2x3", "geometry": "recurrent"},
        PRODUCT | {"patches": 5, "geometry": "recurrent"},
        RNN | {"patches": 6, "layers": 2},
        RNN | {"patches": 6, "channels": [2, 2]},
        FOUR | {"kind": "attention", "layers": 2},
        GNN | {"layers": 2, "patches": 6},
    ],
)
def test_a_formula_that_covers_the_screen_brackets_its_rank(keys, monkeypatch):
    shown = []
    monkeypatch.setattr(statements, "summarize", lambda found: shown.append(found) or summarize(found))
    net = Network(**keys)
    assert "meets the conditions" in view("formula", start(net) | {"rows": "left-right"})[0]["text"]
    sizes = {"N": net.size, "L": len(net.layers), "M": net.templates, "r": net.channels[0]}
    rng, found = random.Random(0), expressive.rank(net, "left-right")
    drawn = brute.random_weights(rng, net, lambda: rng.randint(-99, 99))
    best = found.witness
    rank = max(brute.rank(net, weights, found.rows) for weights in [drawn, best() if best else drawn])
    assert shown[0].lower.subs(sizes) <= rank <= shown[0].upper.subs(sizes)
