"""Lower bounds that no construction gives

Networks with gates, products and smooth activations. Beside the best rank is the one that `rank` proves for
one draw of Gaussian weights, scaled by the root of a row's length. Random networks have 12 to 400 patches.
One counts as empty if its lower bound is 0 or 1 while such weights, or short ones, show more.
"""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np

import expressive
from benchmarks.harness import Row, timed
from expressive.checker.graph.graph import build
from expressive.numerics.sampling import draw_weights

NETWORKS = 200
HARD_SIGMOID = "min(max(z/6 + 0.5, 0), 1)"
HARD_SWISH = "hard swish"  # It is z times the hard sigmoid, which takes three tables.
# The kernel, the inner and the outer channels, whether there is a gate, the activation and the stride.
MOBILE_BLOCKS = [
    (3, 16, 16, True, "relu", 2),
    (3, 72, 24, False, "relu", 2),
    (3, 88, 24, False, "relu", 1),
    (5, 96, 40, True, HARD_SWISH, 2),
    *[(5, 240, 40, True, HARD_SWISH, 1)] * 2,
    (5, 120, 48, True, HARD_SWISH, 1),
    (5, 144, 48, True, HARD_SWISH, 1),
    (5, 288, 96, True, HARD_SWISH, 2),
    *[(5, 576, 96, True, HARD_SWISH, 1)] * 2,
]
Keys = dict[str, Any]


def table(name: str, sources: list[str], **keys: object) -> Keys:
    return {"name": name, "from": sources, "activation": "linear", "pooling": "none", **keys}


def layer_list(patches: object, templates: int, tables: list[Keys]) -> Keys:
    spelled = [each for given in tables for each in _with_hard_swish(given)]
    return {"patches": patches, "templates": templates, "shared": True, "bias": True, "layer": spelled}


def _with_hard_swish(given: Keys) -> list[Keys]:
    if given["activation"] != HARD_SWISH:
        return [given]
    name = given["name"]
    pooling = {key: given[key] for key in ("pooling", "window") if key in given}
    linear = {key: value for key, value in given.items() if key != "window"}
    return [
        linear | table(f"{name} z", given["from"]),
        table(f"{name} gate", [f"{name} z"], kernel="none", bias=False, activation=HARD_SIGMOID),
        table(name, [f"{name} z", f"{name} gate"], join="product", kernel="none", bias=False, **pooling),
    ]


def wavenet(length: int, channels: int = 16) -> Keys:
    """Causal, dilated and gated blocks with residual sums, scored at the last position."""
    tables = [table("h0", ["input"], channels=channels)]
    for k in range(length.bit_length() - 1):
        causal = {"channels": channels, "kernel": 2, "dilation": 2**k, "padding": [2**k, 0]}
        tables += [
            table(f"filter{k}", [f"h{k}"], activation="tanh", **causal),
            table(f"gate{k}", [f"h{k}"], activation="sigmoid", **causal),
            table(f"out{k}", [f"filter{k}", f"gate{k}"], join="product", channels=channels),
            table(f"h{k + 1}", [f"h{k}", f"out{k}"], join="sum", kernel="none", bias=False),
        ]
    last = table("last", [tables[-1]["name"]], crop=[[length - 1, length, 1]], channels=channels)
    return layer_list(length, 4, [*tables, last])


def elman(length: int, channels: int = 8) -> Keys:
    """The recurrence of `nn.RNN`, unrolled: h[t] = tanh(W [h[t-1], x[t]] + b)."""
    tables = [table("h0", ["input"], crop=[[0, 1, 1]], channels=channels, activation="tanh")]
    for t in range(1, length):
        tie = {"weights": "h1"} if t > 1 else {}
        tables += [
            table(f"x{t}", ["input"], crop=[[t, t + 1, 1]], kernel="none", bias=False),
            table(
                f"h{t}", [f"h{t - 1}", f"x{t}"], join="concat", channels=channels, activation="tanh", **tie
            ),
        ]
    return layer_list(length, 2, tables)


def mobilenet(side: int) -> Keys:
    """Inverted residual blocks in the manner of MobileNetV3, with depthwise kernels and gates."""
    tables, width = [table("h0", ["input"], channels=16, kernel=3, stride=2, activation=HARD_SWISH)], 16
    for k, (kernel, inner, outer, has_gate, activation, stride) in enumerate(MOBILE_BLOCKS):
        depthwise = {
            "channels": inner,
            "groups": inner,
            "kernel": kernel,
            "stride": stride,
            "activation": activation,
        }
        below, mixed = tables[-1]["name"], [f"depthwise{k}"]
        tables.append(table(f"wide{k}", [below], channels=inner, activation=activation))
        tables.append(table(f"depthwise{k}", [f"wide{k}"], **depthwise))
        if has_gate:
            tables += [
                table(f"mean{k}", mixed, kernel="none", bias=False, pooling="average", window="global"),
                table(f"squeezed{k}", [f"mean{k}"], channels=inner // 4, activation="relu"),
                table(f"gate{k}", [f"squeezed{k}"], channels=inner, activation=HARD_SIGMOID),
            ]
            mixed = [*mixed, f"gate{k}"]
        join = {"join": "product"} if has_gate else {}
        tables.append(table(f"out{k}", mixed, channels=outer, **join))
        if stride == 1 and outer == width:
            tables.append(table(f"sum{k}", [below, f"out{k}"], join="sum", kernel="none", bias=False))
        width = outer
    pooled = {"channels": 576, "activation": HARD_SWISH, "pooling": "average", "window": "global"}
    tables.append(table("pooled", [tables[-1]["name"]], **pooled))
    return layer_list(
        [side, side], 3, [*tables, table("head", ["pooled"], channels=1024, activation=HARD_SWISH)]
    )


def product_rnn(length: int) -> Keys:
    keys = {"kind": "rnn", "pooling": "product", "activation": "tanh", "bias": True}
    return dict(patches=length, templates=2, channels=4, **keys)


def random_network(seed: int) -> Keys:
    """Of any kind, with 12 to 400 patches. One in three has `weight_bits`."""
    rng = random.Random(seed)
    activations = ["relu", "tanh", "sigmoid", "gelu", "z*z", "linear", HARD_SIGMOID]
    size = round(12 * (400 / 12) ** rng.random())
    keys: Keys = {"patches": size, "templates": rng.randint(2, 3), "channels": rng.randint(1, 6)}
    operators = {"activation": rng.choice(activations), "pooling": rng.choice(["max", "average", "product"])}
    operators |= {"bias": rng.random() < 0.5, "shared": rng.random() < 0.7}
    edges = [[k, rng.randrange(k)] for k in range(1, size)]
    keys = rng.choice(
        [
            keys | operators | {"kernel": rng.randint(1, 3)},
            keys | operators | {"patches": [round(size**0.5 + 0.5)] * 2, "kernel": rng.randint(1, 3)},
            keys | operators | {"kind": "rnn", "layers": rng.randint(1, 2)},
            keys | operators | {"kind": "gnn", "edges": edges, "layers": rng.randint(1, 3)},
            keys | {"kind": "attention", "layers": rng.randint(1, 2), "patches": min(size, 48)},
            wavenet(size, rng.randint(1, 6)),
        ]
    )
    return keys | ({"weight_bits": rng.choice([2, 4, 8])} if rng.random() < 1 / 3 else {})


def rank_of_a_draw(keys: Keys, rows: str, max_side: int) -> int:
    generator, net = np.random.default_rng(0), expressive.Network(**keys)

    def draw(shape: tuple[int, int]) -> Any:
        if "weight_bits" in keys:
            return generator.integers(-1, 2, shape)
        return (generator.normal(size=shape) / shape[1] ** 0.5).astype(np.float32).astype(np.float64)

    return expressive.rank(net, rows, draw_weights(build(net), draw), max_side=max_side).lower


def rows() -> Iterator[Row]:
    smooth = {
        "a gated WaveNet on 64 steps": wavenet(64),
        "a product RNN with tanh on 16 steps": product_rnn(16),
        "an Elman RNN on 16 steps": elman(16),
    }
    for name, keys in (smooth | {"a MobileNetV3 at 32x32": mobilenet(32)}).items():
        found, seconds = timed(lambda keys=keys: expressive.rank(keys, "left-right"))
        assert expressive.check(found).valid
        work = f"{name}: at least {found.lower}"
        if name in smooth:  # The exact scores of a dense MobileNet take too long.
            work += f", where one draw shows {rank_of_a_draw(keys, 'left-right', 4096)}"
        yield Row(work, seconds, under=2)

    empty, slowest = 0, 0.0
    for seed in range(NETWORKS):
        keys, partition = random_network(seed), ("left-right", "even-odd")[seed % 2]
        found, seconds = timed(lambda keys=keys, partition=partition: expressive.rank(keys, partition))
        slowest = max(slowest, seconds)
        empty += found.lower <= 1 and rank_of_a_draw(keys, partition, 16) > found.lower
    yield Row(f"the slowest of {NETWORKS} random networks, of which {empty} are empty", slowest)
