"""The tap through which a position hands on what lies at its own place."""

import numpy as np

from expressive.checker.wiring.nodes import PADDING, Linear, Node


def own_tap(node: Linear, source: Node | None = None) -> int:
    """Of the taps that read the least padding, the one nearest the middle of the kernel, and then the first.

    With a `source`, the sites of any other node count as padding.
    """
    is_missed = node.taps == PADDING
    if source is not None:
        is_missed = (node.taps < source.first) | (node.taps >= source.first + source.size)
    count = node.taps.shape[1]
    kernel = tuple(slide.size for slide in node.slides) or (count,)
    places = np.unravel_index(np.arange(count), kernel)
    distance = sum(np.abs(place - (size - 1) // 2) for place, size in zip(places, kernel))
    return int(np.lexsort(np.array([distance, is_missed.sum(axis=0)]))[0])
