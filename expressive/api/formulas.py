"""Ranks with the sizes as symbols."""

from typing import TYPE_CHECKING, Any

from expressive.api.inputs import certified, network
from expressive.api.models import is_model
from expressive.api.question import Saved, Topic, question
from expressive.inputs.network import overridden

if TYPE_CHECKING:
    from expressive.claims.formula import RankFormula


@question(
    Topic.RANKS,
    "formula --pooling product --rows left-right",
    rows="A named partition, or a periodic mask such as repeat:1100. Default: even-odd.",
    latex="Print only the formula, as LaTeX.",
    printed=lambda result, latex, as_json, **flags: result.latex if latex and not as_json else result,
)
def formula(
    net: Any = None, rows: Any = "even-odd", *, certificate: Saved = None, **keys: Any
) -> "RankFormula":
    """Bound the rank by formulas in the sizes that are left out: N or L, M, and one width r.

    With `channels="1.."`, each layer has a width of its own.

    >>> found = formula(pooling="product")
    >>> found.lower, found.exact, found.conditions
    (Min(M, r)**(N/2), True, [Eq(N, 2**L), L >= 1])
    """
    from expressive.claims.claim import network_keys
    from expressive.claims.formula import rank_formula

    given = overridden(network_keys(network(net) if is_model(net) else net), keys)
    return certified(rank_formula(given, rows), certificate)
