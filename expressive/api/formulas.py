"""Ranks with the sizes as symbols."""

from typing import Any

from expressive.api.claims import NetworkSource, Partition
from expressive.api.inputs import certified, network
from expressive.api.models import is_model
from expressive.api.question import Saved, Topic, question
from expressive.claims.files import network_keys
from expressive.claims.formula import RankFormula, rank_formula
from expressive.inputs.network import overridden


@question(
    Topic.RANKS,
    "formula --pooling product --rows left-right",
    rows="A named partition, or a periodic mask such as repeat:1100. Default: even-odd.",
    latex="Print only the formula, as LaTeX.",
    printed=lambda result, latex, as_json, **flags: result.latex if latex and not as_json else result,
)
def formula(
    net: NetworkSource | None = None, rows: Partition = "even-odd", *, certificate: Saved = None, **keys: Any
) -> RankFormula:
    """Bound the rank by formulas in the sizes that are left out: N or L, M, and one width r.

    The rank is the largest that any weights give to the matricization whose rows are the patches `rows`.
    It lies between `lower` and `upper` at all sizes that meet the `conditions`. All three are SymPy's, and
    the checker has accepted their proof. With `channels="1.."`, each layer has a width of its own.

    >>> found = formula(pooling="product")
    >>> found.lower, found.exact, found.conditions
    (Min(M, r)**(N/2), True, [Eq(N, 2**L), L >= 1])
    >>> found.lower.subs({"M": 3, "r": 5, "N": 8})
    81
    """
    given = overridden(network_keys(network(net) if is_model(net) else net), keys)
    return certified(rank_formula(given, rows), certificate)
