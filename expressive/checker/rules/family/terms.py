"""Families whose score is a sum of terms, each of which depends on a bounded number of patches.

Below a head, a value depends on a few patches, and any operator may act on it. A head that only adds makes
it *spread*: a long sum of such terms. From there on, only polynomials keep the terms small.

    patches ──▶ any local layers ──▶ a sum over all positions ──▶ polynomial layers ──▶ the score
"""

from collections.abc import Sequence

from ...description.architectures.layer_list import INPUT
from ...description.layers import Layer
from ...graph.family import Stack, find_family
from ...graph.graph import Graph
from ...graph.stretched import Stretched


def has_small_terms(graph: Graph) -> bool:
    """Then the rank is at most a polynomial in N. See proofs/family.md."""
    family, layers = find_family(graph), graph.net.layers
    if graph.output_activation and not graph.output_activation.polynomial:
        return False
    if isinstance(family, Stack) and family.head is not None:
        return _layers_keep_terms_small(layers, [[place - 1] for place in range(len(layers))], [])
    if isinstance(family, Stretched) and family.wiring == "tables":
        maxima = [place for place, table in enumerate(family.tables) if table.feed.join == "max"]
        return _layers_keep_terms_small(layers, [table.feed.sources for table in family.tables], maxima)
    return isinstance(family, Stretched) and family.wiring == "attention"


def _layers_keep_terms_small(
    layers: Sequence[Layer], sources: Sequence[Sequence[int]], joined_by_max: Sequence[int]
) -> bool:
    is_spread = {INPUT: False}
    for place, (layer, read) in enumerate(zip(layers, sources)):
        reads_spread = any(is_spread[source] for source in read)
        if reads_spread and place in joined_by_max:
            return False
        is_polynomial = layer.activation.polynomial and layer.pooling.polynomial
        if (reads_spread or layer.reach == "full") and not is_polynomial:
            return False
        if layer.reach == "global" and not layer.pooling.has("additive"):
            return False
        is_spread[place] = reads_spread or layer.reach != "local"
    return True
