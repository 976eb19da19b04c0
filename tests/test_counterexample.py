"""Each point of a box equals one shallow channel, by brute force."""

import json
import random
from fractions import Fraction
from math import log10

import brute
import numpy as np
import pytest
from mutation import is_network, survivors

import expressive
from expressive import ExpressiveError, Network, checker


def point(rng, net, lower, upper, corner=False):
    """Dense weights between two corners, which are in their JSON form."""
    like = brute.random_weights(rng, net)

    def between(low, high, matrix):
        low, high = (brute._matrix(side, np.shape(matrix)) for side in (low, high))
        shares = [[rng.choice([0, 64]) if corner else rng.randint(0, 64) for _ in row] for row in matrix]
        return [[str(x) for x in row] for row in low + (high - low) * np.array(shares, dtype=object) / 64]

    def listed(entries, count):
        runs = [e if "repeat" in e else {"matrix": e, "repeat": 1} for e in entries]
        matrices = [run["matrix"] for run in runs for _ in range(run["repeat"])]
        return matrices * (count // len(matrices))

    layers = [
        list(map(between, listed(low, len(own)), listed(high, len(own)), own))
        for low, high, own in zip(lower["layers"], upper["layers"], like["layers"])
    ]
    outputs = (side["output"] if "fill" in side["output"] else [side["output"]] for side in (lower, upper))
    return {"layers": layers, "output": between(*outputs, [like["output"]])[0]}


def feels_every_patch(grid):
    return all(np.diff(grid, axis=axis).any() for axis in range(grid.ndim))


def one_max_channel(grid):
    """Whether the tensor is a maximum of one-patch functions: of the least that each template allows."""
    floors = [grid.min(axis=tuple({*range(grid.ndim)} - {axis}), keepdims=True) for axis in range(grid.ndim)]
    return grid.min() >= 0 and (np.max(np.broadcast_arrays(*floors), axis=0) == grid).all()


def confirm(found, rng, points):
    net = found.network
    assert expressive.check(found).valid
    assert found.twin.network.channels == (2 if found.shape == "pattern" else 1,)
    assert (brute.tensor(net, found.weights) == brute.tensor(found.twin.network, found.twin.weights)).all()
    for index in range(points):
        weights = point(rng, net, found.box.lower, found.box.upper, corner=index % 2)
        grid, twin = brute.tensor(net, weights), found.twin_of(weights)
        assert (grid == brute.tensor(twin.network, twin.weights)).all()
        assert feels_every_patch(grid) or not found.every_patch
        assert one_max_channel(grid) or found.shape != "order"


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("size", "templates"), [(4, 2), (4, 4), (5, 3), (8, 2)])
def test_the_box_of_relu_with_max_pooling(size, templates, shared):
    found = expressive.counterexample(
        patches=size, templates=templates, channels=3, pooling="max", shared=shared
    )
    assert found.every_patch and found.hard.shallow_channels > 1
    assert brute.rank(found.network, found.hard.weights, found.hard.rows) >= found.hard.rank
    confirm(found, random.Random(0), 10)


def test_boxes_of_random_networks():
    shapes = []
    for seed in range(150):
        rng = random.Random(seed)
        fixed = {} if seed % 10 else {"pooling": "product", "activation": "relu"}
        found = expressive.counterexample(brute.random_network(rng, entries=81, general=seed % 2, **fixed))
        if found.found:
            confirm(found, rng, 2)
            shapes.append(found.shape)
    assert set(shapes) == {"order", "additive", "product", "pattern", "dead"}


@pytest.mark.parametrize(
    "keys", [{"pooling": "max", "bias": True}, {"pooling": "product", "activation": "relu"}]
)
def test_the_volume_is_the_product_of_the_sides(keys):
    found = expressive.counterexample(patches=6, templates=3, channels=2, **keys)

    def flat(corner):
        weights = point(random.Random(0), found.network, corner, corner)
        return [Fraction(x) for part in [*weights["layers"], weights["output"]] for x in np.ravel(part)]

    sides = [high - low for low, high in zip(flat(found.box.lower), flat(found.box.upper))]
    assert found.log10_volume == pytest.approx(sum(map(log10, sides)))


def test_there_is_none_when_efficiency_is_complete_or_absent(cli):
    for flags in ("--pooling product", "--pooling max --window global"):
        outcome = cli(f"counterexample --patches 8 --templates 3 --channels 3 --json {flags}")
        assert outcome.status == 1 and outcome.json["box"] is None and outcome.json["reason"]


def test_a_small_box_is_written_in_full(cli):
    found = cli("counterexample examples/deep-relu-max.toml --json").json
    for weights in (found["box"]["lower"], found["box"]["upper"], found["weights"], found["hard"]["weights"]):
        assert [np.shape(layer) for layer in weights["layers"]] == [(8, 3, 3), (4, 3, 3), (2, 3, 3)]
        assert len(weights["output"]) == 3


def test_the_hard_point_of_average_pooling_has_a_rank_beyond_every_sum():
    found = expressive.counterexample("examples/deep-relu-average.toml")
    assert brute.rank(found.network, found.hard.weights, found.hard.rows) == found.hard.rank > 2


def test_a_point_outside_has_no_twin():
    found = expressive.counterexample(patches=4, templates=2, channels=2, pooling="max")
    with pytest.raises(ExpressiveError, match="outside the box"):
        found.twin_of(found.hard.weights)


@pytest.mark.parametrize("pooling", ["product", "max"])
def test_certificates_at_a_thousand_patches_are_small(pooling):
    certificate = expressive.counterexample(
        patches=1024, templates=3, channels=3, pooling=pooling
    ).certificate()
    assert len(json.dumps(certificate)) < 2_000_000 and checker.check(certificate).valid


@pytest.mark.parametrize("shared", [False, True])
def test_mutants_are_rejected_or_true(shared):
    found = expressive.counterexample(patches=4, templates=3, channels=2, pooling="max", shared=shared)
    certificate = found.certificate()
    certificate |= {
        "statement": certificate["statement"]["parts"][0]["statement"],
        "evidence": [item for item in certificate["evidence"] if item["rule"] == "box"],
    }
    rng = random.Random(0)
    for mutant in (mutant for mutant in survivors(certificate) if is_network(mutant["network"])):
        net, [box, *_] = Network(**mutant["network"]), mutant["evidence"]
        for corner in (False, True, True):
            grid = brute.tensor(net, point(rng, net, box["lower"], box["upper"], corner))
            assert one_max_channel(grid) and (
                feels_every_patch(grid) or mutant["statement"]["quantity"]["scores"] != "every_patch"
            )
    [box] = certificate["evidence"]
    assert not checker.check(certificate | {"evidence": [box | {"upper": box["lower"]}]}).valid


@pytest.mark.parametrize("templates", [2, 3, 5])
def test_a_shared_box_ends_where_two_templates_meet(templates):
    found = expressive.counterexample(patches=4, templates=templates, channels=2, pooling="max", shared=True)
    certificate = found.certificate()

    def widened(radius):
        box = dict(next(item for item in certificate["evidence"] if item["rule"] == "box"))
        for corner, sign in (("lower", -1), ("upper", 1)):
            first = {
                "fill": 0,
                "set": [[None, d, str((d + 1) * (1 + sign * radius))] for d in range(templates)],
            }
            upper = {"fill": str(Fraction(10**9 + sign, 2 * 10**9)), "set": []}
            box[corner] = {"layers": [[first], [upper]], "output": upper}
        statement = certificate["statement"]["parts"][0]["statement"]
        return checker.check(certificate | {"statement": statement, "evidence": [box]}).valid

    limit = Fraction(1, 2 * templates - 1)
    assert widened(limit * Fraction(99, 100)) and not widened(limit)
