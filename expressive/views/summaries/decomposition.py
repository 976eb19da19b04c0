"""A decomposition as a drawn tree and formulas."""

from expressive.analysis.decomposition import Decomposition
from expressive.checker.legacy.old_chain import Chain
from expressive.symbolic.kind_formulas import LEGENDS, MOST_LAYERS
from expressive.symbolic.node_formulas import LEGEND, MOST_NODES
from expressive.views.summary import Row, Summary
from expressive.views.words import amount, counted, headline

_MOST_NODES = 40
_MOST_LAYERS = 24

_LEGEND = (
    "w[layer, position, out, in] and v[in] are the weights; shared ones have no position. "
    "f[i, d] is feature d of patch i. "
    "phi is a channel before pooling, psi one after it, and A the grid tensor."
)


def summarize(result: Decomposition) -> Summary:
    graph = result.graph
    weights = amount(result.parameters) + ", with those of all the scores" * bool(result.network.score)
    rows = [Row("Form", detail=result.form), Row("Weights", detail=weights)]
    if result.form in LEGENDS:
        return _of_own_equations(result, rows)
    if not isinstance(graph, Chain):
        return _of_any_graph(result, rows)
    for mix, pool in graph.layers[:_MOST_LAYERS]:
        positions = f"{counted(len(mix.taps), 'position')} pooled to {len(pool.divisors):,}"
        rows.append(Row(f"Layer {mix.layer}", detail=f"{counted(mix.channels, 'channel')}, {positions}"))
    drawn = [_drawing(graph)] if graph.is_tree and len(graph.widths) <= _MOST_NODES else []
    notes = [_LEGEND]
    if "W(" in result.text:
        notes.append("W(l, n) is the n-th window of layer l.")
    if "tap(" in result.text:
        notes.append("tap(l, j, t) is the t-th input of position j. Padding is zero.")
    if max(len(graph.layers), len(result.tree) if graph.net.tree else 0) > _MOST_LAYERS:
        notes.append(f"Only the first {_MOST_LAYERS} steps are written out. The others have the same form.")
    listing = "\n\n".join([*drawn, result.text, *filter(None, [result.expression])])
    return Summary(headline(result.network), tuple(rows), tuple(notes), listing)


def _of_own_equations(result: Decomposition, rows: list[Row]) -> Summary:
    net, notes = result.network, [LEGENDS[result.form]]
    if net.kind != "conv" and len(net.layers) > MOST_LAYERS:
        notes.append(f"Only the first {MOST_LAYERS} layers are written out. The others have the same form.")
    listing = "\n\n".join(filter(None, [result.text, result.expression]))
    return Summary(headline(net), tuple(rows), tuple(notes), listing)


def _of_any_graph(result: Decomposition, rows: list[Row]) -> Summary:
    nodes = result.graph.nodes
    for place, node in enumerate(nodes[:MOST_NODES]):
        part = "the patches" if not place else "the scores" if node is nodes[-1] else f"layer {node.layer}"
        sizes = f"{counted(node.size, 'position')}, {counted(node.channels, 'channel')}"
        rows.append(Row(f"h[{place}]", detail=f"{part}: {sizes}"))
    notes = [LEGEND]
    if len(nodes) > MOST_NODES:
        notes.append(f"Only the first {MOST_NODES} of {len(nodes):,} steps are written out.")
    listing = "\n\n".join(filter(None, [result.text, result.expression]))
    return Summary(headline(result.network), tuple(rows), tuple(notes), listing)


def _drawing(graph: Chain) -> str:
    lines, pending = [], [(graph.root, "", "")]
    while pending:
        node, branch, trunk = pending.pop()
        children = graph.children[node]
        if node < graph.size:
            lines.append(f"{branch}patch {node}")
            continue
        label = f"{branch}layer {graph.node_layers[node]}, {counted(int(graph.widths[node]), 'channel')}"
        if max(children) < graph.size:
            lines.append(f"{label}: patches {', '.join(map(str, children))}")
            continue
        lines.append(label)
        pending.append((children[-1], f"{trunk}`-- ", f"{trunk}    "))
        pending += [(child, f"{trunk}|-- ", f"{trunk}|   ") for child in children[-2::-1]]
    return "\n".join(lines)
