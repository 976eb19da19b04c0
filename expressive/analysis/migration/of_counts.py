"""Version 2 had a rule for each closed form, and two for dimensions."""

from expressive.analysis.migration.tables import Rewrite, Table
from expressive.checker.exact import read_number


def _closed_form(old: Table, theorem: str, shift: int = 0) -> list[Table]:
    return [{"rule": "closed_form", "rows": old["rows"], "theorem": theorem, "shift": shift}]


def _gram(network: Table, old: Table) -> list[Table]:
    """Terms of a degree below the `split` were counted on the far side. The split 0 counted templates."""
    split = int(read_number(old["split"]))
    if split == 0:
        return _closed_form(old, "template_counts")
    degree = (3 ** len(network["channels"]) - 1) // 2
    return _closed_form(old, "real_gram" if old["real"] else "gram", split - 1 - degree // 2)


REWRITES: dict[str, Rewrite] = {
    "gram": _gram,
    "queries": lambda network, old: _closed_form(old, "queries"),
    "multisets": lambda network, old: _closed_form(old, "multisets"),
    "scaling": lambda network, old: [{"rule": "dimension", "grouping": None}],
    "polynomials": lambda network, old: [{"rule": "dimension", "grouping": old["grouping"]}],
}
