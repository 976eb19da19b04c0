"""Evidence of version 2 for cuts and routings. It numbered the vertices of a tree, and not its sites."""

from expressive.analysis.migration.of_matrices import minor
from expressive.analysis.migration.tables import Rewrite, Table
from expressive.checker.description.description import Description
from expressive.checker.graph.graph import build
from expressive.checker.graph.partition import require_below


def _cut(network: Table, old: Table) -> list[Table]:
    split = old["split"] and {key: _sites(network, old["split"][key]) for key in ("tops", "second_cut")}
    return [{"rule": "cut", "rows": old["rows"], "vertices": _sites(network, old["nodes"]), "split": split}]


def _routing(network: Table, old: Table) -> list[Table]:
    if "turns" in old:
        blocks = [_block(network, block) for block in old["blocks"]]
        plan = {"kind": "turns", "turns": old["turns"], "lifts": old["lifts"], "blocks": blocks}
    else:
        plan = {"kind": "diagonal", "layer": old["layer"], "size": old["size"]}
    return [{"rule": "routing", "rows": old["rows"], "plan": plan}]


def _block(network: Table, old: Table) -> Table:
    copy = {"network": old["network"], "evidence": minor(old["network"], old["minor"])}
    return {"copy": copy, "tops": _sites(network, old["tops"])}


def _sites(network: Table, numbers: tuple[int, ...]) -> list[int]:
    vertices = build(Description(**network)).tree.vertices
    return list(vertices[require_below(numbers, len(vertices), "a vertex")].tolist())


REWRITES: dict[str, Rewrite] = {"cut": _cut, "routing": _routing}
