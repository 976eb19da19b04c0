import random
from fractions import Fraction

import brute
import mutation
import pytest

import expressive
from expressive import ExpressiveError, Network, checker
from expressive.analysis.dimension import least_full_width
from expressive.checker.description.description import Description
from expressive.checker.facts import DimensionAtLeast
from expressive.checker.graph.graph import build
from expressive.checker.proof import derive
from expressive.checker.rules.embed import Embed
from expressive.search.bounds import DEFAULT_EFFORT, Probable
from expressive.search.containment import find_containment
from expressive.search.dimension import jacobian
from expressive.search.dimension.counts import counted_dimension, dimension_bound
from expressive.search.dimension.jacobian import jacobian_rank

PRODUCT = {"pooling": "product", "activation": "linear"}


def brute_dimension(net, seed=0, features=False):
    """The Jacobian's rank at one point. A step of h changes the tensor by h*derivative + O(h**2)."""
    rng, step = random.Random(seed), 10**400
    weights = brute.random_weights(rng, net, lambda: rng.randint(1, 999))
    rows = [*(r for layer in weights["layers"] for matrix in layer for r in matrix), weights["output"]]
    if features:
        weights["F"] = [[rng.randint(1, 999) for _ in range(net.templates)] for _ in range(net.templates)]
    base, columns = brute.tensor(net, weights).ravel(), []
    for row in rows + weights.get("F", []):
        for i in range(len(row)):
            row[i] += Fraction(1, step)
            change = (brute.tensor(net, weights).ravel() - base) * step
            columns.append([x.limit_denominator(10**30) for x in change])
            row[i] = int(row[i])
    return brute.matrix_rank(columns)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"patches": 4, "templates": 2, "channels": 3, "window": "global"}, 14),
        ({"patches": 4, "templates": 3, "channels": 5, "window": "global", "shared": True}, 14),
        ({"patches": 4, "templates": 2, "channels": 2}, 12),
        ({"patches": 8, "templates": 2, "channels": 2}, 28),
        ({"patches": 3, "templates": 2, "channels": 2, "window": "global"}, 8),
        ({"patches": 64, "templates": 2, "channels": 2}, 252),
    ],
)
def test_known_dimensions_are_proved(keys, expected):
    found = expressive.dimension(**keys, **PRODUCT)
    assert (found.lower, found.upper, found.probable) == (expected, expected, None)
    assert expressive.check(found).valid


def test_a_defective_case_is_probable():
    # Four rank-one terms in 3 x 3 x 3 fill only a hypersurface, though they have 28 degrees of freedom.
    found = expressive.dimension(patches=3, templates=3, channels=4, window="global", **PRODUCT)
    assert (found.lower, found.upper, found.probable.value) == (26, 27, 26)
    assert 0 < found.probable.failure < 1e-6


@pytest.mark.parametrize("general", [False, True])
def test_the_bracket_holds_the_dimension_found_by_brute_force(general):
    tested = 0
    for seed in range(400):
        net = brute.random_network(seed, entries=16, general=general, **({} if general else PRODUCT))
        graph = build(net)
        if (
            graph.is_polynomial
            and graph.parameters <= 45
            and len(net.layers) <= 2 + (not general)
            and tested < 25
        ):
            found = expressive.dimension(net)
            assert found.lower == brute_dimension(net) <= found.upper, net
            assert expressive.check(found).valid, net
            tested += 1
    assert tested == 25


def test_the_upper_bound_never_falls_below_the_jacobian():
    closed = 0
    for seed in range(120):
        graph = build(brute.random_network(seed, entries=4096, **PRODUCT))
        upper = dimension_bound(graph).value
        # `dimension` builds only as many rows as the bound, so its lower bound could not pass it.
        lower = jacobian_rank(graph, upper + 1, DEFAULT_EFFORT)[0].value
        assert lower <= upper, graph.net
        closed += lower == upper
    assert closed > 96


def uneven_circuit(seed, entries, widest):
    rng = random.Random(seed)
    net = brute.random_network(seed, entries=entries, shared=False, **PRODUCT)
    return net.with_channels([rng.randint(1, widest) for _ in net.channels])


def test_the_count_from_below_never_passes_the_jacobian():
    exact = 0
    for seed in range(150):
        graph = build(uneven_circuit(seed, 3**8, 7).replace(outputs=(1, 2, 5)[seed % 3]))
        counted = counted_dimension(dimension_bound(graph)).value
        # With one input to spare, a count that is too high or too low would show.
        found = jacobian_rank(graph, counted + 1, DEFAULT_EFFORT)[0].value
        assert 0 < counted <= found, graph.net
        exact += counted == found
    assert exact > 100


def test_the_count_from_below_never_passes_brute_force():
    for seed in range(15):
        net = uneven_circuit(seed, 16, 3)
        assert 0 < counted_dimension(dimension_bound(build(net))).value <= brute_dimension(net), net


def test_shared_weights_get_no_count_from_below():
    net = Network(patches=4, templates=2, channels=2, shared=True, **PRODUCT)
    assert counted_dimension(dimension_bound(build(net))).value == 0


@pytest.mark.parametrize(("templates", "channels"), [(1, 2), (2, 7), (3, 3), (4, 6), (8, 3), (8, 64)])
def test_a_binary_tree_of_one_width_needs_no_jacobian(templates, channels):
    for patches in (2, 4, 8, 256):
        found = expressive.dimension(
            patches=patches, templates=templates, channels=channels, max_side=1, **PRODUCT
        )
        assert found.lower == found.upper
    assert expressive.check(found).valid


@pytest.mark.parametrize(
    "keys",
    [
        {"kind": "rnn", "patches": 12, **PRODUCT},
        {"kind": "rnn", "cell": "ssm", "patches": 8, "layers": 2},
        {"kind": "attention", "patches": 6, "heads": 2},
        {"patches": 16, "shared": True, **PRODUCT},
    ],
)
def test_a_network_too_wide_for_the_work_borrows_from_a_narrower_one(keys, monkeypatch):
    net = Network(templates=3, channels=12, **keys)
    whole = expressive.dimension(net)
    monkeypatch.setattr(jacobian, "_ENTRIES", 2**14)
    found, wider = expressive.dimension(net), expressive.dimension(net.with_channels(24))
    assert jacobian.affordable_inputs(build(net), DEFAULT_EFFORT) < found.lower == wider.lower <= whole.lower
    assert "that this one contains" in found.lower_reason and "--max-side" in found.advice
    assert expressive.check(found).valid


def test_a_dimension_carries_over_only_to_a_polynomial_network_on_the_same_patches():
    inner = Network(patches=4, templates=2, channels=2, **PRODUCT)
    wider, facts = build(inner.with_channels(3)), expressive.dimension(inner).proved.facts
    places = find_containment(wider, build(inner)).places
    [carried] = set(derive(wider, Embed(facts, places)).of(DimensionAtLeast))
    assert carried.dimension == brute_dimension(inner) < brute_dimension(wider.net)
    assert not derive(wider, Embed(facts, places, patches=(0, 1, 2, 3))).of(DimensionAtLeast)

    # The rectified layer is joined to the other, and the scores need not read it.
    plain = {"name": "plain", "from": ["input"], "activation": "linear", "kernel": "full"}
    rectified = plain | {"name": "rectified", "activation": "relu"}
    joined = {"from": ["plain", "rectified"], "join": "concat", "kernel": "none", "activation": "linear"}
    keys = {"patches": 2, "templates": 2, "channels": 1}
    inner, outer = Network(layer=[plain], **keys), build(Network(layer=[plain, rectified, joined], **keys))
    facts, places = expressive.dimension(inner).proved.facts, find_containment(outer, build(inner)).places
    assert facts.of(DimensionAtLeast) and not derive(outer, Embed(facts, places)).of(DimensionAtLeast)


def test_least_full_width():
    def least(patches, templates):
        net = Network(patches=patches, templates=templates, channels=1, window="global", **PRODUCT)
        return least_full_width(build(net))

    assert [least(3, 2), least(4, 2), least(8, 3)] == [Probable(2, 0), Probable(4, 0), None]
    assert least(3, 3).value == 5 and 0 < least(3, 3).failure < 1e-6


def test_a_first_layer_with_groups_leaves_the_features_free():
    net = Network(patches=2, templates=4, channels=4, groups=4, shared=True, **PRODUCT)
    certificate = expressive.dimension(net).certificate()
    assert checker.check(certificate).valid
    # Eight weights, and yet F reaches every symmetric matrix.
    assert brute_dimension(net, features=True) == 10 <= int(certificate["statement"]["upper"])
    certificate["statement"]["upper"] = "8"
    assert not checker.check(certificate).valid

    keys = {"kernel": "full", "pooling": "none", "activation": "z**5 + z**2"}
    net = Network(patches=2, templates=4, channels=4, groups=4, **keys)
    assert brute_dimension(net, features=True) == 16
    assert expressive.universality(net).widths_suffice is None


def test_relu_has_no_single_dimension():
    with pytest.raises(ExpressiveError, match="polynomial"):
        expressive.dimension(patches=4, templates=2, channels=2, pooling="max")


@pytest.mark.parametrize("shared", [False, True])
def test_mutants_are_rejected_or_true(shared):
    net = Network(patches=3, templates=2, channels=[2, 1], shared=shared, **PRODUCT)
    certificate = expressive.dimension(net).certificate()
    truth = {}
    for mutant in mutation.survivors(certificate):
        # A count also holds for enormous widths. On so few patches, those past 8 add nothing.
        net = Description(**mutant["network"])
        net = Network(**net.at_widths([min(width, 8) for width in net.channels]).said)
        if net not in truth:
            truth[net] = brute_dimension(net)
        assert int(mutant["statement"]["lower"]) <= truth[net] <= int(mutant["statement"]["upper"])


def test_command(cli):
    answer = cli("dimension --patches 4 --templates 2 --channels 2 --pooling product --json").json
    assert (answer["lower"], answer["upper"], answer["parameters"]) == ("12", "12", "26")
    assert "not universal" in cli("dimension --patches 4 --templates 2 --channels 2 --pooling product").out
