"""Two inputs that shared weights cannot tell apart. See proofs/collision.md.

A *colour* numbers a site's value as an expression in the weights, so equal colours mean equal channels for
all weights. Here one shared matrix is followed by a maximum:

    input            0 1 1      1 0 0
    linear map       2 3 3      3 2 2      equal templates under equal matrices
    maximum            4          4        both windows hold the set {2, 3}
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from ..errors import TooLarge, require
from ..facts import Fact, SameScore
from ..graph.graph import Graph
from ..graph.partition import require_below
from ..meter import spend
from ..proof import Evidence
from ..wiring.nodes import PADDING, Indices, Linear, Reduce

MAX_ENTRIES = 2**26  # Of the arrays of colours that are held at once.
NODE_COLOURS = 2**32  # Each node has a range of so many to itself, which no batch can exhaust.
MAX_SPELLED_PATCHES = 16


@dataclass(frozen=True)
class Collision(Evidence):
    """Two inputs, each a template for every patch, that give the scores one colour."""

    rule = "collision"
    first: tuple[int, ...]
    second: tuple[int, ...]

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        require(len(self.first) == len(self.second) == graph.size, "an input needs a template for each patch")
        require(self.first != self.second, "the two inputs are the same")
        pair = [require_below(each, graph.templates, "a template") for each in (self.first, self.second)]
        if largest_batch(graph) < 2:
            raise TooLarge("the network is too large to colour")
        one, other = score_colours(graph, np.array(pair))
        require(one == other, "the inputs can be told apart")
        yield SameScore(self.first, self.second)

    @property
    def reason(self) -> str:
        differing = [patch for patch, (a, b) in enumerate(zip(self.first, self.second)) if a != b]
        if len(self.first) <= MAX_SPELLED_PATCHES:
            inputs = f"the inputs {list(self.first)} and {list(self.second)}".replace(", ", ",")
        elif len(differing) == 2:
            inputs = f"two inputs that differ at patches {differing[0]} and {differing[1]}"
        else:
            inputs = f"two inputs that differ at {len(differing):,} patches"
        return f"shared weights always give {inputs} the same score"


def largest_batch(graph: Graph) -> int:
    """So many inputs can be coloured at once."""
    taps = [node.taps.size for node in graph.linears]
    members = [node.size * _longest_window(node) for node in graph.reduces]
    return MAX_ENTRIES // (max(taps + members) + graph.sites)


def score_colours(graph: Graph, inputs: Indices) -> Indices:
    """The colour of the scores on each of `inputs[input, patch]`."""
    colours = np.full((len(inputs), graph.sites + 1), PADDING)  # The last column is the padding's.
    colours[:, : graph.size] = inputs
    for index, node in enumerate(graph.nodes[1:], 1):
        if isinstance(node, Reduce):
            numbers = _numbered(_pooled_colours(node, colours), node.divisors)
        elif isinstance(node, Linear):
            numbers = _numbered(colours[:, node.taps], 0 if node.slot is None else node.matrices)
        else:  # An activation reads one node, so it can keep that node's numbers.
            numbers = colours[:, node.reads] % NODE_COLOURS
        colours[:, node.span] = index * NODE_COLOURS + numbers
    return colours[:, graph.sites - 1]


def _longest_window(node: Reduce) -> int:
    return int((node.bounds[1:] - node.bounds[:-1]).max())


def _pooled_colours(node: Reduce, colours: Indices) -> Indices:
    """The colours in each window, as [input, position, member], less what the pooling cannot notice.

    A short window is filled up with PADDING.
    """
    longest = _longest_window(node)
    places = node.bounds[:-1, None] + np.arange(longest)
    members = np.where(places < node.bounds[1:, None], node.members.take(places, mode="clip"), PADDING)
    pooled = colours[:, members]
    if node.pooling.has("commutative") and (longest <= 2 or node.pooling.has("associative")):
        pooled.sort()
    if node.pooling.has_any("maximum", "minimum"):
        is_repeat = pooled[..., 1:] == pooled[..., :-1]
        pooled[..., 1:][is_repeat] = PADDING
        pooled.sort()
    return pooled


def _numbered(lists: Indices, labels: Indices | int) -> Indices:
    """Numbers for `lists[input, position]`, equal where the lists and `labels[position]` both are."""
    inputs, positions, length = lists.shape
    spend(100 + 2 * inputs * positions + lists.size // 4)
    rows = np.empty((inputs, positions, length + 1), np.int64)
    rows[..., :-1], rows[..., -1] = lists, labels
    as_bytes = rows.view(f"V{rows.itemsize * (length + 1)}").ravel().tolist()
    known: dict[bytes, int] = {}
    # Each row gets the place of the first one that equals it.
    return np.fromiter(map(known.setdefault, as_bytes, count()), np.int64).reshape(inputs, positions)
