"""Which weights give this tensor?"""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from expressive.analysis.result import ANSWERED, REFUTED, UNDECIDED, Result, decided
from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.description.keys import MAX_CHANNELS
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.weights import Weights
from expressive.checker.legacy.old_chain import Chain, build_chain
from expressive.checker.proof import Proof, derive, prove
from expressive.checker.rules.collision import Collision
from expressive.checker.rules.interaction import Interaction
from expressive.checker.statements.realizes import OneTensor, Realizes
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network, network_of
from expressive.numerics.rational import rationals
from expressive.search.universality.indicators import indicator_weights, indicators
from expressive.search.universality.invariants import needed_interaction, separated_collision
from expressive.search.universality.realization import construct, search

MAX_ENTRIES = 2**18


@dataclass(frozen=True)
class Realization(Result):
    """`network` with `weights` gives this tensor. It is never narrower than given; `needed` is used."""

    realizable: bool | None
    network: Network
    weights: Weights | None
    needed: tuple[Count, ...] | None
    reason: str
    tensor: NDArray[Any] = field(repr=False, compare=False)
    proved: Proof | None = field(repr=False, compare=False, default=None)

    @property
    def status(self) -> int:
        return {True: ANSWERED, False: REFUTED, None: UNDECIDED}[self.realizable]

    def __bool__(self) -> bool:
        return decided(self.realizable, "realizable")

    @property
    def user_data(self) -> tuple[str, ...]:
        return ("your tensor",)


def check_realizable_size(patches: int, templates: int) -> None:
    if templates ** min(patches, 64) > MAX_ENTRIES:
        raise ExpressiveError(
            f"the tensor is too large to realize: it has {templates}^{patches} entries, and the limit is "
            f"{MAX_ENTRIES:,}. Use fewer patches or templates."
        )


def realize(graph: Graph, tensor: NDArray[Any], seed: int = 0, narrow: bool = False) -> Realization:
    """Weights, or a reason why there are none. With `narrow`, the network keeps no unused channel."""
    exact = rationals(tensor)
    obstacle = separated_collision(graph, tensor) or needed_interaction(graph, exact)
    if obstacle is not None:
        proof = prove(derive(graph, obstacle), Realizes(OneTensor(EXACT.lift(tensor)), False, "any"))
        return Realization(False, network_of(graph), None, None, _contradiction(obstacle), tensor, proof)
    if not isinstance(graph, Chain):
        return _by_indicators(graph, tensor, narrow)
    blueprint = construct(graph, exact) or search(graph, exact, seed)
    if blueprint is None or max(needed := blueprint.channels(graph)) > MAX_CHANNELS:
        reason = "no construction within the size limits gives this tensor, and no invariant forbids it"
        return Realization(None, network_of(graph), None, None, reason, tensor)
    wide = build_chain(graph.net.with_channels(list(needed if narrow else map(max, needed, graph.channels))))
    weights = blueprint.weights(wide)
    return Realization(
        True, network_of(wide), weights, needed, blueprint.reason, tensor, _realized(wide, weights, tensor)
    )


def _by_indicators(graph: Graph, tensor: NDArray[Any], narrow: bool) -> Realization:
    if (enough := indicators(graph)) is None:
        reason = "no construction fits this wiring, and no invariant forbids this tensor"
        return Realization(None, network_of(graph), None, None, reason, tensor)
    needed = (enough.value,) * len(graph.net.channels)
    wide = build(graph.net.with_channels(list(needed if narrow else map(max, needed, graph.net.channels))))
    weights = indicator_weights(wide, tensor)
    return Realization(
        True, network_of(wide), weights, needed, enough.reason, tensor, _realized(wide, weights, tensor)
    )


def _contradiction(obstacle: Collision | Interaction) -> str:
    if isinstance(obstacle, Collision):
        return f"{obstacle.reason}, but the tensor gives them different values"
    return f"{obstacle.reason}, but the tensor " + (
        "does" if len(obstacle.patches) == 1 else "has such a term"
    )


def _realized(graph: Graph, weights: Weights, tensor: NDArray[Any]) -> Proof:
    return prove(derive(graph), Realizes(OneTensor(EXACT.lift(tensor), weights), True, "own"))
