"""The rank of a routing in one given tree, with the templates and the widths as symbols."""

from collections import Counter
from contextlib import suppress
from math import prod

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.sizes.bounds import Least, Route, RoutingRecursion, exponents_of, least_term
from expressive.checker.sizes.polynomials import Polynomial, Unsupported
from expressive.checker.sizes.recurrence import ROOT, fold, levels_of
from expressive.checker.sizes.terms import N, Term, product
from expressive.search.closed_form import ClosedForm

_MOST_NAMED_LAYERS = 20
_MOST_LAYERS = 2048  # The symbols cost far more for each layer than the rank itself does.
_SHORT = 50  # Characters.
_MOST_CONDITIONS = 8


def routed_form(graph: Graph, rows: Rows, diagonal: int | None, rank: int) -> ClosedForm | None:
    """A short formula that is true for all sizes which meet its conditions, and gives `rank` at these sizes.

    Where minima would be long, the member that is least here stands for each, on the condition that it is.
    """
    widths = graph.channels
    if len(widths) > _MOST_LAYERS:
        return None
    sizes = {"M": graph.templates, "rmin": min(widths), **{f"r{i}": width for i, width in enumerate(widths)}}

    def value(monomial: Polynomial) -> int:
        # The other members of a minimum may be astronomical, and only need to be seen to be larger.
        most = max(rank.bit_length(), 1)
        return prod(sizes[name] ** min(int(k.at_one), most) for name, k in exponents_of(monomial).items())

    def power(base: Term, count: int) -> Term:
        return base ** (N / (graph.size // count) if count > 1 and graph.size % count == 0 else count)

    def written(turned: Counter[Least], *conditions: Term) -> ClosedForm:
        powers = sorted((power(least_term(least), count) for least, count in turned.items()), key=str)
        return ClosedForm(product(*powers), (N.equals(graph.size), *conditions))

    counts = [
        Counter({least: int(k.at_one) for least, k in r.turned}) for r in _routes(graph, rows, diagonal)
    ]
    exact = [turned for turned in counts if prod(min(map(value, t)) ** k for t, k in turned.items()) == rank]
    forms = [written(turned) for turned in exact]
    for turned in exact[:1]:
        active: Counter[Least] = Counter()
        conditions: dict[Term, None] = {}
        for least, count in sorted(turned.items(), key=lambda pair: str(least_term(pair[0]))):
            smallest, *others = sorted(least, key=lambda each: (value(each), len(str(each)), str(each)))
            active[frozenset([smallest])] += count
            conditions |= dict.fromkeys(smallest.term <= other.term for other in others)
        if len(conditions) <= _MOST_CONDITIONS:
            forms.append(written(active, *conditions))
    return next((form for form in forms if len(str(form.value)) <= _SHORT), None)


def _routes(graph: Graph, rows: Rows, diagonal: int | None) -> list[Route]:
    """With a name for each layer's width, and with the least width for all."""
    chosen, found = set(rows), []
    names = ["r{}", "rmin"] if len(graph.channels) <= _MOST_NAMED_LAYERS else ["rmin"]
    with suppress(Unsupported):
        levels = levels_of(graph.tree, [patch in chosen for patch in range(graph.size)])
        for name in names:
            with suppress(Unsupported):
                routing = RoutingRecursion(name.format, diagonal)
                found.append(fold(levels, routing.patches, routing.pool)[ROOT])
    return found
