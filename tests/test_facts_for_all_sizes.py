"""Every fact that a proof for all sizes may use, against brute force on small members of random families."""

import random
from fractions import Fraction
from math import prod
from pathlib import Path

import brute
import numpy as np
import pytest

import expressive
from expressive import ExpressiveError, Network
from expressive.checker.errors import Rejected
from expressive.checker.graph.cuts import least_cut
from expressive.checker.graph.graph import build
from expressive.checker.meter import Meter, metered
from expressive.checker.sizes.claim import parts_of
from expressive.checker.sizes.knowledge import Knowledge
from expressive.checker.sizes.terms import Term, changed_keys
from expressive.checker.sizes.theorems.rival import facts_of_the_rank
from expressive.claims.all_sizes import checkers_claim, checkers_family
from expressive.claims.cases.variants import changed_network, sizes_of
from expressive.claims.claim import read_claim
from expressive.claims.intervals import decide, evaluate
from expressive.claims.language import Efficiency
from expressive.inputs.partition import read_rows
from expressive.search.sizes.all_sizes import bounds_of, progressions

MOST_ENTRIES = 256
POOLINGS = ["product"] * 3 + ["max", "max", "average", "sum", "min(a, b)", "a + b + a*b"]
CELLS = [{"cell": "ssm"}, *({"cell": "elman", "activation": name} for name in ("linear", "relu"))]
QUANTITIES = ["best_rank"] * 3 + ["parameters", "dimension", "universal", "mincut", "efficiency"]


def random_keys(rng):
    """The keys of an open range, and some changes that a name may have."""
    changes = ["shared=true", "shared=false", "channels=r0+1", "channels=rmax", "channels=1", "templates=M+1"]
    changes += ["rows=left-right", 'output_activation="z**2"', "bias=true", "output_activation=relu"]
    pooled = {"pooling": rng.choice(POOLINGS), "bias": rng.random() < 0.25}
    pooled |= rng.choice([{}] * 5 + [{"activation": name} for name in ("linear", "relu", "z**2")])
    stacked = {"patches": rng.choice(["1..", "1..", 3, 4]), "layers": rng.choice([1, 2, "1.."])}
    kind = rng.choice(["tree"] * 5 + ["rnn", "rnn", "cell", "attention", "gnn", "dense"])
    if kind == "tree":
        keys = pooled | rng.choice(
            [
                *({"layers": "1..", "geometry": name} for name in ("square", "dilated", "mirror")),
                *({"patches": "1..", "window": window} for window in (2, 3, "global", "global")),
                *({"patches": "1..", "kernel": 2, "window": window} for window in (2, "global")),
                *({"patches": "1..", "geometry": name} for name in ("recurrent", "recurrent", "dilated")),
                {"layers": "1..", "kernel": 3},
                {"layers": "1..", "window": "2x2"},
                {"patches": "2x3"},
                {"patches": 5, "tree": "[[0, [1, 4]], 2, 3]"},
            ]
        )
        changes += [
            "window=global",
            "window=global, channels=rmin",
            "kernel=2",
            "pooling=product",
            "pooling=sum",
            "activation=relu",
        ]
    else:
        changes += ["layers=L+1", "layers=1, channels=rmin"]
        edges = rng.choice(["0-1,1-2,2-3", "0-1,2-3,4-4", "0-1,0-2,0-3,1-2,3-4,4-5"])
        attention = {"positions": rng.random() < 0.5, "causal": rng.random() < 0.3}
        keys = {
            "rnn": {"kind": "rnn"} | stacked | pooled,
            "gnn": {"kind": "gnn", "edges": edges, "layers": stacked["layers"]} | pooled,
            "dense": stacked | pooled | {"kernel": "full", "pooling": "none"},
            "attention": {"kind": "attention"} | stacked | attention | rng.choice([{}, {}, {"embedding": 2}]),
            "cell": stacked | {"bias": pooled["bias"]} | rng.choice(CELLS),
        }[kind]
    keys |= {
        "shared": rng.random() < 0.5,
        "rows": rng.choice(["left-right", "left-right", "even-odd", "all"]),
    }
    keys |= rng.choice(
        [{}] * 12 + [{"outputs": 2}, *({"output_activation": f} for f in ("z**2", "z**3 + 1", "relu"))]
    )
    return keys | {"templates": "1..", "channels": "1.."}, changes


def random_member(rng, opened, part):
    """A small network of this part, and its n."""
    n = rng.randint(1, 2)
    size = part.start + part.period * n
    keys = dict(opened.keys)
    if opened.grows and part.period:
        keys[opened.grows] = size
    elif opened.grows:
        small = part.family.network
        keys[opened.grows] = small.size if opened.grows == "patches" else len(small.channels)
    if part.family.kind == "layered" and not part.family.depth:
        keys["layers"] = rng.randint(1, 3)
    net = Network(**keys, templates=rng.choice([1, 2, 2, 2, 3, 4]), channels=rng.randint(1, 4))
    if not part.family.one_width and rng.random() < 0.5:
        net = net.with_channels([rng.randint(1, 4) for _ in net.channels])
    return net, n


def true_bounds(rng, quantity, net, rows):
    """By brute force where that decides, and otherwise with the help of the analysis of this one network."""
    one = net.one_score()
    match quantity:
        case "I" | "J":
            return [len(rows) if quantity == "I" else net.size - len(rows)] * 2
        case "parameters":
            return [sum(prod(shape) for shapes in brute.weight_shapes(net) for shape in shapes)] * 2
        case "best_rank":
            weights = (brute.random_weights(rng, one, lambda: rng.randint(-999, 999)) for _ in range(2))
            reached = max(brute.rank(one, each, rows) for each in weights)
            if build(one).is_polynomial:
                return reached, reached
            found = expressive.rank(one, list(rows))
            return max(reached, found.lower), found.upper
        case "dimension":
            found = expressive.dimension(net)
            return [found.probable.value] * 2 if found.probable else (found.lower, found.upper)
        case "universal":
            found = expressive.universality(net).universal
            return (0, 1) if found is None else [int(found)] * 2
        case "efficiency":
            found = expressive.depth(one).efficiency
            return [int(Efficiency[found])] * 2 if found in Efficiency.__members__ else (0, 2)
        case "mincut":
            circuit = one.replace(pooling="product", activation="linear", bias=None, output_activation=None)
            return [least_cut(build(circuit), rows).cost] * 2
        case "walk_index":
            return [net.architecture.walk_index(rows)] * 2
    raise ExpressiveError("it has no value")


def values_in(rng, names, net, rows, n):
    """The bounds on each name that has a value in this member."""
    sizes = sizes_of(net) | {"n": n, "r": net.channels[0]} | {each.name: each.value for each in Efficiency}
    values = {name: (size, size) for name, size in sizes.items()}
    for name in sorted(names - values.keys()):
        quantity, changes = changed_keys(name)
        own_rows = changes.pop("rows", None)
        for key, value in changes.items():
            changes[key] = int(evaluate(value, values).low.value) if isinstance(value, Term) else value
        try:
            without = net.replace(**{key: None for key, value in changes.items() if value is None})
            other = changed_network(without, changes)
            if other.templates**other.size <= MOST_ENTRIES:
                other_rows = read_rows(other, own_rows) if own_rows else rows
                values[name] = tuple(true_bounds(rng, quantity, other, other_rows))
        except ExpressiveError:
            continue
    return values


@metered(Meter())
def judge_facts(seed):
    """The facts that are seen to be true in one random member. It fails if one is false."""
    rng = random.Random(seed)
    keys, changes = random_keys(rng)
    quantity = rng.choice(QUANTITIES)
    names = [quantity, f"{quantity}({rng.choice(changes)})", rng.choice(["best_rank", "mincut"])]
    try:
        read = read_claim({"claim": f"min({', '.join(names)}) >= 0"} | keys)
        opened = read.cases.families[0]
        claim, family = (
            checkers_claim(read.question, opened.smallest()),
            checkers_family(opened, all_scores=True),
        )
        part = rng.choice(parts_of(claim, family, *next(progressions(claim, family))))
        known = Knowledge(part, claim.names, "all", [found.bound for found in bounds_of(claim, part)])
        net, n = random_member(rng, opened, part)
        some_rows = tuple(sorted(rng.sample(range(net.size), rng.randint(1, max(net.size - 1, 1)))))
        rows = some_rows if keys["rows"] == "all" else read_rows(net, keys["rows"])
    except (ExpressiveError, Rejected):
        return []
    facts = list(known.facts.values())
    values = values_in(rng, frozenset().union(*(fact.whole.names for fact in facts)), net, rows, n)
    if not all(decide(each, values) for each in known.requirements):
        return []
    for fact in facts:
        assert decide(fact.whole, values) is not False, (str(fact.whole), net, rows, values)
    return [fact for fact in facts if all(decide(each, values) for each in (fact.formula, *fact.given))]


@pytest.mark.parametrize("first_seed", range(0, 120, 30))
def test_no_fact_is_false_in_a_small_member(first_seed):
    seen = [fact for seed in range(first_seed, first_seed + 30) for fact in judge_facts(seed)]
    assert len({fact.reason for fact in seen}) >= 20
    assert all(Path(f"proofs/{fact.page}.md").exists() for fact in seen)


def weights_in_the_box(rng, net):
    """A random point near the centre that proofs/facts.md describes."""
    weights = brute.random_weights(rng, net, lambda: 1 + Fraction(rng.randint(-99, 99), 10**5))
    for layer, matrices in zip(build(net).chain, weights["layers"]):
        for site, matrix in zip(layer.linear.taps[:, 0].tolist(), matrices):
            for row in matrix:
                if site >= net.size:
                    factors = [Fraction(1, len(row))] * len(row)
                elif net.shared:
                    factors = range(1, len(row) + 1)
                else:
                    factors = [2 if site == 0 else 1] * len(row)
                row[:] = [weight * factor for weight, factor in zip(row, factors)]
    return weights


@pytest.mark.parametrize("seed", range(30))
@metered(Meter())
def test_in_a_box_the_rank_obeys_its_facts_and_one_shallow_channel_gives_the_score(seed):
    rng = random.Random(seed)
    keys = {"patches": 5, "pooling": rng.choice(["max", "max", "average"])}
    keys |= rng.choice(
        [{"geometry": "recurrent"}, {"tree": "[[3, [1, 4]], 2, 0]"}, *[{"shared": True}] * 2, {}]
    )
    net = Network(**keys, templates=rng.randint(1, 3), channels=rng.randint(1, 3))
    grid = brute.tensor(net, weights_in_the_box(rng, net))

    opened = read_claim({"claim": "rank >= 0", "templates": "1.."} | keys).cases.families[0]
    rank = brute.tensor_rank(grid, rng.sample(range(net.size), 2))
    values = {"rank": (rank, rank), "M": (net.templates, net.templates)}
    in_the_box = [fact for fact in facts_of_the_rank(checkers_family(opened), "box") if fact.page != "rank"]
    assert [decide(fact.whole, values) for fact in in_the_box] == [True, True]

    assert grid.min() > 0
    if keys["pooling"] == "average":
        assert brute.is_additive(grid)
    else:
        # The best function for a patch is the least score with each of its templates.
        others = (tuple(set(range(net.size)) - {patch}) for patch in range(net.size))
        functions = np.broadcast_arrays(*(grid.min(axis=axes, keepdims=True) for axes in others))
        assert (np.max(functions, axis=0) == grid).all()
