"""Evidence of version 2 for the rules that compute a matrix."""

from math import lcm

from expressive.analysis.migration.tables import Rewrite, Table
from expressive.checker.description.description import Description
from expressive.checker.exact import digits
from expressive.checker.graph.graph import Graph, build


def minor(network: Table, old: Table) -> list[Table]:
    """A minor without lines said nothing."""
    if old["of"] == "derivatives":
        matrix = _kept(old, "weights", "features", "scores") | {"varied": old["columns"]}
    else:
        matrix = _kept(old, "weights", "row_inputs", "column_inputs") | {"rows": sorted(old["rows"])}
    if old["of"] == "templates":
        matrix["templates"] = {"block": old["block"], "values": old["templates"]}
    if [] in (matrix.get("varied"), matrix.get("row_inputs")):
        return []
    arithmetic = {"kind": "balls", "bits": old["bits"]} if old.get("rule") == "ball_minor" else _modulo(old)
    return [{"rule": "minor", "matrix": {"kind": old["of"]} | matrix, "arithmetic": arithmetic}]


def _spanning(network: Table, old: Table) -> list[Table]:
    if old["weights"] is None:
        return [{"rule": "minor", "matrix": {"kind": "positive_score"}, "arithmetic": None}]
    net = Description(**network)
    channels = old["channels"] or lcm(*(layer.groups for layer in net.layers))
    wide = net.at_widths(channels).replace(outputs=net.templates ** min(net.size, 64))
    matrix = {"kind": "all_scores", "network": wide.describe(), "weights": old["weights"]}
    return [{"rule": "minor", "matrix": matrix, "arithmetic": _modulo(old)}]


def _kronecker(network: Table, old: Table) -> list[Table]:
    return [_kept(old, "rule", "weights", "rows", "prime", "inputs", "letters")]


def _span(network: Table, old: Table) -> list[Table]:
    graph = build(Description(**network))
    rows = set(old["rows"])
    sides = {"rows": rows, "columns": set(range(graph.size)) - rows}
    rank = min(_lines_left(graph, old, side, patches) for side, patches in sides.items())
    return [_kept(old, "rule", "weights", "rows", "root") | {"blocks": old["nodes"], "rank": digits(rank)}]


def _lines_left(graph: Graph, old: Table, side: str, patches: set[int]) -> int:
    """How many rows or columns a span keeps, counted in the order in which the rule reduces the blocks."""
    reductions = [old["root"], *reversed(old["nodes"] or [])]

    def reduced(lines: int) -> int:
        return lines - len({relation["target"] for relation in reductions.pop()[side]})

    if old["nodes"] is None:
        return reduced(graph.templates ** len(patches))
    lines = {patch: graph.templates if patch in patches else 1 for patch in range(graph.size)}
    for vertex, (first, *others) in graph.tree.children.items():
        lines[vertex] = reduced(lines.pop(first))
        for place, child in enumerate(others):
            member = reduced(lines.pop(child))
            lines[vertex] = member * (reduced(lines[vertex]) if place else lines[vertex])
    return reduced(lines[graph.tree.root])


def _modulo(old: Table) -> Table:
    return {"kind": "modulo", "prime": old["prime"]}


def _kept(old: Table, *keys: str) -> Table:
    return {key: old[key] for key in keys}


REWRITES: dict[str, Rewrite] = {
    "minor": minor,
    "ball_minor": minor,
    "spanning": _spanning,
    "kronecker": _kronecker,
    "span": _span,
}
