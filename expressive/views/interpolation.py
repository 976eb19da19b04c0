"""The rank along the straight line from the counterexample's easy weights to its hard ones."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from expressive.analysis.counterexample import counterexample
from expressive.analysis.rank import rank
from expressive.checker.arithmetic.arithmetic import EXACT, Array
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import COMPACT_PAST, Weights, dense
from expressive.checker.statements.rival import is_shallow, is_shallow_sum, shallow_rank
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network, network_of
from expressive.numerics.sampling import fill_weights
from expressive.search.bounds import obvious
from expressive.search.depth.rival import channels_needed, rival_name
from expressive.views.subject import Subject
from expressive.views.words import amount, counted, partition

_STEPS = 20
_FEW_STEPS = 4  # For a network whose scores are dear.


class NoLine(ExpressiveError):
    """The network has no box of weights that a shallow rival copies, or none is known."""


@dataclass(frozen=True)
class Stop:
    """The weights (1 - t) * easy + t * hard, a proved bracket on their rank, and the `channels` needed.

    Those are channels of the `twin`, which is the rival at the width that the box takes.
    """

    t: Fraction
    inside: bool  # Whether the weights lie in the box, where the twin equals them.
    weights: Weights
    lower: int
    upper: int
    channels: int | str
    twin: Network

    @property
    def meaning(self) -> str:
        where, width, rival = f"At t = {float(self.t):.3g}", _width(self.twin), rival_name(self.twin)
        if self.inside:
            return f"{where} the weights lie in the box. Their function takes only {width} in {rival}."
        if isinstance(self.channels, str):
            return f"{where} the function cannot be matched at any width by {rival}."
        if self.channels <= self.twin.channels[0]:
            return f"{where} the weights are outside the box. The rank found allows {width} in {rival}."
        return f"{where} the function needs at least {counted(self.channels, 'channel')} in {rival}."


@dataclass(frozen=True)
class Line:
    """`limit` is the most rank that the twin has, where that is known."""

    rows: Rows
    stops: list[Stop]
    limit: int | None
    limit_label: str
    caption: str


def interpolate(subject: Subject) -> Line:
    """Even steps, and the point where the line leaves the box. The partition is that of the hard weights."""
    graph, effort = subject.graph, subject.for_many_weights()
    if graph.parameters > COMPACT_PAST:
        raise ExpressiveError(
            f"{graph.parameters:,} weights are too many to move along a line. The limit is {COMPACT_PAST:,}."
        )
    found = counterexample(graph, effort)
    if found.box is None or found.weights is None or found.twin is None or found.hard is None:
        raise NoLine(
            f"There is no counterexample to start from, as {found.reason.rstrip('.')}. "
            "A deep network of ReLU with max pooling has one."
        )
    easy, hard, rival = found.weights, found.hard, build(found.twin.network)
    if not is_shallow(rival):
        raise NoLine("The line is drawn only against a shallow rival, and this network's rival is deep.")
    limit = shallow_rank(rival, hard.rows, rival.channels[0])
    last_inside = _last_inside(graph, easy, hard.weights, found.box.lower, found.box.upper)
    steps = _STEPS if effort == subject.quick() else _FEW_STEPS
    times = sorted({last_inside, *(Fraction(step, steps) for step in range(steps + 1))})
    stops: list[Stop] = []
    for t in times:
        subject.progress(len(stops), len(times))
        weights = _between(graph, easy, hard.weights, t)
        ranked = rank(graph, hard.rows, weights, effort)
        # Theorems know more about the two ends than a small minor does.
        lower = max(ranked.lower, hard.rank or 0) if t == 1 else ranked.lower
        upper = min(ranked.upper, limit) if t <= last_inside and limit else ranked.upper
        needed = hard.shallow_channels
        if t < 1:
            needed = channels_needed(rival, hard.rows, obvious(graph, lower, "")).channels
        stops.append(Stop(t, t <= last_inside, weights, lower, upper, needed, network_of(rival)))
    widths = "at any width" if is_shallow_sum(rival) else f"with {_width(network_of(rival))}"
    label = f"{widths}, the rival has rank at most {amount(limit)}" if limit else ""
    rows = partition(network_of(graph), hard.rows)
    caption = _caption(rows, stops, effort.max_side, found.depth.efficiency)
    return Line(hard.rows, stops, limit, label, caption)


def _width(twin: Network) -> str:
    return counted(twin.channels[0], "channel")


def _caption(rows: str, stops: list[Stop], side: int, efficiency: str) -> str:
    edge, twin = max(stop.t for stop in stops if stop.inside), stops[0].twin
    verdict = ", and depth efficiency is incomplete" if efficiency == "incomplete" else ""
    caption = (
        f"The weights move in a straight line, and each rank ({rows}) is for the weights at that point. "
        f"Up to t = {float(edge):.3g} they stay in the box (orange), where their function takes only "
        f"{_width(twin)} in {rival_name(twin)}. The box has positive volume{verdict}. "
        "The scale is logarithmic."
    )
    if any(stop.lower < stop.upper for stop in stops):
        caption += " A mark that points up is only a lower bound."
        caption += f" Between the ends, no minor of a side above {side:,} was tried."
    return caption


def _exact(weights: Weights, slot: int, index: int) -> Array:
    return EXACT.lift(dense(weights.at(slot, index)))


def _flat(graph: Graph, weights: Weights) -> Array:
    places = ((slot, index) for slot, shapes in enumerate(graph.slots) for index in range(shapes.matrices))
    return np.concatenate([_exact(weights, *place).ravel() for place in places])


def _last_inside(graph: Graph, start: Weights, end: Weights, lower: Weights, upper: Weights) -> Fraction:
    """The largest t, up to 1, at which the line from `start` to `end` is still between the two corners."""
    entries = zip(*(_flat(graph, weights) for weights in (start, end, lower, upper)))
    exits = (Fraction((high if b > a else low) - a, b - a) for a, b, low, high in entries if a != b)
    return min([Fraction(1), *exits])


def _between(graph: Graph, start: Weights, end: Weights, t: Fraction) -> Weights:
    return fill_weights(
        graph, lambda slot, index, shape: (1 - t) * _exact(start, slot, index) + t * _exact(end, slot, index)
    )
