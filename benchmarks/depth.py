"""Verdicts on depth

Random networks of 12 to 400 patches, equally many of each kind, with 2 or 3 templates and 2 to 8 channels.
Operators are drawn evenly from linear with product pooling, ReLU with max, average or sum pooling, and tanh
with average pooling. The rival is the default one, unless the row names another, and `max_side` is 256.
A network is decided by `efficiency` or by `at_this_size`. The last two columns say why the others are not:
the rival is not shown to need more channels than the network has, or it is, but no box is known.
Every certificate goes through the checker.
"""

import os
import random
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress

import expressive
from benchmarks.harness import agree
from tests import brute

EACH = int(os.environ.get("NETWORKS", 60))
OPERATORS = [
    ("linear", "product"),
    ("relu", "max"),
    ("relu", "average"),
    ("relu", "sum"),
    ("tanh", "average"),
]

Keys = dict[str, object]


def _common(rng: random.Random, size: int) -> Keys:
    activation, pooling = rng.choice(OPERATORS)
    sizes = {"patches": size, "templates": rng.choice([2, 3]), "channels": rng.randint(2, 8)}
    return {**sizes, "activation": activation, "pooling": pooling, "bias": rng.random() < 0.5}


def _sliding(rng: random.Random, size: int) -> Keys:
    side = max(4, round(size**0.5))
    patches = rng.choice([size, [side, side]])
    return _common(rng, size) | {"patches": patches, "shared": rng.random() < 0.5}


def convolutional(rng: random.Random, size: int) -> Keys:
    window = rng.choice([2, 2, 3, [2, "global"], [2, 2, "global"]])
    return _sliding(rng, size) | {
        "kernel": rng.choice([1, 2, 3]),
        "stride": rng.choice([1, 1, 2]),
        "window": window,
    }


def layer_list(rng: random.Random, size: int) -> Keys:
    """A stem, then residual, gated or concatenated blocks, then a global or fully connected head."""
    keys = _sliding(rng, size) | {"kernel": rng.choice([1, 3, 3])}
    pooling = keys.pop("pooling")
    tables: list[Keys] = [{"name": "block 0", "stride": rng.choice([1, 1, 2])}]
    for block in range(rng.randint(1, 3)):
        join = {
            "from": [f"block {block}", f"branch {block}"],
            "join": rng.choice(["sum", "product", "concat"]),
        }
        tables += [{"name": f"branch {block}"}, {"name": f"block {block + 1}", "kernel": 1, **join}]
        if rng.random() < 0.5:
            tables[-1]["pooling"] = pooling
    heads: list[Keys] = [{"pooling": pooling, "window": "global"}, {"kernel": "full"}]
    return keys | {"layer": [*tables, rng.choice(heads)]}


def recurrent(rng: random.Random, size: int) -> Keys:
    return _common(rng, size) | {"kind": "rnn", "layers": rng.randint(1, 3)}


def attention(rng: random.Random, size: int) -> Keys:
    heads = rng.choice([1, 2])
    sizes = {"patches": size, "templates": rng.choice([2, 3]), "channels": heads * rng.randint(2, 4)}
    options = {"positions": rng.random() < 0.5, "causal": rng.random() < 0.5}
    return {"kind": "attention", "layers": rng.randint(1, 3), "heads": heads, **sizes, **options}


def graph(rng: random.Random, size: int) -> Keys:
    edges = [rng.sample(range(size), 2) for _ in range(size * rng.randint(1, 3))]
    return _common(rng, size) | {"kind": "gnn", "layers": rng.randint(1, 3), "edges": edges}


def tree(rng: random.Random, size: int) -> Keys:
    return _common(rng, size) | {"tree": brute.random_tree(rng, size)}


KINDS = (convolutional, layer_list, recurrent, attention, graph, tree)


def drawn(kind: Callable[[random.Random, int], Keys], seed: int) -> expressive.Network:
    """The patches are uniform on a logarithmic scale. Keys that make no network are drawn again."""
    rng = random.Random(seed)
    while True:
        size = round(12 * (400 / 12) ** rng.random())
        with suppress(expressive.ExpressiveError), warnings.catch_warnings(action="ignore"):
            return expressive.Network(**kind(rng, size))


def outcome(net: expressive.Network, rival: str | None = None) -> str:
    found = expressive.depth_efficiency(net, rival, max_side=256)
    agree(f"the certificate for {net}", expressive.check(found).valid, True)
    if found.efficiency != "unknown":
        return "as N grows"
    if found.at_this_size:
        return "only at this size"
    is_wider = found.shallow_channels == "infinite" or found.shallow_channels > max(net.channels)
    return "no box" if is_wider else "no wider rival"


def rows() -> Iterator[dict[str, str]]:
    total: Counter[str] = Counter()
    for kind in KINDS:
        tally = Counter(outcome(drawn(kind, seed)) for seed in range(EACH))
        total += tally
        yield _row(kind.__name__.replace("_", " "), tally)
    yield _row("all", total)
    for kind in (recurrent, attention, graph):
        nets = (drawn(kind, seed) for seed in range(EACH))
        tally = Counter(outcome(net, net.layers[0].pooling.name) for net in nets)
        yield _row(f"{kind.__name__}, against the shallow rival", tally)


def _row(name: str, tally: Counter[str]) -> dict[str, str]:
    decided = tally["as N grows"] + tally["only at this size"]
    columns = ("as N grows", "only at this size", "no wider rival", "no box")
    share = f"{100 * decided // tally.total()}%"
    return {"kind": name, "decided": share, **{column: str(tally[column]) for column in columns}}
