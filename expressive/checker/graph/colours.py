"""Sites and inputs that shared weights cannot tell apart. See proofs/relation.md.

A *colour* numbers a site's value as an expression in the weights, so equal colours mean equal channels for
all weights. Here one shared matrix is followed by a maximum:

    input            0 1 1      1 0 0
    linear map       2 3 3      3 2 2      equal templates under equal matrices
    maximum            4          4        both windows hold the set {2, 3}
"""

from itertools import count

import numpy as np

from ..meter import spend
from ..wiring.nodes import PADDING, Indices, Linear, Reduce
from .graph import Graph

MAX_ENTRIES = 2**26  # Of the arrays of colours that are held at once.
NODE_COLOURS = 2**32  # Each node has a range of so many to itself, which no batch can exhaust.


def largest_batch(graph: Graph) -> int:
    """So many inputs can be coloured at once."""
    taps = [node.taps.size for node in graph.linears]
    members = [node.size * _longest_window(node) for node in graph.reduces]
    return MAX_ENTRIES // (max(taps + members) + graph.sites)


def site_colours(graph: Graph, inputs: Indices) -> Indices:
    """The array [input, site], on `inputs[input, patch]`. One more column is the padding's."""
    colours = np.full((len(inputs), graph.sites + 1), PADDING)
    colours[:, : graph.size] = inputs
    for index, node in enumerate(graph.nodes[1:], 1):
        if isinstance(node, Reduce):
            numbers = _numbered(_pooled_colours(node, colours), node.divisors)
        elif isinstance(node, Linear):
            numbers = _numbered(colours[:, node.taps], 0 if node.slot is None else node.matrices)
        else:  # An activation reads one node, so it can keep that node's numbers.
            numbers = colours[:, node.reads] % NODE_COLOURS
        colours[:, node.span] = index * NODE_COLOURS + numbers
    return colours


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
    # Most inputs differ from the first in few places. Elsewhere they take its numbers.
    differs = (lists != lists[0]).any(axis=2)
    differs[0] = True
    rows = np.column_stack([lists[differs], np.broadcast_to(labels, differs.shape)[differs]])
    as_bytes = np.ascontiguousarray(rows).view(f"V{rows.itemsize * (length + 1)}").ravel().tolist()
    known: dict[bytes, int] = {}
    # Each row gets the place of the first one that equals it.
    places = np.fromiter(map(known.setdefault, as_bytes, count()), np.int64)
    numbers = np.tile(places[:positions], (inputs, 1))
    numbers[differs] = places
    return numbers
