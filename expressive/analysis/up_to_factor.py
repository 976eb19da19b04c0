"""What stays true of a model whose score is our network's, but without the network's last free factor.

A factor changes no rank, and what the network cannot express, the model cannot. But the network may owe a
tensor to the factor's sign, and its family repeats a last layer that is narrower than the model's.
"""

from dataclasses import replace

from expressive.analysis.depth import Depth
from expressive.analysis.overview import Analysis
from expressive.analysis.universality import Universality
from expressive.checker.proof import prove
from expressive.checker.statements.depth import DepthVerdict

_REASON = "the model's score has no weights of its own after the last activation or pooling"


def universality_of_model(found: Universality, reason: str = _REASON) -> Universality:
    if found.universal:
        # The first proof is that of universality. Only a second one, that the widths fall short, stays true.
        proofs = found.proofs[1:] if found.widths_suffice is False else ()
        found = replace(found, universal=None, reason=reason, proofs=proofs, factor=None)
        found = replace(found, channels=None, make_formula=None, least_width=None, least_width_failure=None)
    return replace(found, widths_suffice=None, widths_reason=reason) if found.widths_suffice else found


def depth_of_model(found: Depth, reason: str = _REASON) -> Depth:
    assert isinstance(found.proved.statement, DepthVerdict)
    proved = prove(found.proved.facts, replace(found.proved.statement, efficiency="unknown", wide_rival=None))
    return replace(found, efficiency="unknown", reason=reason, family=None, region=None, proved=proved)


def analysis_of_model(found: Analysis) -> Analysis:
    return replace(
        found, universality=universality_of_model(found.universality), depth=depth_of_model(found.depth)
    )
