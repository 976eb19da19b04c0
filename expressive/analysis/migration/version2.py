"""Certificates of version 2, rewritten as version 3."""

from expressive.analysis.migration import of_rules, of_sizes
from expressive.analysis.migration.tables import Rewrite, Table
from expressive.checker.certificate import VERSION
from expressive.checker.description.description import Description
from expressive.checker.errors import ExpressiveError
from expressive.checker.exact import read_number
from expressive.checker.graph.graph import build
from expressive.checker.rules.limit import limit_network
from expressive.checker.statements.realizes import narrowed


class Current(Table):
    """An item of evidence that is in today's format already."""


def translated(old: Table) -> Table:
    network = old["network"]
    return {
        "format": old["format"],
        "version": VERSION,
        "network": network,
        "statement": _statement(network, old["statement"], old["evidence"]),
        "evidence": translated_evidence(network, old["evidence"]) + _from_statement(old["statement"]),
    }


# Evidence.


def _facts(network: Table, evidence: list[Table]) -> Table:
    return {"network": network, "evidence": translated_evidence(network, evidence)}


def translated_evidence(network: Table, old: list[Table]) -> list[Table]:
    """The rules `narrow` and `embedding` are left out here, since their statements now hold that evidence."""
    kept = [item for item in old if isinstance(item, Current) or item["rule"] not in ("narrow", "embedding")]
    return [new for item in kept for new in _items(network, item)]


def _items(network: Table, old: Table) -> list[Table]:
    if isinstance(old, Current):
        return [old]
    if "rows" in old:
        old = old | {"rows": sorted(old["rows"])}
    return _REWRITES[old["rule"]](network, old) if old["rule"] in _REWRITES else [old]


def _activated(network: Table, old: Table) -> list[Table]:
    before = {key: value for key, value in network.items() if key != "output_activation"}
    return [{"rule": "activated", "rows": old["rows"], "before": _facts(before, old["evidence"])}]


def _limit(network: Table, old: Table) -> list[Table]:
    limit = limit_network(build(Description(**network)), old["activations"]).describe()
    return [{"rule": "limit", "limit": _facts(limit, old["evidence"]), "scales": old["scales"]}]


def _restriction(network: Table, old: Table) -> list[Table]:
    return [_embed(_facts(old["network"], old["evidence"]), old["places"], old["patches"], old["rows"])]


def _embed(inner: Table, places: object, patches: object = None, rows: object = None) -> Table:
    return {"rule": "embed", "inner": inner, "places": places, "patches": patches, "rows": rows}


# The rules whose evidence has changed.
_REWRITES: dict[str, Rewrite] = {
    **of_rules.REWRITES,
    "activated": _activated,
    "limit": _limit,
    "restriction": _restriction,
}


def _from_statement(old: Table) -> list[Table]:
    """The map of a containment was part of the statement, and is now evidence."""
    if old["kind"] == "conjunction":
        return [item for part in old["parts"] for item in _from_statement(part)]
    if old["kind"] == "contains" and old["contains"] is True and old["map"] is not None:
        return [_embed(_facts(old["other"], []), old["map"])]
    return []


# Statements.


def _statement(network: Table, old: Table, evidence: list[Table]) -> Table:
    rows = sorted(old["rows"]) if old.get("rows") is not None else None
    _require_quantifier(network, old)
    match old["kind"]:
        case "conjunction":
            return _all_of(*(_part(network, part, evidence) for part in old["parts"]))
        case "one_score" | "other_network":
            return _all_of(_part(network, old, evidence))
        case "rank" | "real_rank" as kind:
            return _bound(old, kind="rank", rows=rows, weights=old.get("weights"), real=kind == "real_rank")
        case "rank_box":
            return _bound(old, kind="rank_in_a_box", rows=rows, patches=old["patches"])
        case "template_rank":
            templates = {"block": old["block"], "values": old["templates"]}
            return _bound(
                old, kind="rank_on_templates", rows=rows, weights=old["weights"], templates=templates
            )
        case "tensor_rank":
            witnesses = {"minor": old["submatrix"], "relations": old["relations"]}
            return _bound(old, kind="rank_of_tensor", tensor=old["tensor"], rows=rows, **witnesses)
        case "dimension" | "real_dimension" as kind:
            return _bound(old, kind="dimension", real=kind == "real_dimension")
        case "walk_index":
            return _bound(_exactly(old["walks"]), kind="walk_index", rows=rows)
        case "sizes":
            parts = [_bound(_exactly(old["parameters"]), kind="parameters")]
            if old["mincut"] is not None:
                parts.append(_bound(_exactly(old["mincut"]), kind="least_cut", rows=rows))
            return _together(parts)
        case "shallow_box":
            return _shallow_box(old, evidence)
        case "universality":
            return _universality(old)
        case "realization":
            is_realized = old["weights"] is not None
            return _realizes(_tensor(old), is_realized, "own" if is_realized else "any")
        case "widths":
            return _widths(network, old, evidence)
        case "contains":
            other = _facts(old["other"], old["other_evidence"])
            return _realizes(
                {"kind": "network", "other": other, "weights": old["weights"]}, old["contains"], "own"
            )
        case "depth":
            return _depth(network, old, evidence) | {"rows": rows}
        case "all_sizes":
            return of_sizes.all_sizes(old)
    return old


def _require_quantifier(network: Table, old: Table) -> None:
    """The checker chooses the quantifier itself. One that said more than it can must not pass unseen."""
    if old.get("of") == "almost-all" and not build(Description(**network)).is_polynomial:
        raise ExpressiveError("only a polynomial network has a rank for almost all weights.")


def _part(network: Table, old: Table, evidence: list[Table]) -> Table:
    if old["kind"] not in ("one_score", "other_network"):
        return {"facts": None, "statement": _statement(network, old, evidence)}
    other = old["network"] if old["kind"] == "other_network" else network | {"outputs": 1}
    whole = translated(old | {"format": None, "network": other})
    return {"facts": {"network": other, "evidence": whole["evidence"]}, "statement": whole["statement"]}


def _all_of(*parts: Table) -> Table:
    return {"kind": "all_of", "parts": list(parts)}


def _together(statements: list[Table]) -> Table:
    if len(statements) == 1:
        return statements[0]
    return _all_of(*({"facts": None, "statement": statement} for statement in statements))


def _bound(ends: Table, **quantity: object) -> Table:
    return {"kind": "bound", "quantity": quantity, "lower": ends["lower"], "upper": ends["upper"]}


def _exactly(count: object) -> Table:
    return {"lower": count, "upper": count}


def _shallow_box(old: Table, evidence: list[Table]) -> Table:
    has_pattern = any(item.get("shape") == "pattern" for item in evidence)
    if has_pattern and old["rival"]["channels"] == [2] and not old["every_patch"]:
        scores, upper = "not_constant", "2"
    elif old["every_patch"]:
        scores, upper = "every_patch", "1"
    else:
        scores, upper = "any", "1"
    ends = {"lower": "1", "upper": upper}
    return _bound(ends, kind="shallow_channels_in_a_box", rival=old["rival"], scores=scores)


def _realizes(target: Table, holds: object, channels: object) -> Table:
    return {"kind": "realizes", "target": target, "holds": holds, "channels": channels}


def _universality(old: Table) -> Table:
    parts, every = [], {"kind": "every_tensor"}
    if old["universal"] is not None:
        parts.append(_realizes(every, old["universal"], old["channels"] if old["universal"] else "any"))
    if old["widths_suffice"] is not None:
        parts.append(_realizes(every, old["widths_suffice"], "own"))
    return _together(parts)


def _tensor(old: Table) -> Table:
    return {"kind": "tensor", "tensor": old["tensor"], "weights": old["weights"]}


def _widths(network: Table, old: Table, evidence: list[Table]) -> Table:
    """Two statements: that some layers are too narrow for the tensor, and that the upper bounds give it."""
    graph, bottlenecks = build(Description(**network)), []
    for layer, width in enumerate(old["lower"]):
        too_few = [
            item["channels"] for item in evidence if item["rule"] == "narrow" and item["layer"] == layer
        ]
        if read_number(width) > max(too_few, default=0) + 1:
            raise ExpressiveError(f"the evidence does not reach the lower bound of layer {layer}.")
    for item in (item for item in evidence if item["rule"] == "narrow"):
        facts = _facts(narrowed(graph, item["layer"], item["channels"]).describe(), item["bounds"])
        rows = sorted(item["rows"])
        bottlenecks.append({"layer": item["layer"], "facts": facts, "rows": rows, "minor": item["submatrix"]})
    parts: list[Table] = [
        {"facts": None, "statement": _realizes(_tensor(old) | {"weights": None}, False, bottlenecks)}
    ]
    if old["upper"] is not None:
        wide = graph.net.at_widths([int(read_number(width)) for width in old["upper"]])
        facts_of_wide = None if wide.same_as(graph.net) else _facts(wide.describe(), [])
        parts.append({"facts": facts_of_wide, "statement": _realizes(_tensor(old), True, "own")})
    return _all_of(*parts)


def _depth(network: Table, old: Table, evidence: list[Table]) -> Table:
    channels, narrow, wide = old["shallow_channels"], None, None
    if old["rival"] is not None and channels not in ("infinite", "0", "1"):
        fewer = Description(**old["rival"]).at_widths(int(read_number(channels)) - 1)
        narrow = _facts(fewer.describe(), old["rival_evidence"])
    for item in (item for item in evidence if item["rule"] == "embedding"):
        wide = {"network": item["network"], "evidence": [_embed(_facts(network, []), item["places"])]}
    kept = {key: old[key] for key in ("kind", "efficiency", "rival", "shallow_channels")}
    return kept | {"narrow_rival": narrow, "wide_rival": wide, "at_this_size": None, "rank_growth": None}
