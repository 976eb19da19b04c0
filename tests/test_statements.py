"""Certificates that the analyzer would never write, against the checker's statements and their words."""

import brute
import pytest

import expressive
from expressive import ExpressiveError, Network, checker

PAIR = {"patches": 2, "templates": 2, "channels": [2], "pooling": "product", "activation": "linear"}
COUNT = {"kind": "bound", "quantity": {"kind": "parameters"}, "lower": "10", "upper": "10"}


def verdict(network, statement, evidence=()):
    header = {"format": "expressive-certificate", "version": checker.VERSION}
    return checker.check(header | {"network": network, "statement": statement, "evidence": [*evidence]})


def test_only_a_network_that_absorbs_f_realizes_a_tensor_through_it():
    """With two groups, channel d sees only template d, so two different templates always score 0."""
    grouped, features = PAIR | {"groups": 2}, {"output": [1, 0], "F": [[1, 0], [1, 0]]}
    assert brute.tensor(Network(**grouped), {"layers": [[[[2], [3]]]], "output": [5, 7]})[0, 1] == 0

    def realized_by(layers):
        target = {"kind": "tensor", "tensor": [[1, 1], [1, 1]], "weights": features | {"layers": layers}}
        return {"kind": "realizes", "target": target, "holds": True, "channels": "own"}

    assert "cannot absorb" in verdict(grouped, realized_by([[[[1], [1]]]])).reason
    assert verdict(PAIR, realized_by([[[[1, 0], [0, 1]]]])).valid


def test_a_deeper_network_is_not_the_rival_at_other_widths():
    deep = Network(kind="rnn", patches=4, templates=2, channels=[2, 2], pooling="product").describe()
    wide = {"network": deep, "evidence": expressive.contains(deep, deep).certificate()["evidence"]}
    statement = {"kind": "depth", "efficiency": "none", "rows": [0], "shallow_channels": "1"}
    statement |= {"narrow_rival": None, "wide_rival": wide, "at_this_size": None, "rank_growth": None}
    wider = verdict(deep, statement | {"rival": deep | {"channels": [1, 1]}})
    assert "realizes all its tensors with 2, 2 channels" in wider.statement
    assert not verdict(deep, statement | {"rival": deep | {"channels": [2]}}).valid


@pytest.mark.parametrize("edges", ["0-1,1-2", [("a", "b"), ("b", "c")]], ids=str)
@pytest.mark.filterwarnings("ignore:The vertices are numbered")
def test_a_graph_network_is_a_rival_however_its_vertices_were_said(edges):
    keys = {"templates": 3, "channels": 3, "pooling": "product"}
    depth = expressive.depth_efficiency(patches=3, **keys, rival=Network(kind="gnn", edges=edges, **keys))
    assert depth.shallow_channels == 3 and "needs at least 3 channels" in expressive.check(depth).statement


def test_weights_that_break_an_invariant_are_run_under_the_limit_on_work():
    """Twelve layers of z**8 make numbers of 8**12 bits."""

    def against(layers):
        other = PAIR | {"channels": 1, "activation": "z**8", "pooling": ["product"] + ["none"] * (layers - 1)}
        weights = {"layers": [[[[1, 2]]]] + [[[[1]]]] * (layers - 1), "output": [1]}
        target = {"kind": "network", "other": {"network": other, "evidence": []}, "weights": weights}
        statement = {"kind": "realizes", "target": target, "holds": False, "channels": "any"}
        return verdict(PAIR | {"pooling": "sum"}, statement, [{"rule": "interaction", "patches": [0, 1]}])

    assert against(2).valid and against(12).too_large


def test_a_verdict_on_depth_names_its_rival_first():
    """One product channel is itself a shallow product network, so only the rival makes this verdict true."""
    keys = {"patches": 4, "templates": 2, "channels": 1}
    rival = Network(**keys, pooling="sum", window="global")
    words = expressive.check(expressive.depth_efficiency(**keys, pooling="product", rival=rival)).statement
    assert words.index("sum pooling") < words.index("complete") and "size of the rival" in words


def test_the_numbers_of_nested_parts_say_which_network_they_are_about():
    def about(network, statement):
        return {"facts": {"network": network, "evidence": []}, "statement": statement}

    both = {"kind": "all_of", "parts": [{"facts": None, "statement": COUNT}] * 2}
    parts = [about(PAIR | {"pooling": "sum"}, both), about(PAIR, COUNT)]
    _, *lines = verdict(PAIR | {"outputs": 2}, {"kind": "all_of", "parts": parts}).statement.splitlines()
    assert [line.split()[0] for line in lines] == ["1.", "1.1.", "1.2.", "2."]
    assert lines[-1] == "2. Of any one score alone: There are 10 weights."


@pytest.mark.parametrize(
    "keys",
    [
        *({"activation": text} for text in ("lrn(0, 1, 1, 1)", "lrn(1.5, 1, 1, 1)", "abs(z, z)", "max()")),
        {"output_activation": "lrn"},
        {"kind": "gnn", "shared": False, "edges": [], "channels": []},
        {"trees": [], "channels": []},
    ],
    ids=str,
)
def test_what_defines_no_network_is_refused(keys):
    assert verdict(PAIR, COUNT).valid and not verdict(PAIR | keys, COUNT).valid
    with pytest.raises(ExpressiveError):
        Network(**PAIR | keys)


def rank_through_limits(network, weights, side, *scales):
    """The verdict on a leading minor of two patches, with one limit around it for each list of scales."""
    inputs = [[template] for template in range(side)]
    matrix = {
        "kind": "scores",
        "weights": weights,
        "rows": [0],
        "row_inputs": inputs,
        "column_inputs": inputs,
    }
    evidence = {"rule": "minor", "matrix": matrix, "arithmetic": {"kind": "modulo", "prime": 1048573}}
    activation = "relu" if network["activation"] == "relu" else "linear"
    limit = Network(**network).with_activations([activation]).describe()
    if network["activation"] == "sigmoid":
        limit["channels"] = [network["channels"][0] - 1]
    for each in reversed(scales):
        evidence = {"rule": "limit", "limit": {"network": limit, "evidence": [evidence]}, "scales": each}
    rank = {"kind": "rank", "rows": [0], "weights": None, "real": False}
    return verdict(network, {"kind": "bound", "quantity": rank, "lower": str(side), "upper": "3"}, [evidence])


def test_a_limit_takes_no_witness_whose_f_the_network_cannot_absorb():
    """A network that takes one input channel cannot tell templates 1 and 2 apart, so its rank is below 3."""
    blind = PAIR | {
        "templates": 3,
        "channels": 3,
        "activation": "relu",
        "bias": True,
        "layer": [{"take": [0]}],
    }
    weights = {"layers": [[[[1, 0], [1, -1], [-1, 2]]]], "output": [1, 1, 1, 0]}
    assert brute.rank(Network(**blind), weights, [0]) == 2
    assert rank_through_limits(blind, weights, 2, [0, 0]).valid
    spread = weights | {"F": [[1, 0, 0], [2, 0, 0], [3, 0, 0]]}
    assert "does not reach the lower bound" in rank_through_limits(blind, spread, 3, [0, 0]).reason


def test_a_second_limit_does_not_give_back_the_channel_that_a_sigmoid_costs():
    network = PAIR | {"templates": 3, "activation": "sigmoid", "pooling": "max"}
    narrow = {"layers": [[[[1, 2, 3]]]], "output": [1]}
    wide = {"layers": [[[[1, 2, 3], [3, 1, 2]]]], "output": [1, 1]}
    for scales in ([[-1, 0]], [[-1, 0], [0, 0]]):
        assert rank_through_limits(network, narrow, 2, *scales).valid
        assert not rank_through_limits(network, wide, 2, *scales).valid
