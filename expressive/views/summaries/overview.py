"""What `analyze`, `compare`, `show` and `operator` print."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from expressive.checker.exact import digits
from expressive.checker.graph.graph import Graph
from expressive.views.summaries.depth import depth_rows, rivals_note
from expressive.views.summaries.functions import universality_rows
from expressive.views.summaries.models import cautions, scope
from expressive.views.summaries.ranks import long_witness_bits, rank_row, weights_of
from expressive.views.summary import Row, Summary, in_columns
from expressive.views.words import (
    ANSWERS,
    QUANTIFIERS,
    amount,
    between,
    configuration,
    counted,
    headline,
    long_weights,
)

if TYPE_CHECKING:
    from expressive.analysis.decomposition import Decomposition
    from expressive.analysis.operator import OperatorLaws
    from expressive.analysis.overview import Analysis, Comparison
    from expressive.interop.answers import ModelAnalysis

_MOST_VERTICES_DRAWN = 40
_SIDES_OF_LAWS = {
    "associative": ("g(g({0}, {1}), {2})", "g({0}, g({1}, {2}))"),
    "commutative": ("g({0}, {1})", "g({1}, {0})"),
}


def of_analysis(result: Analysis) -> Summary:
    rows = universality_rows(result.universality) + depth_rows(result.depth)
    rows += [rank_row(rank, name) for name, rank in result.ranks.items()]
    outputs = result.network.outputs
    note = f"Universality is about all {outputs:,} scores together. The rest is about any one alone."
    return Summary(headline(result.network), rows, [note] if outputs > 1 else [])


def of_model_analysis(result: ModelAnalysis) -> Summary:
    summary, model = of_analysis(result), result.model
    notes = [f"{scope(model)} They say nothing of its trained weights.", *cautions(model), *summary.notes]
    return replace(summary, title=f"The architecture of {model.label}. {summary.title}", notes=notes)


def of_comparison(result: Comparison) -> Summary:
    analyses = list(result.analyses.values())
    columns = [_column(analysis) for analysis in analyses]
    table = [[label, *(column[label] for column in columns)] for label in columns[0]]
    rivals = [analysis.depth.rival for analysis in analyses if analysis.depth.rival]
    notes = [
        "Universality is on the template grid. Every entry is proved; a range is a proved bracket.",
        rivals_note(rivals, "column"),
    ]
    if longest := max(long_witness_bits(rank) for analysis in analyses for rank in analysis.ranks.values()):
        notes.append(f"{long_weights(longest)}.")
    return Summary(headline(analyses[0].network, operators=False), notes=notes, listing=in_columns(table))


def _column(analysis: Analysis) -> dict[str, str]:
    """The cell for each label. A space tells the second "for" from the first."""
    depth = analysis.depth
    channels = depth.shallow_channels
    label = "Shallow channels" if depth.rival and depth.rival.kind == "conv" else "Rival's channels"
    ranks = {
        f"Rank, {name}": between(rank.lower, rank.upper)
        + (" (LONG WEIGHTS)" if long_witness_bits(rank) else "")
        for name, rank in analysis.ranks.items()
    }
    return {
        "": configuration(analysis.network).replace(" with", ",").removesuffix(" pooling"),
        "Universal": ANSWERS[analysis.universality.universal],
        "Depth efficiency": depth.efficiency,
        "  at this size": depth.at_this_size or "no verdict",
        label: "no number suffices" if isinstance(channels, str) else f"at least {amount(channels)}",
        "  for": QUANTIFIERS[depth.of],
        **ranks,
        "  for ": weights_of(analysis.ranks["even-odd"]),
    }


def of_decomposition(result: Decomposition) -> Summary:
    from expressive.symbolic.chains import MOST_STEPS
    from expressive.symbolic.notation import LAYER_BY_LAYER

    graph, weights = result.graph, amount(result.parameters)
    if result.network.score:
        weights += ", with those of all the scores"
    rows = [Row("Form", detail=result.form), Row("Weights", detail=weights)]
    if graph.is_chain:
        for layer in graph.chain[:MOST_STEPS]:
            positions = f"{counted(layer.linear.size, 'position')} pooled to {layer.top.size:,}"
            sizes = f"{counted(layer.channels, 'channel')}, {positions}"
            rows.append(Row(f"Layer {layer.index}", detail=sizes))
    elif result.form == LAYER_BY_LAYER:
        rows += [_step_row(graph, step) for step in range(len(result.formulas))]
    is_drawn = graph.is_tree and len(graph.tree.vertices) <= _MOST_VERTICES_DRAWN
    parts = [_drawn_tree(graph) if is_drawn else None, result.text, result.expression]
    return Summary(headline(result.network), rows, result.notes, "\n\n".join(filter(None, parts)))


def _step_row(graph: Graph, step: int) -> Row:
    node = graph.nodes[step]
    part = {0: "the patches", len(graph.nodes) - 1: "the scores"}.get(step, f"layer {node.layer}")
    sizes = f"{counted(node.size, 'position')}, {counted(node.channels, 'channel')}"
    return Row(f"h[{step}]", detail=f"{part}: {sizes}")


def _drawn_tree(graph: Graph) -> str:
    def lines(site: int, branch: str, indent: str) -> list[str]:
        """A subtree. Its first line starts with `branch`, and the others with `indent`."""
        if site < graph.size:
            return [f"{branch}patch {site}"]
        node, children = graph.node_at(site), graph.tree.children[site]
        label = f"{branch}layer {node.layer}, {counted(node.channels, 'channel')}"
        if max(children) < graph.size:
            return [f"{label}: patches {', '.join(map(str, children))}"]
        drawn = [label]
        for child in children[:-1]:
            drawn += lines(child, f"{indent}|-- ", f"{indent}|   ")
        return drawn + lines(children[-1], f"{indent}`-- ", f"{indent}    ")

    return "\n".join(lines(graph.tree.root, "", ""))


def of_operator(result: OperatorLaws) -> Summary:
    rows = []
    for law, sides in _SIDES_OF_LAWS.items():
        if found := result.violations.get(law):
            left, right = (side.format(*map(digits, found.numbers)) for side in sides)
            numbers = f"{left} = {digits(found.left)}, but {right} = {digits(found.right)}"
            rows.append(Row(law.capitalize(), "no", numbers))
        else:
            rows.append(Row(law.capitalize(), "yes", "for all real numbers, by z3"))
    properties = {"Activation": result.activation_properties, "Pooling": result.pooling_properties}
    for label, names in properties.items():
        listed = ", ".join(names).replace("_", " ")
        rows.append(Row(label, detail=listed or "no property that a theorem uses"))
    note = "The tensor form needs both laws. Without them, a network is evaluated window by window."
    operators = f"the activation {result.activation} and the pooling {result.pooling}"
    return Summary(f"g(a, b) = P(s(a), s(b)), with {operators}", rows, [note] if result.violations else [])
