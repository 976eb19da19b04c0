"""Random networks that are often universal, and a judge of a "yes" that knows nothing of strands."""

import brute

from expressive import ExpressiveError, Network
from expressive.search.universality.spanning import spanning

ACTIVATIONS = ["relu"] * 8 + ["linear", "linear", "max(z, z/10)", "abs(z)", "z*z", "max(z, 1)"]
SMOOTH = ["tanh", "sigmoid", "lrn"]
POOLINGS = ["max", "max", "max", "average", "average", "sum", "product", "min(a, b)"]


def random_blocks(rng, shapes, activations=ACTIVATIONS):
    """Convolutions with windows, joins, groups and ties, and then a head."""
    while True:
        keys = {"patches": rng.choice(shapes), "templates": 2, "channels": 2, "activation": "relu"}
        keys |= {"shared": rng.random() < 0.85, "bias": rng.random() < 0.4}
        tables = []
        for _ in range(rng.randint(1, 5)):
            tables.append(_table(rng, [table["name"] for table in tables], activations))
        try:
            return Network(**keys, layer=[*tables, *_head(rng)])
        except ExpressiveError:
            continue


def _table(rng, names, activations):
    table = {"name": f"t{len(names)}", "kernel": rng.choice([1, 2, 3, 3, 3])}
    table["activation"] = rng.choice(activations)
    if names and rng.random() < 0.4:
        table["from"] = [names[-1], rng.choice(["input", *names, *names])]
        table["join"] = rng.choice(["sum", "sum", "concat", "concat", "product", "max"])
        if rng.random() < 0.6:
            table["kernel"] = "none"
    elif names and rng.random() < 0.15:
        table["from"] = [rng.choice(["input", *names])]
    if table["kernel"] != "none":
        options = {"stride": 2, "padding": rng.choice([0, 1, 2]), "dilation": 2, "groups": 2}
        options["weights"] = rng.choice(["input", *names])
        table |= {key: value for key, value in options.items() if rng.random() < 0.12}
    if rng.random() < 0.4:
        table |= {"pooling": rng.choice(POOLINGS), "window": rng.choice([2, 2, 3])}
        options = {"pool_stride": rng.choice([1, 2]), "pool_padding": 1, "count_padding": True}
        table |= {key: value for key, value in options.items() if rng.random() < 0.3}
    return table


def _head(rng):
    pooled = {"kernel": rng.choice([1, 3, "none"]), "pooling": rng.choice(POOLINGS), "window": "global"}
    return rng.choice([[{"kernel": "full"}], [pooled], [pooled, {}], [pooled, {"activation": "linear"}]])


def random_small(rng):
    """One of any kind, with at most 64 inputs."""
    maker = rng.choice(["blocks", "blocks", "blocks", "wiring", "chain", "kind"])
    if maker == "blocks":
        return random_blocks(rng, [3, 4, 4, 5, 6, [2, 2], [2, 3]])
    if maker == "kind":
        return brute.random_kind(rng, entries=64)
    if maker == "wiring":
        return brute.random_wiring(rng, entries=64)
    return brute.random_network(rng, entries=64, general=True)


def drawn_channels_span(graph, seeds=3):
    """Whether a forward pass of some drawn weights gives scores that span all functions."""
    return any(spanning(graph, seed) for seed in range(seeds))
