"""From a network's description to its graph, with one module for each architecture.

A module has `KEYS`, which it reads beside `EVERY_KIND`, and `wire(builder, description)`, which adds the
hidden layers and returns the site that is scored.
"""

from typing import Any

from ..builder import Builder
from ..chain import viewed
from ..graph import Net
from ..reader import flag, integer, items, require
from ..words import describe_keys
from . import attention, convolutional, layer_list, message_passing, mixed_trees, recurrent, tree

EVERY_KIND = {"name", "kind", "patches", "templates", "channels", "shared", "outputs", "output_bias"}
EVERY_KIND |= {"output_activation"}
ARCHITECTURES: dict[str, Any] = {
    "conv": convolutional,
    "tree": tree,
    "layer list": layer_list,
    "mixed trees": mixed_trees,
    "rnn": recurrent,
    "attention": attention,
    "gnn": message_passing,
}


def architecture_of(description: Any) -> str:
    kind: str = description.get("kind", "conv")
    if kind == "conv" and "layer" in description:
        return "layer list"
    if kind == "conv" and "trees" in description:
        return "mixed trees"
    if kind == "conv" and ("tree" in description or description.get("geometry") == "recurrent"):
        return "tree"
    return kind


def lower(description: Any, widths: int | list[int] | None = None) -> Net:
    """The graph, as a `Chain` if it is one. `widths` replace the channels of all layers, or of each."""
    require(architecture_of(description) in ARCHITECTURES, "the network is of an unknown kind")
    architecture = ARCHITECTURES[architecture_of(description)]
    require(set(description) <= EVERY_KIND | architecture.KEYS, "the network has an unknown key")
    patches = description["patches"]
    shape = tuple(
        integer(side, 1) for side in (items(patches, 2) if isinstance(patches, list) else [patches])
    )
    shown = {key: value for key, value in description.items() if key != "name"}
    builder = Builder(shape, integer(description["templates"], 1), shown, widths)

    scored = architecture.wire(builder, description)
    require(builder.channels, "the network has no layers")
    require(not isinstance(widths, list) or len(widths) == len(builder.channels), "a layer has no width")
    bias = flag(description.get("output_bias", builder.output_bias))
    scores = builder.linear([[scored]], integer(description.get("outputs", 1), 1), bias=bias)
    if "output_activation" in description:
        last = builder.map(scores, description["output_activation"]).activation
        require(not last.has("mixes_channels"), "the output activation mixes the scores")

    words = ", ".join(
        f"{key} {builder.text[key]}" if key in builder.text else describe_keys({key: value})
        for key, value in builder.shown.items()
    )
    net = Net(description, words, builder.nodes, builder.slots, builder.channels, builder.settings)
    if description.get("kind", "conv") != "conv" or "output_activation" in description:
        return net
    return viewed(net, flag(description.get("shared", False)) and "layer" not in description)
