"""Any pooling tree over the patches. The recurrent geometry is the tree [[[0, 1], 2], 3]."""

import re
from typing import Any

from ..builder import Builder
from ..reader import flag, items, require
from ..words import whole_or_named
from .recurrent import run_cell, stacked_layers
from .sliding import layer_keys

# A kernel of one tap is never padded, so the last two keys change nothing.
KEYS = {"tree", "geometry", "pooling", "activation", "bias", "padding", "count_padding"}

Child = tuple[int, int]  # A node's height, and its place among those of that height. A patch has height 0.


def wire(builder: Builder, description: dict[str, Any]) -> int:
    """Hidden layer l is the tree's nodes of height l + 1, and its positions are their children."""
    size = builder.input.size
    if flag(description.get("shared", False)):
        require("tree" not in description, "a tree is unshared")
        return _wire_cell(builder, description)
    if "tree" in description:
        require(description.get("geometry", "square") == "square", "a tree has no geometry")
        levels = read_levels(str(description["tree"]), size)
        builder.text["tree"] = describe_tree(str(description["tree"]), size)
    else:
        levels = [[[(height, 0), (0, height + 1)]] for height in range(size - 1)] or [[[(0, 0)]]]
    require(len(levels) == len(items(description["channels"])), "the channels do not match the layers")
    first = [0]  # The first site of each height.
    for index, level in enumerate(levels):
        keys = layer_keys(description, index, len(levels))
        channels, bias = builder.width(index, keys["channels"]), flag(keys["bias"])
        builder.begin_layer(channels)
        taps = [[first[height] + place] for node in level for height, place in node]
        active = builder.map(builder.linear(taps, channels, bias=bias), keys["activation"])
        sites = iter(active.sites)
        first.append(builder.reduce(keys["pooling"], [[next(sites) for _ in node] for node in level]).first)
        builder.output_bias = bias
    return first[-1]


def _wire_cell(builder: Builder, description: dict[str, Any]) -> int:
    """The shared recurrent geometry: one matrix reads all the patches, and another all the states."""
    layers = stacked_layers(builder, description)
    keys, patches = next(layers), builder.input.sites
    require(len(description["channels"]) == max(len(patches) - 1, 1), "the channels do not match the layers")
    mixed = builder.linear([[patch] for patch in patches], keys["channels"], shared=True, bias=keys["bias"])
    fed = builder.map(mixed, keys["activation"]).sites
    state = builder.reduce(keys["pooling"], [list(fed[:2])]).first
    steps = run_cell(builder, keys, state, fed[2:], shared=True)
    for later in layers:
        alike = all(later[key] == keys[key] for key in ("channels", "pooling", "activation", "bias"))
        require(alike, "a shared cell is the same at every step")
        state = next(steps)
    return state


def read_levels(text: str, size: int) -> list[list[list[Child]]]:
    """The nodes of each height from left to right, each as the list of its children."""
    require(re.fullmatch(r"[][0-9, ]*", text), "a tree is nested lists of patches")
    levels: list[list[list[Child]]] = []
    stack: list[list[Child]] = [[]]
    for token in re.findall(r"[][]|[0-9]+", text):
        if token == "[":
            stack.append([])
        elif token == "]":
            children = stack.pop()
            height = 1 + max(children)[0]
            levels += [[] for _ in range(height - len(levels))]
            stack[-1].append((height, len(levels[height - 1])))
            levels[height - 1].append(children)
        else:
            stack[-1].append((0, int(token)))
    patches = sorted(int(token) for token in re.findall("[0-9]+", text))
    require(len(stack) == len(stack[0]) == 1 and patches == list(range(size)), "a tree lists each patch once")
    return levels


def describe_tree(text: str, size: int) -> str:
    nested = ", ".join(re.findall(r"[][]|[0-9]+", text)).replace("[, ", "[").replace(", ]", "]")
    return whole_or_named(nested, f"{size} patches")
