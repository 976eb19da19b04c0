"""Mixed trees contain each *hybrid*: a tree that takes every node's children from one of them.

A node that k trees have hands its parent one of its k runs of channels. See proofs/embed.md.
"""

from collections import Counter, defaultdict
from math import log2
from typing import NamedTuple

from expressive.checker.description.architectures.mixed_trees import MixedTrees
from expressive.checker.description.description import Description
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.rules.embed import Place, Places
from expressive.search.placement import Placement
from expressive.search.rank.routing import greedy


class Subtree(NamedTuple):
    """A patch, or a node of one of the trees with the subtrees that were chosen for its children."""

    text: str
    lift: int  # What a routing hands up.
    bits: float = 0  # The logarithm of the rank that it turns inside.
    widths: tuple[int, ...] = ()  # The least at each height.
    children: tuple["Subtree", ...] = ()
    layer: int = -1
    first: int = 0  # The position of its first child in that layer.
    tree: int = 0
    holders: tuple[int, ...] = ()  # The trees that have this node.


def best_hybrid(graph: Graph, rows: Rows) -> Placement | None:
    """A hybrid that routes much between the two sides.

    Hypotheses: mixed trees without an output activation, whose layers have the same operators. These keep 0.
    """
    net, layout = graph.net, graph.net.architecture
    if not isinstance(layout, MixedTrees) or graph.output_activation:
        return None
    [(activation, pooling), *others] = {(layer.activation, layer.pooling) for layer in net.layers}
    if others or not activation.has("fixes_positives") or pooling.law is None:
        return None
    if (root := _best_subtree(layout, set(rows))) is None:
        return None
    keys = {"patches": net.patches, "templates": net.templates, "channels": list(root.widths)}
    hybrid = Description(**keys, tree=root.text, activation=activation.name, pooling=pooling.name)
    return Placement(graph, build(hybrid.replace(weight_bits=net.weight_bits)), _places(graph, root))


def _best_subtree(layout: MixedTrees, rows: set[int]) -> Subtree | None:
    """From the patches up, keep the best children for each *cover*: a set of patches, as bits."""
    templates = layout.keys.templates
    best = {1 << p: Subtree(str(p), templates if p in rows else -templates) for p in range(layout.size)}
    for layer, (nodes, channels) in enumerate(zip(layout.nodes, layout.channels)):
        firsts, position = defaultdict[int, dict[int, int]](dict), 0
        for tree, cover in nodes:
            firsts[cover][tree] = position
            position += len(layout.children[tree][cover])
        is_root = nodes is layout.nodes[-1]
        for cover, holders in firsts.items():
            if not (width := channels if is_root else channels // len(holders)):
                return None
            options = (
                _joined([best[child] for child in layout.children[tree][cover]], width)._replace(
                    layer=layer, first=first, tree=tree, holders=tuple(holders)
                )
                for tree, first in holders.items()
            )
            # A lift needs a partner from the other side before it adds to the rank, so it counts half.
            best[cover] = max(options, key=lambda t: t.bits + (0 if is_root else log2(abs(t.lift)) / 2))
    return best[2**layout.size - 1]


def _joined(children: list[Subtree], width: int) -> Subtree:
    turn, lift = greedy([child.lift for child in children], width)
    height = max(len(child.widths) for child in children)
    widths = (min(c.widths[level] for c in children if level < len(c.widths)) for level in range(height))
    text = f"[{','.join(child.text for child in children)}]"
    bits = sum(child.bits for child in children)
    return Subtree(text, lift, bits + log2(turn), (*widths, width), tuple(children))


def _places(graph: Graph, root: Subtree) -> Places:
    """Each node writes to the run of channels that its parent's tree receives from its own."""
    places: list[list[Place | None]] = [[None] * slot.matrices for slot in graph.slots]
    places[-1] = [Place(len(root.widths), 0, (0,))]
    used: Counter[int] = Counter()
    pending = [(root, 0)]
    while pending:
        node, target = pending.pop()
        slot, sources = len(node.widths) - 1, [_run_start(graph, child, node.tree) for child in node.children]
        for k, source in enumerate(sources):
            places[node.layer][node.first + k] = Place(slot, used[slot] + k, (0,), source, target)
        used[slot] += len(sources)
        pending += reversed(list(zip(node.children, sources)))
    return tuple(map(tuple, places))


def _run_start(graph: Graph, node: Subtree, reader: int) -> int:
    """The first channel of the run that the node's own tree hands to the tree `reader`."""
    if not node.children:
        return 0
    count = len(node.holders)
    run = (node.holders.index(node.tree) - node.holders.index(reader)) % count
    return -(-run * graph.net.channels[node.layer] // count)
