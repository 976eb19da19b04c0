"""Shared attention sees one side only through its Gram matrix. See proofs/gram.md."""

from math import comb
from typing import Any

from ..core.degrees import monomials
from ..core.facts import Fact, RankAtMost, RealRankAtMost
from ..core.graph import Net
from ..core.reader import count, flag, require
from .queries import embedding_rank


def replay(net: Net, evidence: Any) -> list[Fact]:
    keys, embedded, width = net.description, embedding_rank(net), net.channels[0]
    require(keys["shared"] and not keys.get("causal"), "the attention is unshared or causal")
    rows, split, real = net.rows(evidence["rows"]), count(evidence["split"]), flag(evidence["real"])
    degree, positions = (3 ** len(net.channels) - 1) // 2, keys.get("positions", True)
    if split == 0:
        require(not real and not positions, "only on the grid and without positions do counts say everything")
        return [RankAtMost(monomials(net.templates, degree, degree), rows)]
    require(split <= degree + 1, "the split is past the degree")
    if positions:
        entries = min(comb(width + 1, 2), embedded * width - comb(embedded, 2) + 1)
    else:
        entries = comb(embedded + 1, 2)
    last = min(width, embedded + positions, width if real else net.templates)
    rank = monomials(entries, 0, split - 1) + last * monomials(entries, 0, degree - split)
    return [RealRankAtMost(rank, rows) if real else RankAtMost(rank, rows)]
