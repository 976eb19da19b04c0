"""Figures and the report. What is drawn is read back from the figure and compared with brute force."""

import json
import random
import re
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser
from math import log10

import brute
import numpy as np
import pytest

import expressive
from expressive.checker.graph.graph import build
from expressive.views.explorer.settings import read_settings
from expressive.views.family_sizes import family_sizes
from expressive.views.layer_map import Sees, map_layers
from expressive.views.plots import FIGURES, measure
from expressive.views.plots.growth import _draw_depths

NET = expressive.Network(patches=4, templates=2, channels=2, pooling="max")
FLAGS = "--patches 4 --templates 2 --channels 2 --pooling max"
NAME = r"<script>alert(1)</script> $\frac$"


@pytest.mark.parametrize("name", FIGURES)
def test_each_figure_in_each_format_and_unclipped_when_narrow(name):
    figure = expressive.plot(
        NET, name, name=NAME, inches=3.6, **({"trials": 10} if name == "histogram" else {})
    )
    assert figure.to_bytes("png", 50).startswith(b"\x89PNG")
    pdf, svg = figure.to_bytes("pdf"), figure.to_bytes("svg")
    assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf
    assert b"<svg" in svg
    drawn = figure.get_tightbbox()
    assert drawn.x0 >= 0 and drawn.x1 <= 3.6 and drawn.y0 >= 0 and drawn.y1 <= figure.get_figheight()


@pytest.mark.parametrize("form", ["svg", "pdf", "png"])
def test_the_command_saves_the_same_bytes_each_time(form, cli, tmp_path):
    paths = [tmp_path / f"a.{form}", tmp_path / f"b.{form.upper()}"]
    for path in paths:
        assert "cut" in cli(f"plot {FLAGS} --json --out", path).json["caption"]
    assert paths[0].read_bytes() == paths[1].read_bytes()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out a.jpg", ".svg, .pdf or .png"),
        ("--out missing/a.svg", "missing"),
        ("--figure pie", "figure"),
        ("--inches 1", "inches"),
        ("--witness", "only the spectrum"),
        ("--figure histogram --widths 0", "widths"),
        ("--figure matrix --patches 32", "heat map"),
        ("--figure path --pooling product", "complete"),
        ("--figure growth --tree [[0,1],[2,3]]", "no family"),
    ],
)
def test_a_bad_request_writes_nothing(flags, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    usual = f"{FLAGS} --out a.svg".split()
    others = [f"{flag}={value}" for flag, value in zip(usual[::2], usual[1::2]) if flag not in flags.split()]
    outcome = cli(f"plot {flags}", *others)
    assert outcome.status == 2 and message in outcome.err
    assert not list(tmp_path.iterdir())


def test_the_heat_map_and_the_spectrum_are_of_the_matricization():
    net = NET.replace(pooling="product")
    weights = brute.random_weights(random.Random(3), net)
    matrix = brute.tensor(net, weights).transpose(0, 3, 1, 2).reshape(4, 4).astype(float)
    [image] = expressive.plot(net, "matrix", [0, 3], weights).axes[0].images
    assert np.allclose(image.get_array(), matrix)
    values = np.linalg.svd(matrix, compute_uv=False)
    line = expressive.plot(net, "spectrum", [0, 3], weights).axes[0].lines[0]
    assert np.allclose(10 ** line.get_ydata(), values / values[0])


def test_the_heat_map_of_products_is_not_almost_white():
    [image] = (
        expressive.plot(figure="matrix", patches=8, templates=3, channels=3, pooling="product").axes[0].images
    )
    assert np.median(np.abs(image.norm(image.get_array()).data - 0.5)) > 0.1


@pytest.mark.parametrize("pooling", ["product", "max"])
def test_the_spectrum_of_a_large_witness_shows_its_rank(pooling):
    keys = {"patches": "16x16", "templates": 3, "channels": 3, "pooling": pooling}
    figure = expressive.plot(figure="spectrum", witness=True, max_side=32, **keys)
    assert (figure.axes[0].lines[0].get_ydata() > -9).sum() >= 16


def test_the_frontier_of_a_residual_block():
    # On 8 patches, the last two row positions that each kernel reads are read across the middle.
    tables = [
        {"name": "stem"},
        {"name": "branch"},
        {"from": ["stem", "branch"], "join": "sum", "window": "global"},
    ]
    tables[-1] |= {"kernel": "none", "pooling": "sum"}
    net = expressive.Network(patches=8, templates=2, channels=5, kernel=3, layer=tables)
    maps = map_layers(build(net), (0, 1, 2, 3))
    assert [layer.sources for layer in maps] == [[], [0], [1], [1, 2]]
    assert [layer.frontier for layer in maps] == [2 * 2, 2 * 5, 0, 2 * 5]
    assert [layer.frontier_places for layer in maps] == [2, 2, 0, 2]
    rows, columns, both, frontier = Sees.ROWS_ONLY, Sees.COLUMNS_ONLY, Sees.BOTH, Sees.FRONTIER
    assert maps[1].sides.tolist() == [[rows, frontier, frontier, both, both, columns, columns, columns]]


def test_a_graph_network_is_drawn_with_its_partition():
    keys = {"kind": "gnn", "edges": "0-1,1-2,2-3,0-2", "templates": 2, "channels": 2, "pooling": "product"}
    edges, vertices = expressive.plot(rows=[0, 1], **keys).axes[0].collections
    places = vertices.get_offsets().tolist()
    is_blue = [blue > red for red, _, blue, _ in vertices.get_facecolors()]
    pairs = [[places.index(end) for end in segment.tolist()] for segment in edges.get_segments()]
    red = [pair for pair, colour in zip(pairs, edges.get_colors(), strict=True) if colour[0] > colour[2]]
    assert (is_blue, red) == ([True, True, False, False], [[0, 2], [1, 2]])


def test_the_bars_are_the_survey():
    figure = expressive.plot(NET, "histogram", widths=[1, 3], trials=40, seed=2)
    for axes, width in zip(figure.axes, [1, 3], strict=True):
        bars = {round(bar.get_center()[0]): round(40 * bar.get_height()) for bar in axes.containers[0]}
        found = expressive.survey(NET, channels=width, trials=40, seed=2, workers=1)
        assert {rank: count for rank, count in bars.items() if count} == found.histogram


def test_draws_that_fill_the_largest_matrix_are_no_bars():
    figure = expressive.plot(
        patches=16, templates=3, channels=3, pooling="product", figure="histogram", widths=[3]
    )
    [axes] = figure.axes
    [band] = axes.collections
    assert not axes.containers and set(band.get_paths()[0].vertices[:, 0]) == {256, 3**8}
    assert [line.get_xdata()[0] for line in axes.lines if line.get_marker() == "D"] == [3**8]
    assert axes.get_xlim()[1] > 3**8


def test_a_weaker_bound_is_not_drawn_as_a_fall():
    keys = {"kind": "rnn", "patches": 16, "templates": 2, "channels": 3, "pooling": "product", "layers": 3}
    subject = read_settings(
        {key: str(value) for key, value in keys.items()} | {"rows": "left-right", "max_side": "8"}
    )
    ranks = [
        replace(found, lower=lower, upper=256)
        for found, lower in zip(measure("growth", subject).numbers, (3, 200, 128, 220))
    ]
    figure = _draw_depths(subject, ranks, 6.5)
    [line] = [line for line in figure.axes[0].lines if line.get_label() == "at least"]
    np.testing.assert_allclose(line.get_ydata(), np.log10([3, 200, np.nan, 220]))
    assert any("weaker" in text.get_text() for text in figure.legends[0].get_texts())


def test_the_colour_bar_tells_close_scores_apart():
    weights = {"layers": [[[[19_700, 19_701]], [[1, 1]]]], "output": [1]}
    figure = expressive.plot(
        patches=2, templates=2, channels=1, pooling="product", figure="matrix", weights=weights
    )
    figure.draw_without_rendering()
    [bar] = figure.axes[0].child_axes
    labels = [float(label.get_text()) for label in bar.get_yticklabels()]
    assert len(labels) > 2 and labels == pytest.approx(list(bar.get_yticks()), abs=0.01)


def test_growth_follows_the_closed_forms():
    axes = expressive.plot(figure="growth", patches=8, templates=3, channels=3, pooling="max").axes[0]
    lines = {line.get_label(): dict(line.get_xydata().tolist()) for line in axes.lines}
    [infinity] = axes.get_yticks(minor=True)
    for size in (4, 8, 16, 32, 64):
        rank = 3 ** (size // 2)
        assert lines["linear with product pooling: almost all weights"][size] == pytest.approx(log10(rank))
        needed = -(-rank // (size + 1))
        assert lines["ReLU with max pooling: some weights"][size] == pytest.approx(log10(needed))
        assert lines["ReLU with average pooling: some weights"][size] == infinity > log10(rank)


@pytest.mark.parametrize(
    ("keys", "smallest", "largest"),
    [
        ({"channels": [2, 5]}, {"patches": 2, "channels": [2]}, {"channels": [2, 5, 5, 5, 5, 5]}),
        ({"patches": 8, "window": [4, 2]}, {"window": [4]}, {"patches": 64, "window": [4, 2, 2, 2, 2]}),
        ({"window": [2, "global"]}, {"patches": 4}, {"patches": 64, "window": [2, "global"]}),
        ({"window": 4}, {"channels": [2]}, {"patches": 64, "channels": [2]}),
        ({"patches": "4x4"}, {"patches": [2, 2]}, {"patches": [8, 8], "channels": [2, 2, 2]}),
        ({"geometry": "recurrent"}, {"patches": 2}, {"patches": 64, "channels": [2] * 63}),
        ({"geometry": "recurrent", "shared": True}, {"patches": 2}, {"patches": 64, "channels": [2] * 63}),
        ({"patches": 7, "layer": [{"stride": 2}, {"window": "global"}]}, {"patches": 3}, {"patches": 115}),
    ],
)
def test_a_family_keeps_the_layers_and_repeats_the_last(keys, smallest, largest):
    net = NET.replace(**keys)
    family = family_sizes(build(net))
    assert net in family
    for member, wanted in ((family[0], smallest), (family[-1], largest)):
        assert {key: member[key] for key in wanted} == wanted


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("keys", "figures"), [({}, 5), ({"patches": 40}, 3), ({"tree": [[0, 1], [2, 3]]}, 4)]
)
def test_the_report_is_self_contained_and_its_certificates_pass(keys, figures, tmp_path):
    found = expressive.analyze(NET, name=NAME, max_side=64, html=tmp_path / "report.html", **keys)
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    tags = [tag for tag, _ in page.tags]
    assert NAME in page.text and "script" not in tags
    assert "math" in tags and tags.count("img") == figures
    assert "--max-side 64" in page.text
    report, _, rest = (tmp_path / "report.html").read_text("utf-8").partition('<h2 id="key">')
    key = re.findall("<dt>(.*?)</dt>", rest)
    assert {"patch", "rank", "certificate"} <= set(key) and "frontier" not in key
    assert all(word[:5] in report.lower() for word in key if word != "grid tensor")
    links = [given[key] for _, given in page.tags for key in ("src", "href") if key in given]
    assert all(link.startswith(("data:", "#")) for link in links)
    files = {
        given["download"]: json.loads(b64decode(given["href"].partition(",")[2]))
        for _, given in page.tags
        if "download" in given
    }
    assert files.pop("network.json") == found.network.said
    assert len(files) == 4 and all(expressive.check(file).valid for file in files.values())
