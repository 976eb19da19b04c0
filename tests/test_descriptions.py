"""A description is what the user said: it reads back the same, and a changed key applies to it."""

import json
import random
import shlex

import brute
import pytest

import expressive
from expressive import ExpressiveError, Network
from expressive.checker.description.keys import KEYS
from expressive.inputs.flags import command_line
from expressive.views.explorer.settings import network_settings, read_network

# Some values for every key. A test below keeps this table complete.
VALUES = {
    "name": ["a name, with 'quotes'"],
    "kind": ["conv", "rnn", "attention"],
    "cell": ["pooled", "elman", "ssm"],
    "patches": [4, 6, [2, 2], "2x4"],
    "templates": [2, 3],
    "inputs": ["grid", "real"],
    "layers": [1, 2],
    "shared": [True, False],
    "tree": [[[0, 2], [1, 3]]],
    "trees": [[[[0, 1], [2, 3]], [[0, 2], [1, 3]]]],
    "geometry": ["square", "mirror", "recurrent"],
    "outputs": [1, 2],
    "output_bias": [True, False],
    "output_activation": ["linear", "z**2"],
    "weight_bits": [2, 8],
    "heads": [1, 2],
    "positions": [True, False],
    "causal": [True, False],
    "embedding": [1, 2],
    "edges": ["0-1,1-2,2-3"],
    "channels": [2, [2], [2, 4]],
    "pooling": ["product", "max", "average", "min(a, b)", ["max", "product"]],
    "activation": ["linear", "relu", "max(z, z/10)", ["relu", "linear"]],
    "window": [2, "global", "2x1", [2, 2]],
    "kernel": [1, 3, "1x2", [3, 1]],
    "stride": [1, 2],
    "padding": ["same", "valid", 1, "1x0"],
    "dilation": [1, 2],
    "groups": [1, 2],
    "bias": [True, False, [True, False]],
    "pool_stride": [1, 2],
    "pool_padding": [0, 1],
    "short_windows": [True, False],
    "count_padding": [True, False],
    "layer": [[{"name": "first", "channels": 3}, {"window": "global", "pooling": "sum"}]],
}
SMALL = {"patches": 4, "templates": 2, "channels": 2}
STARTS = [
    SMALL | {"pooling": "max"},
    SMALL | {"pooling": "product", "bias": True},
    SMALL | {"pooling": "max", "patches": [2, 2], "kernel": "1x2"},
    SMALL | {"pooling": "product", "tree": [[0, 1], [2, 3]]},
    SMALL | {"pooling": "max", "geometry": "recurrent"},
    SMALL | {"pooling": "product", "trees": VALUES["trees"][0]},
    SMALL | {"pooling": "max", "layer": [{"name": "a"}, {"window": "global"}]},
    SMALL | {"pooling": "max", "kind": "rnn", "layers": 2},
    SMALL | {"kind": "rnn", "cell": "ssm"},
    SMALL | {"kind": "attention", "layers": 2},
    {"templates": 2, "channels": 2, "pooling": "max", "kind": "gnn", "layers": 2, "edges": "0-1,1-2,2-3"},
    {"templates": 2, "channels": 2, "pooling": "product", "layers": 3},
]
CHANGES = [(key, value) for key, values in VALUES.items() for value in values]


def typed(keys):
    """The network of these keys, or None if they make none."""
    try:
        return Network(**keys)
    except ExpressiveError:
        return None


def changed(net, key, value):
    try:
        return net.replace(**{key: value})
    except ExpressiveError:
        return None


def some_networks():
    """Each start with each change that suits it, and random networks of every kind."""
    found = [typed(start | {key: value}) for start in STARTS for key, value in CHANGES]
    for seed in range(30):
        found += [
            brute.random_network(seed, general=True),
            brute.random_wiring(seed),
            brute.random_kind(seed),
        ]
    return [net for net in found if net is not None]


def test_every_key_has_values_and_each_is_used():
    assert VALUES.keys() == KEYS.keys()
    assert {key for net in some_networks() for key in net.said} == KEYS.keys()


def test_a_file_and_an_address_read_back_what_was_said(tmp_path):
    for net in some_networks():
        (tmp_path / "net.json").write_text(json.dumps(net.said))
        copies = [Network.load(tmp_path / "net.json"), eval(repr(net)), read_network(network_settings(net))]
        for copy in copies:
            assert (copy, copy.said) == (net, net.said)


def has_listed_switch(net):
    return any(KEYS[key].is_switch and isinstance(value, list) for key, value in net.said.items())


@pytest.mark.filterwarnings("ignore::expressive.errors.Notice")
def test_flags_read_back_what_was_said(cli, monkeypatch):
    asked = []
    monkeypatch.setattr("expressive.api.inputs.idle_keys", lambda net, filled_in: asked.append(net) or ())
    for net in random.Random(0).sample(some_networks(), 120):
        if not has_listed_switch(net):
            asked.clear()
            cli("show", *shlex.split(command_line("show", net, {}))[2:])
            assert (asked[0], asked[0].said) == (net, net.said)


@pytest.mark.parametrize("start", STARTS)
def test_a_changed_key_gives_what_typing_that_key_gives(start):
    net, compared = Network(**start), 0
    for key, value in CHANGES:
        # A window or a geometry says what is pooled, so it takes the place of a tree.
        displaced = {"tree": None} if key in ("window", "geometry") else {}
        if (direct := typed(start | displaced | {key: value})) is not None:
            assert changed(net, key, value) == direct, (key, value)
            compared += 1
    assert compared >= 15


@pytest.mark.parametrize("source", [Network, dict])
def test_a_default_follows_a_key_that_a_question_overrides(source):
    net = source(patches=8, templates=3, channels=3, pooling="max")
    assert expressive.rank(net, pooling="product").network["activation"] == "linear"
    assert expressive.rank(net, patches=16).network.channels == (3, 3, 3, 3)


def test_a_network_cannot_be_changed():
    net = Network(**STARTS[0])
    with pytest.raises(AttributeError, match="replace"):
        net.templates = 7
    net.said["templates"] = 7
    assert net.templates == net.said["templates"] == 2


@pytest.mark.parametrize("keys", [{"layers": 2, "channels": 3}, {"channels": [3, 2]}], ids=str)
@pytest.mark.parametrize("kind", [{"kind": "rnn", "patches": 4}, {"patches": 4}], ids=str)
def test_other_widths_keep_the_layers_however_they_were_counted(kind, keys):
    net = Network(**kind, **keys, templates=2, pooling="product")
    assert net.with_channels(1).channels == Network(**net.describe()).at_widths(1).channels == (1, 1)
