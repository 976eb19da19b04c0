"""Where the channels of an inner site lie among those of a wider outer one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...meter import spend
from ...wiring.nodes import Indices

# Inner channel k is the outer channel `channels[k]`. Consecutive ones are always written as a range.
Channels = range | tuple[int, ...]


def as_channels(listed: Sequence[int]) -> Channels:
    spend(len(listed) // 8)
    consecutive = range(listed[0], listed[0] + len(listed)) if listed else range(0)
    return consecutive if tuple(listed) == tuple(consecutive) else tuple(listed)


def named_channels(named: int | tuple[int, ...], count: int) -> Channels:
    """A place lists its channels, or names the first of `count` consecutive ones."""
    return range(named, named + count) if isinstance(named, int) else as_channels(named)


def fit(channels: Channels, count: int, width: int) -> bool:
    """Whether they are `count` different channels of a site of this width."""
    if isinstance(channels, range):
        return len(channels) == count and channels.start >= 0 and channels.stop <= width
    spend(len(channels) // 4)
    return len(channels) == len(set(channels)) == count and min(channels) >= 0 and max(channels) < width


def keep_groups(channels: Channels, width: int, groups: int) -> bool:
    """Whether each inner channel of the g-th group lies in the g-th group of a site of this width."""
    if channels == range(width):
        return True
    spend(len(channels))
    return all(outer * groups // width == k * groups // len(channels) for k, outer in enumerate(channels))


class Layout(NamedTuple):
    """An outer site of this `width` holds the inner `channels`, and zeros outside any known `support`."""

    width: int
    channels: Channels
    support: Channels | None


def through_fixed(outer: Indices, inner: Indices, taps: tuple[Layout, ...]) -> Layout | None:
    """Where the outer fixed matrix gives the channels that the inner one does, or None if it misses one.

    An outer channel serves if it adds the same inner channels, and else only zeros. Where several serve, the
    inner channels take them in turn. Here a concatenation of 2 + 2 channels lies in one of 3 + 3:

        outer channel   0 1 2   3 4 5
        inner channel   0 1 -   2 3 -
    """
    spend(5 * (outer.size + inner.size + sum(tap.width for tap in taps)))
    inner_inputs: dict[int, int] = {}  # By the outer input that holds each. The taps are laid end to end.
    inputs = max(sum(tap.width for tap in taps), int(outer.max(initial=0)) + 1)
    is_nonzero = np.zeros(inputs + 1, bool)  # The last entry is the padding's.
    start = 0
    for tap in taps:
        for channel in tap.channels:
            inner_inputs[start + channel] = len(inner_inputs)
        support = range(tap.width) if tap.support is None else tap.support
        is_nonzero[[start + channel for channel in support]] = True
        start += tap.width
    adds_something = is_nonzero[outer].any(axis=1)
    live: list[int] = np.flatnonzero(adds_something).tolist()
    serving: dict[tuple[int, ...], list[int]] = defaultdict(list)
    serving[()] = np.flatnonzero(~adds_something)[::-1].tolist()
    for channel in reversed(live):
        added = [each for each in outer[channel].tolist() if is_nonzero[each]]
        if all(each in inner_inputs for each in added):
            serving[tuple(sorted(inner_inputs[each] for each in added))].append(channel)
    channels = []
    for row in inner.tolist():
        unused = serving[tuple(sorted(row))]
        if not unused:
            return None
        channels.append(unused.pop())
    return Layout(len(outer), as_channels(channels), as_channels(live))


def shared_support(supports: set[Channels]) -> Channels:
    """The channels that are in all of these."""
    first, *others = supports
    if not others:
        return first
    spend(sum(map(len, supports)))
    return as_channels(sorted(set(first).intersection(*others)))
