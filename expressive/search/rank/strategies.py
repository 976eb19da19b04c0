"""The largest rank over all weights, by one table of strategies in order of cost.

Each strategy takes the bracket so far, and narrows it if it can. The table is run until the bracket closes.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import Flag, auto
from math import log2
from typing import NamedTuple

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.widening import least_channels
from expressive.search.bounds import DEFAULT_EFFORT, Bound, Bracket, Effort, obvious, shorter_side
from expressive.search.placement import Placement
from expressive.search.rank import trials
from expressive.search.rank.activated import activated_lower, activated_upper, graph_before
from expressive.search.rank.assembly import assembly_bound
from expressive.search.rank.closed_forms import gram_bound, multiset_bound, query_bound
from expressive.search.rank.comparing.search import plans, triangular_bound
from expressive.search.rank.counting import counting_bound
from expressive.search.rank.cut import cut_bound
from expressive.search.rank.floor import raised_by_random_weights
from expressive.search.rank.hybrid import best_hybrid
from expressive.search.rank.limit import smooth_limits
from expressive.search.rank.monomials import monomial_bounds
from expressive.search.rank.restriction import (
    carried_over,
    narrower_version,
    placed_inside,
    smaller_version,
    tree_inside,
)
from expressive.search.rank.routing import routing_bound
from expressive.search.rank.shifted_tree import shifted_tree
from expressive.search.rank.tiles.products import best_product, has_room_for_factors
from expressive.search.rank.tiles.search import tiles_bound

# Live weights take about a second. They are worth it below these ranks: first of all, or after plain draws.
_AMPLE_RANK, _POOR_RANK = 96, 16
_NARROW_WIDTHS = (4, 16)


class Work(Flag):
    COUNT = auto()  # An upper bound, from the wiring alone.
    CONSTRUCT = auto()  # A lower bound, from weights that are written down. No matrix is built.
    TRY = auto()  # The same, but many constructions are tried, which takes longer.
    COMPUTE = auto()  # A lower bound, from a minor. `Effort` says how large.
    SAMPLE = auto()  # A lower bound, from a minor on a few patches and channels. Any network has one.


class RankQuestion(NamedTuple):
    graph: Graph
    rows: Rows
    effort: Effort


class Strategy(NamedTuple):
    work: Work
    applies: Callable[[Graph], bool]
    narrow: Callable[[RankQuestion, Bracket], Bracket]
    long_weights: bool = False  # Whether its bounds may need them. It does not run under `weight_bits`.


class RankSearch:
    """The ranks of one network. A question that needs a bound several times gets it from one search."""

    def __init__(self, graph: Graph, effort: Effort = DEFAULT_EFFORT) -> None:
        self.graph, self.effort = graph, effort
        self._bounds: dict[tuple[Rows, Work], Bracket] = {}
        self._best: dict[Rows, Bracket] = {}

    def with_effort(self, effort: Effort) -> "RankSearch":
        """Counts and constructions do not depend on the effort, so the two searches share them."""
        search = RankSearch(self.graph, effort)
        search._bounds = self._bounds
        return search

    def upper(self, rows: Rows) -> Bound:
        """A bound on the rank for all weights, from the wiring alone."""
        return self._by_itself(rows, Work.COUNT).upper

    def constructed(self, rows: Rows) -> Bound:
        """The best rank that a construction reaches."""
        return self._by_itself(rows, Work.CONSTRUCT | Work.TRY).lower

    def proved_without_a_matrix(self, rows: Rows) -> Bracket:
        """On a large image a count takes longer than a construction, which may reach the shorter side."""
        bracket = _obvious_bracket(self.graph, rows).raised(self.constructed(rows))
        if bracket.closed and not self.graph.is_circuit:  # A circuit's cut is quick, and says why.
            return bracket
        return replace(bracket, upper=self.upper(rows))

    def first_bracket(self, rows: Rows) -> Bracket:
        """A wider bracket, from the quickest strategies. It can be shown while `best` runs."""
        return self._by_itself(rows, Work.COUNT | Work.CONSTRUCT)

    def computed(self, rows: Rows) -> Bound:
        """For a network that stands in for another one, which is itself sampled afterwards."""
        return self._run(rows, Work.COMPUTE, self.proved_without_a_matrix(rows)).lower

    def computed_above(self, rows: Rows, beaten: Bound) -> Bound | None:
        """A minor that beats a bound of another network, which has the same patches and templates."""
        found = self._run(rows, Work.COMPUTE, _obvious_bracket(self.graph, rows).raised(beaten)).lower
        return found if beaten < found else None

    def best(self, rows: Rows) -> Bracket:
        """A witness from below, and a bound on all weights from above."""
        if rows not in self._best:
            bracket = self._run(rows, Work.COMPUTE | Work.SAMPLE, self.proved_without_a_matrix(rows))
            self._best[rows] = self._with_advice(rows, bracket)
        return self._best[rows]

    def _with_advice(self, rows: Rows, bracket: Bracket) -> Bracket:
        if bracket.closed or bracket.advice:
            return bracket
        advice = "No weights are known that reach the upper bound."
        if larger := trials.side_that_may_gain(self.graph, rows, self.effort, bracket.lower.value):
            advice += f" With --max-side {larger}, random weights are tried on a larger part of the table."
        if not self.graph.is_smooth:
            advice += " Weights of your own (--weights) may do better."
        return replace(bracket, advice=advice)

    def _by_itself(self, rows: Rows, work: Work) -> Bracket:
        """What this work gives without any other."""
        if (rows, work) not in self._bounds:
            self._bounds[rows, work] = self._run(rows, work, _obvious_bracket(self.graph, rows))
        return self._bounds[rows, work]

    def _run(self, rows: Rows, work: Work, bracket: Bracket) -> Bracket:
        question = RankQuestion(self.graph, rows, self.effort)
        for strategy in STRATEGIES:
            if strategy.long_weights and self.graph.net.weight_bits is not None:
                continue
            if strategy.work in work and not bracket.closed and strategy.applies(self.graph):
                bracket = strategy.narrow(question, bracket)
        return bracket


def best_rank(graph: Graph, rows: Rows, effort: Effort = DEFAULT_EFFORT) -> Bracket:
    return RankSearch(graph, effort).best(rows)


def structural_upper(graph: Graph, rows: Rows) -> Bound:
    return RankSearch(graph).upper(rows)


def constructed_lower(graph: Graph, rows: Rows) -> Bound:
    return RankSearch(graph).constructed(rows)


def expected_lower(graph: Graph, rows: Rows) -> int:
    """A guess at `constructed_lower` that proves nothing. On a large image it is far quicker."""
    graphs = [limiting.inner for limiting in smooth_limits(graph)] or [graph]
    return max((plan.rank for each in graphs for plan in plans(each, rows)), default=0)


def _obvious_bracket(graph: Graph, rows: Rows) -> Bracket:
    return Bracket(obvious(graph, 0, "no rank is negative"), shorter_side(graph, rows))


# From above.


def _cut(question: RankQuestion, bracket: Bracket) -> Bracket:
    return replace(bracket, upper=cut_bound(question.graph, question.rows))


def _counting(question: RankQuestion, bracket: Bracket) -> Bracket:
    return bracket.lowered(counting_bound(question.graph, question.rows))


def _terms_of_activation(question: RankQuestion, bracket: Bracket) -> Bracket:
    graph, rows, _ = question
    before = graph_before(graph)
    if before is None:
        return bracket
    return bracket.lowered(activated_upper(graph, rows, structural_upper(before, rows)))


def _monomials(question: RankQuestion, bracket: Bracket) -> Bracket:
    graph, rows, _ = question
    if bracket.upper.value <= 1:
        return bracket
    bits = log2(bracket.upper.value)
    for bound in (gram_bound(graph, rows, bits), *monomial_bounds(graph, rows, bits)):
        bracket = bracket.lowered(bound)
    return bracket


# From below, by a construction.


def _routing(question: RankQuestion, bracket: Bracket) -> Bracket:
    return bracket.raised(routing_bound(question.graph, question.rows))


def _closed_forms(question: RankQuestion, bracket: Bracket) -> Bracket:
    graph, rows, _ = question
    return bracket.raised(multiset_bound(graph, rows)).raised(query_bound(graph, rows))


def _diagonal_under_activation(question: RankQuestion, bracket: Bracket) -> Bracket:
    graph, rows, _ = question
    before = graph_before(graph)
    routed = routing_bound(before, rows) if before and before.is_circuit else None
    return bracket.raised(activated_lower(graph, rows, routed)) if routed else bracket


def _constructions_of_limits(question: RankQuestion, bracket: Bracket) -> Bracket:
    for limiting in smooth_limits(question.graph):
        search = triangular_bound if limiting.inner.is_smooth else constructed_lower
        if not bracket.closed and (found := search(limiting.inner, question.rows)):
            bracket = bracket.raised(limiting.carried_over(found))
    return bracket


def _constructions_inside(question: RankQuestion, bracket: Bracket) -> Bracket:
    graph, rows, _ = question
    for name, inside in _networks_inside(graph, rows):
        bracket = bracket.raised(carried_over(inside, rows, constructed_lower(inside.inner, rows), name))
        if bracket.closed:
            break
    return bracket


def _networks_inside(graph: Graph, rows: Rows) -> Iterator[tuple[str, Placement]]:
    """Networks that this one contains, and for which better constructions may be known."""
    if hybrid := best_hybrid(graph, rows):
        yield "a hybrid tree", hybrid
    if tree := tree_inside(graph):
        yield "a tree", tree
        if shifted := shifted_tree(graph, tree.inner, rows):
            yield "a tree of shifted taps", shifted
    kernel = graph.net.get("kernel")
    if not isinstance(kernel, int) or kernel <= 2 or kernel % 2 or graph.is_polynomial:
        return
    # Only an odd kernel is its own mirror image.
    if odd := smaller_version(graph, kernel=kernel - 1):
        yield "a network of odd kernels", odd


def _comparisons(question: RankQuestion, bracket: Bracket) -> Bracket:
    return bracket.raised(triangular_bound(question.graph, question.rows, bracket.lower.value))


def _tiles(question: RankQuestion, bracket: Bracket) -> Bracket:
    graph, rows, _ = question
    if graph.is_tree and graph.net.weight_bits is None and trials.is_small(graph, rows):
        return bracket  # A minor serves here, and Coq can check that.
    return bracket.raised(tiles_bound(graph, rows, bracket.lower.value))


# From below, by a minor.


def _assembly(question: RankQuestion, bracket: Bracket) -> Bracket:
    return bracket.raised(trials.with_witness(*question, assembly_bound(*question)))


def _circuit_inside(question: RankQuestion, bracket: Bracket) -> Bracket:
    graph, rows, effort = question
    tree = tree_inside(graph)
    if tree is None or not tree.inner.is_circuit:
        return bracket
    return bracket.raised(carried_over(tree, rows, RankSearch(tree.inner, effort).computed(rows), "a tree"))


def _minors_of_limits(question: RankQuestion, bracket: Bracket) -> Bracket:
    graph, rows, effort = question
    for limiting in smooth_limits(graph):
        if bracket.lower.value < min(bracket.upper.value, trials.LARGE_SIDE) and not limiting.inner.is_smooth:
            found = RankSearch(limiting.inner, effort).computed(rows)
            bracket = bracket.raised(limiting.carried_over(found))
    return bracket


def _factors(question: RankQuestion, bracket: Bracket) -> Bracket:
    if trials.is_small(question.graph, question.rows):
        return bracket  # A minor of the whole matrix does at least as well.
    return bracket.raised(best_product(*question, bracket.lower.value))


def _small_integer_weights(question: RankQuestion, bracket: Bracket) -> Bracket:
    return trials.small_integer_minors(*question, bracket)


def _plainer_network(question: RankQuestion, bracket: Bracket) -> Bracket:
    """Random weights are seldom tied or without biases, and such weights may do better."""
    graph, rows, effort = question
    if bracket.lower.value >= trials.side_worth_trying(*question, bracket.lower.value):
        return bracket
    changes = {"bias": None, "output_bias": None} if graph.has_bias else {"shared": True}
    plainer = smaller_version(graph, **changes)
    if plainer is None:
        return bracket
    search = RankSearch(plainer.inner, effort)
    found = search.best(rows).lower if bracket.lower.value < _POOR_RANK else search.computed(rows)
    return bracket.raised(carried_over(plainer, rows, found, "a plainer network"))


def _narrower_networks(question: RankQuestion, bracket: Bracket) -> Bracket:
    """The work that runs out on a wide network may be enough for a narrow one inside it."""
    graph, rows, effort = question
    if bracket.lower.value >= trials.LARGE_SIDE and has_room_for_factors(graph):
        return bracket  # No minor reaches so far, and the factors were tried at the full width.
    for width in (least_channels(graph) * each for each in _NARROW_WIDTHS):
        narrow = narrower_version(graph, width) if max(graph.channels) > 2 * width else None
        if bracket.closed or narrow is None or narrow.parameters >= graph.parameters:
            break
        found = RankSearch(narrow, effort).computed_above(rows, bracket.lower)
        if found and (inside := placed_inside(graph, narrow)):
            bracket = bracket.raised(carried_over(inside, rows, found, "a narrower network"))
        if not trials.are_promising(narrow):
            break
    return bracket


def _generic_weights(question: RankQuestion, bracket: Bracket) -> Bracket:
    return trials.generic_minors(*question, bracket)


def _live_weights(question: RankQuestion, bracket: Bracket) -> Bracket:
    if question.graph.net.weight_bits is None and bracket.lower.value >= _AMPLE_RANK:
        return bracket
    return raised_by_random_weights(*question, bracket)


def _live_weights_if_others_died(question: RankQuestion, bracket: Bracket) -> Bracket:
    dead_below = 2 if trials.is_small(question.graph, question.rows) else _POOR_RANK
    if bracket.probable or bracket.lower.value >= dead_below:
        return bracket
    return raised_by_random_weights(*question, bracket)


# The kinds of network. A circuit has strategies of its own, so "other" means that it is no circuit.


def _defeats_plain_draws(graph: Graph) -> bool:
    return not trials.are_promising(graph)


def _is_circuit(graph: Graph) -> bool:
    return graph.is_circuit


def _is_no_circuit(graph: Graph) -> bool:
    return not graph.is_circuit


def _is_tree(graph: Graph) -> bool:
    return graph.is_tree


def _is_no_tree(graph: Graph) -> bool:
    return not graph.is_tree


def _is_smooth(graph: Graph) -> bool:
    return graph.is_smooth


def _is_polynomial(graph: Graph) -> bool:
    return graph.is_polynomial


def _is_other_polynomial(graph: Graph) -> bool:
    return graph.is_polynomial and not graph.is_circuit


def _is_other_exact(graph: Graph) -> bool:
    return not graph.is_smooth and not graph.is_circuit


def _suits_small_integers(graph: Graph) -> bool:
    """A circuit has better witnesses, unless its weights must be short."""
    return _is_other_exact(graph) or (graph.is_circuit and graph.net.weight_bits is not None)


def _is_piecewise(graph: Graph) -> bool:
    return not graph.is_smooth and not graph.is_polynomial


STRATEGIES = (
    Strategy(Work.TRY, _is_smooth, _constructions_of_limits, long_weights=True),
    Strategy(Work.CONSTRUCT, _is_tree, _routing),
    Strategy(Work.CONSTRUCT, _is_no_tree, _closed_forms, long_weights=True),
    Strategy(Work.CONSTRUCT, _is_no_tree, _diagonal_under_activation),
    Strategy(Work.TRY, _is_no_tree, _constructions_inside),
    Strategy(Work.CONSTRUCT, _is_other_exact, _comparisons, long_weights=True),
    Strategy(Work.TRY, _is_piecewise, _tiles),
    Strategy(Work.COUNT, _is_circuit, _cut),
    Strategy(Work.COUNT, _is_no_circuit, _counting),
    Strategy(Work.COUNT, _is_no_tree, _terms_of_activation),
    Strategy(Work.COUNT, _is_other_polynomial, _monomials),
    Strategy(Work.COMPUTE, _is_circuit, _assembly, long_weights=True),
    Strategy(Work.COMPUTE, _is_no_tree, _circuit_inside),
    Strategy(Work.COMPUTE, _is_smooth, _minors_of_limits, long_weights=True),
    Strategy(Work.COMPUTE, _is_other_polynomial, _factors),
    Strategy(Work.COMPUTE, _is_other_polynomial, _narrower_networks),
    Strategy(Work.SAMPLE, _defeats_plain_draws, _live_weights),
    Strategy(Work.COMPUTE, _suits_small_integers, _small_integer_weights),
    Strategy(Work.COMPUTE, _is_piecewise, _plainer_network),
    Strategy(Work.COMPUTE, _is_polynomial, _generic_weights, long_weights=True),
    Strategy(Work.SAMPLE, trials.are_promising, _live_weights_if_others_died),
)
