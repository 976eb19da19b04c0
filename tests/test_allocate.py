import json
import random
from itertools import product

import brute
import pytest

import expressive
from expressive import ExpressiveError, Network
from expressive.checker.graph.graph import build
from expressive.search.bounds import Effort
from expressive.search.channels import ChannelSearch


@pytest.mark.parametrize("seed", range(10))
def test_no_channels_within_the_budget_beat_the_ceiling(seed):
    rng = random.Random(seed)
    keys = {"patches": rng.choice([4, 5, 6]), "templates": 2, "pooling": "product", "shared": seed % 3 == 0}
    net, partitions = Network(**keys, channels=1), [[0, 2], [0, 1, 3]][: 1 + seed % 2]
    budget, best = build(net).parameters + rng.randint(0, 45), 0
    for channels in product(range(1, 6), repeat=len(net.layers)):
        wide = net.replace(channels=list(channels))
        weights = brute.random_weights(rng, wide, lambda: rng.randint(-99, 99))
        if sum(len(row) for layer in weights["layers"] for m in layer for row in m) + channels[-1] <= budget:
            grid = brute.tensor(wide, weights)
            best = max(best, min(brute.tensor_rank(grid, rows) for rows in partitions))
    found = expressive.allocate(net, budget, partitions)
    assert found.parameters <= budget and found.optimal and found.lower == found.ceiling == best
    assert expressive.check(found).valid


@pytest.mark.parametrize("seed", range(40))
def test_the_search_counts_weights_as_the_graph_does(seed):
    net = brute.random_network(seed, general=True, outputs=1 + seed % 3)
    if all(layer.groups == 1 for layer in net.layers):
        assert ChannelSearch(net, [(0,)], Effort()).parameters(net.channels) == build(net).parameters


def test_the_command_takes_several_partitions_and_draws_the_curve(cli, tmp_path):
    line = (
        "allocate --patches 16 --templates 3 --pooling max --budget 900 --rows even-odd --rows 0,1,2 --json"
    )
    found = cli(line, "--out", tmp_path / "curve.svg").json
    assert [rank["rows"] for rank in found["ranks"]] == [list(range(0, 16, 2)), [0, 1, 2]]
    assert int(found["lower"]) == 27 and found["optimal"] and int(found["parameters"]) <= 900
    assert (tmp_path / "curve.svg").read_text().startswith("<?xml")


def test_a_budget_below_the_narrowest_network_is_refused():
    with pytest.raises(ExpressiveError, match="take 31 weights"):
        expressive.allocate(patches=8, templates=3, pooling="product", budget=30)


def test_a_file_with_several_heads_needs_no_channels(tmp_path):
    keys = {"kind": "attention", "patches": 3, "templates": 2, "heads": 2}
    (tmp_path / "net.json").write_text(json.dumps(keys))
    assert expressive.allocate(tmp_path / "net.json", 100, max_side=8).network == Network(**keys, channels=4)
