"""The main job."""

from dataclasses import replace
from typing import Any

from expressive.analysis import comparison, overview
from expressive.analysis.up_to_factor import analysis_of_model
from expressive.api.architecture import model_analysis
from expressive.api.inputs import certified, effort, network, network_up_to_factor
from expressive.api.models import is_model, told_model
from expressive.api.question import Saved, Topic, question
from expressive.checker.graph.graph import build
from expressive.errors import ExpressiveError
from expressive.inputs.outputs import write_file
from expressive.inputs.values import keyword, listed

_NO_POOLING = "an attention network has no pooling to vary. Ask `analyze`."


@question(
    Topic.OVERVIEW,
    "analyze --patches 8 --templates 3 --channels 3 --pooling max",
    html="Save a self-contained report.",
)
def analyze(
    net: Any = None,
    *,
    max_side: int = 4096,
    seed: int = 0,
    certificate: Saved = None,
    html: Saved = None,
    **keys: Any,
) -> overview.Analysis:
    """Decide universality and depth efficiency, and bracket the ranks of the named partitions.

    `html` saves a report.

    >>> found = analyze(patches=8, templates=3, channels=3, pooling="max")
    >>> found.universality.universal, found.depth.efficiency, found.ranks["even-odd"].lower
    (True, 'incomplete', 81)
    """
    result: overview.Analysis
    if is_model(net):
        result = model_analysis(told_model(net, keys), effort(max_side, seed))
    else:
        result = overview.analyze(build(network(net, **keys)), effort(max_side, seed))
    if html is not None:
        from expressive.views.report import report

        write_file(html, report(result, effort(max_side, seed)))
    return certified(result, certificate)


@question(Topic.OVERVIEW, "compare --patches 8 --templates 3 --channels 3")
def compare(net: Any = None, *, max_side: int = 4096, seed: int = 0, **keys: Any) -> comparison.Comparison:
    """Analyze one architecture as linear with product, ReLU with max, and ReLU with average pooling.

    >>> found = compare(patches=8, templates=3, channels=3).analyses
    >>> [analysis.universality.universal for analysis in found.values()]
    [True, True, False]
    """
    poolings = map(keyword, listed(keys.get("pooling")) or ())
    if keys.get("activation") is not None or (keys.get("pooling") is not None and "none" not in poolings):
        raise ExpressiveError(
            "compare sets the activation and the pooling itself. Leave them out, or ask `analyze`."
        )
    if keyword(keys.get("kind")) == "attention":
        raise ExpressiveError(_NO_POOLING)
    try:
        described, scaled = network_up_to_factor(net, keys)
    except ExpressiveError:
        # Only a description that needs a pooling gets one. In a layer list it would make every table pool.
        described, scaled = network_up_to_factor(net, keys, defaults={"pooling": "product"})
    if described.kind == "attention":
        raise ExpressiveError(_NO_POOLING)
    found = comparison.compare(described, effort(max_side, seed))
    analyses = {name: analysis_of_model(each) if scaled else each for name, each in found.analyses.items()}
    return replace(found, analyses=analyses)
