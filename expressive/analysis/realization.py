"""Which weights give this tensor?"""

from dataclasses import dataclass, field

from expressive.analysis.result import Result, decided, status_of
from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.counts import input_count
from expressive.checker.description.keys import MAX_CHANNELS
from expressive.checker.errors import TooLarge
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.weights import Numbers, Weights
from expressive.checker.meter import Meter, metered
from expressive.checker.proof import Facts, Proof, derive, prove
from expressive.checker.rules.interaction import Interaction
from expressive.checker.statements.realizes import OneTensor, Realizes
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network, network_of
from expressive.numerics.rational import rationals
from expressive.search.universality.invariants import Obstacle, quick_obstacle
from expressive.search.universality.realization import construct
from expressive.search.universality.relations import broken_relation

MAX_ENTRIES = 2**18
MAX_PRODUCTS_AT_ONCE = 2**24  # Weights that take more to run on every input wait for their certificate.


@dataclass(frozen=True)
class Realization(Result):
    """`network` with `weights` gives this tensor. They use only the `needed` channels of each layer.

    `network` is the given one, widened where it has fewer than those.
    """

    realizable: bool | None
    network: Network
    weights: Weights | None
    needed: tuple[Count, ...] | None
    reason: str
    tensor: Numbers = field(repr=False, compare=False)
    proved: Proof | None = field(repr=False, compare=False, default=None)

    @property
    def status(self) -> int:
        return status_of(self.realizable)

    def __bool__(self) -> bool:
        return decided(self.realizable, "realizable")

    @property
    def user_data(self) -> tuple[str, ...]:
        return ("your tensor",)

    def proof(self) -> Proof:
        if self.proved is None and self.weights is not None:
            return _run(build(self.network), self.weights, self.tensor)
        return super().proof()


def check_realizable_size(patches: int, templates: int) -> None:
    if input_count(templates, patches) > MAX_ENTRIES:
        raise ExpressiveError(
            f"the tensor is too large to realize: it has {templates}^{patches} entries, and the limit is "
            f"{MAX_ENTRIES:,}. Use fewer patches or templates."
        )


def realize(graph: Graph, tensor: Numbers, seed: int = 0, narrow: bool = False) -> Realization:
    """Weights, or a reason why there are none. With `narrow`, the network keeps no unused channel."""
    exact = rationals(tensor)
    activation = graph.output_activation
    if activation and OneTensor(EXACT.lift(tensor)).is_missed_by(activation):
        reason = f"the tensor has an entry that the output activation {activation.name} never gives"
        return _refuted(derive(graph), tensor, reason)
    if obstacle := quick_obstacle(graph, tensor):
        return _refuted(derive(graph, obstacle), tensor, _contradiction(obstacle))
    found = construct(graph, exact, seed, narrow)
    if found is None and (obstacle := broken_relation(graph, tensor)):
        return _refuted(derive(graph, obstacle), tensor, _contradiction(obstacle))
    if found is None or max(found.channels) > MAX_CHANNELS:
        reason = "no construction within the size limits gives this tensor, and no theorem here forbids it"
        return Realization(None, network_of(graph), None, None, reason, tensor)
    channels = found.channels if narrow else map(max, found.channels, graph.channels)
    wide = build(graph.net.with_channels(list(channels)))
    weights = found.weights(wide)
    proof = _run(wide, weights, tensor) if wide.products * tensor.size <= MAX_PRODUCTS_AT_ONCE else None
    return Realization(True, network_of(wide), weights, found.channels, found.reason, tensor, proof)


def _run(graph: Graph, weights: Weights, tensor: Numbers) -> Proof:
    """Run the weights on every input, within the limit on work that `check` has."""
    try:
        with metered(Meter()):
            return prove(derive(graph), Realizes(OneTensor(EXACT.lift(tensor), weights), True, "own"))
    except TooLarge:
        raise ExpressiveError(
            "these weights are too large to check on every input, so they have no certificate. "
            "Use fewer patches or templates."
        ) from None


def _refuted(facts: Facts, tensor: Numbers, reason: str) -> Realization:
    refutation = prove(facts, Realizes(OneTensor(EXACT.lift(tensor)), False, "any"))
    return Realization(False, network_of(facts.graph), None, None, reason, tensor, refutation)


def _contradiction(obstacle: Obstacle) -> str:
    if isinstance(obstacle, Interaction):
        breach = "does" if len(obstacle.patches) == 1 else "has such a term"
    else:
        breach = "gives them different values" if obstacle.is_collision else "does not"
    return f"{obstacle.reason}, but the tensor {breach}"
