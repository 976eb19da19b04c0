"""The largest rank of networks that are not circuits, against brute force."""

import random
from itertools import product

import brute
import pytest
import sympy
from mutation import bound_of, survivors

import expressive
from expressive import Network, checker
from expressive.analysis.rank import rank_result
from expressive.checker.graph.graph import build
from expressive.numerics.polynomial import score_size
from expressive.search.bounds import Bracket
from expressive.search.rank.counting import counting_bound
from expressive.search.rank.strategies import constructed_lower


def certified(net, rows, lower):
    graph = build(net)
    return rank_result(graph, rows, Bracket(lower, counting_bound(graph, rows))).certificate()


def attained(net, rows, bound):
    assert brute.rank(net, bound.witness(), rows) >= bound.value
    verdict = checker.check(certified(net, rows, bound))
    assert verdict.valid, verdict


def test_a_contained_tree_gives_its_rank():
    carried = 0
    for seed in range(60):
        rng = random.Random(seed)
        net = brute.random_network(rng, templates=2, kernel=rng.choice([2, 3]), bias=seed % 2, tree=None)
        rows = tuple(brute.random_rows(rng, net))
        if "contains" in (bound := constructed_lower(build(net), rows)).reason:
            attained(net, rows, bound)
            carried += bound.value > 1
    assert carried > 15


@pytest.mark.parametrize("seed", range(120))
def test_the_bracket_holds_every_rank_and_is_certified(seed):
    rng = random.Random(seed)
    net = brute.random_network(rng, entries=128, general=True)
    rows = brute.random_rows(rng, net)
    found = expressive.rank(net, rows)
    assert expressive.check(found).valid
    for low in (-9, -3, 1):
        weights = brute.random_weights(rng, net, lambda low=low: rng.randint(low, 9))
        assert brute.rank(net, weights, rows) <= found.upper
    if found.lower:
        assert brute.rank(net, found.witness(), rows) >= found.lower


@pytest.mark.parametrize(("size", "templates"), [(4, 2), (5, 3), (6, 2), (4, 4)])
def test_one_max_channel_attains_its_bound(size, templates):
    found = expressive.rank(patches=size, templates=templates, channels=1, window="global", pooling="max")
    assert found.lower == found.upper == size // 2 * (templates - 1) + 1


def test_the_cut_bounds_nothing_under_max_pooling():
    net = Network(patches=8, templates=3, channels=[4, 4, 1], pooling="max")
    assert expressive.rank(net.replace(pooling="product"), "left-right").upper == 1
    assert expressive.rank(net, "left-right").lower == 81
    assert max(expressive.survey(net, "left-right", trials=300, workers=1).histogram) > 30


@pytest.mark.parametrize(("shared", "width", "templates"), list(product([False, True], [2, 3], [2, 3])))
def test_the_high_rank_witness_of_max_pooling(shared, width, templates):
    q = min(width, templates)
    first = [[int(d != channel) for d in range(templates)] for channel in range(q)]
    first += [[0] * templates] * (width - q)
    weights = {"layers": [[first], [[[1] * width]]], "output": [1]}
    net = Network(patches=4, templates=templates, channels=[width, 1], pooling="max", shared=shared)
    assert brute.rank(net, weights, [0, 2]) == q**2 + (q < templates) <= expressive.rank(net).lower


def test_one_first_channel_can_compute_differences():
    second = [[[1], [1], [0]], [[1], [0], [1]]] * 2
    weights = {"layers": [[[[0, 1]]], second, [[[2, -1, -1]]]], "output": [1]}
    net = Network(patches=8, templates=2, channels=[1, 3, 1], pooling="max")
    assert brute.rank(net, weights, [0, 1, 4, 5]) == 4 <= expressive.rank(net, [0, 1, 4, 5]).lower


@pytest.mark.parametrize("seed", range(20))
def test_average_pooling_adds_the_ranks_of_the_roots_children(seed):
    rows = random.Random(seed).sample(range(16), 8)
    found = expressive.rank(patches=16, templates=2, channels=3, pooling="average", rows=rows)
    left = sum(patch < 8 for patch in rows)
    assert found.upper - 1 <= found.lower <= found.upper <= 2 * 2 ** min(left, 8 - left)


@pytest.mark.parametrize(("kernel", "shared"), list(product([2, 3], [False, True])))
def test_overlap_lifts_the_left_right_rank(kernel, shared):
    net = Network(patches=8, templates=2, channels=2, pooling="product", kernel=kernel, shared=shared)
    found = expressive.rank(net, "left-right")
    assert found.of == "almost-all" and found.lower > 2 and expressive.check(found).valid
    rng = random.Random(0)
    assert (
        brute.rank(net, brute.random_weights(rng, net, lambda: rng.randint(1, 999)), range(4)) == found.lower
    )


def test_an_open_polynomial_bracket_has_a_probable_value():
    net = Network(patches=12, templates=2, channels=2, pooling="product", kernel=2)
    found, rng = expressive.rank(net, "left-right"), random.Random(0)
    truth = brute.rank(net, brute.random_weights(rng, net, lambda: rng.randint(1, 10**6)), range(6))
    assert found.probable.value == truth < found.upper and found.probable.failure < 1e-9


@pytest.mark.parametrize(
    "keys",
    [{"kernel": 2, "bias": True}, {"activation": "z*z - 3*z"}, {"pooling": "a+b+2*a*b", "activation": "z"}],
)
def test_the_size_of_a_score_bounds_its_expansion(keys):
    net = Network(**{"patches": 3, "templates": 2, "channels": [2, 1], "pooling": "product"} | keys)
    score = sympy.Poly(expressive.decompose(net).entry([0, 1, 1]))
    degree, bits = score_size(build(net))
    assert score.total_degree() == degree and sum(map(abs, score.coeffs())) <= 2**bits
    assert score_size(build(net.replace(pooling="average", activation="linear"))) is None


def test_structured_bounds_reach_image_sizes():
    image = {"patches": "32x32", "templates": 2, "channels": 4}
    assert expressive.rank(**image, pooling="product", kernel=3, rows="checkerboard").lower >= 4**256
    found = expressive.rank(**image, pooling="max", rows="left-right")
    assert found.lower >= 2**256 and expressive.check(found).valid


MUTATED = [
    ({"patches": 6, "channels": [1, 2, 1], "pooling": "max"}, (0, 1, 4)),
    ({"patches": 6, "channels": 2, "pooling": "average"}, (0, 2, 4)),
    ({"patches": 4, "channels": 2, "pooling": "product", "kernel": 2}, (0, 2)),
    ({"patches": 8, "channels": 1, "pooling": ["max", "none"], "kernel": [2, "full"]}, (0, 1, 2, 3)),
]


@pytest.mark.parametrize(("keys", "rows"), MUTATED)
def test_mutants_are_rejected_or_true(keys, rows):
    net = Network(templates=2, **keys)
    certificate = certified(net, rows, constructed_lower(build(net), rows))
    rng = random.Random(0)
    for mutant in survivors(certificate, most=150):
        other, statement = Network(**mutant["network"]), bound_of(mutant["statement"])
        if other.templates**other.size <= 1024:
            witness = expressive.rank(other, statement["rows"]).witness()
            for weights, least in ((witness, int(statement["lower"])), (brute.random_weights(rng, other), 0)):
                assert least <= brute.rank(other, weights, statement["rows"]) <= int(statement["upper"])
