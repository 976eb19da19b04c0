"""A layer that is too narrow for a tensor's rank, however wide the others are. See proofs/narrow.md."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from expressive.checker.description.keys import MAX_CHANNELS
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain, build_chain, is_tree
from expressive.inputs.partition import named_partitions
from expressive.search.bounds import Bound, Evidence


class Submatrix(NamedTuple):
    """Rows and columns of a tensor's matricization, by index, that are non-singular modulo the prime."""

    rows: tuple[int, ...]
    columns: tuple[int, ...]
    prime: int


@dataclass(frozen=True)
class Narrow(Evidence):
    """With so many `channels` in `layer`, `bounds` keep the rank below the side of the submatrix."""

    rule = "narrow"
    layer: int
    channels: int
    rows: Rows
    submatrix: Submatrix
    bounds: tuple[Evidence, ...]


def telling_partitions(graph: Graph) -> list[Rows]:
    """The named partitions, the patches under each node of a tree, and those under its first children."""
    found = list(named_partitions(graph.net).values())
    below = [[patch] for patch in range(graph.size)]
    if is_tree(graph):
        below = graph.patches_below()
        for children in graph.children[graph.size :]:
            found += [tuple(sorted(p for child in children[: len(children) // 2] for p in below[child]))]
    found += [tuple(sorted(patches)) for patches in below]
    return [rows for rows in dict.fromkeys(found) if 0 < len(rows) < graph.size]


def too_narrow(
    graph: Chain, layer: int, minors: dict[Rows, Submatrix], upper: Callable[[Chain, Rows], Bound]
) -> Narrow | None:
    """The most channels that some rank shows to be too few. `upper` bounds a rank for all weights."""
    templates = graph.templates
    nodes = 1 if graph.is_tree and templates > 1 else max(len(pool.divisors) for _, pool in graph.layers)
    ample = nodes * templates**graph.size
    if ample > MAX_CHANNELS or any(mix.groups > 1 for mix in graph.mixes):
        return None

    @cache
    def narrowed(width: int) -> Chain:
        return build_chain(
            graph.net.with_channels([width if mix.layer == layer else ample for mix in graph.mixes[:-1]])
        )

    best: Narrow | None = None
    for rows, minor in sorted(minors.items(), key=lambda item: -len(item[1].rows)):
        rank, least = len(minor.rows), best.channels + 1 if best else 1
        if upper(narrowed(least), rows).value < rank:
            wider = range(least + 1, max(least, rank) + 1)
            width = least + bisect_left(wider, rank, key=lambda width: upper(narrowed(width), rows).value)
            best = Narrow(layer, width, rows, minor, upper(narrowed(width), rows).evidence())
    return best
