"""Members of open ranges that reach far, in long steps.

Each size has a ladder of a few values, its *rungs*. The templates and the widths share one ladder of numbers,
and a *shape* says which of them take the number, and which are small or huge instead.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from math import prod
from typing import NamedTuple

from expressive.checker.description.keys import MAX_CHANNELS, MAX_PATCHES, MAX_TEMPLATES
from expressive.claims.cases.families import OpenFamily
from expressive.claims.cases.members import Frame, Member, Spans, members_near, numbers_of
from expressive.claims.cases.ranges import nearest

# The rungs, in the order in which they are tried: first a few that are far apart, and then those between.
_PATCHES = (2, 4, 8, 6, 3, 16, 32, 12, 64, 5, 256, 24, 1024, 128, 4096, 48, 2**14, 2**16, MAX_PATCHES)
_LAYERS = (1, 2, 3, 4, 6, 5, 8, 12, 10, 7, 16, 14, 18, 32, 64)
_NUMBERS = (2, 8, 3, 64, 4, 512, 16, 6, 1, 32, MAX_TEMPLATES, 12, 5, 24, 128, 48, MAX_CHANNELS)
_HUGE_PATCHES = 2048


class _Shape(NamedTuple):
    """The templates, and the widths of the first layer, of those between, and of the last."""

    templates: int
    first: int
    between: int
    last: int


def _shapes(number: int) -> list[_Shape]:
    huge = 4 * number**2
    return [
        _Shape(number, number, number, number),
        _Shape(number, number, 1, 1),
        _Shape(number, number, huge, huge),
        _Shape(2, number, number, number),
        _Shape(huge, number, number, number),
        _Shape(number, 2, 2, 2),
        _Shape(number, 1, number, number),
        _Shape(number, 1, 1, 1),
        _Shape(number, number, number, 2),
        _Shape(number, 2, number, number),
        _Shape(number, number, 1, number),
        _Shape(number, huge, number, number),
    ]


def ladder(family: OpenFamily, spans: Spans) -> Iterator[Member]:
    """The members on the rungs. Huge networks are costly even to describe, so all but one of them wait."""
    huge_size, waiting = spans.size.stop, []
    for frame, widths in _sizes_on_the_rungs(family, spans):
        if frame.size >= huge_size:
            waiting.append((frame, widths))
            continue
        for member in members_near(frame, widths):
            if member.order.patches >= _HUGE_PATCHES:
                huge_size = frame.size
            yield member
    for frame, widths in waiting:
        yield from members_near(frame, widths)


def _sizes_on_the_rungs(family: OpenFamily, spans: Spans) -> Iterator[tuple[Frame, tuple[int, ...]]]:
    """Each frame with the widths of a shape. A rung that is outside its range is moved to the nearest end."""
    if not all(spans):
        return
    widths = [numbers_of(span, MAX_CHANNELS) for span in family.channels] or [range(1, 2)]
    any_width = range(min(each[0] for each in widths), max(each[-1] for each in widths) + 1)
    sizes = _rungs(_LAYERS if family.grows == "layers" else _PATCHES, spans.size)
    layers = _rungs(_LAYERS, spans.layers)
    shapes = [_shapes(number) for number in _NUMBERS]
    seen = set()
    for size, depth, number, kind in _early_first(len(sizes), len(layers), len(shapes), len(shapes[0])):
        shape = shapes[number][kind]
        frame = Frame(family, sizes[size], nearest(shape.templates, spans.templates), layers[depth])
        wanted = tuple(nearest(width, any_width) for width in shape[1:])
        if (frame[1:], wanted) not in seen:
            seen.add((frame[1:], wanted))
            yield frame, wanted


def in_turns(streams: Iterable[Iterator[Member]]) -> Iterator[Member]:
    """One member of each stream, and again, until all have ended."""
    going = list(streams)
    while going:
        for stream in going.copy():
            try:
                yield next(stream)
            except StopIteration:
                going.remove(stream)


def _rungs(numbers: Iterable[int], span: range) -> list[int]:
    return list(dict.fromkeys(nearest(number, span) for number in numbers))


@lru_cache(maxsize=16)
def _early_first(*lengths: int) -> Sequence[tuple[int, ...]]:
    """Every choice of one place in each list, by the product of the places, counted from 1.

    So one list is soon gone through to its end, while the others stay near their starts.

    >>> _early_first(3, 2)
    [(0, 0), (0, 1), (1, 0), (2, 0), (1, 1), (2, 1)]
    """
    return sorted(product(*map(range, lengths)), key=lambda places: prod(place + 1 for place in places))
