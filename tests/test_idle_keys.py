"""No command drops a key or a flag in silence."""

from pathlib import Path

import pytest

import expressive
from expressive import Network
from expressive.errors import Notice
from expressive.inputs.idle_keys import idle_keys

SMALL = {"patches": 4, "templates": 2, "channels": 2}
NET = "--patches 4 --templates 2 --channels 2"


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        (f"compare {NET} --pooling sum", "pooling"),
        (f"show {NET} --pooling max --latex --score", "score"),
        (f"survey {NET} --pooling max --workers 2 --scheduler unused", "workers"),
        ("rank --tensor parity --patches 4 --templates 2 --output 1", "output"),
        (f"spectrum {NET} --pooling max --template-file t.npy --max-side 8", "max_side"),
        (f"compare {NET} --activation z**2", "activation"),
        ("rank --tensor parity --patches 4 --templates 2 --pooling max", "pooling"),
        (f"plot {NET} --pooling max --out a.svg --trials 5", "trials"),
        (f"plot {NET} --pooling max --out a.svg --figure matrix --widths 1,2", "widths"),
        (
            f"plot {NET} --pooling max --out a.svg --figure matrix --witness --distribution normal",
            "distribution",
        ),
        (f"plot {NET} --pooling max --out a.svg --figure growth --rows left-right", "rows"),
    ],
)
def test_a_flag_that_would_be_dropped_is_refused(line, flag, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = cli(line)
    assert outcome.status == 2 and flag in outcome.err and "Leave" in outcome.err


def test_widths_says_that_it_replaces_the_channels():
    with pytest.warns(Notice, match="channels changes nothing"):
        expressive.widths(tensor="parity", pooling="product", **SMALL)


IDLE = [
    ("stride", {"kernel": "full", "pooling": "none", "stride": 2}),
    ("window", {"kernel": "full", "pooling": "none", "window": 3}),
    ("pool_stride", {"pooling": "max", "window": "global", "pool_stride": 1}),
    ("count_padding", {"pooling": "max", "count_padding": True}),
    ("padding", {"pooling": "max", "tree": [[0, 1], [2, 3]], "padding": 1}),
    ("channels", {"layer": [{"channels": 3, "kernel": "full"}]}),
    ("join", {"layer": [{}, {"join": "sum", "kernel": "full"}]}),
]


@pytest.mark.parametrize(("key", "keys"), IDLE)
def test_a_key_that_no_layer_uses_is_named(key, keys):
    with pytest.warns(Notice, match=f"{key} .*changes nothing"):
        expressive.rank(**SMALL | keys)


def test_a_spectrum_of_given_weights_takes_no_distribution_and_no_real_inputs():
    net, weights = {"patches": 2, "templates": 2, "channels": 1}, {"layers": [[[[1, 2]]]], "output": [3]}
    with pytest.raises(expressive.ExpressiveError, match="Leave out distribution"):
        expressive.spectrum(net, weights=weights, pooling="max", distribution="normal")
    with pytest.raises(expressive.ExpressiveError, match="with real inputs"):
        expressive.spectrum(net, weights=weights, pooling="product", inputs="real")


def test_the_examples_have_no_idle_keys():
    for path in (Path(__file__).parents[1] / "examples").glob("*.toml"):
        assert not list(idle_keys(Network.load(path))), path
