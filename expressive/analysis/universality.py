"""Does the network realize every grid tensor?"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from expressive.analysis.dimension import least_full_width
from expressive.analysis.result import ANSWERED, UNDECIDED, Result, WithFormula, conjoin, decided
from expressive.checker.errors import Rejected
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import full_rank
from expressive.checker.graph.widening import widening_of
from expressive.checker.proof import Facts, Proof, derive, prove
from expressive.checker.rules.activated import Activated, is_onto
from expressive.checker.statements.realizes import (
    EveryTensor,
    Realizes,
    has_enough_channels,
    invariants_of,
    with_place,
)
from expressive.inputs.network import Network, network_of
from expressive.search.bounds import DEFAULT_EFFORT, Bound, Effort, Probable
from expressive.search.closed_form import Formula
from expressive.search.dimension.counts import dimension_bound
from expressive.search.rank.strategies import structural_upper
from expressive.search.universality.invariants import obstacles
from expressive.search.universality.lookup import lookup
from expressive.search.universality.narrow import telling_partitions
from expressive.search.universality.recovery import recovery
from expressive.search.universality.spanning import narrower, one_template, spanning

# Past either of these, `least_width` is not sought.
MAX_DIMENSION_PATCHES, MAX_DIMENSION_ENTRIES = 8, 256


class Finding(NamedTuple):
    """Whether every tensor is realized, or None if that is not known."""

    holds: bool | None
    reason: str
    facts: Facts


@dataclass(frozen=True)
class Universality(Result, WithFormula):
    """`channels` in every layer are enough, and `formula` is their count.

    A layer list that is no chain is widened by a `factor` instead, but for its `pinned` layers. There,
    `channels` is the width of the narrowest layer that is widened, and has no formula.

    Fewer channels than `least_width` leave the dimension short of full; this many may still not be enough.
    It is too high with probability at most `least_width_failure`, which is 0 when it is proved.
    """

    network: Network
    universal: bool | None
    channels: Count | None
    reason: str
    widths_suffice: bool | None
    widths_reason: str
    least_width: Count | None
    least_width_failure: float | None
    make_formula: Formula | None = field(repr=False, compare=False)
    proofs: tuple[Proof, ...] = field(repr=False, compare=False)  # Of each of the two verdicts that is known.
    factor: Count | None = None
    pinned: tuple[int, ...] = ()

    @property
    def status(self) -> int:
        return UNDECIDED if self.universal is None else ANSWERED

    def __bool__(self) -> bool:
        """Whether it is universal with unlimited channels."""
        return decided(self.universal, "universal")

    def proof(self) -> Proof:
        if not self.proofs:
            return super().proof()
        return conjoin(*self.proofs) if len(self.proofs) > 1 else self.proofs[0]


def universality(graph: Graph, effort: Effort = DEFAULT_EFFORT, widths: bool = True) -> Universality:
    """The verdict with channels unlimited and, unless `widths` is False, with the channels as given.

    It is about all the scores together: the network must give any tensor for each of them at once.
    """
    if graph.net.weight_bits is not None:
        of_reals = universality(build(graph.net.replace(weight_bits=None)), effort, widths)
        return _under_weight_bits(graph, of_reals)
    verdict, enough = _with_any_channels(graph, effort)
    if verdict.holds is False:
        given = verdict._replace(reason="no widths do")
    elif verdict.holds and has_enough_channels(verdict.facts):
        given = verdict._replace(reason="every layer has enough channels")
    elif widths:
        given = _too_narrow(graph)
    else:
        given = Finding(None, "not asked", derive(graph))
    least = _least_width(graph, effort) if widths and enough else None
    widening = widening_of(graph)
    # An output activation makes a list no chain, so its widths may grow in other steps than those before it.
    channels = widening.rounded_up(enough.value) if enough else None
    proofs = []
    if verdict.holds is not None:
        statement = Realizes(EveryTensor(), verdict.holds, channels or "any")
        proofs.append(prove(verdict.facts, statement))
    if given.holds is not None:
        proofs.append(prove(given.facts, Realizes(EveryTensor(), given.holds, "own")))
    return Universality(
        network=network_of(graph),
        universal=verdict.holds,
        channels=channels,
        reason=verdict.reason,
        widths_suffice=given.holds,
        widths_reason=given.reason,
        least_width=least.value if least else None,
        least_width_failure=least.failure if least else None,
        make_formula=enough.formula if enough and not widening.by_factor else None,
        proofs=tuple(proofs),
        factor=widening.steps_to(channels) if channels and widening.by_factor else None,
        pinned=widening.pinned,
    )


def _with_any_channels(graph: Graph, effort: Effort) -> tuple[Finding, Bound | None]:
    """The verdict, and a width that is enough if it is yes. Drawn channels are slow, so they come last."""
    inner = _without_onto_activation(graph)
    enough = one_template(inner) or lookup(inner)
    if not enough and (recovered := recovery(inner)):
        enough = narrower(inner, recovered, effort.seed)
    if not enough and (refutation := _refutation(graph)):
        return refutation, None
    if not enough and inner.output_activation is None:
        enough = spanning(inner, effort.seed)
    if not enough:
        reason = "no theorem here builds every function, and none rules one out"
        return Finding(None, reason, derive(graph)), None
    facts = enough.facts if inner is graph else derive(graph, Activated(None, enough.facts))
    return Finding(True, enough.reason, facts), enough


def _without_onto_activation(graph: Graph) -> Graph:
    """An output activation that gives every number takes nothing away."""
    if graph.output_activation and is_onto(graph.output_activation):
        return build(graph.net.replace(output_activation=None))
    return graph


def _refutation(graph: Graph) -> Finding | None:
    activation = graph.output_activation
    if activation and EveryTensor().is_missed_by(activation):
        return Finding(False, f"the output activation {activation.name} misses some numbers", derive(graph))
    for obstacle in obstacles(graph):
        facts = derive(graph, obstacle)
        [invariant] = invariants_of(facts)
        return Finding(False, with_place(invariant, obstacle.reason), facts)
    return None


def _too_narrow(graph: Graph) -> Finding:
    """A count of weights, a dimension or a rank that falls short of what all tensors need."""
    for facts in _upper_bounds(graph):
        if reason := EveryTensor().shortfall(facts):
            return Finding(False, reason, facts)
    return Finding(None, "no theorem here says whether these channels are enough", derive(graph))


def _upper_bounds(graph: Graph) -> Iterator[Facts]:
    """The cheapest come first. To count the weights needs no evidence."""
    yield derive(graph)
    if dimension := dimension_bound(graph):
        yield dimension.facts
    for rows in telling_partitions(graph):
        rank = structural_upper(graph, rows)
        if rank.value < full_rank(graph, rows):
            yield rank.facts


def _least_width(graph: Graph, effort: Effort) -> Probable | None:
    if not graph.is_circuit or graph.size > MAX_DIMENSION_PATCHES:
        return None
    entries = graph.outputs * graph.templates**graph.size
    return least_full_width(graph, effort) if entries <= MAX_DIMENSION_ENTRIES else None


def _under_weight_bits(graph: Graph, of_reals: Universality) -> Universality:
    """What no real weights give, no short ones give. So a "no" stays, and a "yes" becomes unknown."""
    refutations: dict[object, Proof] = {}  # By the channels that each is about.
    for proof in of_reals.proofs:
        assert isinstance(proof.statement, Realizes)
        with suppress(Rejected):
            facts = derive(graph, *proof.facts.evidence)
            refutations[proof.statement.channels] = prove(facts, proof.statement)
    found = replace(of_reals, network=network_of(graph), proofs=tuple(refutations.values()))
    found = replace(found, channels=None, factor=None, make_formula=None)
    found = replace(found, least_width=None, least_width_failure=None)

    def only_for_reals(answer: bool) -> str:
        said = "yes" if answer else "no"
        return f"with real weights the answer is {said}, but its proof does not cover short ones"

    if found.universal is not None and "any" not in refutations:
        found = replace(found, universal=None, reason=only_for_reals(found.universal))
    if found.widths_suffice is not None and "own" not in refutations:
        found = replace(found, widths_suffice=None, widths_reason=only_for_reals(found.widths_suffice))
    return found
