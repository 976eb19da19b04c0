"""What the explorer answers, without a browser or a worker process."""

import json
import random
import re
import shlex
from base64 import b64decode
from math import prod

import brute
import pytest
from asking import ask, start, view

import expressive
from expressive.checker.description.keys import KEYS
from expressive.checker.graph.graph import build
from expressive.search.depth.rival import rival_name
from expressive.views.explorer.messages import reworded
from expressive.views.explorer.opening import LESSONS, VIEWS, opening
from expressive.views.explorer.settings import read_settings
from expressive.views.explorer.widget import one_module
from expressive.views.interpolation import interpolate
from expressive.views.plots import measure
from expressive.views.subject import Subject

SMALL = {"patches": 4, "templates": 2, "channels": 2, "pooling": "max"}


@pytest.mark.parametrize("seed", range(20))
def test_the_bracket_its_command_and_its_certificate_agree(seed, cli, tmp_path, monkeypatch):
    rng = random.Random(seed)
    net = brute.random_network(rng, entries=32, general=seed % 2)
    rows = brute.random_rows(rng, net)
    settings = start(net, rows, seed=seed, max_side=[None, 16][seed % 3 == 0])
    assert read_settings(settings).graph.net == net
    last = ask("rank", settings)[-1]
    monkeypatch.chdir(tmp_path)
    [saved] = ask("file", settings, file="network")
    (tmp_path / saved["name"]).write_bytes(b64decode(saved["base64"]))
    printed = cli("", *shlex.split(ask("view", settings)[0]["commands"][1])[1:], "--json").json
    assert (printed["network"], printed["rows"]) == (net.describe(), rows)
    assert (last["rank"]["lower"], last["rank"]["upper"]) == (printed["lower"], printed["upper"])
    assert brute.rank(net, brute.random_weights(rng, net), rows) <= int(last["rank"]["upper"])
    [saved] = ask("file", settings, file="certificate")
    assert expressive.check(json.loads(b64decode(saved["base64"]))).valid
    drawn = view("tree", settings)[-1]
    assert "tree" in drawn or "<math" in drawn["formulas"]
    for item in drawn.get("tree", {"items": ()})["items"]:
        assert ask("formula", settings, site=item["site"])[0]["mathml"].startswith("<math")


def test_the_copied_command_opens_the_same_view(cli, monkeypatch):
    settings = start(
        SMALL, [0, 3], view="matrix", witness=True, trials=7, seed=5, max_side=4096, name="it's $x"
    )
    opened = []
    monkeypatch.setattr("expressive.views.explorer.server.serve", lambda start, *_: opened.append(start))
    assert cli("", *shlex.split(ask("view", settings)[0]["commands"][0])[1:]).status == 0
    assert json.dumps(opened[0]["settings"]) == json.dumps(settings)


@pytest.mark.parametrize("name", VIEWS)
def test_every_view_answers_in_the_words_of_the_page(name):
    parts = view(name, start(SMALL, trials=5))
    assert "panel" in parts[0]
    said = json.dumps([{key: part[key] for key in part.keys() - {"image", "actions"}} for part in parts])
    assert not re.search(r"`|\*\*|Min\(| --[a-z]", said)


@pytest.mark.parametrize("example", LESSONS["examples"], ids=lambda example: example["title"])
def test_every_example_opens(example):
    settings = example["settings"] | {"max_side": "16"}
    assert ask("rank", settings)[-1]["rank"]["final"] == "true"
    assert "panel" in ask("view", settings)[1]


def test_the_page_keeps_to_short_weights():
    settings = start(SMALL, weight_bits=2)
    assert "weights of 2 bits" in ask("rank", settings)[-1]["rank"]["quantifier"]
    with pytest.raises(expressive.ExpressiveError, match="weight_bits"):
        view("histogram", settings)


def test_the_numbers_of_the_introduction():
    first = LESSONS["examples"][0]["settings"]
    ranks = [ask("rank", first | {"rows": rows})[-1]["rank"]["lower"] for rows in ("even-odd", "left-right")]
    assert ranks == ["81", "3"] and expressive.depth_efficiency(first).shallow_channels == 81


@pytest.mark.parametrize(
    ("command_line", "page"),
    [
        ("A larger --max-side may raise the bound.", "A larger “Largest matrix” may raise the bound."),
        ("It is proved. --json lists the cases. So it holds.", "It is proved. So it holds."),
        ("the larger cases, past --max-cases", "the larger cases"),
    ],
)
def test_advice_names_no_flag(command_line, page):
    assert reworded(command_line) == page


def test_a_claim_is_judged_on_the_network_or_a_range():
    settings = start(SMALL, pooling="product") | {"claim": "rank == r0**2"}
    assert "Holds" in view("claim", settings)[0]["text"]
    assert "Refuted" in view("claim", settings | {"ranges": "channels = 1..3"})[0]["text"]
    with pytest.raises(expressive.ExpressiveError, match="ranges: unknown partition"):
        view("claim", settings | {"ranges": "rows=mask.txt"})


def test_a_claim_and_a_formula_for_all_sizes():
    settings = start(patches=8)
    suggested = view("claim", settings)[0]["actions"][0]["changes"]
    assert (
        "Holds for all sizes"
        in view("claim", settings | {k: v for k, v in suggested.items() if v})[0]["text"]
    )
    for patches, share in (("8", 2), ("4x4", 4)):
        text = view("formula", settings | {"patches": patches})[0]["text"]
        assert f"<mi>N</mi></mrow><mrow><mn>{share}</mn>" in text


def test_two_networks_stand_side_by_side():
    settings = start(SMALL, pooling="product")
    settings |= view("versus", settings)[0]["actions"][0]["changes"] | {"channels": "1"}
    ranks = [part["text"] for part in view("versus", settings) if "<dt>Rank" in part.get("text", "")]
    assert [re.search(r"<b>(\d+)", text)[1] for text in ranks] == ["1", "4"]
    assert [re.search(r"<b>(\w+)", part["text"])[1] for part in view("versus", settings)[-2:]] == [
        "no",
        "yes",
    ]


def test_a_figure_is_computed_once_for_every_width_and_its_download(monkeypatch):
    settings = start(SMALL, trials=3, seed=11, view="histogram")
    ask("view", settings)
    monkeypatch.setattr("expressive.views.plots.weights.survey", None)
    assert "seed 11" in ask("view", settings, width=400)[1]["title"]
    assert b64decode(ask("file", settings, file="figure", format="pdf")[0]["base64"]).startswith(b"%PDF")


def test_a_painting_keeps_its_shape_at_another_size():
    corner = [8 * down + across for down in range(4) for across in range(4)]
    resized = read_settings(start(patches="8x8", rows=corner) | {"patches": "10x10"})
    assert resized.rows == tuple(10 * down + across for down in range(5) for across in range(5))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"patches": "0"}, "patches"),
        ({"templates": "2.5"}, "templates"),
        ({"channels": "2,,2"}, "channels"),
        ({"rows": "8x8:AA"}, "cut short"),
        ({"window": "1"}, "never get below"),
        ({"pooling": "__import__('os')"}, "pooling"),
        ({"max_side": "many"}, "max.side"),
    ],
)
def test_a_bad_setting_names_its_field(change, message):
    settings = start(SMALL)
    settings |= change
    with pytest.raises(expressive.ExpressiveError, match=message):
        ask("rank", settings)


def test_rows_from_the_page_never_name_a_file(tmp_path):
    (tmp_path / "mask.txt").write_text("1 1 1 0")
    assert read_settings(start(SMALL) | {"rows": str(tmp_path / "mask.txt")}).rows == (0, 2)


def test_edges_from_the_page_never_name_a_file(tmp_path):
    (tmp_path / "edges.txt").write_text("0 1")
    with pytest.raises(expressive.ExpressiveError, match="reads no file"):
        read_settings(start(SMALL) | {"kind": "gnn", "edges": str(tmp_path / "edges.txt")})


@pytest.mark.parametrize("kind", brute.KINDS)
def test_every_kind_goes_through_the_settings_and_is_drawn(kind):
    net = brute.random_kind(1, kind)
    settings = start(net)
    assert read_settings(settings).graph.net == net
    assert view("tree", settings)[0]["panel"] in ("tree", "figure")


@pytest.mark.parametrize(("title", "ranks"), [("An RNN", [2, 14, 64]), ("Attention", [3, 12, 64])])
def test_the_numbers_of_a_lesson_are_those_of_its_growth_figure(title, ranks):
    [example] = [example for example in LESSONS["examples"] if example["title"] == title]
    assert re.findall(r"\d+", example["lesson"])[-3:] == list(map(str, ranks))
    assert [
        found.lower for found in measure("growth", read_settings(example["settings"])).numbers[:3]
    ] == ranks


def test_several_scores_are_kept_and_the_answer_names_the_first():
    settings = start(SMALL, outputs=3)
    assert "score 0 of its 3" in ask("rank", settings)[0]["layout"]["headline"]
    assert json.loads(b64decode(ask("file", settings, file="network")[0]["base64"]))["outputs"] == 3


def test_a_model_is_opened_as_its_network(tmp_path):
    net = expressive.Network(**SMALL)
    expressive.to_onnx(net, brute.random_weights(random.Random(0), net, lambda: 1), tmp_path / "upload.onnx")
    [opened] = ask("open", {}, path=str(tmp_path / "upload.onnx"), name="mine.onnx")
    assert read_settings(opened["settings"]).graph.net == net


def test_real_inputs_give_the_separation_rank():
    keys = {"patches": 2, "templates": 2, "channels": 5, "pooling": "product", "activation": "z**2"}
    on_grid, real = (ask("rank", start(keys, inputs=inputs))[-1]["rank"] for inputs in ("grid", "real"))
    assert (on_grid["lower"], real["lower"]) == ("2", "3")  # Two templates, and three monomials of degree 2.


def test_every_key_has_a_field():
    assert {field["name"] for field in opening({})["fields"]} >= set(KEYS)


def test_widths_follow_a_change_of_depth():
    settings = start(SMALL, channels=[3, 5])
    for patches, channels in (("16", (3, 5, 5, 5)), ("2", (3,))):
        settings["patches"] = patches
        assert read_settings(settings).graph.net.channels == channels


def test_the_drawn_cut_separates_the_sides_and_costs_the_upper_bound():
    for seed in range(15):
        rng = random.Random(seed)
        keys = {"patches": 9, "templates": 2, "channels": [rng.choice([1, 2, 4]) for _ in range(4)]}
        rows = rng.sample(range(9), 4)
        tree = view("tree", start(keys | {"pooling": "product"}, rows))[0]["tree"]
        items, sides = tree["items"], {}
        for edge in reversed(tree["edges"]):
            child = items[edge["child"]]
            below = {child["site"] in rows} if child["kind"] == "patch" else sides[edge["child"]]
            sides.setdefault(edge["parent"], set()).update(() if child["cut"] else below)
        assert all(len(below) < 2 or items[index]["cut"] for index, below in sides.items())
        cost = prod(2 if item["kind"] == "patch" else int(item["label"]) for item in items if item["cut"])
        assert cost == expressive.rank(keys, rows, pooling="product").upper


@pytest.mark.parametrize("window", [2, "global"])
def test_a_large_tree_folds_and_unfolds_down_to_a_patch(window):
    settings = start(patches=4096, window=window)
    for _ in range(4):
        tree = view("tree", settings)[0]["tree"]
        assert tree["columns"] <= 700 // 26
        if not tree["folded"]:
            break
        settings["trail"] = tree["items"][-1]["focus"]
    assert tree["items"][-1]["title"].startswith("Patch 4095, in the columns")


@pytest.mark.parametrize(
    ("trail", "title"),
    [("14-0", "Layer 2, window 0"), ("14-0_13-0", "Layer 1, window 1"), ("9", "Layer 0, window 1")],
)
def test_a_stored_trail_numbers_the_vertices_as_show_does(trail, title):
    top = view("tree", start(patches=8) | {"trail": trail})[0]["tree"]["items"][0]
    assert top["title"].startswith(title) and top["focus"].startswith(trail.split("_")[-1])


def test_the_runs_of_a_wide_window_are_called_patches_only_in_layer_0():
    for window, levels in (("global", ["layer 0", "patches"]), ("2,global", ["layer 1", ""])):
        assert view("tree", start(patches=256, window=window))[0]["tree"]["levels"] == levels


@pytest.mark.parametrize(
    ("kind", "symbol"), [("rnn", "u[l, j]"), ("cell", "u[l, j]"), ("attention", "y[l, j]"), ("gnn", "W(j)")]
)
def test_the_formulas_of_a_kind_come_with_their_own_legend(kind, symbol):
    sizes = {"patches": 3, "edges": "0-1"} if kind == "gnn" else {"patches": 3}
    formulas = view("tree", start(brute.random_kind(1, kind, **sizes)))[-1]["formulas"]
    assert symbol in formulas and "h[n, j, γ]" not in formulas


def test_the_bottleneck_is_the_layer_that_brute_force_finds():
    net = expressive.Network(patches=8, templates=2, channels=[2, 2, 4], pooling="product")
    rng = random.Random(1)
    *parts, verdict = view("bottleneck", start(net, "left-right"))
    assert verdict["sentence"].startswith("The bottleneck is layer 1: doubling its channels gives rank 4")
    assert verdict["marked"] == [1]
    for line in (part["line"] for part in parts[1:]):
        wider = net.replace(channels=line["action"]["changes"]["channels"])
        weights = brute.random_weights(rng, wider, lambda: rng.randint(1, 10**6))
        assert line["rank"] == str(brute.rank(wider, weights, range(4)))


def test_compared_networks_keep_a_layer_that_does_not_pool():
    settings = start(SMALL, window=[2, 2], kernel=[1, "full"], pooling=["max", "none"])
    first, *columns = view("compare", settings)
    assert first["current"] == 1
    assert ["almost all" in part["text"] for part in columns[:3]] == [True, False, False]


@pytest.mark.parametrize("keys", [{}, {"shared": True}, {"pooling": "average"}])
def test_each_stop_of_the_slider_has_its_exact_rank(keys):
    net = expressive.Network(**SMALL | {"templates": 3, "channels": 3} | keys)
    found = expressive.counterexample(net)
    stops = (line := interpolate(Subject(build(net), ()))).stops
    assert (stops[0].t, stops[-1].t) == (0, 1)
    assert stops[-1].lower > stops[0].upper
    for stop in stops:
        weights = stop.weights.describe()
        assert stop.lower == stop.upper == brute.rank(net, weights, line.rows)
        if stop.inside:
            twin = found.twin_of(weights)
            assert (brute.tensor(twin.network, twin.weights.describe()) == brute.tensor(net, weights)).all()
        else:
            with pytest.raises(expressive.ExpressiveError, match="outside the box"):
                found.twin_of(weights)


@pytest.mark.parametrize(("keys", "width"), [({}, "1 channel"), ({"kernel": 3}, "2 channels")])
def test_the_slider_counts_the_channels_of_the_twin(keys, width):
    [part] = view("path", start(SMALL | keys))
    twin = expressive.counterexample(SMALL | keys).twin.network
    assert twin.channels == (int(width[0]),)
    words = f"only {width} in {rival_name(twin)}"
    assert words in part["caption"] and part["limit"]["label"].startswith(f"with {width}")
    assert all((words in stop["meaning"]) == stop["inside"] for stop in part["stops"])


def test_the_sliders_limit_counts_the_rivals_output_bias():
    net = expressive.Network(**SMALL | {"pooling": "product", "activation": "relu", "output_bias": True})
    line, rng = interpolate(Subject(build(net), ())), random.Random(0)
    twin = line.stops[0].twin
    weights = brute.random_weights(rng, twin, lambda: rng.randint(1, 99))
    assert brute.rank(twin, weights, line.rows) == line.limit == 2


def test_the_hard_end_of_a_large_slider_has_its_proved_rank():
    settings = start(patches="16x16", pooling="max", max_side=8)
    [part] = view("path", settings)
    assert part["stops"][-1]["rank"].startswith("3<sup>64</sup>") and part["stops"][0]["rank"].endswith("257")
    assert "257" in part["limit"]["label"] and "needs at least" in part["stops"][-1]["meaning"]


def test_the_widget_is_one_module_that_loads_nothing():
    source = one_module("widget.js")
    assert "\nimport " not in source
    assert source.index("function html(") < source.index("function mount(") < source.index("export default")
    assert "://" not in source.replace("http://www.w3.org/2000/svg", "")


def saved(settings, file):
    [part] = ask("file", settings, file=file)
    return part["name"], b64decode(part["base64"]).decode()


def test_the_claim_tab_saves_the_claims_own_proof():
    settings = start(SMALL | {"pooling": "product"}, [0, 2]) | {"view": "claim", "rows": "even-odd"}
    proved = settings | {"claim": "rank == min(r0, M)**(N/2)", "ranges": "layers=2.. channels=1.."}
    checked = expressive.check(json.loads(saved(proved, "certificate")[1]))
    assert "rank == min(r0, M)**(N/2)" in checked.statement
    assert saved(proved, "theorem") == ("theorem.tex", checked.theorem() + "\n")
    assert "A counterexample" in saved(settings | {"claim": "rank > 4"}, "theorem")[1]
    on_a_list = settings | {"claim": "rank >= 1", "ranges": "templates=2..3"}
    assert saved(on_a_list, "certificate")[0] == "certificate-of-the-largest-case.json"
    with pytest.raises(expressive.ExpressiveError, match="undecided"):
        saved(settings | {"claim": "1/(N - 4) > 0"}, "certificate")
    assert (
        json.loads(saved(settings | {"view": "formula"}, "certificate")[1])["statement"]["kind"]
        == "all_sizes"
    )
