"""Indices routed from row patches to column patches give a rank that some weights reach.

See proofs/routing.md.
"""

from collections import Counter
from typing import Any

from ... import facts
from ...reader import Context, read_facts
from ...rules.minor import Minor
from ..core.chain import Chain, as_circuit, as_tree, is_circuit
from ..core.counts import monomials, power_product
from ..core.facts import (
    Fact,
    RankAtLeast,
    TrueOnDiagonal,
)
from ..core.graph import Net
from ..core.lowering import lower
from ..core.meter import spend
from ..core.reader import integer, items, require
from ..core.weights import Weights


def replay(network: Net, evidence: Any) -> list[Fact]:
    net = as_tree(network)
    rows, inverted = net.rows(evidence["rows"]), gates_are_inverted(net)
    routed, has_spare = (_by_turns if "turns" in evidence else _by_agreement)(net, rows, evidence)
    is_generic = "turns" in evidence and (net.shared or evidence["blocks"])
    return [(RankAtLeast if is_generic else TrueOnDiagonal)(routed + (inverted and has_spare), rows)]


def gates_are_inverted(net: Chain) -> bool:
    """Whether windows compute AND by maxima, and not by products or minima. One of the two must hold."""
    require(net.activations_are("fixes_positives"), "an activation changes a non-negative number")
    if all(pooling.has("product") or pooling.has("minimum") for pooling in net.poolings):
        return False
    require(net.poolings_are("maximum"), "the poolings are not all products and minima, nor all maxima")
    return True


def _by_turns(net: Chain, rows: frozenset[int], evidence: Any) -> tuple[int, bool]:
    """The rank that is routed, and whether a spare row and a spare column are false throughout.

    A patch lifts its M templates. Lifts from the column side are negative.
    """
    require(not net.shared or is_circuit(net), "shared weights turn freely only in a circuit")
    spend(20 * len(net.widths))
    turns = [1] * net.size + [integer(turn, 1) for turn in items(evidence["turns"], len(net.pooled))]
    lifts = [net.templates if patch in rows else -net.templates for patch in range(net.size)]
    lifts += [integer(lift, -(2**24)) for lift in items(evidence["lifts"], len(net.pooled))]
    require(0 not in lifts, "a lift has no values")
    covered: set[int] = set()
    for block in items(evidence["blocks"]):
        require(is_circuit(net) and not net.shared, "a block needs an unshared circuit")
        copy = Copy(block)
        for top in items(block["tops"]):
            nodes = copy.place(net, integer(top, net.size, net.root), turns, lifts)
            require(covered.isdisjoint(nodes), "two blocks overlap")
            covered.update(nodes)
    for node in net.pooled.keys() - covered:
        _require_room(net, node, turns, lifts)
    routed = power_product(turns)
    return routed, routed < power_product([net.templates] * min(len(rows), net.size - len(rows)))


def _require_room(net: Chain, node: int, turns: list[int], lifts: list[int]) -> None:
    """The node has a channel for each pair of indices, and each side's children can spell its part."""
    require(turns[node] * abs(lifts[node]) <= net.widths[node], f"node {node} has too few channels")
    spelled = _symmetric if net.shared else power_product
    for sign in (1, -1):
        needed = turns[node] * max(sign * lifts[node], 1)
        offered = [sign * lifts[child] for child in net.children(node) if sign * lifts[child] > 1]
        require(needed == 1 or needed <= spelled(offered), f"the children of node {node} lift too little")


def _symmetric(lifts: list[int]) -> int:
    """How many indices siblings can spell through one matrix: k of them that lift u spell C(u + k - 1, k)."""
    best, siblings = 1, 0
    for lift, count in sorted(Counter(lifts).items(), reverse=True):
        siblings += count
        best = max(best, monomials(lift, siblings))
    return best


def _by_agreement(net: Chain, rows: frozenset[int], evidence: Any) -> tuple[int, bool]:
    """A diagonal: each node of one layer asks that all its patches show the same template."""
    require(net.shared, "a diagonal is for shared weights, whose layers each read the one before")
    rows = net.rows(evidence["rows"])
    layer = integer(evidence["layer"], 0, len(net.layers) - 1)
    size = integer(evidence["size"], 1, min(net.templates, *net.channels[: layer + 1]))
    spend(20 * len(net.widths))
    under = [(1, 0) if patch in rows else (0, 1) for patch in range(net.size)]  # Row and column patches.
    for node in net.pooled:
        row, column = map(sum, zip(*(under[child] for child in net.children(node))))
        under.append((row, column))
    tops = [under[node] for node in net.nodes_of(layer)]
    routed = power_product(size for top in tops if all(top))
    # A side can fail by itself: with an unused template, or with two patches of one node that disagree.
    needed = 1 if size < net.templates else 2
    return routed, net.templates > 1 and all(max(counts) >= needed for counts in zip(*tops))


class Copy:
    """A block: a small circuit with a non-singular minor. Its root joins the part to its last patch."""

    def __init__(self, block: Any) -> None:
        self.net = net = as_circuit(lower(block["network"]))
        matrix = block["minor"]["matrix"]
        require(not net.shared and matrix["kind"] == "scores", "a block is unshared, and on the grid")
        proved = {"network": block["network"], "evidence": [block["minor"]]}
        [fact] = read_facts(proved, Context({"minor": Minor}, {})).of(facts.RankAtLeast)
        weights = Weights(net, matrix["weights"])
        require("F" not in matrix["weights"], "a block has no representation layer")
        self.top, last = items(net.children(net.root), 2)
        require(last == net.size - 1 and self.top in net.pooled, "a block's root has the wrong children")

        # What the minor uses of each node: a patch's templates, signed, or the channels that are not zero.
        rows = sorted(fact.rows)
        self.sizes: dict[int, int] = {}
        for sign, patches, key in (
            (1, rows, "row_inputs"),
            (-1, sorted(set(range(net.size)).difference(rows)), "column_inputs"),
        ):
            inputs = matrix[key]
            self.sizes |= {patch: sign * (1 + max(used)) for patch, used in zip(patches, zip(*inputs))}
            if last in patches:
                self.turn = len({tuple(line[:-1]) for line in inputs})
        for node, (layer, window, _) in net.pooled.items():
            self.sizes[node] = sum(map(any, weights.slots[layer][window[0]]))
        self.lift = -self.sizes[last]
        require(self.turn * abs(self.lift) == fact.rank, "a block's minor misses a pair of indices")

    def place(self, net: Chain, top: int, turns: list[int], lifts: list[int]) -> list[int]:
        """The pooling nodes under `top` that the block copies. They must have room for it."""
        spend(20 * len(self.net.widths))
        require((turns[top], lifts[top]) == (self.turn, self.lift), "a block turns or lifts another size")
        pairs, nodes = [(self.top, top)], []
        for copy, node in pairs:
            size = self.sizes[copy]
            if copy < self.net.size:
                offered = max(lifts[node] if size > 0 else -lifts[node], 1)
                require(abs(size) <= offered, f"node {node} lifts less than a block reads")
                continue
            require(node in net.pooled and size <= net.widths[node], f"node {node} is too narrow for a block")
            require(node == top or turns[node] == 1, "only the top of a block turns")
            children = self.net.children(copy)
            pairs += zip(children, items(net.children(node), len(children)))
            nodes.append(node)
        return nodes
