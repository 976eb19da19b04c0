"""The two names that depend on the weights: `rank`, and the channels that a shallow rival needs."""

from collections.abc import Iterator
from typing import Literal

from ..family import NetworkFamily, RowPattern, TreeFamily
from ..terms import L, M, N, apply, name_with
from ..widths import FIRST, MOST
from .fact import BEST, COLUMNS, RANK, ROWS, SHALLOW, CitedFact
from .hypotheses import can_test, has_any_bias, is_circuit, is_linear_product, is_one_recurrent_cell, is_plain
from .last_layer import rank_of_one_channel

# All weights, those of the largest rank, a box that one shallow channel matches, or weights that are all 0.
WeightRegion = Literal["all", "best", "box", "zero"]

_RANKS_ADD = (
    "Ranks add over the channels of a shallow network. One channel has rank at most 1 under the product, and "
    "otherwise at most min(I, J)*(M - 1) + 1."
)


def facts_of_the_rank(family: NetworkFamily, region: WeightRegion) -> Iterator[CitedFact]:
    if region == "best":
        yield CitedFact(RANK.equals(BEST), "rank", "These weights have the largest rank.")
    else:
        yield CitedFact(RANK <= BEST, "rank", "No weights give more than the largest rank.")
    if region == "zero":
        yield CitedFact(RANK <= 0, "rank", "The score is 0.")
    if region == "box":
        yield _rank_in_the_box(family)
        yield CitedFact(RANK >= 1, "box", "The score is positive.")


def _rank_in_the_box(family: NetworkFamily) -> CitedFact:
    if family.pooling.has("additive"):
        return CitedFact(RANK <= 2, "box", "In this box, all weights are positive, so the network is affine.")
    if family.network.shared:
        return CitedFact(
            RANK <= M, "box", "In this box, the score depends only on the highest template shown."
        )
    return CitedFact(
        RANK <= 1, "facts", "In this box, the first patch wins every maximum above it, so no other matters."
    )


def has_universal_rival(family: NetworkFamily) -> bool:
    """If so, the number of its channels is finite."""
    has_shallow_rival = isinstance(family, TreeFamily) or is_one_recurrent_cell(family)
    return has_shallow_rival and can_test(family) and not has_any_bias(family)


def hardest_rows(family: NetworkFamily) -> str:
    """The partition that splits the windows of the first layer, and so asks most of a shallow network."""
    if family.network.geometry not in ("square", "recurrent"):
        return "left-right"
    return "checkerboard" if family.axes == 2 else "even-odd"


def facts_of_the_rival(family: NetworkFamily, region: WeightRegion, names_rank: bool) -> Iterator[CitedFact]:
    """The rival is universal."""
    spare_channels = 0 if is_linear_product(family) else 1
    reason = "One channel for each input of all patches but one realizes any tensor."
    if spare_channels:
        reason += " One more channel is a constant, which makes up for the signs."
    yield CitedFact(SHALLOW <= M ** (N - 1) + spare_channels, "lookup", reason)
    if is_plain(family):
        yield CitedFact(SHALLOW <= FIRST, "facts", "The network is itself shallow.", (L <= 1,))
    if isinstance(family, TreeFamily) and is_circuit(family):
        reason = "Fix a channel in each node where a patch is pooled. The terms that remain have rank 1."
        yield CitedFact(SHALLOW <= MOST ** (N - 1), "facts", reason)
        if family.is_regular and family.layout == "windows" and family.axes == 1:
            yield CitedFact(SHALLOW <= FIRST ** apply("ceil", N / family.window), "facts", reason)
    if names_rank:
        yield CitedFact(RANK <= SHALLOW * rank_of_one_channel(family), "rival", _RANKS_ADD)
    # Without polynomials, the best weights for two partitions may differ.
    if region == "best" and (family.sample.is_polynomial or not names_rank):
        partitions: list[RowPattern] = [hardest_rows(family)]
        if family.rows not in (None, "all"):
            partitions.append(family.rows)
        for rows in partitions:
            best, row_patches, column_patches = (name_with(each, rows=rows) for each in (BEST, ROWS, COLUMNS))
            of_one_channel = rank_of_one_channel(family, row_patches, column_patches)
            yield CitedFact(best <= SHALLOW * of_one_channel, "rival", _RANKS_ADD)
