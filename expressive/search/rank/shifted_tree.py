"""An unshared convolution contains many trees, since each position may keep a different tap.

Neighbours trade what they read, so that windows get patches of both sides. See proofs/embed.md.
"""

from functools import cache
from itertools import product
from math import log2

from expressive.checker.description.description import Description
from expressive.checker.graph.family import is_shared
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.views import ChainLayer
from expressive.checker.rules.embed import Place, Places
from expressive.checker.rules.routing import patch_lifts
from expressive.checker.wiring.nodes import PADDING
from expressive.search.placement import Placement
from expressive.search.rank.routing import greedy

_MOST_PATCHES, _MOST_TAPS = 2**14, 49
_PASSES = 3


def shifted_tree(graph: Graph, plain: Graph, rows: Rows) -> Placement | None:
    """A circuit inside a chain. `plain` is the tree in which each position reads its own site."""
    if is_shared(graph) or not plain.is_circuit or graph.size > _MOST_PATCHES:
        return None
    if any(node.taps.shape[1] > _MOST_TAPS for node in graph.linears):
        return None
    lifts = dict(enumerate(patch_lifts(plain, rows).tolist()))
    subtrees = {patch: str(patch) for patch in range(graph.size)}
    reads = [layer.linear.reads.tolist() for layer in plain.chain]  # The one site that each position keeps.
    for layer, read in zip(graph.chain, reads):
        _trade(layer, read, lifts)
        for vertex, window in enumerate(layer.windows, layer.top.first):
            children = [read[position] for position in window]
            _, lifts[vertex] = greedy([lifts[child] for child in children], layer.channels)
            subtrees[vertex] = f"[{','.join(subtrees[child] for child in children)}]"
    circuit = Description(
        patches=graph.net.patches,
        weight_bits=graph.net.weight_bits,
        templates=graph.templates,
        channels=list(graph.channels),
        tree=subtrees[plain.tree.root],
        pooling=[layer.pooling.name for layer in graph.chain],
        activation="linear",
    )
    return Placement(graph, build(circuit), _places(graph, reads))


def _trade(layer: ChainLayer, read: list[int], lifts: dict[int, int]) -> None:
    """Swap what two positions read, as long as that lets their windows turn more."""
    taps = layer.linear.taps.tolist()
    window_of = {position: window for window in layer.windows for position in window}
    reader = {site: position for position, site in enumerate(read)}

    @cache
    def worth(*offered: int) -> float:
        turn, lift = greedy(offered, layer.channels)
        return log2(turn) + log2(abs(lift)) / 4  # A lift may never find a partner.

    def worth_of_windows(*positions: int) -> float:
        return sum(worth(*(lifts[read[each]] for each in window_of[position])) for position in positions)

    for _, one in product(range(_PASSES), range(len(read))):
        for site in taps[one]:
            if site == PADDING or lifts[site] * lifts[read[one]] > 0 or read[one] not in taps[reader[site]]:
                continue
            other = reader[site]
            before = worth_of_windows(one, other)
            read[one], read[other] = read[other], read[one]
            if worth_of_windows(one, other) <= before + 1e-9:
                read[one], read[other] = read[other], read[one]
            reader[read[one]], reader[read[other]] = one, other


def _places(graph: Graph, reads: list[list[int]]) -> Places:
    """A tree numbers its positions from left to right, so follow it from the root."""
    places: list[list[Place | None]] = [[None] * slot.matrices for slot in graph.slots]
    places[-1] = [Place(len(reads), 0, (0,))]
    sites = graph.output.reads.tolist()
    for layer in reversed(graph.chain):
        positions = [position for site in sites for position in layer.windows[site - layer.top.first]]
        sites, taps = [reads[layer.index][position] for position in positions], layer.linear.taps.tolist()
        for matrix, (position, site) in enumerate(zip(positions, sites)):
            places[layer.index][position] = Place(layer.index, matrix, (taps[position].index(site),))
    return tuple(map(tuple, places))
