"""The evidence of version 2, for each rule whose fields have changed."""

from math import lcm

from expressive.analysis.migration.tables import Rewrite, Table
from expressive.checker.counts import input_count
from expressive.checker.description.description import Description
from expressive.checker.errors import require
from expressive.checker.exact import digits, read_number
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import require_below
from expressive.checker.meter import spend
from expressive.checker.wiring.nodes import PADDING

# The rules that compute a matrix.


def _minor(network: Table, old: Table) -> list[Table]:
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
    wide = net.at_widths(channels).replace(outputs=input_count(net.templates, net.size))
    matrix = {"kind": "all_scores", "network": wide.describe(), "weights": old["weights"]}
    return [{"rule": "minor", "matrix": matrix, "arithmetic": _modulo(old)}]


def _kronecker(network: Table, old: Table) -> list[Table]:
    """A patch whose input was -1 took each of the first few templates."""
    require(1 <= old["letters"] <= Description(**network).templates, "the number of letters is out of range")
    free = [patch for patch, template in enumerate(old["inputs"]) if template == -1]
    spend(len(free) * old["letters"])
    settings = [[template] for template in range(old["letters"])]
    inputs = {
        "background": [0 if template == -1 else template for template in old["inputs"]],
        "variables": [[[patch], settings] for patch in free],
    }
    way = {"rule": "tiles", "inputs": inputs, "combined_as": "factors"}
    return [way | _kept(old, "weights", "rows", "prime")]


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


# Cuts and routings numbered the vertices of a tree, and not its sites.


def _cut(network: Table, old: Table) -> list[Table]:
    split = old["split"]
    if split:
        split = {key: _sites(network, split[key]) for key in ("tops", "second_cut")}
    return [{"rule": "cut", "rows": old["rows"], "vertices": _sites(network, old["nodes"]), "split": split}]


def _routing(network: Table, old: Table) -> list[Table]:
    if "turns" in old:
        blocks = [_block(network, block) for block in old["blocks"]]
        plan = {"kind": "turns", "turns": old["turns"], "lifts": old["lifts"], "blocks": blocks}
    else:
        plan = {"kind": "diagonal", "layer": old["layer"], "size": old["size"]}
    return [{"rule": "routing", "rows": old["rows"], "plan": plan}]


def _block(network: Table, old: Table) -> Table:
    copy = {"network": old["network"], "evidence": _minor(old["network"], old["minor"])}
    return {"copy": copy, "tops": _sites(network, old["tops"])}


def _sites(network: Table, numbers: tuple[int, ...]) -> list[int]:
    vertices = build(Description(**network)).tree.vertices
    return list(vertices[require_below(numbers, len(vertices), "a vertex")].tolist())


# There was a rule for each closed form, and two for dimensions.


def _closed_form(old: Table, theorem: str, shift: int = 0) -> list[Table]:
    return [{"rule": "closed_form", "rows": old["rows"], "theorem": theorem, "shift": shift}]


def _gram(network: Table, old: Table) -> list[Table]:
    """Terms of a degree below the `split` were counted on the far side. The split 0 counted templates."""
    split = int(read_number(old["split"]))
    if split == 0:
        return _closed_form(old, "template_counts")
    degree = (3 ** len(network["channels"]) - 1) // 2  # That of the score, in the Gram matrix.
    return _closed_form(old, "real_gram" if old["real"] else "gram", split - 1 - degree // 2)


# Families and boxes.

_CORNERS = ("rule", "lower", "upper")


def _family(network: Table, old: Table) -> list[Table]:
    """The rule works out forms and layers itself. Only the weights of tests are left as evidence."""
    tests = None
    if "steps" in old or "start" in old:
        tests = {key: value for key, value in old.items() if key != "rule"}
        tests["kind"] = "in_windows" if "steps" in old else "in_sequence"
    return [{"rule": "family", "tests": tests}]


def _box(network: Table, old: Table) -> list[Table]:
    if old["shape"] != "listed":
        return [old]
    listed = {key: value for key, value in old.items() if key not in (*_CORNERS, "shape")}
    return [{key: old[key] for key in _CORNERS} | {"shape": listed | {"kind": "listed"}}]


# There were two rules for a lookup whose poolings are gates.


def _by_gates(network: Table, old: Table) -> list[Table]:
    return [{"rule": "lookup", "steps": None}]


def _collision(network: Table, old: Table) -> list[Table]:
    """It is a relation between two inputs."""
    return [{"rule": "relation", "inputs": [old["first"], old["second"]], "coefficients": [1, -1]}]


def _decoding(network: Table, old: Table) -> list[Table]:
    """The position of the named layer that reads the most."""
    chain = build(Description(**network)).chain
    [index] = require_below((old["layer"],), len(chain), "a layer").tolist()
    layer = chain[index]
    sites_read = (layer.linear.taps[layer.members] != PADDING).sum(axis=1)
    return [{"rule": "recovery", "position": int(layer.members[sites_read.argmax()])}]


REWRITES: dict[str, Rewrite] = {
    "minor": _minor,
    "ball_minor": _minor,
    "spanning": _spanning,
    "kronecker": _kronecker,
    "span": _span,
    "cut": _cut,
    "routing": _routing,
    "gram": _gram,
    "queries": lambda network, old: _closed_form(old, "queries"),
    "multisets": lambda network, old: _closed_form(old, "multisets"),
    "scaling": lambda network, old: [{"rule": "dimension", "grouping": None}],
    "polynomials": lambda network, old: [{"rule": "dimension", "grouping": old["grouping"]}],
    "growth": _family,
    "coupling": _family,
    "collapse": _family,
    "box": _box,
    "collision": _collision,
    "table": _by_gates,
    "indicators": _by_gates,
    "decoding": _decoding,
}
