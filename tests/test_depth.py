"""Depth efficiency and rivals, against brute force."""

import json
import random
from functools import cache
from itertools import product

import brute
import numpy as np
import pytest
import sympy
from mutation import is_network, survivors

import expressive
from expressive import ExpressiveError, Network, checker
from expressive.analysis.encoding import encode
from expressive.checker.facts import ShallowForm
from expressive.checker.graph.family import Stack, find_family
from expressive.checker.graph.graph import build
from expressive.checker.rules.family import Family
from expressive.search.containment import find_containment
from expressive.search.depth.box import Region, regions
from expressive.search.depth.coupling import find_coupling
from expressive.search.depth.family import proposed_tests

EIGHT = {"patches": 8, "templates": 3, "channels": 3}


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(
    ("activation", "pooling", "efficiency", "channels"),
    [
        ("linear", "product", "complete", 81),
        ("relu", "product", "incomplete", 81),
        ("linear", "max", "incomplete", 9),
        ("relu", "max", "incomplete", 9),
        ("max(z, z/10)", "max", "incomplete", 9),
        ("linear", "average", "none", 1),
        ("relu", "average", "incomplete", "infinite"),
        ("linear", "a + b + a*b", "complete", 41),
    ],
)
def test_each_configuration_has_a_certified_verdict(activation, pooling, efficiency, channels, shared):
    found = expressive.depth_efficiency(**EIGHT, activation=activation, pooling=pooling, shared=shared)
    assert found.efficiency == efficiency and expressive.check(found).valid
    assert found.shallow_channels == channels or (shared and "+" in pooling)


@pytest.mark.parametrize(
    ("keys", "efficiency"),
    [
        ({"pooling": "product", "channels": [1, 3, 3]}, "none"),
        ({"pooling": "max", "channels": [1, 3, 1]}, "incomplete"),
        ({"pooling": "max", "channels": [1, 3, 1], "shared": True}, "none"),
        ({"pooling": "max", "channels": 1}, "none"),
        ({"pooling": "max", "window": "global"}, "none"),
        ({"pooling": "product", "tree": "[[[0,1],[2,3]],[[4,5],[6,7]]]"}, "unknown"),
        ({"pooling": "product", "window": [2, "global"]}, "complete"),
        ({"pooling": "product", "geometry": "recurrent"}, "complete"),
        ({"pooling": "max", "geometry": "recurrent"}, "incomplete"),
        ({"pooling": "product", "kernel": 3}, "complete"),
        ({"pooling": ["max", "none"], "kernel": [3, "full"]}, "incomplete"),
        ({"pooling": "max", "templates": 1}, "none"),
    ],
)
def test_verdicts_follow_the_layers(keys, efficiency):
    found = expressive.depth_efficiency(**EIGHT | keys)
    assert found.efficiency == efficiency and expressive.check(found).valid and found.status == 0


@pytest.mark.parametrize(("size", "templates", "width"), list(product([4, 16, 1024], [2, 3], [2, 4])))
def test_the_constants_and_their_formulas(size, templates, width):
    keys = {"patches": size, "templates": templates, "channels": width}
    rank = min(width, templates) ** (size // 2)
    letters = {"N": size, "M": templates, "r0": width}
    for pooling, each in (("product", 1), ("max", (templates - 1) * size // 2 + 1)):
        found = expressive.depth_efficiency(**keys, pooling=pooling, shared=size > 4)
        assert found.shallow_channels * each >= rank and (pooling == "max" or found.shallow_channels == rank)
        if found.formula is not None:
            assert (
                found.formula.subs({sympy.Symbol(k): v for k, v in letters.items()}) == found.shallow_channels
            )


def test_bounds_cross_configurations():
    assert expressive.depth_efficiency(**EIGHT, pooling="max", rival="product").shallow_channels == 81
    assert expressive.depth_efficiency(**EIGHT, pooling="product", rival="max").shallow_channels == 9
    assert expressive.depth_efficiency(**EIGHT, pooling="product", rival="avg").shallow_channels == "infinite"


def test_the_search_finds_the_partition_of_any_tree():
    tree = [[[0, 4], [2, 6]], [[1, 3], [5, 7]]]
    found = expressive.depth_efficiency(**EIGHT, pooling="product", tree=tree)
    assert found.shallow_channels == 81 > expressive.rank(**EIGHT, pooling="product", tree=tree).upper


@pytest.mark.parametrize("seed", range(25))
def test_the_search_matches_trying_every_partition(seed):
    net = brute.random_network(
        seed, entries=128, templates=2, pooling="product", activation="linear", shared=False
    )
    masks = product([False, True], repeat=net.size - 1)
    best = max(expressive.rank(net, [True, *mask]).lower for mask in masks)
    assert best * 2 / 3 <= expressive.depth_efficiency(net).shallow_channels <= best


@pytest.mark.parametrize("seed", range(150))
def test_the_witness_needs_that_many_channels(seed):
    rng = random.Random(seed)
    net = brute.random_network(rng, entries=128, general=seed % 2)
    found = expressive.depth_efficiency(net, rng.choice([None, None, "product", "max", "average"]))
    assert expressive.check(found).valid
    if found.shallow_channels == "infinite":
        assert not brute.is_additive(brute.tensor(net, found.witness()))
    elif found.shallow_channels > 1:
        narrow = found.rival.replace(channels=found.shallow_channels - 1)
        reached = max(brute.rank(narrow, brute.random_weights(rng, narrow), found.rows) for _ in range(3))
        assert reached < found.rank <= brute.rank(net, found.witness(), found.rows)


def is_additive_across(grid, rows):
    """Whether the tensor is a function of this one patch plus a function of the others."""
    [patch] = rows
    steps = np.diff(grid, axis=patch)
    return all(len(set(step.flat)) == 1 for step in np.moveaxis(steps, patch, 0))


def test_coupled_patches_have_a_mixed_difference():
    coupled = 0
    for seed in range(200):
        net = brute.random_network(
            seed, entries=64, general=seed % 2, **{"pooling": "average"} if seed % 3 else {}
        )
        if found := find_coupling(build(net)):
            rows, bound = found
            grid = brute.tensor(net, bound.witness())
            assert not is_additive_across(grid, rows)
            coupled += 1
    assert coupled > 40


@pytest.mark.long
def test_a_collapsed_family_keeps_a_low_rank():
    rng, seen = random.Random(1), set()
    for _ in range(400):
        net = brute.random_network(rng, templates=2, patches=8, tree=None, general=rng.random() < 0.3)
        net = net.replace(channels=[rng.choice([1, 1, 1, width]) for width in net.channels], groups=1)
        found = expressive.depth_efficiency(net, rows="even-odd", max_side=1)
        if found.efficiency == "none" and len(net.layers) > 1 and net.geometry != "recurrent":
            [form] = [fact.form for fact in found.proof().facts.of(ShallowForm)]
            grid = brute.tensor(net, brute.random_weights(rng, net, lambda: rng.randint(-3, 9)))
            each = {"additive": 2, "maximum": 5, "product": 1, "signed": 1}[form]
            assert brute.tensor_rank(grid, brute.random_rows(rng, net)) <= each * net.channels[-1] + 1
            assert form != "additive" or brute.is_additive(grid)
            seen.add(form)
    assert seen == {"additive", "maximum", "product", "signed"}


def test_a_less_deep_rival_needs_exponential_width(cli, tmp_path):
    path = tmp_path / "rival.json"
    keys = {"patches": 256, "templates": 3, "channels": 3, "pooling": "product"}
    path.write_text(json.dumps(keys | {"window": [2, "global"]}))
    found = expressive.depth_efficiency(keys, path)
    assert found.shallow_channels == 3**64 and found.efficiency == "unknown" and expressive.check(found).valid
    outcome = cli("depth --patches 256 --templates 3 --channels 3 --pooling product --rival", path)
    assert outcome.status == 0 and "3^64" in outcome.out and "too narrow" in outcome.out
    with pytest.raises(ExpressiveError, match="must agree"):
        expressive.depth_efficiency(keys | {"patches": 8}, path)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(60))
def test_a_narrower_rival_falls_short(seed):
    rng = random.Random(seed)
    net, rival = (brute.random_network(rng, patches=6, templates=2, pooling=p) for p in ("product", "max"))
    rival = rival.replace(pooling=rng.choice(["product", "product", "max", "average"]), activation=None)
    found = expressive.depth_efficiency(net, rival)
    assert expressive.check(found).valid
    if found.shallow_channels not in (1, "infinite"):
        narrow = rival.replace(channels=min(found.shallow_channels - 1, 6))
        assert brute.rank(narrow, brute.random_weights(rng, narrow), found.rows) < found.rank


def test_geometries_beat_each_other():
    square = Network(patches="8x8", templates=2, channels=2, pooling="product")
    mirror = square.replace(geometry="mirror")
    assert (
        min(
            expressive.depth_efficiency(*pair).shallow_channels
            for pair in [(square, mirror), (mirror, square)]
        )
        > 2
    )


def test_huge_bounds_print_short_and_in_full(cli):
    line = "depth --patches 65536 --templates 3 --channels 3 --pooling product"
    assert "3^32768" in cli(line).out
    assert int(sympy.Integer(3) ** 32768 % 10**9) == int(cli(line, "--json").json["shallow_channels"][-9:])


@pytest.mark.long
@pytest.mark.parametrize(
    ("keys", "rival"),
    [
        ({"pooling": "product"}, None),
        ({"pooling": "max"}, None),
        ({"pooling": "average", "shared": True}, None),
        ({"pooling": "product", "channels": 1}, None),
        ({"pooling": "product"}, {"geometry": "dilated"}),
    ],
)
def test_mutants_are_rejected_or_true(keys, rival):
    net = Network(**{"patches": 4, "templates": 2, "channels": 2} | keys)
    certificate = expressive.depth_efficiency(net, rival and net.replace(**rival)).certificate()
    stated = {json.dumps([mutant["network"], mutant["statement"]]) for mutant in survivors(certificate)}
    for described, said in map(json.loads, stated):
        if all(map(is_network, [described, said["rival"] or net])):
            confirm_channels(Network(**described), said)
            confirm_efficiency(Network(**described), said)


@cache
def sampled_tensors(net, rows):
    """Grid tensors by brute force. The analyzer only proposes weights that may be hard to match."""
    rng, hard = random.Random(0), expressive.rank(net, rows).witness
    weights = [brute.random_weights(rng, net, lambda: rng.randint(-50, 99)) for _ in range(12)]
    return [brute.tensor(net, each) for each in weights + ([hard()] if hard else [])]


def largest_rank(net, rows):
    return max(brute.tensor_rank(grid, rows) for grid in sampled_tensors(net, tuple(rows)))


def confirm_channels(net, said):
    rows = tuple(sorted(said["rows"]))
    if said["shallow_channels"] == "infinite":
        assert all(map(brute.is_additive, sampled_tensors(Network(**said["rival"]), rows)))
        assert not all(map(brute.is_additive, sampled_tensors(net, rows)))
    elif (channels := int(said["shallow_channels"])) > 1:
        narrower = Network(**said["rival"]).with_channels(channels - 1)
        assert largest_rank(narrower, rows) < largest_rank(net, rows), said


def confirm_efficiency(net, said):
    """On the family's member with one more layer, where the rank is 2**4 - 1 or more if it grows."""
    if said["efficiency"] == "unknown":
        return
    member = net.replace(patches=net.size * net["window"], channels=[*net.channels, net.channels[-1]])
    rows = tuple(range(member.size // 2) if net.geometry == "mirror" else range(0, member.size, 2))
    grids = sampled_tensors(member, rows)
    if said["rival"]["pooling"] in ("sum", "average"):
        assert all(map(brute.is_additive, grids)) == (said["efficiency"] == "none"), said
    elif said["efficiency"] == "none":
        assert largest_rank(member, rows) <= member.channels[-1] + member.output_bias, said
    else:
        assert largest_rank(member, rows) >= 15, said
    if said["efficiency"] == "complete":
        assert all(brute.tensor_rank(grid, rows) >= 15 for grid in grids[:3]), said
    elif said["efficiency"] == "incomplete":
        dead = brute.random_weights(random.Random(0), member, lambda: -random.Random(0).randint(1, 9))
        assert len(set(brute.tensor(member, dead).flat)) == 1, said


@pytest.mark.parametrize("kind", ["depth", "rank_box"])
def test_a_grouped_first_layer_cannot_borrow_a_rank_from_its_features(kind):
    net = Network(patches=4, templates=3, channels=3, groups=3, pooling="max", window="global", shared=True)
    plain = {"layers": [[[[1], [1], [1]]]], "output": [1, 1, 1]}
    mixed, rows = plain | {"F": [[1, 2, 4], [2, 4, 1], [4, 1, 2]]}, [0, 1]
    rival = dict(Network(patches=4, templates=3, channels=1, pooling="product", window="global"))

    def accepted(weights):
        certificate = expressive.rank(net, rows, weights=weights).certificate()
        rank = certificate["statement"]["lower"]
        depth = {"kind": "depth", "efficiency": "unknown", "rival": rival, "shallow_channels": rank}
        depth |= {"rows": rows, "narrow_rival": None, "wide_rival": None}
        depth |= {"at_this_size": None, "rank_growth": None}
        in_a_box = {"kind": "rank_in_a_box", "rows": rows, "patches": 0}
        said = (
            depth if kind == "depth" else {"kind": "bound", "quantity": in_a_box, "lower": rank, "upper": "9"}
        )
        return checker.check(certificate | {"statement": said}).valid

    # Without F each channel is a constant plus a matrix of rank 1, so no weights pass rank 4.
    assert brute.rank(net, plain, rows) <= 4 < brute.rank(net, mixed, rows)
    assert accepted(plain) and not accepted(mixed)


def test_one_patch_does_not_make_every_rival_a_sum():
    keys = {"patches": 1, "templates": 2, "channels": 2, "kernel": [1, "full"], "pooling": ["max", "none"]}
    assert "more channels than any polynomial" in expressive.depth_efficiency(keys, "max").reason
    assert "no number of channels is enough" in expressive.depth_efficiency(keys, "sum").reason


@pytest.mark.parametrize("window", ["global", 3])
def test_a_mirror_window_that_cannot_grow_has_no_family(window):
    net = Network(patches=4, templates=2, channels=2, pooling="product", geometry="mirror")
    certificate = expressive.depth_efficiency(net).certificate()
    assert certificate["statement"]["efficiency"] == "complete" and checker.check(certificate).valid
    certificate["network"]["window"] = [2, window]
    assert "mirror" in checker.check(certificate).reason
    with pytest.raises(ExpressiveError, match="mirror"):
        net.replace(patches=8, window=[2, window])
    found = expressive.depth_efficiency(net.replace(window=[2, "global"]))
    assert (found.efficiency, found.family) == ("unknown", None) and expressive.check(found).valid


def offered_evidence(net):
    """All that might speak for any verdict, whether or not the analyzer would choose it."""
    graph, offered = build(net), [Family()]
    if graph.is_chain:
        offered += [Region(graph, shape).box for shape in ("order", "additive", "product")]
    offered += [region.box for region in regions(graph, "dead")]
    if isinstance(find_family(graph), Stack):
        offered += map(Family, proposed_tests(find_family(graph)))
    return list(map(encode, offered))


def accepted_verdicts(net, rival):
    """The verdicts that pass, given every item of evidence that the checker accepts about the network."""
    found = expressive.depth_efficiency(net, rival, max_side=1)
    certificate = found.certificate()

    wider = (find_containment(build(found.rival.with_channels(width)), build(net)) for width in (1, 2, 4))
    wide_rival = next((encode(each.facts) for each in wider if each), certificate["statement"]["wide_rival"])

    def passes(efficiency, evidence):
        changes = {"efficiency": efficiency, "shallow_channels": "1", "wide_rival": wide_rival}
        statement = certificate["statement"] | changes | {"at_this_size": None, "rank_growth": None}
        return checker.check(certificate | {"statement": statement, "evidence": evidence}).valid

    evidence = [item for item in offered_evidence(net) if passes("unknown", [item])]
    evidence += certificate["evidence"]
    accepted = {verdict for verdict in ("none", "incomplete", "complete") if passes(verdict, evidence)}
    assert found.efficiency in accepted | {"unknown"}
    return accepted


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ({"patches": 1, "kernel": "full", "pooling": "max"}, "incomplete"),
        ({"patches": 1, "pooling": "max"}, "none"),
        ({"patches": 2, "pooling": "max"}, "none"),
        ({"patches": 2, "pooling": "product"}, "none"),
        ({"patches": 2, "pooling": "product", "geometry": "recurrent"}, "none"),
        ({"patches": 2, "pooling": "product", "window": [1, 2]}, "complete"),
    ],
)
def test_the_smallest_networks_have_one_verdict(keys, verdict):
    assert accepted_verdicts(Network(**keys, templates=2, channels=2), None) == {verdict}


def small_pair(rng):
    """A network on few patches, where a family's member may have another's graph, and a rival."""
    sizes = {"patches": rng.choice([1, 1, 2, 2, 3, 4]), "templates": rng.choice([1, 2, 2, 2])}
    net = brute.random_network(rng, general=rng.random() < 0.6, **sizes)
    poolings = ["product", "max", "sum"]
    one_layer = sizes | {"channels": 1, "pooling": rng.choice(poolings), "window": "global"}
    odd = rng.choice([{"kernel": "full"}, {"shared": True}, {"bias": True}, {"activation": "linear"}])
    own = [net.layers[0].pooling.name] * 2 if net.layers[0].pooling.name in poolings else []
    return net, rng.choice([*poolings, *own, Network(**one_layer | odd)])


def test_no_two_verdicts_are_accepted_for_one_network_and_rival():
    rng, seen = random.Random(0), set()
    for _ in range(150):
        net, rival = small_pair(rng)
        accepted = accepted_verdicts(net, rival)
        assert len(accepted) <= 1, (net, rival)
        seen |= accepted
    assert seen == {"none", "incomplete", "complete"}


@pytest.mark.parametrize("pooling", ["none", "max"])
def test_a_dense_rival_on_one_patch_is_not_taken_for_a_convolution(pooling):
    dense = {"patches": 1, "templates": 2, "channels": 2, "kernel": "full", "pooling": pooling}
    assert accepted_verdicts(Network(**dense), Network(**dense)) == {"none"}


def test_a_stored_verdict_of_none_on_a_dense_layer_is_rejected_or_withdrawn():
    net = Network(patches=1, templates=2, channels=2, kernel="full", pooling="max")
    stored = expressive.depth_efficiency(net).certificate() | {"evidence": []}
    stored["statement"]["efficiency"] = "none"
    assert "not of the rival's own kind" in expressive.check(stored).reason
    statement = {key: value for key, value in stored["statement"].items() if not key.endswith("_rival")}
    first = expressive.check(
        stored | {"version": 1, "statement": statement | {"of": "best", "rival_evidence": []}}
    )
    assert "Nothing is stated about depth efficiency" in first.statement and "withdrawn" in first.migration
