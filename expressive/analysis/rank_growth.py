"""How does the largest rank grow with the image? Two sizes are compared, which proves nothing."""

from math import log2
from typing import Literal, NamedTuple

import numpy as np

from expressive.checker.graph.graph import build
from expressive.checker.graph.partition import Rows, row_mask
from expressive.checker.rules.family.terms import has_small_terms
from expressive.checker.wiring.nodes import Shape
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network
from expressive.inputs.partition import named_partitions, partition_name
from expressive.search.rank.strategies import best_rank

Law = Literal["bounded", "boundary", "area"]

# On half of a shorter side, nearly every patch is next to the boundary, so it looks like the area.
_SHORTEST_SIDE = 16


class Growth(NamedTuple):
    """The law that the logarithm of each bound follows best. On the smaller `shape`, those are `bits`."""

    lower: Law
    upper: Law
    shape: Shape
    bits: tuple[float, float]


def rank_growth(net: Network, rows: Rows, lower: int, upper: int) -> Growth | None:
    """Compare with half of each side. None if that does not fit, or if the comparison would mislead."""
    every_second = tuple(slice(0, side // 2 * 2, 2) for side in net.shape)
    mask = row_mask(net.size, rows).reshape(net.shape)
    if min(net.shape) < _SHORTEST_SIDE or (small := _resized(net, mask[every_second].shape)) is None:
        return None
    if name := partition_name(net, rows):
        small_rows = named_partitions(small)[name]
    else:
        small_rows = tuple(np.flatnonzero(mask[every_second]).tolist())
    if not 0 < len(small_rows) < small.size:
        return None
    small_mask = row_mask(small.size, small_rows).reshape(small.shape)
    # By how much the logarithm would grow under each law.
    factors: dict[Law, float] = {"area": net.size / small.size, "bounded": 1}
    factors["boundary"] = _boundary(mask) / _boundary(small_mask)
    if factors["boundary"] > 0.75 * factors["area"]:
        del factors["boundary"]  # In a fine pattern, the boundary is everywhere.
    found = best_rank(build(small), small_rows)

    def law(before: int, now: int) -> Law:
        factor = log2(max(now, 2)) / log2(max(before, 2))
        return min(factors, key=lambda name: abs(log2(factor / factors[name])))

    bits = log2(max(found.lower.value, 1)), log2(max(found.upper.value, 1))
    growth = Growth(law(found.lower.value, lower), law(found.upper.value, upper), small.shape, bits)
    looks_exponential = growth.lower != "bounded" or growth.upper != "bounded"
    is_proved_polynomial = has_small_terms(build(net))
    return None if looks_exponential and is_proved_polynomial else growth


def _resized(net: Network, shape: Shape) -> Network | None:
    """The same keys, or else one width for however many layers that takes."""
    keys = net.describe() | {"patches": list(shape) if len(shape) > 1 else shape[0]}
    tried = [keys.get("channels")]
    if len(set(net.channels)) == 1:
        tried.append(net.channels[0])
    for channels in tried:
        try:
            return Network(**keys | {"channels": channels})
        except ExpressiveError:
            continue
    return None


def _boundary(mask: np.ndarray) -> int:
    """The pairs of neighbours that are on different sides."""
    return sum(int(np.diff(mask, axis=axis).sum()) for axis in range(mask.ndim))
