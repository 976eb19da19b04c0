"""Answers about a model that lies between two networks: an outer one that contains it, and an inner one.

What no weights of the outer network give, the model cannot give. What some weights of the inner network give,
it can. So upper bounds and "not universal" come from the first, and lower bounds from the second. The model
may lack either. Nothing carries over for almost all weights, since the two have other weights than it has.
"""

from dataclasses import dataclass, field, replace

from expressive.analysis.depth import Depth, depth_efficiency
from expressive.analysis.overview import Analysis
from expressive.analysis.rank import Rank, rank, rank_result
from expressive.analysis.real_inputs import real_rank, real_upper
from expressive.analysis.result import conjoin
from expressive.analysis.universality import Universality, universality
from expressive.analysis.up_to_factor import depth_of_model, universality_of_model
from expressive.checker.graph.graph import build
from expressive.checker.graph.partition import Rows, full_rank
from expressive.checker.graph.short_weights import are_allowed
from expressive.checker.proof import Proof, derive, prove
from expressive.checker.statements.depth import DepthVerdict
from expressive.checker.statements.quantities import rank_reached
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network
from expressive.inputs.partition import named_partitions
from expressive.interop.model import Enclosure, Model
from expressive.search.bounds import Bracket, Effort, obvious
from expressive.search.rank.given_weights import given_minor, minor_side
from expressive.search.rank.strategies import structural_upper

OWN_WEIGHTS = "with the model's own weights"
_REASON = "the model's weights are not all free and independent, as a network's are"
_NO_LOWER = "no network with free weights is known to lie inside the model"
_NO_UPPER = "the shorter side, since no network is known to contain the model"
_ADVICE = "--own-weights gives the rank of the weights that the model has now."
_AMPLE_RANK = 256  # A lower end of this size is not worth the seconds that a model's own weights take.


@dataclass(frozen=True)
class EnclosedRank(Rank):
    """The largest rank that the model's parameters give. Each end is proved for a network of its own."""


@dataclass(frozen=True)
class ModelAnalysis(Analysis):
    """An analysis of the architecture of this `model`."""

    model: Model = field(repr=False, compare=False)

    @property
    def uses_own_weights(self) -> bool:
        """Whether they raised some lower end beyond what the certificate proves."""
        return any(each.lower_reason.startswith(OWN_WEIGHTS) for each in self.ranks.values())

    def proof(self) -> Proof:
        if self.model.enclosure is None:
            return super().proof()
        of_depth = [self.depth.proof()] if self.depth.rival else []
        return conjoin(*self.universality.proofs, *of_depth, *(each.proof() for each in self.ranks.values()))


def network_rank(net: Network, rows: Rows, effort: Effort) -> Rank:
    """The largest rank of a network with one score, on its templates or on real inputs."""
    graph = build(net.on_grid())
    return real_rank(graph, rows, None, effort) if net.real else rank(graph, rows, effort=effort)


def with_own_weights(found: Rank, model: Model, output: int, effort: Effort) -> Rank:
    """The largest rank of a model, with a minor of its own weights if that raises the lower end.

    The certificate stays as it is. It is asked for about an architecture, so it must not give away weights.
    """
    is_rounded = model.enclosure is not None and not model.enclosure.has_exact_weights
    if is_rounded or found.of == "almost-all" or found.network.real:  # No weights beat almost all.
        return found
    graph, rows = build(model.network.one_score(output)), found.rows
    if found.lower >= min(found.upper, _AMPLE_RANK, minor_side(graph, rows, effort)):
        return found
    weights = model.weights_of_score(output)
    if weights is None or not are_allowed(graph, weights):
        return found
    lower = given_minor(graph, rows, weights, effort, found.upper)
    if lower.value <= found.lower:
        return found
    reached = rank_reached(lower.facts, rows, weights)
    reason = (
        f"{OWN_WEIGHTS}, {lower.reason}. They are left out of the certificate, which proves "
        f"only {found.lower:,}. `rank --own-weights` certifies their rank"
    )
    advice = None if reached == found.upper else found.advice
    found = replace(found, make_formula=None, witness=None, witness_bits=None)
    return replace(found, lower=reached, lower_reason=reason, advice=advice)


def enclosed_rank(enclosure: Enclosure, rows: Rows, output: int, effort: Effort) -> EnclosedRank:
    above = _upper_end(enclosure, rows, output)
    if enclosure.inner:
        below = network_rank(enclosure.inner(output).one_score(output), rows, effort)
        reason = f"in a network that the model contains: {below.lower_reason}"
        proved = conjoin(above.proved, below.proved)
        above = replace(above, lower=below.lower, lower_reason=reason, witness_bits=below.witness_bits)
        above = replace(above, proved=proved)
    advice = None if above.lower == above.upper else _ADVICE
    return EnclosedRank(**vars(replace(above, advice=advice)))


def _upper_end(enclosure: Enclosure, rows: Rows, output: int) -> Rank:
    net = enclosure.outer(output).one_score(output)
    graph = build(net.on_grid())
    if enclosure.is_contained:
        upper = real_upper(graph, rows) if net.real else structural_upper(graph, rows)
    elif net.real:
        raise ExpressiveError("no network is known to contain the model, so real inputs have no upper bound.")
    else:
        upper = obvious(graph, full_rank(graph, rows), _NO_UPPER)
    found = rank_result(graph, rows, Bracket(obvious(graph, 0, _NO_LOWER), upper), real=net.real)
    return replace(found, network=net, of="best")


def enclosed_universality(enclosure: Enclosure, effort: Effort) -> Universality:
    net = enclosure.outer(0)
    if enclosure.is_contained:
        return universality_of_model(universality(build(net), effort), _REASON)
    return Universality(net, None, None, _REASON, None, _REASON, None, None, None, ())


def inner_depth(inner: Network, rival: Network | str | None, effort: Effort, rows: Rows | None) -> Depth:
    """A rival that matches the model matches the inner network, so it needs at least as many channels."""
    found = depth_efficiency(build(inner.one_score()), rival, effort, rows)
    return replace(depth_of_model(found, _REASON), of="best")


def _unknown_depth(net: Network) -> Depth:
    rows = named_partitions(net)["even-odd"]
    return Depth(
        network=net,
        efficiency="unknown",
        reason=_REASON,
        family=None,
        rank_growth=None,
        rival=None,
        at_this_size=None,
        shallow_channels=1,
        of="best",
        rows=rows,
        rank=0,
        advice=None,
        make_formula=None,
        witness=None,
        region=None,
        proved=prove(derive(build(net)), DepthVerdict("unknown", None, 1, rows)),
    )


def enclosed_analysis(enclosure: Enclosure, effort: Effort) -> Analysis:
    net, inner = enclosure.outer(0), enclosure.inner
    verdict = enclosed_universality(enclosure, effort)
    depth = inner_depth(inner(0), None, effort, None) if inner else _unknown_depth(net.one_score())
    partitions = named_partitions(net)
    ranks: dict[str, Rank] = {
        name: enclosed_rank(enclosure, partitions[name], 0, effort) for name in partitions
    }
    return Analysis(net, verdict, depth, ranks)
