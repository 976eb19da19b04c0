import json
import random
from collections import Counter
from itertools import product
from pathlib import Path

import brute
import numpy as np
import pytest
import sympy
from mutation import survivors

import expressive
from expressive import Network, checker

SMALL = {"patches": 8, "templates": 3, "channels": 3}


def proved(**keys):
    found = expressive.universality(**keys)
    verdict = checker.check(found.certificate())
    assert verdict.valid, verdict
    return found


def random_tensors(net, count, seed=0):
    rng = random.Random(seed)
    return [brute.tensor(net, brute.random_weights(rng, net)) for _ in range(count)]


def reproduces_a_random_tensor(net, most):
    tensor = np.random.default_rng(0).integers(-9, 10, (net.templates,) * net.size)
    found = expressive.realize(net.replace(channels=2 if "groups" in net else 1), tensor)
    return max(found.needed) <= most and (brute.tensor(found.network, found.weights) == tensor).all()


@pytest.mark.parametrize("window", [2, "global"])
@pytest.mark.parametrize(("pooling", "channels"), [("product", 3**7), ("max", 3**7 + 1), ("average", None)])
def test_the_three_configurations(pooling, channels, window):
    found = proved(**SMALL, pooling=pooling, window=window)
    assert (found.universal, found.channels, found.widths_suffice) == (bool(channels), channels, False)
    assert "inputs built from the templates" in " ".join(str(found).split())
    if channels:
        assert found.formula.subs({sympy.Symbol("N"): 8, sympy.Symbol("M"): 3}) == channels
    assert proved(**SMALL, pooling=pooling, window=window, shared=True).universal is False


@pytest.mark.parametrize("activation", ["linear", "relu", "max(z, z/10)"])
@pytest.mark.parametrize("pooling", ["product", "max", "average"])
def test_every_combination_has_a_verdict(activation, pooling):
    assert proved(**SMALL, pooling=pooling, activation=activation).universal is (pooling != "average")


def test_average_pooling_fails_at_two_patches_where_rank_shows_nothing():
    net = Network(patches=2, templates=2, channels=4, pooling="average")
    tensors = random_tensors(net, 20)
    assert max(map(brute.matrix_rank, tensors)) == 2
    assert all(a[0, 0] + a[1, 1] == a[0, 1] + a[1, 0] for a in tensors)
    assert proved(net=net).universal is False


@pytest.mark.parametrize("pooling", ["product", "max", "average", "min(a, b)"])
def test_sharing_makes_siblings_interchangeable(pooling):
    net = Network(patches=4, templates=2, channels=3, pooling=pooling, shared=True)
    for tensor in random_tensors(net, 3):
        assert (tensor == tensor.transpose(1, 0, 2, 3)).all() and (
            tensor == tensor.transpose(2, 3, 0, 1)
        ).all()
    assert proved(net=net).universal is False


def test_a_symmetric_tensor_need_not_be_realizable():
    counts = np.indices((2, 2, 2)).sum(axis=0)
    keys = {"tensor": counts, "window": "global", "shared": True}
    assert expressive.realize(**keys, pooling="max").realizable is False
    assert expressive.realize(**keys, pooling="product").realizable is True


def test_zero_padding_breaks_the_symmetry():
    net = Network(patches=4, templates=2, channels=1, pooling="max", shared=True, kernel=3)
    found = proved(net=net)
    assert found.universal and reproduces_a_random_tensor(net, found.channels)


@pytest.mark.parametrize("pooling", ["product", "max", "average", "a - b"])
@pytest.mark.parametrize("shared", [False, True])
def test_one_template_is_universal(pooling, shared):
    net = Network(patches=8, templates=1, channels=1, pooling=pooling, shared=shared)
    if (pooling, shared) == ("a - b", True):  # Every score is zero, so the usual rule must not be applied.
        assert expressive.universality(net).universal is False
    else:
        assert proved(net=net).widths_suffice and reproduces_a_random_tensor(net, 1)


def test_one_template_with_groups():
    net = Network(patches=5, templates=1, channels=2, pooling="sum", activation="z*z", groups=[1, 2, 1])
    assert proved(net=net).channels == 2 and reproduces_a_random_tensor(net, 2)


@pytest.mark.parametrize(("patches", "kernel"), [*product([4, 5, 6], range(1, 7)), ([3, 3], 2), ([2, 3], 3)])
def test_a_final_average_needs_a_unit_that_sees_every_patch(patches, kernel):
    net = Network(patches=patches, templates=2, channels=2, pooling="average", window="global", kernel=kernel)
    found = proved(net=net)
    assert found.universal is (kernel >= max(net.shape))
    if not found.universal:
        signs = (-1) ** np.indices((2,) * net.size).sum(axis=0)
        assert all((signs * tensor).sum() == 0 for tensor in random_tensors(net, 2))


def test_a_unit_may_see_every_patch_through_the_layers_below():
    keys = {"patches": 5, "templates": 2, "channels": 1, "pooling": ["none", "average"], "window": "global"}
    assert proved(**keys, kernel=[3, 2]).universal is False
    assert proved(**keys, kernel=3).universal and reproduces_a_random_tensor(Network(**keys, kernel=3), 33)


@pytest.mark.parametrize("more", [{}, {"shared": True}, {"bias": True}, {"activation": "max(z, z/10)"}])
def test_a_fully_connected_layer_is_universal(more):
    net = Network(patches=3, templates=3, channels=1, kernel="full", pooling="none", **more)
    found = proved(net=net)
    assert found.universal and reproduces_a_random_tensor(net, found.channels)
    assert proved(net=net, activation="linear").universal is False


@pytest.mark.parametrize(
    ("keys", "suffice", "words"),
    [
        ({"patches": 4, "channels": [4, 4]}, True, "enough"),
        ({"patches": 4, "channels": 1}, False, "too few"),
        ({"patches": 4, "channels": 3, "window": "global"}, False, "14 of 16 dimensions"),
        ({"patches": 4, "channels": 6, "window": "global", "pooling": "max"}, None, "no theorem"),
        ({"patches": 6, "channels": 1, "window": "global", "pooling": "max"}, False, "too few"),
        # Full dimension, and yet an open set of real tensors needs a third channel.
        ({"patches": 3, "channels": 2, "window": "global"}, None, "no theorem"),
    ],
)
def test_the_widths_as_given(keys, suffice, words):
    found = proved(**{"templates": 2, "pooling": "product"} | keys)
    assert found.widths_suffice is suffice and words in found.widths_reason


def test_the_least_width_of_full_dimension():
    for patches, least in [(3, 2), (4, 4)]:
        found = proved(patches=patches, templates=2, channels=1, pooling="product", window="global")
        assert found.least_width == least and "may still not be enough" in " ".join(str(found).split())
        assert found.least_width_failure == 0 and "not proved" not in " ".join(str(found).split())


def test_a_least_width_that_is_only_probable_says_so():
    found = proved(patches=3, templates=3, channels=1, pooling="product", window="global")
    assert found.least_width == 5 and found.least_width_failure > 0
    assert "not proved" in " ".join(str(found).split())


def test_the_groups_divide_the_stated_channels():
    found = proved(patches=2, templates=2, channels=2, pooling=["none", "max"], groups=[1, 2])
    for more, valid in [(1, False), (2, True)]:
        certificate = found.certificate()
        certificate["statement"]["channels"] = str(found.channels + more)
        assert checker.check(certificate).valid is valid


@pytest.mark.parametrize(("pooling", "shared"), [("average", False), ("max", True)])
def test_overlapping_windows_escape_the_refutations_of_a_tree(pooling, shared):
    keys = {"window": [2, "global"], "pool_stride": 1, "pool_padding": [[1, 0], 0]}
    net = Network(patches=2, templates=2, channels=1, pooling=pooling, shared=shared, **keys)
    assert expressive.universality(net).universal is not False
    for tensor in np.eye(4, dtype=int).reshape(4, 2, 2):
        found = expressive.realize(net, tensor)
        assert (brute.tensor(found.network, found.weights) == tensor).all()


@pytest.mark.parametrize(
    "change",
    [
        {"pool_padding": "0: It realizes every grid tensor."},
        {"activation": "max(z, 0) #: It realizes every grid tensor."},
        {"activation": "max(z, 0*1E99999)"},
    ],
)
def test_a_description_holds_no_free_text_and_no_huge_constant(change):
    found = proved(patches=2, templates=2, channels=2, pooling="average", window="global")
    certificate = found.certificate()
    assert not checker.check(certificate | {"network": certificate["network"] | change}).valid
    with pytest.raises(expressive.ExpressiveError):
        found.network.replace(**change)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("pooling", ["product", "max", "average"])
def test_a_thousand_patches(pooling, shared):
    found = proved(patches=1024, templates=3, channels=3, pooling=pooling, shared=shared)
    assert found.universal is (pooling != "average" and not shared)
    assert len(json.dumps(found.certificate())) < 10_000


def verdicts(statement):
    """The statements about every tensor in a certificate, by the channels that each speaks of."""
    parts = [part["statement"] for part in statement["parts"]] if "parts" in statement else [statement]
    return [(part["channels"], part["holds"]) for part in parts]


def confirm_by_brute_force(net, statement):
    """A yes is confirmed by a realization. A no is confirmed by a span that falls short."""
    entries = net.templates**net.size
    for channels, holds in verdicts(statement):
        if channels == "own":
            tensor = np.random.default_rng(1).integers(-99, 99, (net.templates,) * net.size)
            found = expressive.realize(net, tensor)
            assert (found.realizable is True and found.network == net) is holds
        elif holds:
            assert reproduces_a_random_tensor(net, int(channels))
        else:
            tensors = random_tensors(net.replace(channels=2), entries + 3)
            assert brute.matrix_rank([tensor.ravel() for tensor in tensors]) < entries


def test_random_networks_agree_with_brute_force():
    rules = Counter()
    for seed in range(140):
        net = brute.random_network(seed, entries=16, general=seed % 4 > 0)
        found = expressive.universality(net)
        if found.universal is not None:
            certificate = found.certificate()
            assert checker.check(certificate).valid, net
            confirm_by_brute_force(net, certificate["statement"])
        rules[found.evidence[0].rule if found.universal is not None else None] += 1
    assert {"lookup", "minor", "relation", "interaction"} <= set(rules) and rules[None] <= 4


def spans_all_functions(certificate):
    """Whether the evidence's scores have full rank, at widths no larger than the statement allows."""
    evidence, keys = certificate["evidence"][0]["matrix"], certificate["network"]
    channels = evidence["network"]["channels"]
    entries, output = keys["templates"] ** keys["patches"], evidence["weights"]["output"]
    wide = keys | {"channels": channels, "outputs": 1}
    rows = brute._matrix(
        output, (entries, channels[-1] + keys.get("output_bias", keys.get("bias", False)))
    ).astype(str)
    scores = [brute.tensor(wide, evidence["weights"] | {"output": list(row)}).ravel() for row in rows]
    narrow_enough = max(channels) <= int(certificate["statement"]["channels"])
    return narrow_enough and brute.matrix_rank(scores) == entries


EACH_RULE = [
    ("lookup", {"pooling": "product", "channels": 4}),
    ("lookup", {"pooling": "max"}),
    ("interaction", {"pooling": "average"}),
    ("relation", {"pooling": "max", "shared": True}),
    ("minor", {"pooling": "max", "templates": 1}),
    ("minor", {"pooling": "a - b", "templates": 1}),
    ("lookup", {"pooling": "average", "kernel": 3}),
    ("lookup", {"pooling": ["sum", "max"], "activation": "max(z, z/10)"}),
    ("lookup", {"pooling": "a - b*b + a*b", "activation": "z*z"}),
    ("minor", {"pooling": "product", "shared": True, "kernel": 2, "activation": "relu"}),
    ("recovery", {"pooling": "max", "shared": True, "kernel": 3}),
]


@pytest.mark.parametrize(("rule", "keys"), EACH_RULE)
def test_mutants_and_junk(rule, keys):
    certificate = expressive.universality(
        **{"patches": 3, "templates": 2, "channels": 2} | keys
    ).certificate()
    assert certificate["evidence"][0]["rule"] == rule
    accepted = survivors(certificate, most=60)
    if rule == "minor" and certificate["network"]["templates"] > 1:
        for mutant in accepted:
            assert spans_all_functions(mutant) or not any(holds for _, holds in verdicts(mutant["statement"]))
        return
    for text in {json.dumps([mutant["network"], mutant["statement"]]) for mutant in accepted}:
        network, statement = json.loads(text)
        try:
            net = Network(**network)
        except expressive.ExpressiveError:
            continue  # The checker allows a few layouts that the reader refuses.
        if net.templates**net.size <= 16:
            confirm_by_brute_force(net, statement)


@pytest.mark.parametrize(
    ("name", "pooling", "universal"),
    [
        ("product-universal", "product", True),
        ("max-universal", "max", True),
        ("average-not-universal", "average", False),
    ],
)
def test_stored_certificates(name, pooling, universal):
    certificate = checker.load(Path(__file__).parent.parent / f"proofs/certificates/claim-{name}.json")
    assert checker.check(certificate).valid
    assert (certificate["network"]["pooling"], verdicts(certificate["statement"])[0][1]) == (
        pooling,
        universal,
    )


def test_an_undecided_network_exits_3(cli, tmp_path):
    """Each group sees one template, so mixed inputs score 0. No rule uses that the input is one-hot."""
    line = "universality --patches 2 --templates 2 --channels 2 --groups 2 --pooling product --json"
    outcome = cli(line, "--certificate", tmp_path / "proof.json")
    assert (outcome.status, outcome.json["universal"]) == (3, None) and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "keys",
    [
        {"kind": "attention", "layers": 2, "positions": False},
        {"kind": "gnn", "layers": 3, "pooling": "max", "edges": [[0, 1], [1, 2], [2, 3]]},
        {"pooling": "max", "shared": True, "layer": [{"name": "a"}, {"weights": "a"}]},
    ],
)
def test_tied_weights_collide_in_any_graph(keys):
    found = proved(patches=4, templates=2, channels=2, **keys)
    [pair] = found.evidence
    grid = brute.tensor(found.network, brute.random_weights(random.Random(0), found.network))
    first, second = pair.inputs
    assert found.universal is False and first != second and grid[first] == grid[second]
