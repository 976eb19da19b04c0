"""A stack of layers that each convolve, activate and pool, until one position is left."""

from typing import Any

from ..builder import Builder
from ..reader import flag, items
from . import sliding

KEYS = {"geometry", *sliding.EACH_LAYER}


def wire(builder: Builder, description: dict[str, Any]) -> int:
    shared, geometry = flag(description.get("shared", False)), description.get("geometry", "square")
    below, layers = builder.input, len(items(description["channels"]))
    for index in range(layers):
        keys = sliding.layer_keys(description, index, layers)
        channels = builder.width(index, keys["channels"])
        builder.begin_layer(channels, keys)
        mixed = sliding.convolve(builder, below, keys, channels, shared)
        below = sliding.pool(builder, builder.map(mixed, keys["activation"]), keys, geometry)
        builder.output_bias = mixed.bias
    return sliding.only_site(below)
