"""The evidence of version 2 for families and boxes."""

from expressive.analysis.migration.tables import Rewrite, Table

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


REWRITES: dict[str, Rewrite] = {"growth": _family, "coupling": _family, "collapse": _family, "box": _box}
