"""Each hypothesis of `minor`, `span` and the factors of `tiles`, with evidence that fails it and no other."""

import random
from dataclasses import replace

import brute
import mutation
import numpy as np
import pytest

import expressive
from expressive import Network
from expressive.checker.arithmetic.relations import Relation
from expressive.checker.errors import Rejected
from expressive.checker.facts import (
    DimensionAtLeast,
    Fact,
    RankAtLeast,
    RankAtMost,
    RealDimensionAtLeast,
    Universal,
)
from expressive.checker.graph.graph import build
from expressive.checker.graph.templates import GivenTemplates
from expressive.checker.graph.weights import Weights
from expressive.checker.proof import derive, expect
from expressive.checker.rules.minor import (
    AllScores,
    Derivatives,
    InBalls,
    Minor,
    Modulo,
    PositiveScore,
    Scores,
    ScoresOnTemplates,
)
from expressive.checker.rules.span import Reduction, Span
from expressive.checker.rules.tiles import Tiles
from expressive.checker.rules.tiles.inputs import Inputs, Variable
from expressive.inputs.weight_files import read_weights

PRIME = Modulo(1_048_573)
PAIR = {"patches": 2, "templates": 2, "channels": 2, "pooling": "product"}


def graph_of(**keys):
    return build(Network(**PAIR | keys))


def weights_of(graph, *matrices, output=(1, 1)):
    return read_weights({"layers": [list(matrices)], "output": list(output)}, graph)


def fact(graph, evidence):
    [found] = derive(graph, evidence).of(Fact)
    return found


def rejects(graph, evidence, reason):
    with pytest.raises(Rejected, match=reason):
        derive(graph, evidence)


FULL = weights_of(graph_of(), [[1, 2], [3, 5]])
LINES = np.array([[0], [1]])
SCORES = Scores(FULL, (0,), LINES, LINES)


@pytest.mark.parametrize("arithmetic", [PRIME, InBalls(64)])
def test_a_minor_of_scores(arithmetic):
    assert fact(graph_of(), Minor(SCORES, arithmetic)) == RankAtLeast(2, (0,), FULL)
    for changes, reason in [
        ({"row_inputs": np.array([[1], [1]])}, "singular|may be zero"),
        ({"row_inputs": np.array([[0], [-1]])}, "out of range"),
        ({"column_inputs": LINES[:1]}, "square"),
        ({"row_inputs": np.array([[0, 0], [1, 1]])}, "square"),
        ({"rows": (-1,)}, "out of range"),
        ({"weights": Weights(FULL.matrices, np.eye(3, 2, dtype=int))}, "do not fit"),
    ]:
        rejects(graph_of(), Minor(replace(SCORES, **changes), arithmetic), reason)


def test_a_minor_needs_an_arithmetic_that_can_show_it():
    rejects(graph_of(), Minor(SCORES, None), "no arithmetic")
    rejects(graph_of(), Minor(SCORES, Modulo(15)), "not a prime")
    rejects(graph_of(), Minor(SCORES, Modulo(2**31 - 1)), "out of range")
    rejects(graph_of(), Minor(SCORES, InBalls(10**6)), "out of range")
    rejects(graph_of(activation="tanh"), Minor(SCORES, PRIME), "irrational")


def test_a_prime_may_divide_a_denominator():
    graph = graph_of(activation="relu")
    halves = weights_of(graph, [["1/2", 1], ["3/2", "5/2"]])
    assert fact(graph, Minor(replace(SCORES, weights=halves), Modulo(2))).rank == 2


def test_only_the_dense_step_is_left_pending():
    singular = Minor(replace(SCORES, row_inputs=np.array([[1], [1]])), PRIME)
    assert expect(graph_of(), singular).pending and not derive(graph_of(), Minor(SCORES, PRIME)).pending
    with pytest.raises(Rejected):
        expect(graph_of(), Minor(replace(SCORES, rows=(5,)), PRIME))


def test_templates_pass_through_the_weights_own_features():
    templates = GivenTemplates((1,), np.array([[[1, 2]], [[3, 1]]]))
    on_templates = ScoresOnTemplates(FULL, (0,), LINES, LINES, templates)
    assert fact(graph_of(), Minor(on_templates, PRIME)).rank == 2
    flattened = Weights(FULL.matrices, np.array([[1, 1], [2, 2]]))
    rejects(graph_of(), Minor(replace(on_templates, weights=flattened), PRIME), "singular")
    rejects(graph_of(), Minor(replace(on_templates, row_inputs=LINES + 1), PRIME), "out of range")


def test_a_minor_of_derivatives():
    on_grid = np.eye(2, dtype=int)[[[0, 0], [0, 1]]]
    minor = Derivatives(FULL, on_grid, np.array([0, 0]), np.array([5, 0]))
    squared = graph_of(activation="z*z")
    assert fact(squared, Minor(minor, PRIME)) == DimensionAtLeast(2)
    assert fact(graph_of(), Minor(replace(minor, features=2 * on_grid), PRIME)) == DimensionAtLeast(2)
    assert fact(squared, Minor(replace(minor, features=2 * on_grid), PRIME)) == RealDimensionAtLeast(2)
    for changes, reason in [
        ({"features": 3 * on_grid - 1}, "out of range"),
        ({"varied": np.array([5, 5])}, "singular"),
        ({"varied": np.array([5, -1])}, "out of range"),
        ({"scores": np.array([0, 1])}, "out of range"),
        ({"scores": np.array([0])}, "square"),
        ({"weights": Weights(FULL.matrices, np.eye(2, dtype=int))}, "F is not among"),
    ]:
        rejects(squared, Minor(replace(minor, **changes), PRIME), reason)
    rejects(graph_of(activation="relu"), Minor(minor, PRIME), "not polynomial")
    rejects(squared, Minor(minor, InBalls(64)), "not computed in balls")


def test_all_scores_are_those_of_the_same_network_at_other_widths():
    wide = graph_of(channels=4, outputs=4)
    first, second = [[1, 0], [1, 0], [0, 1], [0, 1]], [[1, 0], [0, 1], [1, 0], [0, 1]]
    weights = weights_of(wide, first, second, output=np.eye(4, dtype=int).tolist())
    spanning = Minor(AllScores(wide.net, weights), PRIME)
    assert fact(graph_of(), spanning) == Universal(4)
    rejects(graph_of(shared=True), spanning, "another network")
    rejects(graph_of(groups=2), spanning, "another network")
    rejects(graph_of(templates=3, channels=3, groups=3), spanning, "split evenly")
    with_features = AllScores(wide.net, Weights(weights.matrices, np.eye(2, dtype=int)))
    rejects(graph_of(), Minor(with_features, PRIME), "F must be the identity")
    fewer = graph_of(channels=2, outputs=2)
    too_few = AllScores(fewer.net, weights_of(fewer, [[1, 0], [0, 1]], output=[[1, 0], [0, 1]]))
    rejects(graph_of(), Minor(too_few, PRIME), "another network")


def test_the_widest_layer_counts():
    keys = {"patches": 1, "channels": [2, 2], "pooling": "none", "activation": "linear"}
    wide, identity = graph_of(**keys | {"channels": [3, 2], "outputs": 2}), [[1, 0], [0, 1]]
    layers = [[[*identity, [0, 0]]], [[[1, 0, 0], [0, 1, 0]]]]
    weights = read_weights({"layers": layers, "output": identity}, wide)
    assert fact(graph_of(**keys), Minor(AllScores(wide.net, weights), PRIME)) == Universal(3)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"templates": 2}, "more than one template"),
        ({"activation": "min(z, 0)"}, "changes positive"),
        ({"pooling": "a - b"}, "may be zero"),
        ({"padding": 1, "window": "global"}, "only padding"),
        ({"output_activation": "relu"}, "output activation"),
    ],
)
def test_a_positive_score(keys, reason):
    assert fact(graph_of(templates=1), Minor(PositiveScore(), None)) == Universal(1)
    rejects(graph_of(**{"templates": 1} | keys), Minor(PositiveScore(), None), reason)


def test_a_span_drops_only_what_passes_through_the_network():
    """At patch 0, the second template's channels are twice the first's."""
    weights = weights_of(graph_of(), [[1, 2], [3, 6]], [[1, 5], [4, 2]])
    doubled = Reduction(rows=(Relation(1, 1, (0,), (2,)),))
    span = Span(weights, (0,), (doubled, Reduction()), Reduction(), 1)
    assert fact(graph_of(), span) == RankAtMost(1, (0,), weights)
    assert fact(graph_of(), Span(weights, (0,), None, doubled, 1)).rank == 1
    rejects(graph_of(pooling="sum", activation="linear"), span, "keep constants")
    rejects(graph_of(pooling="max"), span, "keep constants")
    rejects(graph_of(), replace(span, rank=0), "more lines are left")
    rejects(graph_of(), replace(span, blocks=(doubled,)), "no reduction")
    rejects(graph_of(), replace(span, blocks=(doubled, Reduction(), Reduction())), "left over")
    rejects(graph_of(), replace(span, weights=FULL), "does not hold")
    rejects(graph_of(output_activation="z*z"), span, "not a tree")
    circular = Reduction(rows=(*doubled.rows, Relation(0, 2, (1,), (1,))))
    rejects(graph_of(), Span(weights, (0,), None, circular, 0), "lines that stay")


def test_a_mean_of_lines_does_not_pass_through_a_maximum():
    keys = {"templates": 3, "channels": 1, "activation": "linear"}
    weights = weights_of(graph_of(**keys), [[1, 3, 5]], [[0, 2, 4]], output=[1])
    span = Span(
        weights, (0,), (Reduction(rows=(Relation(1, 2, (0, 2), (1, 1)),)), Reduction()), Reduction(), 2
    )
    assert fact(graph_of(**keys, pooling="sum"), span).rank == 2
    rejects(graph_of(**keys, pooling="max"), span, "only copies")


def test_a_mean_of_lines_does_not_pass_through_a_later_activation():
    keys = {"patches": 3, "templates": 3, "channels": 1, "pooling": "sum", "geometry": "recurrent"}
    linear, squared = (graph_of(**keys, activation=["linear", last]) for last in ("linear", "z*z"))
    weights = read_weights(brute.random_weights(random.Random(0), linear.net, lambda: 1), linear)
    weights = replace(weights, F=np.diag([1, 3, 5]))
    mean = Reduction(rows=(Relation(1, 2, (0, 2), (1, 1)),))
    span = Span(weights, (0,), (mean, Reduction(), Reduction(), Reduction()), Reduction(), 2)
    assert fact(linear, span).rank == 2
    rejects(squared, span, "only copies")


def as_factors(weights, rows, size, templates):
    """Every patch is a variable."""
    settings = tuple((template,) for template in range(templates))
    inputs = Inputs(np.zeros(size, np.int64), tuple(Variable((patch,), settings) for patch in range(size)))
    return Tiles(weights, rows, inputs, PRIME.prime, "factors")


def test_a_factor_is_raised_to_the_degree_of_the_score():
    """The first layer is the matrix i + j, of rank 2."""
    first = {"name": "sum", "kernel": "full", "activation": "linear"}
    twice = {"from": ["sum", "sum"], "join": "product", "kernel": "none", "activation": "linear"}
    for layers, templates, rank in [([first, twice], 3, 3), ([first | {"activation": "z*z - z"}], 2, 1)]:
        graph = build(Network(patches=2, templates=templates, channels=1, layer=layers))
        data = {"layers": [[[[*range(templates)] * 2]]], "output": [1]}
        plan = as_factors(read_weights(data, graph), (0,), 2, templates)
        assert fact(graph, plan).rank == rank == brute.rank(graph.net, data, [0])


def test_the_inputs_of_a_kronecker_product():
    plan = as_factors(FULL, (0,), 2, 2)
    assert fact(graph_of(), plan) == RankAtLeast(2, (0,), FULL)
    row, column = plan.inputs.variables

    def with_inputs(background, *variables):
        return replace(plan, inputs=Inputs(np.array(background), variables))

    assert fact(graph_of(), with_inputs([0, 1], row)).rank == 1
    rejects(graph_of(), with_inputs([0, -1], row), "out of range")
    rejects(graph_of(), with_inputs([0], row), "has no input")
    rejects(graph_of(), with_inputs([0, 0], row, Variable((1,), ((0,), (2,)))), "out of range")
    rejects(graph_of(), with_inputs([0, 0], row, Variable((-1,), column.settings)), "out of range")
    rejects(graph_of(), with_inputs([0, 0], row, column, row), "two variables")
    rejects(graph_of(), with_inputs([0, 0], Variable((0, 1), ((0, 0), (1, 1)))), "not on one side")
    rejects(graph_of(), with_inputs([0, 0], row, Variable((1,), ())), "do not fit")
    rejects(graph_of(), replace(plan, prime=15), "not a prime")
    rejects(graph_of(activation="relu"), plan, "not polynomial")


@pytest.mark.parametrize("batch", range(3))
def test_with_every_patch_free_a_kronecker_product_has_the_true_rank(batch):
    """Few channels are alive, so the score often splits, and its factors often overlap."""
    for seed in range(40 * batch, 40 * batch + 40):
        rng = random.Random(seed)
        keys = {"patches": rng.choice([4, 6]), "templates": 2, "channels": rng.choice([1, 1, 2])}
        keys |= {"kernel": [rng.choice([2, 3]), 1], "window": [2, "global"], "bias": seed % 4 == 0}
        keys |= {"pooling": rng.choice(["product", "product", "a*b + a + b"])}
        net = Network(**keys, activation=rng.choice(["linear", "z*z", "z*z + z"]))
        data = brute.random_weights(rng, net, lambda rng=rng: rng.choice([0, 1, 2, 3, -1, 5]))
        graph, rows = build(net), tuple(sorted(brute.random_rows(rng, net)))
        plan = as_factors(read_weights(data, graph), rows, net.size, 2)
        assert fact(graph, plan).rank == brute.rank(net, data, rows), (seed, net)


@pytest.mark.parametrize("seed", range(6))
def test_an_altered_wiring_is_rejected_or_has_the_stated_rank(seed):
    rng = random.Random(seed)
    net = brute.random_wiring(rng, entries=64, templates=2, patches=4)
    weights = brute.random_weights(rng, net, lambda: rng.randint(-3, 9))
    certificate = expressive.rank(net, [0, 2], weights).certificate()
    for mutant in [certificate, *mutation.survivors_at(certificate, ("network",))]:
        truth, said = brute.rank(mutant["network"], weights, [0, 2]), mutant["statement"]
        assert int(said["lower"]) <= truth <= int(said["upper"]), mutant["network"]
