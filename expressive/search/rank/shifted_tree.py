"""An unshared convolution contains many trees, since each position may keep a different tap.

Neighbours trade what they read, so that windows get patches of both sides. See proofs/restriction.md.
"""

from functools import cache
from math import log2

from expressive.checker.description.description import Description
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain, Mix, Pool, is_circuit
from expressive.checker.rules.embed import Place, Places
from expressive.checker.rules.routing import patch_lifts
from expressive.checker.wiring.nodes import PADDING
from expressive.search.placement import Placement
from expressive.search.rank.routing import greedy

_MOST_PATCHES, _MOST_TAPS = 2**14, 49
_PASSES = 3


def shifted_tree(graph: Chain, plain: Graph, rows: Rows) -> Placement | None:
    """A circuit inside the graph. `plain` is the tree in which each position reads its own node."""
    if graph.shared or not is_circuit(plain) or graph.size > _MOST_PATCHES:
        return None
    if any(mix.taps.shape[1] > _MOST_TAPS for mix in graph.mixes):
        return None
    lifts, texts = patch_lifts(plain, rows).tolist(), list(map(str, range(graph.size)))
    reads = []
    for (mix, pool), own in zip(graph.layers, plain.mixes):
        read = own.taps[:, 0].tolist()
        _trade(mix, pool, read, lifts)
        reads.append(read)
        for window in pool.windows:
            lifts.append(greedy([lifts[read[position]] for position in window], pool.channels)[1])
            texts.append(f"[{','.join(texts[read[position]] for position in window)}]")
    keys = {"patches": graph.net.patches, "templates": graph.templates, "channels": list(graph.channels)}
    poolings = [pool.pooling.name for _, pool in graph.layers]
    return Placement(
        graph,
        build(Description(**keys, tree=texts[-1], pooling=poolings, activation="linear")),
        _places(graph, reads),
    )


def _trade(mix: Mix, pool: Pool, read: list[int], lifts: list[int]) -> None:
    """Swap what two positions read, as long as that lets their windows turn more."""
    taps = mix.taps.tolist()
    window_of = {position: window for window in pool.windows for position in window}
    reader = {node: position for position, node in enumerate(read)}

    @cache
    def worth(*offered: int) -> float:
        turn, lift = greedy(offered, pool.channels)
        return log2(turn) + log2(abs(lift)) / 4  # A lift may never find a partner.

    def both(one: int, other: int) -> float:
        return sum(worth(*(lifts[read[p]] for p in window_of[position])) for position in (one, other))

    for one in [*range(len(read))] * _PASSES:
        for node in taps[one]:
            if node == PADDING or lifts[node] * lifts[read[one]] > 0 or read[one] not in taps[reader[node]]:
                continue
            other = reader[node]
            before = both(one, other)
            read[one], read[other] = read[other], read[one]
            if both(one, other) <= before + 1e-9:
                read[one], read[other] = read[other], read[one]
            reader[read[one]], reader[read[other]] = one, other


def _places(graph: Chain, reads: list[list[int]]) -> Places:
    """A tree numbers its positions from left to right, so follow it from the root."""
    places: list[list[Place | None]] = [[None] * slot.matrices for slot in graph.slots]
    places[-1] = [Place(len(reads), 0, (0,))]
    nodes = [graph.root]
    for mix, pool in reversed(graph.layers):
        positions = [position for node in nodes for position in pool.windows[node - pool.first]]
        nodes, taps = [reads[mix.layer][position] for position in positions], mix.taps.tolist()
        for matrix, (position, node) in enumerate(zip(positions, nodes)):
            places[mix.layer][position] = Place(mix.layer, matrix, (taps[position].index(node),))
    return tuple(map(tuple, places))
