"""Making a counterexample smaller, in the `Order` of members, until nothing changes.

Each step proposes members, and says whether one of them has become the smallest that fails. After a gain the
steps start again from the first, so the costly ones run only when the cheap ones are stuck.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, takewhile

from expressive.checker.description.keys import MAX_TEMPLATES
from expressive.claims.cases.families import OpenFamily
from expressive.claims.cases.ladder import in_turns, ladder
from expressive.claims.cases.members import (
    Member,
    Spans,
    all_smaller,
    first_members,
    members_near,
    small_members,
    spans_of,
)
from expressive.claims.trials import Trials

_MANY = (32, MAX_TEMPLATES)
_RUNGS_BELOW = 80  # Members of the ladder, for each number of the frame that might be lower.


def shrink(trials: Trials, families: Sequence[OpenFamily]) -> None:
    steps = (_lower_the_frame, _trade_the_size, _lower_the_widths, _try_other_families, _climb_below, _list)
    while (found := trials.smallest) and any(step(trials, found, families) for step in steps):
        pass


def _lower(trials: Trials, least: int, number: int, members_at: Callable[[int], Iterable[Member]]) -> bool:
    """Try numbers from `least` up to below `number`: by doubling from below, and then by bisection.

    Where all numbers from some point on fail, that point is found. The small ones are the cheap ones.
    """
    passing, failing, step = least - 1, number, 1
    while passing + 1 < failing:
        middle = min(passing + step, (passing + failing) // 2)
        if trials.improves(members_at(middle)):
            failing = middle
        else:
            passing, step = middle, 2 * step
    return failing < number


def _lower_the_frame(trials: Trials, found: Member, families: Sequence[OpenFamily]) -> bool:
    """The size, the templates or the layers. Wide layers are cut down along with the templates."""
    frame, widths, rows = found.frame, found.widths, found.case.rows
    spans = spans_of(frame.family)

    def with_size(size: int) -> list[Member]:
        smaller = frame._replace(size=size)
        return members_near(smaller, widths) + members_near(smaller, widths, rows)

    def with_all_at_most(most: int) -> list[Member]:
        return members_near(frame._replace(templates=most), [min(each, most) for each in widths], rows)

    def with_templates(templates: int) -> list[Member]:
        return members_near(frame._replace(templates=templates), widths, rows)

    def with_layers(layers: int) -> list[Member]:
        return members_near(frame._replace(layers=layers), widths, rows)

    return (
        _lower(trials, spans.size.start, frame.size, with_size)
        or _lower(trials, spans.templates.start, frame.templates, with_all_at_most)
        or _lower(trials, spans.templates.start, frame.templates, with_templates)
        or _lower(trials, spans.layers.start, frame.layers, with_layers)
    )


def _trade_the_size(trials: Trials, found: Member, families: Sequence[OpenFamily]) -> bool:
    """A smaller size with many templates, and perhaps with more channels."""

    def with_size(size: int) -> Iterator[Member]:
        for many in _MANY:
            frame, huge = found.frame._replace(size=size, templates=many), many**2
            for widths in (found.widths, [2 * width for width in found.widths], [many], [many, huge, huge]):
                yield from members_near(frame, widths)

    return _lower(trials, found.frame.family.first, found.frame.size, with_size)


def _lower_the_widths(trials: Trials, found: Member, families: Sequence[OpenFamily]) -> bool:
    """Those of all layers at once, and then of each, from the last."""

    def lower(layers: Sequence[int]) -> bool:
        widths = (trials.smallest or found).widths

        def with_at_most(most: int) -> list[Member]:
            lowered = [min(width, most) if layer in layers else width for layer, width in enumerate(widths)]
            return members_near(found.frame, lowered, found.case.rows)

        return _lower(trials, 1, max((widths[layer] for layer in layers), default=1), with_at_most)

    every_layer = range(len(found.widths))
    gains = [lower(every_layer), *(lower([layer]) for layer in reversed(every_layer))]
    return any(gains)


def _try_other_families(trials: Trials, found: Member, families: Sequence[OpenFamily]) -> bool:
    """The same sizes with other keys or partitions."""
    frames = (found.frame._replace(family=family) for family in families)
    return any(trials.improves(members_near(frame, found.widths)) for frame in frames)


def _climb_below(trials: Trials, found: Member, families: Sequence[OpenFamily]) -> bool:
    """Fewer patches may do with more templates, and fewer templates or layers with other widths."""

    def below(place: int) -> Iterator[Member]:
        ladders = (ladder(family, _spans_below(family, found, place)) for family in families)
        return islice(in_turns(ladders), _RUNGS_BELOW)

    return trials.improves(in_turns(map(below, range(len(Spans._fields)))))


def _spans_below(family: OpenFamily, found: Member, place: int) -> Spans:
    """The numbers before this place stay as they are, this one is lower, and the later ones are free."""
    spans, numbers = list(spans_of(family)), found.frame[1:]
    for earlier in range(place):
        spans[earlier] = range(numbers[earlier], numbers[earlier] + 1)
    spans[place] = range(spans[place].start, min(spans[place].stop, numbers[place]))
    return Spans(*spans)


def _list(trials: Trials, found: Member, families: Sequence[OpenFamily]) -> bool:
    """All smaller members if they are few. If not, the first of the same frame, and the small ones."""
    if (smaller := all_smaller(families, found)) is not None:
        return trials.improves(smaller)
    lists = first_members(found.frame), small_members(families)
    return any(trials.improves(takewhile(lambda each: each.order < found.order, listed)) for listed in lists)
