"""Soundness, against brute force.

Random networks of at most 256 grid entries, over every key: trees, images, geometries, sharing, kernels,
strides, padding, groups, biases and custom operators. One in seven is recurrent, attention, a graph
network, mixed trees or has an output activation. Another one in seven is a `layer` list, with random acyclic
wiring and random ties. A third is a named cell, or a list with random steps back. The judge is the tests' own
forward pass with FLINT's rational rank, or with balls for a GRU or an LSTM, of which only ranks are judged.
Each network gets a random partition, and both the rank for random weights and the largest
rank. The largest must not be below the rank of any weights that were tried, and its witness must reach the
lower bound. Every tenth network also gets universality, depth efficiency with its witness and its twin, and a
dimension. A universal network must tell all inputs apart. On at most 32 entries, it must realize a drawn
tensor, and the tensors of any other must not span all. Every fifth network is asked again under
`weight_bits`, and judged by short weights. Every certificate goes through the checker. The run names the seed
of each miss, and then writes no table.
"""

import os
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

import expressive
from expressive.checker.graph.graph import build
from expressive.running.executor import Workers
from tests import brute
from tests.colours import tells_all_inputs_apart

NETWORKS = int(os.environ.get("NETWORKS", 100_000))
FIRST_SEED = int(os.environ.get("FIRST_SEED", 10**6))  # The tests draw from below this.
BATCH = 100

KINDS = {
    **{"rnn": "recurrent", "attention": "attention", "gnn": "graph", "trees": "mixed trees"},
    **{"cell": "recurrent geometry, shared", "squared": "output activation"},
}
DRAWS = [
    lambda rng: rng.randint(-9, 9),
    lambda rng: rng.randint(-1, 1),
    lambda rng: str(Fraction(rng.randint(-9, 9), rng.randint(1, 9))),
    lambda rng: rng.uniform(-1, 1),
    lambda rng: rng.choice([0, 1, 2_097_143, -(2**65), 2**64 + 1]),
]


def demand(condition: object, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)


def certify(result: Any, tally: Counter[str]) -> None:
    verdict = expressive.check(result.certificate())
    demand(verdict.valid, f"the certificate of {type(result).__name__} is rejected: {verdict.reason}")
    tally["certificates"] += 1


def witness(net: Any, make: Any, rng: random.Random) -> Any:
    """A bound that gives no weights is one that almost all positive weights reach."""
    return make().describe() if make else brute.random_weights(rng, net, lambda: rng.randint(1, 10**6))


def judge_ranks(net: Any, rng: random.Random, tally: Counter[str]) -> None:
    rows, draw = brute.random_rows(rng, net), rng.choice(DRAWS)
    weights = brute.random_weights(rng, net, lambda: draw(rng))
    truth = brute.rank(net, weights, rows)
    given, best = expressive.rank(net, rows, weights), expressive.rank(net, rows)
    demand(given.lower <= truth <= given.upper, f"the rank for given weights misses {truth}")
    if best.upper < net.templates ** min(len(rows), net.size - len(rows)):
        generic = brute.random_weights(rng, net, lambda: rng.randint(-(10**6), 10**6))
        truth = max(truth, brute.rank(net, generic, rows))
    if truth < best.lower:
        truth = brute.rank(net, witness(net, best.witness, rng), rows)
    demand(best.lower <= truth <= best.upper, f"the largest rank misses {truth}")
    demand(not best.probable or best.probable.value >= truth, f"the probable rank is below {truth}")
    for name, result in (("given", given), ("best", best)):
        tally[name] += result.lower == result.upper
        certify(result, tally)


def judge_smooth_ranks(net: Any, rng: random.Random, tally: Counter[str]) -> None:
    """The scores are irrational, so the judge too works in balls."""
    rows = brute.random_rows(rng, net)
    weights = brute.random_weights(rng, net, lambda: rng.uniform(-1, 1))
    given, best = expressive.rank(net, rows, weights), expressive.rank(net, rows)
    truth = brute.certain_rank(net, weights, rows)
    demand(given.lower <= truth <= given.upper, f"the rank for given weights misses {truth}")
    if truth < best.lower:
        truth = brute.certain_rank(net, witness(net, best.witness, rng), rows)
    demand(best.lower <= truth <= best.upper, f"the largest rank misses {truth}")
    for name, result in (("given", given), ("best", best)):
        tally[name] += result.lower == result.upper
        certify(result, tally)


def judge_short_weights(net: Any, rng: random.Random, tally: Counter[str]) -> None:
    sys.path.insert(0, str(Path(brute.__file__).parent))
    import short

    net = net.replace(weight_bits=rng.choice([2, 2, 3, 8]))
    rows = brute.random_rows(rng, net)
    reached = max(brute.rank(net, short.random_weights(net, rng), rows) for _ in range(4))
    short.judged_bracket(net, rows, reached)
    tally["certificates"] += 1


def judge_verdicts(net: Any, rng: random.Random, tally: Counter[str]) -> None:
    tally["verdicts"] += 1
    judge_universality(net, rng, tally)
    judge_depth(net, rng, tally)
    if net.size * net.templates <= 16 and build(net).is_polynomial:
        certify(expressive.dimension(net), tally)


def judge_universality(net: Any, rng: random.Random, tally: Counter[str]) -> None:
    found = expressive.universality(net)
    if found.universal is not None:
        tally["universality"] += 1
        certify(found, tally)
    if found.universal:
        demand(tells_all_inputs_apart(build(net)), "a universal network gives two inputs one score")
    # An output activation would have to be inverted, which takes irrational weights.
    entries = net.templates**net.size
    if entries > 32 or "output_activation" in net:
        return
    if found.universal is False:
        draws = [brute.tensor(net, brute.random_weights(rng, net)) for _ in range(entries + 4)]
        spanned = brute.matrix_rank([tensor.ravel().tolist() for tensor in draws])
        demand(spanned < entries, "the tensors of a network that is not universal span all others")
    if found.universal:
        wanted = np.reshape(rng.choices(range(-9, 10), k=entries), [net.templates] * net.size)
        made = expressive.realize(net, wanted)
        demand(made.realizable is not False, "a universal network is said to miss a tensor")
        # Beyond chains and gates, the weights are drawn, and drawing may fail.
        if made.realizable or found.evidence[0].rule == "lookup":
            demand((brute.tensor(made.network, made.weights) == wanted).all(), "a realization is wrong")


def judge_depth(net: Any, rng: random.Random, tally: Counter[str]) -> None:
    found = expressive.counterexample(net)
    depth = found.depth
    certify(found, tally)
    if depth.family:
        tally.update(families=1, efficiency=depth.efficiency != "unknown" or bool(depth.at_this_size))
    if depth.at_this_size == "complete" and depth.rank:
        generic = brute.random_weights(rng, net, lambda: rng.randint(-(10**6), 10**6))
        demand(brute.rank(net, generic, depth.rows) >= depth.rank, "random weights fall short of the rank")
    if depth.at_this_size == "incomplete":
        demand(found.box, "there is no box behind the verdict at this size")
    if depth.shallow_channels == "infinite":
        demand(
            not brute.is_additive(brute.tensor(net, witness(net, depth.witness, rng))),
            "the hard score is a sum",
        )
    elif depth.shallow_channels > 1:
        # A rival that no width helps is tried at a modest one.
        narrow = depth.rival.replace(channels=min(depth.shallow_channels - 1, 16 if "kind" in net else 1024))
        reached = brute.rank(narrow, brute.random_weights(rng, narrow), depth.rows)
        hard = brute.rank(net, witness(net, depth.witness, rng), depth.rows)
        demand(reached < hard, "a narrower rival reaches the rank")
    if found.box:
        corner = rng.choice([found.box.lower, found.box.upper])
        twin = found.twin_of(corner)
        demand(
            (brute.tensor(net, corner) == brute.tensor(twin.network, twin.weights)).all(), "a twin differs"
        )


def configuration(net: Any, general: bool) -> str:
    layer = net.layers[0]
    if general:
        return "kernels, biases, other operators"
    pooling = "average or sum" if layer.pooling.has("additive") else layer.pooling.name
    return f"{layer.activation.name}, {pooling}{', shared' if net.shared else ''}"


def batch(first: int) -> dict[str, Counter[str]]:
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in range(first, min(first + BATCH, FIRST_SEED + NETWORKS)):
        rng = random.Random(seed)
        general = rng.random() < 0.3
        entries, kind = rng.choice([32, 64, 64, 81, 256]), rng.choice(brute.KINDS) if seed % 7 == 0 else None
        if kind:
            net = brute.random_kind(rng, kind, entries=entries)
            tally = tallies[KINDS[kind]]
        elif seed % 7 == 1:
            net, tally = brute.random_wiring(rng, entries=entries), tallies["layer lists"]
        elif seed % 28 == 2:
            net, tally = brute.random_cell(rng, entries=entries), tallies["Elman and state-space cells"]
        elif seed % 28 == 9:
            net, tally = brute.random_cell(rng, ("gru", "lstm"), entries=32), tallies["GRU and LSTM"]
        elif seed % 7 == 2:
            net, tally = brute.random_steps(rng, entries=entries), tallies["layer lists with a step back"]
        else:
            net = brute.random_network(rng, entries=entries, general=general)
            tally = tallies[configuration(net, general)]
        tally["networks"] += 1
        try:
            if build(net).is_smooth:
                judge_smooth_ranks(net, rng, tally)
                continue
            judge_ranks(net, rng, tally)
            if seed % 10 == 0:
                judge_verdicts(net, rng, tally)
            if seed % 5 == 1:
                judge_short_weights(net, rng, tally)
        except Exception as fault:
            print(f"seed {seed}, {net}: {fault!r}", flush=True)
            tally["misses"] += 1
    return tallies


def rows() -> Iterator[dict[str, str]]:
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for found in Workers().map(batch, range(FIRST_SEED, FIRST_SEED + NETWORKS, BATCH)):
        for name, tally in found.items():
            tallies[name] += tally
    total = sum(tallies.values(), Counter())
    demand(not total["misses"], f"{total['misses']} networks failed")
    for name, tally in [*sorted(tallies.items()), ("all", total)]:
        yield {
            "configuration": name,
            "networks": f"{tally['networks']:,}",
            "certificates": f"{tally['certificates']:,}",
            "closed: given weights": _share(tally["given"], tally["networks"]),
            "closed: largest rank": _share(tally["best"], tally["networks"]),
            "universality decided": _share(tally["universality"], tally["verdicts"]),
            "efficiency decided": _share(tally["efficiency"], tally["families"]),
        }


def _share(count: int, total: int) -> str:
    """Rounded down, so that 100% means all."""
    return f"{count * 1000 // total / 10:g}%" if total else ""
