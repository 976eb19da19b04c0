"""Named cells and lists that step back: their picture, their tabs, and the example files."""

import random
import re
from itertools import product

import brute
import numpy as np
import pytest
from asking import ask, start, view
from matplotlib.colors import same_color
from matplotlib.text import Annotation

import expressive
from expressive.checker.graph.graph import build
from expressive.views.explorer.opening import LESSONS
from expressive.views.explorer.settings import read_settings
from expressive.views.layer_map import Sees, map_layers
from expressive.views.plots.canvas import VERMILION

SIZES = {"patches": 4, "templates": 2, "channels": 2}


@pytest.mark.parametrize(
    ("keys", "state"), [({"kind": "rnn", "pooling": "max"}, 2), ({"cell": "ssm"}, 2), ({"cell": "lstm"}, 4)]
)
def test_the_frontier_of_a_cell_is_its_state_at_the_boundary(keys, state):
    maps = map_layers(build(expressive.Network(**SIZES, **keys, layers=2)), (0, 1))
    for layer in maps[1:]:
        assert layer.sides.tolist() == [[Sees.ROWS_ONLY, Sees.FRONTIER, Sees.BOTH, Sees.BOTH]]
        assert layer.frontier == state


def test_each_table_of_a_list_is_drawn_at_all_its_positions():
    for seed in range(60):
        net = brute.random_steps(seed)
        maps = map_layers(build(net), (0,))
        for layer, table, drawn in zip(net.layers, net.tables, maps[1:], strict=True):
            assert drawn.sides.shape == (1, *layer.shape)
            assert len(drawn.reads) + len(drawn.sources) == len(table["from"])


def test_a_long_recurrence_shows_a_few_steps_with_their_arrows():
    figure = expressive.plot(SIZES, rows="left-right", cell="gru", patches=100)
    texts = figure.axes[0].texts
    arrows = [text for text in texts if isinstance(text, Annotation)]
    red = [arrow for arrow in arrows if same_color(arrow.arrowprops["color"], VERMILION)]
    assert len(red) == 8 and all(a.xyann[0] < a.xy[0] and a.xyann[1] == a.xy[1] for a in red)
    assert [int(text.get_text()) for text in texts if text.get_text().isdigit()] == [*range(46, 54)] * 2
    assert "only steps 46 to 53" in " ".join(figure.get_suptitle().split())


def test_the_page_opens_on_a_cell_alone_and_shows_its_equations():
    settings = start(cell="gru", patches=3)
    assert read_settings(settings).graph.net.cell == "gru" and "pooling" not in settings
    assert view("tree", settings)[-1]["formulas"].count("<math") == 5
    with pytest.raises(expressive.ExpressiveError, match="no one pooling"):
        view("compare", settings)


def test_the_numbers_of_the_state_space_lesson():
    [example] = [each for each in LESSONS["examples"] if each["settings"].get("cell") == "ssm"]
    ranks = [ask("rank", example["settings"] | {"layers": layers})[-1]["rank"] for layers in "12"]
    assert [(rank["lower"], rank["upper"]) for rank in ranks] == [
        (number, number) for number in re.findall(r"\d+", example["lesson"])[-2:]
    ]


def linear_attention(x, key, value, query):
    return sum((query @ x[-1]) @ (key @ patch) * (value @ patch) for patch in x)


def gated_convolution(x, value, gate):
    padded = np.vstack([np.zeros((2, 2)), x])
    windows = [padded[t : t + 3].ravel() for t in range(len(x))]
    return sum(value @ window / (1 + np.exp(-gate @ window)) for window in windows)


@pytest.mark.parametrize("formula", [linear_attention, gated_convolution])
def test_an_example_file_is_its_formula(formula):
    net = expressive.Network.load(f"examples/{formula.__name__.replace('_', '-')}.toml")
    rng = random.Random(0)
    weights = brute.random_weights(rng, net, lambda: rng.choice([-2, -1, 1, 2]))
    matrices = [np.array(matrix) for [matrix] in weights["layers"]]
    inputs = product(range(net.templates), repeat=net.size)
    scores = [weights["output"] @ formula(np.eye(net.templates)[[*x]], *matrices) for x in inputs]
    matrix = np.reshape(scores, (net.templates ** (net.size // 2), -1))
    [image] = expressive.plot(net, "matrix", "left-right", weights).axes[0].images
    assert np.allclose(image.get_array(), matrix)
