"""What `analyze`, `compare`, `show` and `operator` print."""

from __future__ import annotations

from typing import TYPE_CHECKING

from expressive.checker.exact import digits
from expressive.checker.graph.graph import Graph
from expressive.views.summaries.depth import (
    ABOUT_TEMPLATES,
    depth_rows,
    hard_weights,
    long_depth_bits,
    rivals_note,
)
from expressive.views.summaries.functions import universal_and_own_row
from expressive.views.summaries.models import cautions, scope
from expressive.views.summaries.ranks import long_witness_bits, ranks_notes, ranks_rows, weights_of
from expressive.views.summary import Row, Summary, in_columns
from expressive.views.words import (
    ANSWERS,
    RANK_OF_A_PARTITION,
    between,
    brief,
    configuration,
    counted,
    headline,
)

if TYPE_CHECKING:
    from expressive.analysis.decomposition import Decomposition
    from expressive.analysis.operator import OperatorLaws
    from expressive.analysis.overview import Analysis, Comparison
    from expressive.interop.answers import ModelAnalysis

_MOST_VERTICES_DRAWN = 40
_VERDICTS = {
    "complete": "Complete means yes for almost all weights.",
    "incomplete": "Incomplete means yes for some weights, but no in a region of positive volume.",
    "none": "None means no, for all weights.",
}
_SIDES_OF_LAWS = {
    "associative": ("g(g({0}, {1}), {2})", "g({0}, g({1}, {2}))"),
    "commutative": ("g({0}, {1})", "g({1}, {0})"),
}


def of_analysis(result: Analysis) -> Summary:
    return _analysis(result, headline(result.network), ABOUT_TEMPLATES)


def of_model_analysis(result: ModelAnalysis) -> Summary:
    model = result.model
    title = f"The architecture of {model.label}. {headline(result.network)}"
    trained = "They say nothing of its trained weights."
    if result.uses_own_weights:
        trained = "A lower bound on a rank comes from its trained weights, so the certificate leaves it out."
    about = [scope(model), trained, *cautions(model)]
    return _analysis(result, title, " ".join([*about, "`expressive model` tells how it was read."]))


def _analysis(result: Analysis, title: str, about: str) -> Summary:
    """The answers without their evidence, so that they fit on a screen. `about` says what they cover."""
    rows = [
        universal_and_own_row(result.universality),
        *depth_rows(result.depth, evidence=False),
        *ranks_rows(result.ranks),
    ]
    if result.network.outputs > 1:
        about += " Depth and ranks are about any one score alone."
    limits = ranks_notes(result.ranks.values(), long_depth_bits(result.depth))
    return Summary(title, rows, [" ".join([RANK_OF_A_PARTITION, about, *limits])])


def of_comparison(result: Comparison) -> Summary:
    analyses = list(result.analyses.values())
    columns = [_column(analysis) for analysis in analyses]
    table = [[label, *(column[label] for column in columns)] for label in columns[0]]
    rivals = [analysis.depth.rival for analysis in analyses if analysis.depth.rival]
    ranks = [rank for analysis in analyses for rank in analysis.ranks.values()]
    notes = [
        f"Every entry is proved, and a range holds the true value. {ABOUT_TEMPLATES}",
        rivals_note(rivals, "column"),
        _depth_terms(analyses),
        f"{RANK_OF_A_PARTITION} No allowed weights give more than is shown.",
        *ranks_notes(ranks, max(long_depth_bits(analysis.depth) for analysis in analyses)),
    ]
    rows = [Row("Universal", detail=_which_are_universal(result), point=True)]
    return Summary(headline(analyses[0].network, operators=False), rows, notes, in_columns(table))


def _depth_terms(analyses: list[Analysis]) -> str:
    """What depth efficiency is, and what the verdicts in the table mean."""
    shown = {verdict for each in analyses for verdict in (each.depth.efficiency, each.depth.at_this_size)}
    question = (
        "Depth efficiency asks if the rival's channels must outgrow every polynomial in the number of "
        "patches or, at this size, the network's own channels."
    )
    return " ".join([question, *(meaning for verdict, meaning in _VERDICTS.items() if verdict in shown)])


def _which_are_universal(result: Comparison) -> str:
    """Which configurations compute every function."""
    verdicts = {
        True: "With enough channels, it computes every function (it is universal) as {}.",
        False: "No number of channels lets it compute every function as {}.",
        None: "It is not known whether it can compute every function as {}.",
    }
    names: dict[bool | None, list[str]] = {answer: [] for answer in verdicts}
    for analysis in result.analyses.values():
        names[analysis.universality.universal].append(configuration(analysis.network))
    return " ".join(verdicts[answer].format(", or as ".join(each)) for answer, each in names.items() if each)


def _heading(analysis: Analysis) -> str:
    return configuration(analysis.network).replace(" with", ",").removesuffix(" pooling")


def _column(analysis: Analysis) -> dict[str, str]:
    """The cell for each label. A space tells the second "for" from the first."""
    depth = analysis.depth
    channels = depth.shallow_channels
    needed = "no number suffices" if isinstance(channels, str) else f"at least {brief(channels)}"
    ranks = {
        f"Rank, {name}": _marked(_bracket(rank.lower, rank.upper), long_witness_bits(rank))
        for name, rank in analysis.ranks.items()
    }
    return {
        "": _heading(analysis),
        "Universal": ANSWERS[analysis.universality.universal],
        "Depth efficiency": depth.efficiency,
        "  at this size": depth.at_this_size or "no verdict",
        "Rival's channels": _marked(needed, long_depth_bits(depth)),
        "  for": hard_weights(depth),
        **ranks,
        "  for ": weights_of(analysis.ranks["even-odd"]),
    }


def _bracket(lower: int, upper: int) -> str:
    return brief(lower) if lower == upper else between(lower, upper)


def _marked(cell: str, long_bits: int) -> str:
    return f"{cell} (long weights)" if long_bits else cell


def of_decomposition(result: Decomposition) -> Summary:
    from expressive.symbolic.chains import MOST_STEPS
    from expressive.symbolic.notation import LAYER_BY_LAYER

    graph, weights = result.graph, counted(result.parameters, "weight")
    if result.network.score:
        weights += ", with those of all the scores"
    point = f"The formulas below give its scores ({result.form}). It has {weights}."
    rows = [Row("Form", detail=point, point=True)]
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
    laws = " and not ".join(law for law in _SIDES_OF_LAWS if law in result.violations)
    point = "It is associative and commutative, so the order in which g merges values does not matter."
    if laws:
        point = f"It is not {laws}, so the order in which g merges values can matter."
    rows = [Row("Laws", detail=point, point=True)]
    for law, sides in _SIDES_OF_LAWS.items():
        if found := result.violations.get(law):
            left, right = (side.format(*map(digits, found.numbers)) for side in sides)
            numbers = f"{left} = {digits(found.left)}, but {right} = {digits(found.right)}"
            rows.append(Row(law.capitalize(), "no", numbers))
        else:
            rows.append(Row(law.capitalize(), "yes", "for all real numbers, as the solver z3 proves"))
    properties = {"Activation": result.activation_properties, "Pooling": result.pooling_properties}
    for label, names in properties.items():
        listed = ", ".join(names).replace("_", " ")
        rows.append(Row(label, detail=listed or "no property that a theorem uses"))
    note = "The tensor form needs both laws. Without them, a network is evaluated window by window."
    operators = f"the activation s = {result.activation} and the pooling P = {result.pooling}"
    return Summary(f"g(a, b) = P(s(a), s(b)), with {operators}", rows, [note] if result.violations else [])
