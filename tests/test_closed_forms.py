"""The formulas that `rank`, `depth` and `universality` print are true wherever their conditions are."""

import random
from contextlib import suppress

import brute
import numpy as np
import pytest
import sympy

import expressive
from expressive.analysis.rank import rank_result
from expressive.checker.graph.graph import build
from expressive.search.bounds import Bracket
from expressive.search.rank.routing import routing_bound
from expressive.search.rank.strategies import constructed_lower


def sizes_of(net):
    sizes = {"N": net.size, "M": net.templates, "rmin": min(net.channels)}
    sizes |= {f"r{layer}": width for layer, width in enumerate(net.channels)}
    return {sympy.Symbol(name): size for name, size in sizes.items()}


def promised(found, net):
    """The formula's value for another network, or None if a condition fails there."""
    sizes = sizes_of(net)
    holds = all(condition.xreplace(sizes) for condition in found.conditions)
    return found.formula.xreplace(sizes) if holds else None


@pytest.mark.parametrize("seed", range(24))
def test_a_formula_holds_at_all_other_sizes_that_meet_its_conditions(seed):
    rng = random.Random(seed)
    geometry = rng.choice(["square", "square", "dilated", "mirror", "recurrent"])
    keys = {"patches": rng.choice([3, 5, 6, 8, 16, 27]), "geometry": geometry, "templates": rng.randint(2, 4)}
    keys |= {"pooling": rng.choice(["product", "max"]), "shared": geometry != "recurrent" and seed % 3 == 0}
    net = expressive.Network(**keys, channels=1, window=rng.choice([2, 3]) if geometry == "square" else 2)

    def resized():
        return net.replace(templates=rng.randint(1, 4), channels=[rng.randint(1, 9) for _ in net.channels])

    rows = tuple(brute.random_rows(rng, net))
    for given in (resized() for _ in range(3)):
        lower = routing_bound(build(given), rows)
        found = rank_result(build(given), rows, Bracket(lower, lower))
        assert found.formula is None or promised(found, given) == found.lower
        for other in (resized() for _ in range(6 * (found.formula is not None))):
            assert (promised(found, other) or 0) <= constructed_lower(build(other), rows).value


def test_left_right_is_the_last_width_only_while_lower_layers_can_carry_it(cli):
    keys = {"patches": "32x32", "templates": 2, "pooling": "product", "rows": "left-right"}
    found = expressive.rank(**keys, channels=8)
    narrow = expressive.rank(**keys, channels=[8, 8, 8, 2, 8])
    assert promised(found, narrow.network) == narrow.upper == 4
    flags = "--patches 1024 --templates 3 --channels 9,9,9,9,9,9,9,9,3,20 --pooling product --rows left-right"
    assert "provided that N = 1024" in cli(f"rank {flags}").out


def test_json_and_every_view_carry_the_conditions():
    found = expressive.depth_efficiency(patches=16, templates=3, channels=2, pooling="product")
    assert found.to_json()["conditions"] == ["Eq(N, 16)"]
    assert "provided that N = 16" in str(found) and "provided that N = 16" in found._repr_html_()


def other_sizes(rng, net):
    """The same keys on other patches, and the same patches, each with other templates and channels."""
    for patches in [1, 2, 3, 4, 5, [2, 2], *[net.patches] * 3]:
        with suppress(expressive.ExpressiveError):
            resized = net.replace(patches=patches, templates=rng.randint(1, 3), channels=1, groups=None)
            widths = [rng.randint(1, 5) for _ in resized.layers]
            if resized.shape == net.shape or resized.size != net.size:  # Another shape is another wiring.
                yield net.replace(patches=patches, templates=resized.templates, channels=widths)


def drawn_network(rng):
    """Few patches hide what a key does, so they are drawn often."""
    patches = rng.choice([1, 2, 2, 3, 4, 4, 6])
    return brute.random_network(
        rng, patches=patches, templates=rng.choice([2, 3]), general=rng.random() < 0.6
    )


def check_universality_formula(rng, net):
    """So many channels realize a random tensor, by a forward pass. Returns how many sizes were tried."""
    found, tried = expressive.universality(net), 0
    if found.formula is None:
        return 0
    assert promised(found, net) == found.channels
    for other in other_sizes(rng, net):
        channels = promised(found, other)
        if channels is None or other.templates**other.size > 32:
            continue
        wanted = np.random.default_rng(0).integers(-9, 9, (other.templates,) * other.size)
        made = expressive.realize(other.with_channels(int(channels)), wanted)
        assert made.realizable and max(made.network.channels) <= channels, (net, other)
        assert (brute.tensor(made.network, made.weights) == wanted).all()
        tried += 1
    return tried


def check_rank_formulas(rng, net):
    """The formulas of `rank` and `depth`, against what is proved at the other size by itself."""
    pooling, tried = rng.choice([None, "product", "max"]), 0
    depth = expressive.depth_efficiency(net, pooling, max_side=1)
    rank = expressive.rank(net, depth.rows, max_side=1)
    for other in other_sizes(rng, net):
        if rank.formula is not None and (least := promised(rank, other)) is not None:
            assert least <= expressive.rank(other, depth.rows, max_side=32).lower, (net, other)
            tried += 1
        if depth.formula is not None and (least := promised(depth, other)) is not None:
            there = expressive.depth_efficiency(other, pooling, rows=depth.rows, max_side=32)
            assert least <= there.shallow_channels, (net, other)
            tried += 1
    return tried


@pytest.mark.parametrize("check", [check_universality_formula, check_rank_formulas])
def test_every_printed_formula_holds_at_the_other_sizes_that_meet_its_conditions(check):
    rng = random.Random(0)
    assert sum(check(rng, drawn_network(rng)) for _ in range(40)) >= 30


@pytest.mark.parametrize(
    ("keys", "conditions"),
    [
        ({"patches": 1, "pooling": "average"}, ["Eq(N, 1)"]),
        ({"patches": 1, "pooling": "max", "activation": "linear"}, ["Eq(N, 1)"]),
        ({"patches": 1, "pooling": "average", "geometry": "recurrent"}, ["Eq(N, 1)"]),
        ({"patches": 4, "pooling": "product", "short_windows": False}, ["Eq(N, 4)"]),
        ({"patches": 2, "pooling": "product", "pool_stride": 3}, ["Eq(N, 2)"]),
        ({"patches": 4, "pooling": "product"}, []),
        ({"patches": 5, "pooling": "max", "window": "global"}, []),
    ],
)
def test_the_count_of_universal_channels_names_its_size_unless_it_holds_at_all(keys, conditions):
    net = expressive.Network(**keys, templates=2, channels=2)
    assert expressive.universality(net).to_json()["conditions"] == conditions
    assert check_universality_formula(random.Random(0), net)
