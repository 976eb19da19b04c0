"""Certificates of version 1, rewritten as version 2."""

from typing import Any

from expressive.analysis.encoding import encode, encode_fields
from expressive.analysis.migration.tables import Table
from expressive.analysis.migration.version2 import Current
from expressive.checker.facts import ExponentialRank
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.inputs.network import Network
from expressive.search.depth.family import family_facts
from expressive.search.placement import layer_by_layer
from expressive.search.rank.strategies import best_rank

NETWORK_KEYS = {
    *("name", "patches", "templates", "channels", "shared", "tree", "geometry", "outputs", "output_bias"),
    *("pooling", "activation", "window", "kernel", "stride", "padding", "dilation", "groups", "bias"),
    *("pool_stride", "pool_padding", "short_windows", "count_padding"),
}
# The rules whose evidence only needs some fields set.
NEW_FIELDS: dict[str, Table] = {
    "minor": {"of": "scores"},
    "template_minor": {"rule": "minor", "of": "templates"},
    "routing": {"blocks": []},
    "diagonal": {"rule": "routing"},
    "scalar": {"rule": "spanning", "channels": None, "prime": 2_097_143},
    "cut": {"split": None},
    "rank_box": {"rule": "box", "shape": "listed"},
}


class Migration:
    """`certificate` is the new one. `proved_again` has the rules whose evidence could not be translated.

    A `cautious` migration withdraws a verdict that version 1 gave too freely.
    """

    def __init__(self, old: Table, cautious: bool = False) -> None:
        self.proved_again: set[str] = set()
        self.doubt: str | None = None  # Why a verdict in the statement may be false.
        self._old, self._cautious = old, cautious
        self._lower_bounds: dict[tuple[object, Rows], list[Table]] = {}
        self.certificate = old | {
            "version": 2,
            "statement": self._statement(old["statement"]),
            "evidence": self._evidence(old["network"], old["evidence"]),
        }

    @property
    def note(self) -> str:
        words = "This certificate is of version 1, and was translated before it was checked."
        if self.proved_again:
            words += (
                f" Its evidence for {' and '.join(sorted(self.proved_again))} has no translation,"
                " so the analyzer found new evidence for the same statement."
            )
        if self.doubt and self._cautious:
            words += (
                f" Its verdict of no depth efficiency is withdrawn, and may be false: version 1 {self.doubt}."
                " Run `expressive depth` again."
            )
        return words

    def _statement(self, old: Table) -> Table:
        match old["kind"]:
            case "conjunction":
                return old | {"parts": [self._statement(part) for part in old["parts"]]}
            case "depth":
                if old["efficiency"] == "none" and (doubt := _doubt(self._old["network"])):
                    self.doubt = doubt
                    if self._cautious:
                        old = old | {"efficiency": "unknown"}
                return old | {"rival_evidence": self._evidence(old["rival"], old["rival_evidence"])}
            case "realization":
                is_refutation = old["realizable"] is False
                weights = None if is_refutation else self._realizing(self._old["network"]["channels"])
                return {"kind": "realization", "tensor": old["tensor"], "weights": weights}
            case "widths":
                return old | {"weights": None if old["upper"] is None else self._realizing(old["upper"])}
        return old

    def _realizing(self, channels: list[Any]) -> Any:
        """The weights that give a tensor were evidence, and are now part of the statement."""
        found = (item for item in self._old["evidence"] if item["rule"] == "realization")
        weights = {tuple(item["channels"]): item["weights"] for item in found}
        return weights[tuple(map(int, channels))]

    def _evidence(self, network: Table, old: list[Table]) -> list[Table]:
        return [new for item in old for new in self._item(network, item)]

    def _item(self, network: Table, old: Table) -> list[Table]:
        match rule := old["rule"]:
            case "collapse" if self._cautious:
                return []
            case "realization":
                return []
            case "jacobian":
                return [old | {"rule": "minor", "of": "derivatives", "scores": [0] * len(old["columns"])}]
            case "assembly":
                blocks = [block | {"minor": block["minor"] | NEW_FIELDS["minor"]} for block in old["blocks"]]
                return [old | {"rule": "routing", "blocks": blocks}]
            case "summands":
                first, second = old["cuts"]
                split = {"tops": old["nodes"], "second_cut": second}
                return [{"rule": "cut", "rows": old["rows"], "nodes": first, "split": split}]
            case "narrow":
                return [old | {"bounds": self._evidence(network, old["bounds"])}]
            case "contained":
                return self._restrictions(network, old)
            case "growth":
                self.proved_again.add(rule)
                growing = (facts for facts in family_facts(_graph(network)) if facts.of(ExponentialRank))
                found = next(growing, None)
                return [Current(encode_fields(item)) for item in found.evidence] if found else []
            case "comparison" | "ramp":
                self.proved_again.add(rule)
                return self._lower_bound(_graph(network), tuple(sorted(old["rows"])))
        return [old | NEW_FIELDS.get(rule, {})]

    def _restrictions(self, network: Table, old: Table) -> list[Table]:
        outer, inner = _graph(network), _graph(old["network"])
        found = layer_by_layer(outer, inner) if outer.is_chain and inner.is_chain else None
        if not found:
            return []
        placed = {
            "rule": "restriction",
            "network": old["network"],
            "patches": None,
            "places": encode(found.places),
        }
        return [
            placed | {"rows": item["rows"], "evidence": self._item(old["network"], item)}
            for item in old["evidence"]
        ]

    def _lower_bound(self, graph: Graph, rows: Rows) -> list[Table]:
        if (graph.net, rows) not in self._lower_bounds:
            evidence = best_rank(graph, rows).lower.facts.evidence
            self._lower_bounds[graph.net, rows] = [Current(encode_fields(item)) for item in evidence]
        return self._lower_bounds[graph.net, rows]


def _doubt(network: Table) -> str | None:
    if len(network["channels"]) == 1:
        return "called every network of one hidden layer shallow, even one unlike the rival"
    if network.get("geometry") == "recurrent":
        return "judged a recurrence by its last layer alone, however wide the others were"
    return None


def _graph(description: Table) -> Graph:
    if not set(description) <= NETWORK_KEYS:
        raise ValueError("version 1 had no such network")
    return build(Network(**description))
