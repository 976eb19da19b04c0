"""Version 2 had two rules for a lookup whose poolings are gates."""

from expressive.analysis.migration.tables import Rewrite, Table


def _by_gates(network: Table, old: Table) -> list[Table]:
    return [{"rule": "lookup", "steps": None}]


REWRITES: dict[str, Rewrite] = {"table": _by_gates, "indicators": _by_gates}
