"""Universality: the share of random networks that get a verdict.

The small networks are those of the soundness run, with at most 256 grid entries. The convolutional ones have
12 to 400 patches, on a line or an image, and one to four layers of kernels up to 5 before a global pooling or
a fully connected layer. Each certificate goes through the checker.
"""

import os
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import expressive
from tests import brute

NETWORKS = int(os.environ.get("NETWORKS", 300))  # In each row.


def random_cnn(rng: random.Random, variety: str) -> Any:
    """A network that is `shared`, `strided` or `residual`. Of the last two, three in four share weights."""
    while True:
        side = rng.randint(4, 20)
        keys: dict[str, Any] = {
            "patches": rng.choice([rng.randint(12, 400), [side, side]]),
            "templates": rng.choice([2, 3]),
            "channels": rng.randint(2, 8),
            "shared": variety == "shared" or rng.random() < 0.75,
            "bias": rng.random() < 0.5,
            "pooling": rng.choice(["max", "max", "average", "product"]),
        }
        tables: list[dict[str, Any]] = []
        for index in range(rng.randint(1, 4)):
            tables += _stage(rng, variety, f"stage {index}")
        head = rng.choice([{"window": "global"}, {"kernel": "full", "pooling": "none"}])
        try:
            if variety == "residual":
                return expressive.Network(**keys, layer=[*tables, head])
            return expressive.Network(**keys | _as_chain([*tables, head], keys["pooling"]))
        except expressive.ExpressiveError:
            continue


def _stage(rng: random.Random, variety: str, name: str) -> list[dict[str, Any]]:
    first: dict[str, Any] = {"name": name, "kernel": rng.choice([1, 2, 3, 3, 3, 5])}
    first["padding"] = rng.choice(["same", "same", "valid"])
    first["stride"] = 1 if variety == "shared" else rng.choice([1, 2, 2])
    if rng.random() < 0.5:
        first["pooling"] = "none"
    if variety != "residual":
        return [first]
    branch = {"name": f"{name} branch", "kernel": 3, "pooling": "none"}
    return [
        first,
        branch,
        {"from": [name, branch["name"]], "join": "sum", "kernel": "none", "pooling": "none"},
    ]


def _as_chain(tables: list[dict[str, Any]], pooling: str) -> dict[str, Any]:
    """The same layers, with a list for each key."""
    defaults = {"kernel": 1, "padding": "same", "stride": 1, "window": 2, "pooling": pooling}
    filled = [defaults | table for table in tables]
    for table in filled:
        if table["pooling"] == "none":
            table["window"] = 1
    return {key: [table[key] for table in filled] for key in defaults}


def _small(make: Callable[..., Any], rng: random.Random) -> Any:
    return make(rng, entries=rng.choice([32, 64, 64, 81, 256]))


# Each row's generator, and the share that it should reach.
GENERATORS: dict[str, tuple[Callable[[random.Random], Any], int | None]] = {
    "layer lists": (partial(_small, brute.random_wiring), 95),
    "recurrent": (partial(_small, partial(brute.random_kind, kind="rnn")), 95),
    "graph": (partial(_small, partial(brute.random_kind, kind="gnn")), 95),
    "mixed trees": (partial(_small, partial(brute.random_kind, kind="trees")), 95),
    "output activation": (partial(_small, partial(brute.random_kind, kind="squared")), 95),
    "attention": (partial(_small, partial(brute.random_kind, kind="attention")), None),
    "kernels, biases, other operators": (partial(_small, partial(brute.random_network, general=True)), None),
    "shared CNNs": (partial(random_cnn, variety="shared"), 85),
    "strided CNNs": (partial(random_cnn, variety="strided"), 85),
    "residual CNNs": (partial(random_cnn, variety="residual"), 85),
}


def rows() -> Iterator[dict[str, str]]:
    for name, (generate, target) in GENERATORS.items():
        verdicts: Counter[bool | None] = Counter()
        slowest = 0.0
        for seed in range(NETWORKS):
            net = generate(random.Random(f"{name} {seed}"))
            start = time.perf_counter()
            found = expressive.universality(net)
            slowest = max(slowest, time.perf_counter() - start)
            if found.universal is not None and not expressive.check(found.certificate()).valid:
                raise SystemExit(f"the certificate of {net} is rejected.")
            verdicts[found.universal] += 1
        yield {
            "networks": name,
            "yes": str(verdicts[True]),
            "no": str(verdicts[False]),
            "unknown": str(verdicts[None]),
            "decided": f"{100 * (NETWORKS - verdicts[None]) // NETWORKS}%",
            "target": f"{target}%" if target else "",
            "slowest": f"{slowest:.1f} s",
        }
