"""The members of open ranges, their order, and lists of them that leave no gaps."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from heapq import merge
from itertools import islice, product
from operator import attrgetter
from typing import NamedTuple

from expressive.checker.description.keys import MAX_CHANNELS, MAX_PATCHES, MAX_TEMPLATES
from expressive.checker.graph.partition import Rows
from expressive.checker.sizes.family import SizeRange
from expressive.claims.cases.architectures import (
    AllPartitions,
    Case,
    ChannelChoices,
    Partitions,
    layers_that_take_channels,
    read_partitions,
    width_unit,
)
from expressive.claims.cases.families import OpenFamily
from expressive.claims.cases.ranges import nearest
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network
from expressive.inputs.partition import named_partitions

# How many values of each range the small members take.
_SMALL_SIZES, _SMALL_TEMPLATES, _SMALL_LAYERS, _SMALL_WIDTHS = 64, 3, 2, 5
_MOST_LISTED = 250  # Members of one frame.
_MOST_SMALLER_FRAMES = 64


class Frame(NamedTuple):
    """All that chooses a member but its widths and its partition.

    `size` is the value of the key that grows. `layers` counts only if the family has `first_layers`.
    """

    family: OpenFamily
    size: int
    templates: int
    layers: int

    @property
    def keys(self) -> dict[str, object]:
        keys = dict(self.family.keys_at(self.size, self.templates))
        return keys | {"layers": self.layers} if self.family.first_layers else keys


class Spans(NamedTuple):
    """The values that each number of a frame may take."""

    size: range
    templates: range
    layers: range


class Order(NamedTuple):
    """A case is smaller than another if the first of these in which they differ is smaller.

    Listed ranges go in the same order.
    """

    patches: int
    templates: int
    layers: int
    other_keys: int  # The place of their values among the alternatives, as written.
    total_width: int
    widths_from_the_last: tuple[int, ...]
    row_count: int
    rows: Rows


@dataclass(frozen=True)
class Member:
    """`widths` has a number for each layer that takes its width from the key `channels`."""

    frame: Frame
    widths: tuple[int, ...]
    case: Case

    @cached_property
    def order(self) -> Order:
        net, rows, widths = self.case.network, self.case.rows or (), self.widths
        sizes = net.size, net.templates, len(net.layers)
        return Order(*sizes, self.frame.family.choice, sum(widths), widths[::-1], len(rows), rows)


def spans_of(family: OpenFamily) -> Spans:
    return Spans(
        size=range(family.first, (MAX_PATCHES if family.grows else family.first) + 1),
        templates=numbers_of(family.templates, MAX_TEMPLATES),
        layers=range(family.first_layers, MAX_PATCHES + 1) if family.first_layers else range(1),
    )


def numbers_of(span: SizeRange, limit: int) -> range:
    return range(span.least, (span.most or limit) + 1)


def members_near(frame: Frame, widths: Sequence[int], rows: Rows | None = None) -> list[Member]:
    """The family's network that is nearest to these sizes, if they make one, with a few partitions.

    Where the claim is about all partitions, they are the `rows`, or without them the named ones.
    """
    frame = Frame(frame.family, *map(nearest, frame[1:], spans_of(frame.family)))
    try:
        choices = _width_choices(frame)
        fitted = choices.nearest(widths)
        net, partitions = _network(frame, choices, fitted)
    except ExpressiveError:
        return []
    if isinstance(partitions, AllPartitions):
        partitions = list(partitions.among([rows] if rows else named_partitions(net).values()))
    return [Member(frame, fitted, Case(net, each)) for each in partitions]


def first_members(frame: Frame, widths_of_a_layer: int = MAX_CHANNELS) -> Iterator[Member]:
    """The smallest members of one frame, in order. Each layer takes at most so many widths."""

    def of_widths(choices: ChannelChoices) -> Iterator[Member]:
        for widths in islice(choices.by_total(), _MOST_LISTED):
            with suppress(ExpressiveError):
                net, partitions = _network(frame, choices, widths)
                yield from (Member(frame, widths, Case(net, rows)) for rows in partitions)

    with suppress(ExpressiveError):
        yield from islice(of_widths(_width_choices(frame).first(widths_of_a_layer)), _MOST_LISTED)


def small_members(families: Iterable[OpenFamily]) -> Iterator[Member]:
    """The members near the start of every range, from small to large."""

    def of_family(family: OpenFamily) -> Iterator[Member]:
        sizes, templates, layers = spans_of(family)
        for numbers in product(sizes[:_SMALL_SIZES], templates[:_SMALL_TEMPLATES], layers[:_SMALL_LAYERS]):
            yield from first_members(Frame(family, *numbers), _SMALL_WIDTHS)

    return merge(*map(of_family, families), key=attrgetter("order"))


def all_smaller(families: Iterable[OpenFamily], member: Member) -> list[Member] | None:
    """Every member that is smaller than this one, in order. None if they are too many to list."""
    found: list[Member] = []
    for family in families:
        if family.has_values_left_out:
            return None
        for count, frame in enumerate(_frames_up_to(family, member.order)):
            smaller = _smaller_in(frame, member.order)
            if smaller is None or count == _MOST_SMALLER_FRAMES:
                return None
            found += smaller
    return sorted(found, key=attrgetter("order"))


def _frames_up_to(family: OpenFamily, order: Order) -> Iterator[Frame]:
    """The frames that may have a smaller member. There may be no end of them."""
    spans = spans_of(family)
    for size in spans.size:
        frames = (Frame(family, size, count, layers) for count in spans.templates for layers in spans.layers)
        for frame in frames:
            first = next(first_members(frame), None)
            if first and first.order.patches > order.patches:
                return
            if first and first.order[:3] > order[:3]:  # So it is with more templates or layers, too.
                break
            yield frame


def _smaller_in(frame: Frame, order: Order) -> list[Member] | None:
    """None if the list of the frame's first members ends too early to tell."""
    try:
        has_few_widths = _width_choices(frame).count() <= _MOST_LISTED
    except ExpressiveError:
        return []
    found: list[Member] = []
    for member in first_members(frame):
        if member.order >= order:
            return found
        if member.order[:4] < order[:4] and not has_few_widths:  # The whole frame is smaller.
            return None
        found.append(member)
    return found if has_few_widths and len(found) < _MOST_LISTED else None


def _width_choices(frame: Frame) -> ChannelChoices:
    """Raises ExpressiveError if no widths make a network. They go in steps that heads and groups divide."""
    keys, spans = frame.keys, frame.family.channels
    if len(spans) != 1:
        return ChannelChoices(tuple(numbers_of(span, MAX_CHANNELS) for span in spans), ())
    numbers, unit = numbers_of(spans[0], MAX_CHANNELS), width_unit(keys)
    multiples = numbers[-numbers.start % unit :: unit]
    return ChannelChoices((multiples or numbers,), layers_that_take_channels(keys))


def _network(frame: Frame, choices: ChannelChoices, widths: tuple[int, ...]) -> tuple[Network, Partitions]:
    """Raises ExpressiveError if these sizes make no network with what the claim needs."""
    family = frame.family
    net = Network(**frame.keys, channels=choices.as_channels(widths))
    return net, read_partitions(net, "all" if family.rows is None else family.rows, family.needs)
