"""Which setting the explorer blames, what it takes from the first network, and what it suggests."""

import pickle
import random
import re

import brute
import pytest
from asking import ask, view

import expressive
from expressive.analysis.rank import rank_result
from expressive.checker.graph.graph import build
from expressive.search.rank.strategies import RankSearch
from expressive.views.explorer.comparisons import _second_network
from expressive.views.explorer.messages import Reply
from expressive.views.explorer.opening import LESSONS, example_settings, opening
from expressive.views.explorer.questions import answer
from expressive.views.explorer.settings import read_pairs, read_settings
from expressive.views.glossary import WORDS, words_in

SMALL = {"patches": "4", "templates": "2", "channels": "2", "pooling": "product"}
LIST = {
    "patches": "4",
    "templates": "2",
    "layer": '[{"channels": 2, "pooling": "product"}, {"channels": 3, "pooling": "product"}]',
}


@pytest.mark.parametrize(
    ("settings", "keys"),
    [
        (SMALL | {"layers": "3", "channels": "4"}, ["layers"]),
        (SMALL | {"templates": "x"}, ["templates"]),
        (SMALL | {"window": "1"}, ["window"]),
        (SMALL | {"groups": "3"}, ["groups"]),
        (SMALL | {"kernel": "3,3,3", "window": "2,2"}, ["kernel"]),
        (SMALL | {"heads": "2"}, ["heads"]),
        (SMALL | {"tree": "[[0,1],[2,3]]", "shared": "true"}, ["shared"]),
        (SMALL | {"kind": "rnn", "patches": "2x2"}, ["patches"]),
        (SMALL | {"kind": "gnn"}, ["edges"]),
        (SMALL | {"inputs": "real", "pooling": "max"}, ["inputs"]),
        (SMALL | {"seed": "-1"}, ["seed"]),
        ({"patches": "4", "templates": "2"}, ["channels", "pooling"]),
        (
            {"kind": "attention", "patches": "4", "templates": "2", "channels": "3", "heads": "2"},
            ["heads", "channels"],
        ),
        (LIST | {"layer": '[{"channels": "x"}]'}, ["layer"]),
        (LIST | {"layer": '[{"channels": 2, "groups": 3, "window": 4, "pooling": "max"}]'}, ["layer"]),
    ],
)
def test_an_error_carries_the_keys_at_fault(settings, keys):
    with pytest.raises(expressive.ExpressiveError) as caught:
        read_settings(settings)
    assert list(caught.value.keys) == keys
    sent = pickle.loads(pickle.dumps(caught.value))
    assert (str(sent), sent.keys) == (str(caught.value), caught.value.keys)


@pytest.mark.parametrize(
    ("first", "text", "changes"),
    [
        ({"shared": True, "kernel": 3}, "shared=false", {"shared": False}),
        (
            {"layers": 2, "channels": [2, 3]},
            "window=global channels=8",
            {"window": "global", "channels": 8, "layers": None},
        ),
        ({"kind": "rnn", "layers": 2}, "layers=1", {"layers": 1}),
        ({"kind": "rnn"}, "cell=gru", {"cell": "gru"}),
        (
            {"shared": True},
            "kind=conv channels=3 pooling=max",
            {"shared": None, "channels": 3, "pooling": "max"},
        ),
        # An address of the first release describes its second network in full.
        (
            {"kind": "rnn"},
            "channels=8 window=global pooling=product",
            {"kind": None, "channels": 8, "window": "global"},
        ),
    ],
)
def test_the_second_network_is_the_first_with_some_keys_changed(first, text, changes):
    net = expressive.Network(**SMALL | first)
    assert _second_network(net, text) == net.replace(**changes)


def test_a_kept_network_does_not_follow_the_first():
    kept = view("versus", SMALL)[0]["actions"][0]["changes"]["second"]
    changed = expressive.Network(**SMALL, shared=True, kernel=3)
    assert _second_network(changed, kept) == expressive.Network(**SMALL)


@pytest.mark.parametrize("gap", [" ", ",", ", ", " , ", "; "])
def test_commas_may_separate_keys(gap):
    pairs = {"templates": "2..3", "channels": "4,2", "pooling": "max(a,b)", "name": "a, b=c"}
    text = gap.join(["templates=2..3", "channels=4, 2", "pooling=max(a, b)", "name='a, b=c'"])
    assert read_pairs(text + gap, pairs) == pairs


def test_commas_may_separate_the_values_of_a_range():
    claim = SMALL | {"claim": "M != 3"}
    verdicts = [view("claim", claim | {"ranges": f"templates={each}"})[0]["text"] for each in ("2,4", "2, 3")]
    assert ["Refuted" in text for text in verdicts] == [False, True]


@pytest.mark.parametrize(
    "settings",
    [
        LIST,
        SMALL | {"layer": '[{"shared": true}, {"shared": false}, {"kernel": "none", "window": 1}]'},
        SMALL | {"tree": "[[0,1],[2,3]]"},
    ],
)
def test_every_suggested_claim_gets_a_verdict(settings):
    actions = view("claim", settings)[0]["actions"]
    assert len(actions) >= 2
    for action in actions:
        changes = {key: value for key, value in action["changes"].items() if value}
        assert re.search("Holds|Refuted|Undecided", view("claim", settings | changes)[0]["text"])


def test_the_counterexample_leads_to_a_network_that_has_one_and_to_its_partition():
    settings = SMALL | {"rows": "left-right"}
    change, example = view("path", settings)[0]["actions"]
    assert view("path", example["settings"])[0]["panel"] == "path"
    settings |= change["changes"]
    [line] = view("path", settings)
    assert "painting" in line["caution"]
    settings |= line["action"]["changes"]
    assert read_settings(settings).rows == expressive.counterexample(SMALL, pooling="max").hard.rows
    assert "caution" not in view("path", settings)[0]


@pytest.mark.parametrize("seed", range(10))
def test_the_first_bracket_holds_the_rank(seed):
    rng = random.Random(seed)
    net = brute.random_network(rng, entries=32, general=True)
    rows, graph = tuple(brute.random_rows(rng, net)), build(net)
    first = rank_result(graph, rows, RankSearch(graph).first_bracket(rows))
    assert expressive.check(first.certificate()).valid
    assert brute.rank(net, brute.random_weights(rng, net), rows) <= first.upper
    assert first.lower <= expressive.rank(net, rows).upper


def test_an_image_gets_a_bracket_before_any_slow_search(monkeypatch):
    class Reached(Exception):
        pass

    def slow(*_):
        raise Reached

    monkeypatch.setattr("expressive.search.rank.strategies.tiles_bound", slow)
    sent = []
    with pytest.raises(Reached):
        answer({"ask": "rank", "settings": example_settings("resnet")}, Reply(sent.append))
    first = sent[-1]["part"]["rank"]
    assert 1 < int(first["lower"]) < int(first["upper"]) < 3**128 and first["final"] == "false"


def test_the_first_screen_explains_each_word_before_it_uses_it():
    known = set()
    assert not words_in(LESSONS["introduction"])
    for entry in opening({})["glossary"]:
        if entry["introduced"]:
            known.add(entry["word"])
            assert set(words_in(WORDS[entry["word"]])) <= known
    assert known == set(LESSONS["introduced"])
    assert all(
        set(words_in(f"{each['title']} {each['lesson']}")) <= known | {"some weights"}
        for each in LESSONS["examples"]
    )


@pytest.mark.parametrize(("site", "symbols"), [(0, "f F"), (4, "f w ψ g"), (6, "w ψ g")])
def test_the_key_of_a_node_has_just_its_symbols(site, symbols):
    vertex = int(build(expressive.Network(**SMALL)).tree.vertices[site])
    [formula] = ask("formula", SMALL, site=vertex)
    assert re.findall(r"(?:^|\. )(\S+) is ", formula["key"]) == symbols.split()
