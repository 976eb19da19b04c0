"""The rank of a routing in one given tree, with the templates and the widths as symbols."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from math import prod

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.sizes.bounds import Least, Route, RoutingRecursion, exponents_of, least_term
from expressive.checker.sizes.polynomials import Polynomial, Unsupported
from expressive.checker.sizes.recurrence import ROOT, fold, levels_of
from expressive.checker.sizes.terms import N, Term, product
from expressive.search.closed_form import ClosedForm

_MOST_NAMED_LAYERS = 20  # A deeper tree has one symbol, its least width, for all its layers.
_MOST_LAYERS = 2048  # The symbols cost far more for each layer than the rank itself does.
_SHORT = 50  # Characters in a formula.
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

    exact = []
    for route in _routes(graph, rows, diagonal):
        turned = Counter({least: int(exponent.at_one) for least, exponent in route.turned})
        if prod(min(map(value, least)) ** count for least, count in turned.items()) == rank:
            exact.append(turned)
    forms = [_written(turned, graph.size, []) for turned in exact]
    if exact:
        turned, conditions = _without_minima(exact[0], value)
        if len(conditions) <= _MOST_CONDITIONS:
            forms.append(_written(turned, graph.size, conditions))
    return next((form for form in forms if len(str(form.value)) <= _SHORT), None)


def _without_minima(
    turned: Counter[Least], value: Callable[[Polynomial], int]
) -> tuple[Counter[Least], list[Term]]:
    """Each minimum as its member of the least value, and the conditions under which that is the least."""
    smallest_members: Counter[Least] = Counter()
    conditions = []
    for least in sorted(turned, key=lambda least: str(least_term(least))):
        smallest, *others = sorted(least, key=lambda each: (value(each), len(str(each)), str(each)))
        smallest_members[frozenset([smallest])] += turned[least]
        conditions += [smallest.term <= other.term for other in others]
    return smallest_members, list(dict.fromkeys(conditions))


def _written(turned: Counter[Least], patches: int, conditions: list[Term]) -> ClosedForm:
    """An exponent that divides the number of patches is written as a fraction of N."""
    powers = []
    for least, count in turned.items():
        divides = count > 1 and patches % count == 0
        powers.append(least_term(least) ** (N / (patches // count) if divides else count))
    return ClosedForm(product(*sorted(powers, key=str)), (N.equals(patches), *conditions))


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
