"""A claim is about the networks that it names: `verify` against `rank` on networks typed directly."""

import itertools
import json
import pickle
import random
import shlex
import typing

import brute
import networkx
import numpy as np
import pytest
from test_descriptions import STARTS, VALUES, typed

import expressive
from expressive import ExpressiveError, Network
from expressive.checker.description.keys import KEYS
from expressive.claims.all_sizes import NoProof, prove
from expressive.claims.cases.members import small_members
from expressive.claims.cases.ranges import as_text
from expressive.claims.claim import read_claim

pytestmark = pytest.mark.filterwarnings("ignore::expressive.errors.Notice")

QUICK = {"max_side": 16, "workers": 1}
CIRCUIT = {"templates": 2, "channels": 2, "pooling": "product"}
RESIDUAL = [
    {"name": "mixed", "pooling": "none"},
    {"from": ["input", "mixed"], "join": "sum", "window": "global"},
]


def one_change_for_each_key(start):
    """For each key that suits these, one of its values, and the keys that result."""
    rng = random.Random(str(start))
    for key, values in VALUES.items():
        # A window or a geometry says what is pooled, so it takes the place of a tree.
        displaced = {"tree": None} if key in ("window", "geometry") else {}
        suited = [value for value in values if typed(start | displaced | {key: value})]
        new = [value for value in suited if value != start.get(key, KEYS[key].default)]
        if new and key != "name":
            value = rng.choice(new)
            yield key, value, start | displaced | {key: value}


def in_a_claim(value):
    """A key's value in quotes, as a changed key takes it."""
    is_table = isinstance(value, list) and isinstance(value[0], dict)
    return f"'{json.dumps(value) if is_table else as_text(value)}'"


def direct_bracket(keys, rows="even-odd"):
    found = expressive.rank(keys, rows, max_side=16)
    return found.lower, found.upper


def bracket(case):
    [value] = case.values.values()
    return value.lower, value.upper


def assert_reproduces(result, cli):
    again = cli("", *shlex.split(result.counterexample.command)[1:], "--json", "--workers", 1)
    assert again.status == 1, (result.counterexample.command, again.err)
    assert again.json["counterexample"] == result.to_json()["counterexample"]


def test_the_changes_cover_every_key():
    changed = {key for start in STARTS for key, _, _ in one_change_for_each_key(start)}
    # Only a graph network has edges, and the one at the start has the only value of the table.
    assert changed == KEYS.keys() - {"name", "edges"}


@pytest.mark.parametrize("start", STARTS)
def test_listed_cases_are_the_typed_networks(start):
    for _, _, keys in one_change_for_each_key(start):
        layers = len(Network(**keys).layers)
        widths = [list(each) for each in itertools.product([1, 2], repeat=layers)]
        ranged = ["1..2"] * layers if isinstance(keys["channels"], list) else "1..2"
        every = [typed(keys | {"templates": m, "channels": each}) for m in (2, 3) for each in widths]
        claim = read_claim(keys | {"claim": "N > 0", "templates": "2|3", "channels": ranged})
        found = [case.network for case in claim.cases]
        expected = {(net.templates, net.channels): net for net in every if net}
        assert sorted((net.templates, net.channels) for net in found) == sorted(expected), keys
        for net in found:
            # A layer list keeps `channels` as it was spelt, so one number differs from a list of it.
            assert {**net, "channels": 0} == {**expected[net.templates, net.channels], "channels": 0}


@pytest.mark.long
@pytest.mark.parametrize("start", STARTS)
def test_a_changed_key_gives_the_rank_of_the_typed_network(start, cli):
    for key, value, keys in one_change_for_each_key(start):
        claim = f"best_rank({key}={in_a_claim(value)}, rows=even-odd) < 0"
        result = expressive.verify(claim, **start, **QUICK)
        assert bracket(result.counterexample) == direct_bracket(keys), claim
        assert result.certificate()["network"] == Network(**keys).on_grid().one_score().describe(), claim
        assert_reproduces(result, cli)


@pytest.mark.long
@pytest.mark.parametrize("start", STARTS)
def test_a_command_reproduces_a_refutation_whatever_keys_were_given(start, cli):
    for _, _, keys in one_change_for_each_key(start):
        result = expressive.verify("best_rank < 0", rows="left-right", **keys, **QUICK)
        assert result.counterexample.network == Network(**keys)
        assert bracket(result.counterexample) == direct_bracket(keys, "left-right"), keys
        assert_reproduces(result, cli)


@pytest.mark.long
@pytest.mark.parametrize("start", STARTS)
def test_a_named_network_takes_only_what_it_leaves_out(start, cli):
    case = {"patches": Network(**start).patches, "templates": 4, "channels": 4}
    for number, (_, _, keys) in enumerate(one_change_for_each_key(start)):
        left_out = ("templates", "channels", "patches")[number % 3]
        own = {key: value for key, value in keys.items() if key != left_out and value is not None}
        if expected := typed(case | own):
            # One claim also speaks of the case's own network, and the other does not.
            claim = ["best_rank(it, rows=even-odd) < 0", "best_rank(it, rows=even-odd) < -L"][number % 2]
            own_pooling = {"pooling": "max"} if number % 2 else {}
            result = expressive.verify(claim, networks={"it": own}, **case, **own_pooling, **QUICK)
            value = result.counterexample.values["best_rank(it, rows=even-odd)"]
            assert (value.lower, value.upper) == direct_bracket(expected), own
            assert_reproduces(result, cli)


@pytest.mark.parametrize("start", STARTS)
def test_members_of_open_ranges_are_the_typed_networks(start):
    for _, _, keys in one_change_for_each_key(start):
        claim = read_claim(keys | {"claim": "N > 0", "templates": f"{keys['templates']}.."})
        members = [each.case.network for each in itertools.islice(small_members(claim.cases.families), 30)]
        assert members and members == [Network(**keys | {"templates": net.templates}) for net in members], (
            keys
        )


OPEN_STARTS = [
    {"pooling": "product"},
    {"pooling": "max"},
    {"pooling": "product", "bias": True},
    {"pooling": "product", "bias": True, "output_bias": True},
    {"pooling": "product", "output_bias": False},
    {"pooling": "max", "activation": "relu"},
    {"pooling": "product", "kind": "rnn"},
]
OPEN_CHANGES = [{}, {"bias": False}, {"bias": True}, {"pooling": "product"}, {"pooling": "sum"}]
OPEN_CHANGES += [{"shared": False}, {"activation": "linear"}, {"kernel": 2}, {"geometry": "dilated"}]


@pytest.mark.long
@pytest.mark.parametrize("start", OPEN_STARTS)
def test_what_is_proved_for_all_sizes_is_true_of_the_typed_networks(start):
    grows, sizes = ("patches", (2, 4)) if "kind" in start else ("layers", (1, 2))
    proved = 0
    for change, bound in itertools.product(OPEN_CHANGES, ("<= rlast", ">= min(M, rmin)")):
        if not typed(start | change | {grows: 2, "templates": 2, "channels": 2}):
            continue
        arguments = ", ".join(f"{key}={value}" for key, value in change.items())
        keys = start | {grows: f"{sizes[0]}..", "templates": "1..", "channels": "1..", "rows": "left-right"}
        claim = read_claim(keys | {"claim": f"best_rank({arguments}) {bound}"})
        if isinstance(prove(claim.question, claim.cases.families), NoProof):
            continue
        proved += 1
        for size, templates, width in itertools.product(sizes, (2, 3), (1, 3)):
            member = start | change | {grows: size, "templates": templates, "channels": width}
            names = {"M": templates, "rlast": width, "rmin": width}
            ends = direct_bracket(member, "left-right")
            assert any(eval(f"{end} {bound}", names) for end in ends), (change, bound, member)
    assert proved or start.get("output_bias")


def test_a_default_activation_follows_a_changed_pooling(cli):
    claim = "best_rank(pooling=product, activation=relu) <= best_rank(pooling=product)"
    keys = {"pooling": "max", "templates": 3, "channels": 2, "rows": "even-odd", "workers": 1}
    assert expressive.verify(claim, patches="2..12", **keys).counterexample.network.size == 3
    [case] = expressive.verify(claim, patches=12, **keys).cases
    assert case.verdict != "holds" and case.values["best_rank(pooling=product)"].upper == 64
    assert case.values["best_rank(activation=relu, pooling=product)"].upper >= 343
    found = expressive.verify("best_rank(pooling=sum) <= 2", patches=4, rows="even-odd", **CIRCUIT)
    assert_reproduces(found, cli)


def test_an_output_bias_that_was_given_outlasts_a_changed_bias():
    keys = {"bias": True, "pooling": "product", "rows": "left-right", "workers": 1}
    keys |= {"layers": "1..", "templates": "1..", "channels": "1.."}
    net = expressive.verify("best_rank(bias=false) <= rlast", output_bias=True, **keys).counterexample.network
    assert (len(net.layers), net.templates, net.channels) == (1, 2, (1,))
    assert expressive.verify("best_rank(bias=false) <= rlast", **keys).verdict == "holds"


def test_a_layer_list_keeps_the_widths_that_make_a_network():
    keys = {"layer": RESIDUAL, "pooling": "product", "patches": 2, "templates": "1..2", "channels": "1..3"}
    result = expressive.verify("best_rank <= 1", workers=1, **keys)
    net = result.counterexample.network
    assert (net.templates, net.channels, result.left_out) == (2, (2, 2), 12)
    assert brute.rank(net, brute.random_weights(random.Random(0), net), [0]) == 2


@pytest.mark.parametrize("claim", ["best_rank(it) == 3", "best_rank(it) == 3 * L"])
@pytest.mark.parametrize("channels", [None, 1, "1..2"])
def test_a_table_keeps_its_own_width(claim, channels):
    it = {"pooling": "product", "layer": [{"channels": 3, "window": "global"}]}
    keys = {"patches": 2, "templates": 4, "channels": channels, "pooling": "product", "workers": 1}
    assert expressive.verify(claim, networks={"it": it}, **keys).verdict == "holds"


def test_a_probe_keeps_the_width_of_a_table():
    tables = [{"channels": 2, "window": 2}, {"window": "global"}]
    keys = {"layer": tables, "pooling": "product", "patches": 4, "templates": 2, "channels": "1.."}
    found = expressive.verify("r1 < 50 * r0", workers=1, **keys).counterexample
    assert found.network.channels == (2, 100)


def test_a_range_of_channels_reaches_a_named_network_past_one_that_needs_none():
    networks = {
        "fixed": {"pooling": "product", "layer": [{"channels": 2, "window": "global"}]},
        "free": {"pooling": "product"},
    }
    keys = {"networks": networks, "patches": 2, "templates": 3, "channels": "1..3", "workers": 1}
    found = expressive.verify("best_rank(free) <= best_rank(fixed)", **keys).counterexample
    assert found.values["best_rank(free)"].lower == 3


def test_sizes_give_way_only_where_the_typed_keys_make_no_network():
    assert expressive.verify("N(window=4) == 16 and N(layers=3) == 8", layers=2, **CIRCUIT).verdict == "holds"
    claim = "N(window=global) == 4 and L(window=global) == 1 and L(patches=8) == 3"
    assert expressive.verify(claim, layers=2, **CIRCUIT | {"channels": [2, 2]}).verdict == "holds"


def test_a_command_holds_a_switch_for_each_layer_and_a_condition(cli):
    keys = CIRCUIT | {"patches": 4, "bias": [True, False], "where": "-I < 0"}
    assert_reproduces(expressive.verify("-best_rank > 0", **keys), cli)


def test_a_command_holds_a_named_network_that_came_from_python(cli):
    ring = {
        "kind": "gnn",
        "edges": networkx.cycle_graph(4),
        "channels": np.array([2, 1]),
        "pooling": "product",
    }
    assert_reproduces(expressive.verify("L(ring) < 2", networks={"ring": ring}, templates=2), cli)


def test_edges_are_looked_for_beside_the_file_that_names_them(tmp_path):
    (tmp_path / "path.txt").write_text("0 1\n1 2\n")
    (tmp_path / "net.toml").write_text('kind = "gnn"\nedges = "path.txt"\n')
    assert expressive.verify("N == 3", tmp_path / "net.toml", **CIRCUIT).verdict == "holds"


def test_the_output_of_a_command_stands_for_its_network(tmp_path, cli):
    (tmp_path / "out.json").write_text(
        cli("rank --json --patches 4 --templates 2 --channels 3 --pooling max").out
    )
    assert expressive.verify("r0 == 3 and N == 4", tmp_path / "out.json").verdict == "holds"


@pytest.mark.parametrize("keys", [{"embedding": "1..3"}, {"embedding": "1.."}, {"layers": "1..2"}])
def test_a_formula_refuses_a_range_that_it_does_not_cover(keys):
    with pytest.raises(ExpressiveError, match=r"one value|no rule for an open range"):
        expressive.formula(kind="attention", positions=False, rows="left-right", **keys)


def test_a_verdict_says_which_partitions_it_covers():
    def first_line(**keys):
        return str(expressive.verify("rank in (2, 256)", workers=1, **CIRCUIT, **keys)).splitlines()[0]

    assert first_line(patches=16).startswith("Holds in 2 listed cases, with only the named partitions")
    assert first_line(patches=16, rows="even-odd").startswith("Holds in 1 listed case: ")
    assert first_line(patches=16, rows="all").startswith("Refuted")
    assert first_line(patches=16, rows="all", max_cases=16).startswith("Undecided")


def test_results_pickle_and_signatures_resolve():
    for claim in ("rank <= mincut", "rank < mincut"):
        result = expressive.verify(claim, patches=4, **CIRCUIT)
        copy = pickle.loads(pickle.dumps(result))
        assert copy.to_json() == result.to_json() and expressive.check(copy).valid
    for function in (expressive.verify, expressive.formula):
        assert typing.Any not in typing.get_type_hints(function).values()
