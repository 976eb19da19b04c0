"""What is this network, and what can it express?"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Unpack

import expressive
from expressive.analysis import overview
from expressive.analysis.up_to_factor import analysis_of_model
from expressive.api.arguments import Keys, NetworkSource, Operation, Saved, WeightsSource
from expressive.api.inputs import certified, model_network, on_grid, read_network, score_and_weights
from expressive.api.models import is_model, told_model
from expressive.api.question import Topic, question
from expressive.checker.graph.graph import build
from expressive.checker.operators.operator import default_activation
from expressive.errors import ExpressiveError, at
from expressive.inputs import operators
from expressive.inputs.network import Network, has_pooling_to_vary
from expressive.inputs.outputs import write_file
from expressive.inputs.values import keyword, listed
from expressive.interop import answers
from expressive.interop.model import Model
from expressive.search.bounds import Effort

_NO_POOLING = "{} has no pooling to vary. Ask `analyze`."


@question(
    Topic.OVERVIEW,
    "analyze --patches 8 --templates 3 --channels 3 --pooling max",
    html="Save a self-contained report.",
)
def analyze(
    net: NetworkSource | None = None,
    *,
    max_side: int = 4096,
    seed: int = 0,
    certificate: Saved = None,
    html: Saved = None,
    **keys: Unpack[Keys],
) -> expressive.Analysis:
    """Say if it can compute every function, what its depth gains, and how large its ranks are.

    It gives the results of `universality`, `depth_efficiency` and `rank` together. `html` saves a report.

    >>> found = analyze(patches=8, templates=3, channels=3, pooling="max")
    >>> found.universality.universal, found.depth.efficiency, found.ranks["even-odd"].lower
    (True, 'incomplete', 81)
    """
    effort = Effort.read(max_side, seed)
    if is_model(net):
        result = _analysis_of_model(told_model(net, keys), effort)
    else:
        result = overview.analyze(build(read_network(net, keys)), effort)
    if html is not None:
        from expressive.views.report import report

        write_file(html, report(result, effort))
    return certified(result, certificate)


def _analysis_of_model(model: Model, effort: Effort) -> overview.Analysis:
    if model.enclosure:
        found = answers.enclosed_analysis(model.enclosure, effort)
    else:
        net, up_to_factor = model_network(model)
        found = overview.analyze(build(net), effort)
        found = analysis_of_model(found, max(model.network.channels)) if up_to_factor else found
    ranks = {name: answers.with_own_weights(each, model, 0, effort) for name, each in found.ranks.items()}
    return answers.ModelAnalysis(found.network, found.universality, found.depth, ranks, model)


@question(Topic.OVERVIEW, "compare --patches 8 --templates 3 --channels 3")
def compare(
    net: NetworkSource | None = None, *, max_side: int = 4096, seed: int = 0, **keys: Unpack[Keys]
) -> expressive.Comparison:
    """Analyze one design three times: linear with product, ReLU with max, and ReLU with average pooling.

    `analyses` has the result of `analyze` for each of the three.

    >>> found = compare(patches=8, templates=3, channels=3).analyses
    >>> [analysis.universality.universal for analysis in found.values()]
    [True, True, False]
    """
    skips_layers = "none" in map(keyword, listed(keys.get("pooling")) or ())
    if keys.get("activation") is not None or (keys.get("pooling") is not None and not skips_layers):
        raise ExpressiveError(
            "compare sets the activation and the pooling itself. Leave them out, or ask `analyze`."
        )
    if keyword(keys.get("kind")) == "attention":
        raise ExpressiveError(_NO_POOLING.format("an attention network"))
    if is_model(net):
        described, up_to_factor = model_network(told_model(net, keys))
    else:
        described, up_to_factor = _with_some_pooling(net, keys), False
    if not has_pooling_to_vary(described):
        title = "this layer list" if described.tables else described.architecture.title
        raise ExpressiveError(_NO_POOLING.format(title))
    found = overview.compare(described, Effort.read(max_side, seed))
    if up_to_factor:
        return overview.Comparison({name: analysis_of_model(each) for name, each in found.analyses.items()})
    return found


def _with_some_pooling(net: object, keys: Mapping[str, object]) -> Network:
    """Only a description that needs a pooling gets one. In a layer list it would make every table pool."""
    try:
        return read_network(net, keys)
    except ExpressiveError:
        return read_network(net, keys, defaults={"pooling": "product"})


def _latex(result: expressive.Decomposition) -> str:
    if result.expression:
        raise ExpressiveError("--latex prints only the decomposition. Leave out --entry and --score.")
    return result.latex


@question(
    Topic.OVERVIEW,
    "show --patches 4 --templates 2 --channels 2 --pooling max --entry 0,1,1,0",
    entry="Also write this entry: a template for each patch.",
    score="Also write the score in the functions f_d.",
    latex="Print only the formulas, as LaTeX.",
    printed=lambda result, latex, as_json, **flags: _latex(result) if latex and not as_json else result,
)
def decompose(
    net: NetworkSource | None = None,
    weights: WeightsSource | None = None,
    *,
    entry: Sequence[int] | str | None = None,
    score: bool = False,
    output: int = 0,
    **keys: Unpack[Keys],
) -> expressive.Decomposition:
    """Show how the network merges its patches, and the formula of its scores (a tensor decomposition).

    The result also gives entries, tensors and matricizations.

    `entry` (a template for each patch) and `score` add that expression to what is shown.

    >>> shallow = decompose(patches=2, templates=2, channels=1, pooling="product")
    >>> shallow.entry([0, 1])
    v_0*w_0_0_0_0*w_0_1_0_1
    >>> shallow.grid_tensor({"layers": [[[[1, 2]], [[3, 4]]]], "output": [1]}).tolist()
    [[3, 4], [6, 8]]
    """
    from expressive.analysis import decomposition

    grid = on_grid(net, keys)
    graph, given = score_and_weights(grid.source, grid.keys, weights, output)
    result = decomposition.decompose(graph, given)
    lines = []
    if entry is not None:
        lines.append(f"A[{str(entry).strip('[]')}] = {result.entry(entry)}")
    if score:
        lines.append(f"h(x) = {result.score()}")
    return replace(result, expression="\n\n".join(lines) or None)


@question(
    Topic.OVERVIEW,
    'operator --pooling max --activation "max(z, z/10)"',
    pooling="A name, or an expression in a and b.",
    activation="A name, or an expression in z. Default: linear for product, else relu.",
)
def operator(pooling: Operation, activation: Operation | None = None) -> expressive.OperatorLaws:
    """Decide whether an activation s with a pooling P is associative and commutative.

    The operator is g(a, b) = P(s(a), s(b)). A law that fails comes with numbers that break it.

    As in a network, the activation is linear for product pooling and else ReLU, unless it is given.

    >>> operator("max", "max(z, z/10)").associative
    False
    """
    from expressive.analysis.operator import operator_laws

    with at("pooling"):
        pool = operators.pooling(pooling)
    with at("activation"):
        given = default_activation([pool]) if activation is None else operators.activation(activation)
    return operator_laws(given, pool)
