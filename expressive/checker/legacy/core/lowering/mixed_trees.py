"""Several pooling trees that exchange channels where their nodes cover the same patches."""

from collections import defaultdict
from typing import Any

from ..builder import Builder
from ..meter import spend
from ..reader import flag, items, require
from .recurrent import stacked_layers
from .tree import describe_tree, read_levels

KEYS = {"trees", "pooling", "activation", "bias"}

Cover = int  # The patches under a node, as bits.


def read_covers(tree: Any, size: int) -> dict[Cover, list[Cover]]:
    """The children of each node of a tree, by height and then from left to right."""
    spend(size * size // 100)
    covers, children = [[1 << patch for patch in range(size)]], dict[Cover, list[Cover]]()
    for level in read_levels(str(tree), size):
        require(all(len(node) > 1 for node in level), "a node of mixed trees has only one child")
        below = [[covers[height][place] for height, place in node] for node in level]
        covers.append(list(map(sum, below)))
        children.update(zip(covers[-1], below))
    return children


def cover_layers(trees: list[dict[Cover, list[Cover]]]) -> dict[Cover, int]:
    """A cover's layer is the first one above all its children, in every tree."""
    layers: dict[Cover, int] = {}
    for cover, children in sorted(
        (node for tree in trees for node in tree.items()), key=lambda node: node[0]
    ):
        layers[cover] = max(layers.get(cover, 0), *(layers.get(child, -1) + 1 for child in children))
    return layers


def wire(builder: Builder, description: dict[str, Any]) -> int:
    size, given = builder.input.size, items(description["trees"])
    require(not flag(description.get("shared", False)), "a tree is unshared")
    trees = [read_covers(tree, size) for tree in given]
    builder.text["trees"] = " and ".join(describe_tree(str(tree), size) for tree in given)
    layers, levels = cover_layers(trees), defaultdict(list)
    for tree, children in enumerate(trees):
        for cover in children:
            levels[layers[cover]].append((tree, cover))
    require(len(levels) == len(items(description["channels"])), "the channels do not match the layers")
    sites = {(tree, 1 << patch): patch for tree in range(len(trees)) for patch in range(size)}
    for index, keys in enumerate(stacked_layers(builder, description)):
        nodes, channels = levels[index], keys["channels"]
        taps = [[sites[tree, child]] for tree, cover in nodes for child in trees[tree][cover]]
        active = iter(
            builder.map(builder.linear(taps, channels, bias=keys["bias"]), keys["activation"]).sites
        )
        pooled = builder.reduce(
            keys["pooling"], [[next(active) for _ in trees[t][cover]] for t, cover in nodes]
        )
        sites.update(zip(nodes, pooled.sites))
        if index + 1 < len(levels):
            sites.update(_exchanged(builder, nodes, channels, sites))
    return builder.reduce("sum", [list(pooled.sites)]).first


def _exchanged(
    builder: Builder, nodes: list[tuple[int, Cover]], channels: int, sites: dict[tuple[int, Cover], int]
) -> dict[tuple[int, Cover], int]:
    """Of k trees that have a node, the i-th takes channel c from the (i + ⌊ck/r⌋)-th, counted round."""
    holders, mixtures = defaultdict(list), dict[tuple[int, Cover], int]()
    for tree, cover in nodes:
        holders[cover].append(tree)
    for count in sorted({len(trees) for trees in holders.values()} - {1}):
        spend(count * len(nodes) + channels)
        mixed = [(tree, cover) for tree, cover in nodes if len(holders[cover]) == count]
        taps = [
            [sites[holders[cover][(holders[cover].index(tree) + k) % count], cover] for k in range(count)]
            for tree, cover in mixed
        ]
        picks = [(c * count // channels * channels + c,) for c in range(channels)]
        mixtures.update(zip(mixed, builder.gather(taps, picks).sites))
    return mixtures
