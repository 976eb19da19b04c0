"""Seeded small networks, in clans.

A clan is one network and some relatives that differ from it in one key. Evidence for one of them has the
right shape for another, so that only a rule's hypotheses stand between it and a false fact.
"""

import random
from contextlib import suppress

import brute

from expressive import ExpressiveError, Network

RELATIVES = 3
# Some operators lose everything, so that any fact about some weights is false.
CHANGES = {
    "shared": [False, True],
    "bias": [False, True],
    "pooling": ["product", "max", "average", "sum", "min(a, b)", "a + b + a*b", "a - b", "a + 0*b", "0*a*b"],
    "activation": ["linear", "relu", "max(z, z/10)", "abs(z)", "z*z", "min(z, 0)", "z + 1", "0*z", "0*z + 1"],
    "channels": [1, 1, 2, 3],
    "kernel": [1, 2, 3],
    "stride": [2],
    "padding": ["valid", 1],
    "groups": [2],
    "pool_stride": [1, 3],
    "outputs": [2],
    "output_activation": ["z**2", "z*z - z + 1", "relu", "0*z + 1"],
    "positions": [False, True],
    "causal": [False, True],
}
LIKELY = ["shared", "bias", "pooling", "activation", "channels"]


def _tree(rng, **keys):
    while True:
        net = brute.random_network(rng, entries=64, templates=rng.choice([2, 2, 3]), **keys)
        if net.size > 2:
            return net


def _sizes(rng):
    patches, templates = rng.choice([(3, 2), (4, 2), (4, 2), (5, 2), (3, 3), ([2, 2], 2)])
    return {"patches": patches, "templates": templates, "channels": rng.randint(1, 3)}


def circuit(rng):
    patches, templates = rng.choice([(4, 2), (4, 3), (5, 2), (6, 2), (6, 2), (8, 2)])
    keys = {"patches": patches, "templates": templates, "pooling": "product", "shared": rng.random() < 0.5}
    net = Network(**keys, channels=1, window=rng.choice([2, 2, 3]))
    return net.with_channels([rng.randint(2, 4) for _ in net.channels])


def wide_circuit(rng):
    """A wide first layer under a narrow root is where symmetry and splits lower a cut."""
    patches, window, templates = rng.choice([(4, 2, 3), (4, 2, 4), (6, [3, 2], 2)])
    keys = {"patches": patches, "window": window, "templates": templates, "shared": rng.random() < 0.5}
    return Network(**keys, pooling="product", channels=[rng.randint(3, 7), rng.choice([2, 2, 5, 9])])


def max_tree(rng):
    return _tree(rng, pooling="max", activation="relu")


def average_tree(rng):
    return _tree(rng, pooling="average", activation="relu")


def other_tree(rng):
    pooling, activation = rng.choice([("product", "relu"), ("a + b + a*b", "relu"), ("max", "max(z, z/10)")])
    return _tree(rng, pooling=pooling, activation=activation)


def tensor_train(rng):
    keys = {"patches": rng.choice([3, 4, 5]), "pooling": rng.choice(["product", "max"])}
    return Network(**_sizes(rng) | keys | {"templates": 2}, geometry="recurrent")


def one_template(rng):
    return brute.random_network(rng, general=True, templates=1)


def any_keys(rng):
    return brute.random_network(rng, entries=32, general=True)


def convolution(rng):
    pooling, shared = rng.choice(["max", "max", "average"]), rng.random() < 0.7
    return Network(**_sizes(rng), kernel=rng.choice([2, 3, 3]), pooling=pooling, shared=shared)


def polynomial_convolution(rng):
    return Network(**_sizes(rng), kernel=rng.choice([2, 3]), pooling="product", shared=rng.random() < 0.5)


def fully_connected(rng):
    kernel = [rng.choice([1, 2, 3]), "full", 1]
    pooling = [rng.choice(["max", "average", "none"]), "none", "none"]
    keys = {"shared": rng.random() < 0.5, "bias": rng.random() < 0.5}
    return Network(**_sizes(rng), **keys, kernel=kernel, pooling=pooling)


def layer_list(rng):
    return brute.random_wiring(rng, entries=32)


def smooth(rng):
    keys = {"activation": rng.choice(sorted(brute.SMOOTH)), "pooling": rng.choice(["average", "max"])}
    return Network(**_sizes(rng) | {"patches": 4, "templates": 2}, **keys, shared=rng.random() < 0.5)


def recurrent(rng):
    keys = {"patches": rng.choice([4, 5, 6]), "templates": 2, "channels": rng.choice([2, 3]), "layers": 2}
    return Network(kind="rnn", pooling="product", **keys)


# The tiny networks are small enough to be run at a universal width.


def tiny_kind(rng):
    keys = rng.choice([{"kind": "rnn"}, {"kind": "gnn", "edges": [[0, 1], [1, 2]], "shared": False}])
    return Network(patches=3, templates=2, channels=2, pooling=rng.choice(["product", "max"]), **keys)


def tiny_convolution(rng):
    return Network(patches=rng.choice([2, 3]), templates=2, channels=2, kernel=3, pooling="max", shared=True)


def tiny_wide_tree(rng):
    return Network(
        patches=3, templates=2, channels=rng.choice([4, 5]), pooling=rng.choice(["product", "max"])
    )


def one_attention_layer(rng):
    patches, templates = rng.choice([(4, 2), (4, 3), (6, 2)])
    keys = {"patches": patches, "templates": templates, "channels": rng.choice([1, 2])}
    return Network(kind="attention", positions=rng.random() < 0.3, **keys)


def two_attention_layers(rng):
    """It takes 7 patches, 5 templates and 4 channels for a query to raise the rank."""
    patches, templates, channels = rng.choice([(4, 3, 2), (7, 5, 4)])
    keys = {"patches": patches, "templates": templates, "channels": channels, "layers": 2}
    return Network(kind="attention", positions=rng.random() < 0.5, **keys)


def other_kind(rng):
    return brute.random_kind(rng, entries=32)


def squared(rng):
    return _tree(rng, pooling="product", activation="linear").replace(output_activation="z**2")


FOUNDERS = [
    tiny_kind,
    tiny_convolution,
    tiny_wide_tree,
    circuit,
    max_tree,
    average_tree,
    convolution,
    fully_connected,
    polynomial_convolution,
    recurrent,
    one_attention_layer,
    other_kind,
    smooth,
    wide_circuit,
    other_tree,
    tensor_train,
    squared,
    layer_list,
    any_keys,
    two_attention_layers,
    one_template,
]


def clan(seed):
    """The founder, and then its relatives."""
    rng = random.Random(seed)
    nets = [FOUNDERS[seed % len(FOUNDERS)](rng)]
    while len(nets) <= RELATIVES:
        key = rng.choice([*CHANGES, *LIKELY, *LIKELY])
        with suppress(ExpressiveError):
            relative = nets[0].replace(**{key: _new_value(rng, nets[0], key)})
            if relative not in nets:
                nets.append(relative)
    return nets


def short_clan(seed):
    """The founder with short weights, and as it is. So the first is offered evidence about real weights."""
    founder = clan(seed)[0]
    return [founder.replace(weight_bits=2), founder]


def _new_value(rng, net, key):
    """An operator may change in one layer alone."""
    value = rng.choice(CHANGES[key])
    if key not in ("pooling", "activation") or not isinstance(net.get(key), str) or rng.random() < 0.7:
        return value
    layer = rng.randrange(len(net.channels))
    return [value if other == layer else net[key] for other in range(len(net.channels))]
