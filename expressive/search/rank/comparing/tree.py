"""Unshared trees. The best comparison is found from the patches up, and then written from the root down.

A *code* is a sum of patches, each with its power of B. A sum adds its children's codes in one channel, and a
maximum gives a channel to each child that it picks. A vertex compares by one of these *moves*:

    split       X Y ─▶ max(X - Y, 0)       it holds two codes, and its parent's ReLU gets their difference
    contest     X Y ─▶ max(X, Y)           the maximum of two codes
    ladder      a b c ─▶ max(a, b, c)      the maximum of patches, each with its own range of values
    tests       s t ─▶ max(s, t)           the maximum of comparisons of one bit, whose ranks multiply
    pass        s t ─▶ s                   what the best child has, under a maximum
    sum         s t ─▶ s + t               what all children have, under a sum
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from math import log
from typing import Literal, NamedTuple

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, row_mask
from expressive.checker.rules.triangular import Digit, Triangular, WeightTerm
from expressive.search.rank.comparing.draft import AS_NUMBERS, Draft, Plan

Move = Literal["code", "split", "contest", "ladder", "tests", "pass", "sum"]


class MixedRank(NamedTuple):
    """The rank of a function's mixed differences, as M**digits - 1 + rest with as many digits as fit.

    These tuples order as the numbers do. To write out the power at each vertex of a chain would take minutes.
    """

    digits: int = 0
    rest: int = 0

    @classmethod
    def of(cls, number: int, templates: int) -> "MixedRank":
        digits = int(log(number + 1, templates)) + 1  # The logarithm is rounded, so start above it.
        while templates**digits > number + 1:
            digits -= 1
        return cls(digits, number + 1 - templates**digits)

    def number(self, templates: int) -> int:
        return int(templates**self.digits) - 1 + self.rest

    def __bool__(self) -> bool:
        return any(self)


class Comparing(NamedTuple):
    """What a `move` reaches. If it `gains_one`, a constant can make the rank one more than the mixed rank."""

    mixed_rank: MixedRank = MixedRank()
    gains_one: bool = False
    move: Move = "code"

    @property
    def merit(self) -> tuple[MixedRank, bool]:
        return self.mixed_rank, self.gains_one


class Offer(NamedTuple):
    """What a vertex can hand to its parent: a code, or `tests` of one bit each, or its best `comparing`.

    `sides` counts the code's row patches and column patches. It `can_split` if it fills two channels.
    """

    sides: tuple[int, int]
    can_split: bool = False
    tests: int = 0
    comparing: Comparing = Comparing()
    is_patch: bool = False


class Window(NamedTuple):
    """What matters of a layer. One whose windows hold one position each counts as a maximum."""

    templates: int
    channels: int
    is_maximum: bool
    rectifies: bool


class VertexPlan(NamedTuple):
    """The offers of a vertex's `children`, after its activation, and its own `offer`.

    A maximum has `picks`: places in its window. It carries the first few, and compares the first two.
    """

    window: Window
    children: list[Offer]
    picks: list[int]
    offer: Offer


def tree_plan(graph: Graph, rows: Rows) -> Plan | None:
    """B = M is enough here: the digits do not overlap, and 1/M in a constant keeps a determinant from 0."""
    is_unshared_tree = graph.is_tree and not graph.shares_weights
    if not is_unshared_tree or graph.templates == 1 or not graph.activations_are("fixes_positives"):
        return None
    if not all(layer.pooling.has_any("maximum", "additive") or not layer.pools for layer in graph.chain):
        return None
    plans = _vertex_plans(graph, rows)
    root = plans[graph.tree.root].offer
    compared = root.comparing.mixed_rank.number(graph.templates) + root.comparing.gains_one
    plain = 2 if all(root.sides) else 1
    write = partial(_write, graph, rows, plans, root.comparing.move if compared >= plain else "code")
    return Plan(max(compared, plain), AS_NUMBERS, write, base=graph.templates, is_certain=True)


# From the patches up.


def _vertex_plans(graph: Graph, rows: Rows) -> dict[int, VertexPlan]:
    row, column = Offer((1, 0), is_patch=True), Offer((0, 1), is_patch=True)
    offers = dict(enumerate(row if is_row else column for is_row in row_mask(graph.size, rows).tolist()))
    children, plans = graph.tree.children, {}
    for layer in graph.chain:
        is_maximum = layer.pooling.has("maximum") or not layer.pools
        window = Window(graph.templates, layer.channels, is_maximum, layer.activation.rectifies)
        for vertex in range(layer.top.first, layer.top.first + layer.top.size):
            offered = tuple([offers[child] for child in children[vertex]])
            plans[vertex] = _vertex_plan(window, offered, tie_break_side=len(offers) % 2)
            offers[vertex] = plans[vertex].offer
    return plans


@lru_cache(maxsize=256)
def _vertex_plan(window: Window, offered: tuple[Offer, ...], tie_break_side: int) -> VertexPlan:
    children = [_rectified(offer) if window.rectifies and offer.can_split else offer for offer in offered]
    if not window.is_maximum:
        return VertexPlan(window, children, [], _offer_of_sum(window, children))
    picks = _picks(children, max(window.channels, 2), tie_break_side)
    offer = _offer_of_maximum(window, children, [children[k] for k in picks])
    return VertexPlan(window, children, picks, offer)


def _rectified(offer: Offer) -> Offer:
    split = Comparing(MixedRank(min(offer.sides)), True, "split")
    is_better = split.mixed_rank and split.merit > offer.comparing.merit
    return offer._replace(comparing=split) if is_better else offer


def _offer_of_sum(window: Window, children: list[Offer]) -> Offer:
    ranks = [child.comparing.mixed_rank for child in children if child.comparing.mixed_rank]
    if len(ranks) == 1:
        [total] = ranks
    else:
        total = MixedRank.of(sum(rank.number(window.templates) for rank in ranks), window.templates)
    comparing = Comparing(total, any(child.comparing.gains_one for child in children), "sum")
    can_split = window.channels > 1 and len(children) > 1
    return Offer(_sides(children), can_split, tests=0, comparing=comparing)


def _offer_of_maximum(window: Window, children: list[Offer], picked: list[Offer]) -> Offer:
    is_wide = window.channels > 1 and len(picked) > 1
    contested = min(_sides(picked[:2])) if len(picked) > 1 else 0
    rungs = min(_sides([child for child in children if child.is_patch])) * (window.templates - 1)
    tests = max(sum(child.tests for child in children), int(is_wide and contested > 0))
    options = [
        Comparing(*max(child.comparing.merit for child in children), "pass"),
        Comparing(MixedRank.of(2**tests - 1, window.templates), False, "tests"),
        Comparing(MixedRank(contested), contested > 0, "contest"),
        Comparing(MixedRank.of(rungs, window.templates), rungs > 0, "ladder"),
    ]
    best = max(options, key=lambda option: option.merit)
    return Offer(_sides(picked[: window.channels]), is_wide, tests, best)


def _sides(offers: Sequence[Offer]) -> tuple[int, int]:
    return sum(offer.sides[0] for offer in offers), sum(offer.sides[1] for offer in offers)


def _picks(children: list[Offer], count: int, tie_break_side: int) -> list[int]:
    """The children with the largest codes. Each pick goes to the side that has fewer patches so far."""

    def best_first(side: int) -> Iterator[int]:
        sizes = [(child.sides[side], sum(child.sides)) for child in children]
        return iter(sorted(range(len(children)), key=sizes.__getitem__, reverse=True))

    picks: list[int] = []
    queues, left, totals = [best_first(0), best_first(1)], set(range(len(children))), (0, 0)
    while left and len(picks) < count:
        side = tie_break_side if totals[0] == totals[1] else int(totals[1] < totals[0])
        picks.append(next(k for k in queues[side] if k in left))
        left.remove(picks[-1])
        totals = totals[0] + children[picks[-1]].sides[0], totals[1] + children[picks[-1]].sides[1]
    return picks


# From the root down.


class Task(NamedTuple):
    """What a parent asks of a child: a move, whose result goes into these of the parent's channels."""

    move: Move
    channels: tuple[int, ...] = (0,)


def _write(graph: Graph, rows: Rows, plans: dict[int, VertexPlan], move: Move) -> Triangular:
    writer = _TreeWriter(graph, rows, plans, {graph.tree.root: Task(move)})
    if move == "code":
        writer.add_plain_score()
    for layer in reversed(graph.chain):
        for position, vertex in reversed(list(enumerate(layer.top.sites.tolist()))):
            if vertex in writer.tasks:
                writer.add_vertex(vertex, layer.reduce.divisor(position) if layer.reduce else 1)
    writer.add_constants()
    for terms, node in zip(writer.draft.terms, graph.linears):
        for position, child in enumerate(node.taps[:, 0].tolist()):
            if child in writer.tasks:
                for out in writer.tasks[child].channels:
                    terms += [WeightTerm(position, out, *read) for read in writer.results[child]]
    return writer.draft.finished()


class _TreeWriter:
    """A vertex with a task gives tasks to its children, and says how to read its result off its channels."""

    def __init__(
        self, graph: Graph, rows: Rows, plans: dict[int, VertexPlan], tasks: dict[int, Task]
    ) -> None:
        self.graph, self.children, self.plans, self.tasks = graph, graph.tree.children, plans, tasks
        self.rows, self.draft = set(rows), Draft(graph, rows)
        # For each vertex, the terms of its result: a channel, a coefficient and a power of B.
        self.results: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        self.most_digits = 0
        # The rank gains one if the `raised` patches get a large constant, or the `shifted` one a small one.
        self.raised: list[int] = []
        self.shifted: list[int] = []

    def add_plain_score(self) -> None:
        """Nothing compares. The score is a constant, plus a row patch and a column patch if it can be."""
        carried = self._carried([self.graph.tree.root])
        self._add_constant(carried[0], 1, 0)
        for row, column in self._pairs(carried)[:1]:
            self._add_digit(row, column, values=2, power=0)

    def add_vertex(self, vertex: int, divisor: int) -> None:
        signs = [1]  # With which each of its channels counts in its result.
        match self.tasks[vertex].move:
            case "code":
                signs = [1] * self._ask_for_codes(vertex, split=False)
            case "split":
                signs = [1] + [-1] * (self._ask_for_codes(vertex, split=True) - 1)
                first, *others = self._carriers(vertex)
                self.shifted = self._spell([first], others, self.graph.templates)[:1]
            case "contest":
                first, second = self._picked(vertex)[:2]
                self.tasks[first] = self.tasks[second] = Task("code")
                self.raised = self._spell([first], [second], self.graph.templates)
            case "ladder":
                self._add_ladder(vertex)
            case "tests":
                signs = self._add_tests(vertex)
            case "pass" | "sum":
                self._ask_for_comparisons(vertex)
        self.results[vertex] = [(channel, sign * divisor, 0) for channel, sign in enumerate(signs)]

    def add_constants(self) -> None:
        for patch in self.raised:
            self._add_constant(patch, 1, 2 * self.most_digits + 1)
        for patch in self.raised or self.shifted:
            self._add_constant(patch, 1, -1)

    def _ask_for_codes(self, vertex: int, split: bool) -> int:
        """Returns how many channels they fill. To split a sum, its first child gets a channel of its own."""
        carriers = self._carriers(vertex)
        last = len(carriers) - 1 if self.plans[vertex].window.is_maximum else int(split)
        for place, child in enumerate(carriers):
            self.tasks[child] = Task("code", (min(place, last),))
        return last + 1

    def _ask_for_comparisons(self, vertex: int) -> None:
        plan = self.plans[vertex]
        offered = [(child, offer.comparing) for child, offer in zip(self.children[vertex], plan.children)]
        if plan.window.is_maximum:
            offered = [max(offered, key=lambda pair: pair[1].merit)]
        self.tasks |= {child: Task(comparing.move) for child, comparing in offered if comparing.mixed_rank}

    def _add_tests(self, vertex: int) -> list[int]:
        """The children's tests, if they have any. Otherwise one test of two codes, as max(x, y) - y."""
        offers = zip(self.children[vertex], self.plans[vertex].children)
        if testing := [child for child, offer in offers if offer.tests]:
            self.tasks |= dict.fromkeys(testing, Task("tests"))
            return [1]
        first, second = (self.children[vertex][k] for k in sorted(self.plans[vertex].picks[:2]))
        self.tasks[first], self.tasks[second] = Task("code"), Task("code", (0, 1))
        self._spell([first], [second], 2, most=1)
        return [1, -1]

    def _add_ladder(self, vertex: int) -> None:
        """One digit, each of whose settings changes one patch of a side."""
        steps = self.graph.templates - 1
        pairs = self._pairs([child for child in self.children[vertex] if child < self.graph.size])
        alphabet = tuple(((k, d),) for k in range(len(pairs)) for d in range(1, steps + 1))
        self.draft.digits.append(Digit(*(self.draft.changing_side(side, alphabet) for side in zip(*pairs))))
        self.raised = [patch for pair in pairs for patch in pair]
        for k, pair in enumerate(pairs):
            for patch in pair:
                self.tasks[patch] = Task("code")
                self.results[patch] += [(d, k * steps + d, 0) for d in range(1, steps + 1)]

    def _spell(self, first: list[int], second: list[int], values: int, most: int | None = None) -> list[int]:
        """Make the first vertices' code, less the second's, a comparison. Returns a patch of each code."""
        added, subtracted = self._carried(first), self._carried(second)
        is_added, pairs = set(added), self._pairs(added + subtracted)[:most]
        for power, (row, column) in enumerate(pairs):
            # Two patches of one code are opposed, and the other code gets the constant that they add up to.
            opposed = (row in is_added) == (column in is_added)
            self._add_digit(row, column, values, power, opposed)
            if opposed:
                self._add_constant(subtracted[0] if row in is_added else added[0], values - 1, power)
        self.most_digits = max(self.most_digits, len(pairs))
        return [added[0], subtracted[0]]

    def _add_digit(self, row: int, column: int, values: int, power: int, opposed: bool = False) -> None:
        self.draft.add_pair(row, column, values, opposed)
        number = [(template, template, power) for template in range(1, values)]
        self.results[row] += number
        self.results[column] += number

    def _add_constant(self, patch: int, coefficient: int, power: int) -> None:
        self.results[patch] += [(template, coefficient, power) for template in range(self.graph.templates)]

    def _picked(self, vertex: int) -> list[int]:
        return [self.children[vertex][k] for k in self.plans[vertex].picks]

    def _carriers(self, vertex: int) -> list[int]:
        """The children whose codes make up the vertex's."""
        window = self.plans[vertex].window
        return self._picked(vertex)[: window.channels] if window.is_maximum else self.children[vertex]

    def _carried(self, tops: list[int]) -> list[int]:
        """The patches in the codes of these vertices."""
        vertices = list(tops)
        for vertex in vertices:
            if vertex in self.children:
                vertices += self._carriers(vertex)
        return [vertex for vertex in vertices if vertex not in self.children]

    def _pairs(self, patches: list[int]) -> list[tuple[int, int]]:
        rows = [patch for patch in patches if patch in self.rows]
        return list(zip(rows, [patch for patch in patches if patch not in self.rows]))
