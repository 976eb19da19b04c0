"""The limits of a network with smooth activations whose scales fit its wiring. See proofs/limit.md."""

from contextlib import suppress
from functools import lru_cache

from expressive.analysis.encoding import encode
from expressive.checker.graph.graph import Graph
from expressive.checker.legacy.core.lowering import lower
from expressive.checker.legacy.core.reader import Rejected
from expressive.checker.legacy.rules.limit import limit_of
from expressive.search.rank.limit import Limiting, limits


@lru_cache(maxsize=8)
def smooth_limits(graph: Graph) -> list[Limiting]:
    """The first has no smooth activation left, unless it does not fit. A graph without any has no limits."""
    if not graph.is_smooth:
        return []
    found, lowered = [], lower(graph.net.describe())
    for limiting in limits(graph):
        with suppress(Rejected):
            limit_of(lowered, encode(limiting.limit))
            found.append(limiting)
    return found
