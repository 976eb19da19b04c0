"""What stays true of a model whose score is our network's, but without the network's last free factor.

A factor changes no rank, and what the network cannot express, the model cannot. But the network may owe a
tensor to the factor's sign, and its family repeats a last layer that is narrower than the model's.
"""

from dataclasses import replace

from expressive.analysis.depth import Depth
from expressive.analysis.overview import Analysis
from expressive.analysis.universality import Universality
from expressive.checker.proof import prove
from expressive.checker.statements.depth import DepthVerdict, is_almost_sure

_REASON = "the model's score has no weights of its own after the last activation or pooling"


def universality_of_model(found: Universality, reason: str = _REASON) -> Universality:
    if found.universal:
        # The first proof is that of universality. Only a second one, that the widths fall short, stays true.
        proofs = found.proofs[1:] if found.widths_suffice is False else ()
        found = replace(found, universal=None, reason=reason, proofs=proofs, factor=None)
        found = replace(found, channels=None, make_formula=None, least_width=None, least_width_failure=None)
    return replace(found, widths_suffice=None, widths_reason=reason) if found.widths_suffice else found


def depth_of_model(found: Depth, reason: str = _REASON, widest: int | None = None) -> Depth:
    """The verdict at this size stays only if the rival also needs more than the model's `widest` layer.

    A rival without an output activation takes any factor into its output map, so a box stays one.
    """
    assert isinstance(found.proved.statement, DepthVerdict)
    is_wider = widest is not None and (
        found.shallow_channels == "infinite" or found.shallow_channels > widest
    )
    activations = [net.get("output_activation") for net in (found.network, found.rival) if net is not None]
    at_this_size = found.at_this_size if is_wider and not any(activations) else None
    statement = replace(
        found.proved.statement,
        efficiency="unknown",
        wide_rival=None,
        at_this_size=at_this_size,
        rank_growth=None,
    )
    facts = found.proved.facts
    return replace(
        found,
        efficiency="unknown",
        reason=reason,
        family=None,
        rank_growth=None,
        at_this_size=at_this_size,
        of="almost-all" if is_almost_sure(facts.graph, at_this_size) else "best",
        region=None,
        proved=prove(facts, statement),
    )


def analysis_of_model(found: Analysis, widest: int | None = None) -> Analysis:
    depth = depth_of_model(found.depth, widest=widest)
    return replace(found, universality=universality_of_model(found.universality), depth=depth)
