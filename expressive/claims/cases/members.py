"""The members of open ranges that are tried, from small to large, in the search for a counterexample.

The small members are listed. Larger ones are *probed* at ever larger sizes, with a quick test that gives no
verdict. A member that fails the test is shrunk by bisection: first its size, then its templates, and then
each width.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from heapq import merge
from itertools import islice

from expressive.checker.description.keys import MAX_CHANNELS, MAX_PATCHES, MAX_TEMPLATES
from expressive.checker.graph.graph import build
from expressive.checker.graph.partition import Rows
from expressive.checker.sizes.family import SizeRange
from expressive.claims.cases.architectures import AllPartitions, Case, CaseArchitecture
from expressive.claims.cases.families import OpenCases, OpenFamily
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network

# Work is counted in small circuits: see `_work`.
LISTING_WORK = 2000
_PROBING_WORK = 20_000
_SHRINKING_WORK = 100 * _PROBING_WORK  # Shrinking takes few steps, and must not be cut short.

_LISTED_TEMPLATES = 3
_LISTED_WIDTHS = 5
_LISTED_CIRCUITS_OF_ONE_SIZE = 250
_MOST_SIZES_WITHOUT_A_NETWORK = 200

_PROBED_NUMBERS = (8, 64, 4096, MAX_CHANNELS)
_DOUBLED_FROM_PATCHES = 8
_MOST_PROBED_LAYERS = 64
_MOST_SHRUNK_LAYERS = 32

QuickTest = Callable[[Case], bool]


def small_members(cases: OpenCases, work: int) -> Iterator[Case]:
    """The smallest members of all the families, until the work is spent."""
    for case in merge(*map(_small_members_of, cases.families), key=_size):
        if work <= 0:
            return
        work -= _work(case.network)
        yield case


def members_to_try(cases: OpenCases, seems_false: QuickTest, most: int) -> Iterator[Case]:
    """Fewer than `most` small members, and among them in order, each larger one that a probe suspects."""
    share = _PROBING_WORK // len(cases.families)
    probes = [_Probe(family, seems_false, share) for family in cases.families]
    suspects: list[Case] = []
    for case in islice(small_members(cases, LISTING_WORK), most - 1):
        # All smaller sizes are probed first, so that the first refutation is also the smallest.
        suspects = sorted(suspects + _suspects(probes, case.network.size - 1), key=_size)
        while suspects and _size(suspects[0]) < _size(case):
            yield suspects.pop(0)
        yield case
    yield from sorted(suspects + _suspects(probes, MAX_PATCHES), key=_size)


def _size(case: Case) -> tuple[int, int, int, int]:
    net = case.network
    return net.size, net.templates, len(net.channels), sum(net.channels)


def _cost_factor(net: Network) -> int:
    return 1 if build(net.on_grid()).is_circuit else 10


def _work(net: Network) -> int:
    return (1 + net.size // 16) * _cost_factor(net)


def _sizes(family: OpenFamily) -> range:
    last = MAX_PATCHES if family.grows else family.first
    return range(family.first, last + 1)


def _first_numbers(span: SizeRange, count: int, limit: int) -> range:
    return range(span.least, (span.most or limit) + 1)[:count]


def _small_members_of(family: OpenFamily) -> Iterator[Case]:
    widths = [_first_numbers(span, _LISTED_WIDTHS, MAX_CHANNELS) for span in family.channels]
    failures = 0
    for size in _sizes(family):
        for templates in _first_numbers(family.templates, _LISTED_TEMPLATES, MAX_TEMPLATES):
            try:
                architecture = family.architecture(size, templates, widths)
            except ExpressiveError:
                failures += 1
                continue
            networks = (net for net in architecture.networks() if isinstance(net, Network))
            cases = (Case(net, rows) for net in networks for rows in architecture.partitions)
            yield from islice(cases, _LISTED_CIRCUITS_OF_ONE_SIZE // _cost_factor(architecture.sample))
        if failures > _MOST_SIZES_WITHOUT_A_NETWORK:
            return


@dataclass
class _Probe:
    """The search through one family's larger members. It ends at its first suspect, or when out of work."""

    family: OpenFamily
    seems_false: QuickTest
    work: int
    passed_size: int = 0  # The last value of the growing key at which nothing failed.
    last_patches: int = 0  # Those of the last network that was tested.

    def advance(self, patches: int) -> Case | None:
        """Go on until a member fails, or until one with at least so many patches has been tested."""
        while self.work > 0 and self.last_patches < patches:
            size = self._next_size()
            if size is None:
                break
            if self._failing_templates(size) is not None:
                self.work = _SHRINKING_WORK
                suspect = self._shrunk(size)
                self.work = 0
                return suspect
            self.passed_size = size
        return None

    def _next_size(self) -> int | None:
        by_layers = self.family.grows == "layers"
        if by_layers or self.passed_size < _DOUBLED_FROM_PATCHES:
            size = max(self.family.first, self.passed_size + 1)
        else:
            size = 2 * self.passed_size
        is_too_deep = by_layers and size > _MOST_PROBED_LAYERS
        return size if size in _sizes(self.family) and not is_too_deep else None

    def _failing_templates(self, size: int) -> int | None:
        """The first probed number of templates with which some widths fail."""
        for templates in dict.fromkeys(_probed_numbers(self.family.templates, MAX_TEMPLATES)):
            if self.work > 0 and self._failing_widths(size, templates) is not None:
                return templates
        return None

    def _failing_widths(self, size: int, templates: int) -> tuple[int, ...] | None:
        """The first probed widths that fail. They are the same in all layers, where the ranges allow."""
        numbers = [_probed_numbers(span, MAX_CHANNELS) for span in self.family.channels]
        for widths in dict.fromkeys(zip(*numbers)) if numbers else [()]:
            if self._failing_case(size, templates, widths):
                return widths
        return None

    def _failing_case(self, size: int, templates: int, widths: Sequence[int]) -> Case | None:
        """The member with these sizes, if there is one, with a partition on which it fails."""
        with suppress(ExpressiveError):
            ranges = [range(width, width + 1) for width in widths]
            architecture = self.family.architecture(size, templates, ranges)
            net = architecture.narrowest()
            self.last_patches = net.size
            for rows in _probed_partitions(architecture):
                self.work -= _work(net)
                if self.seems_false(Case(net, rows)):
                    return Case(net, rows)
        self.work -= 1
        return None

    def _shrunk(self, failing_size: int) -> Case | None:
        """A small member that fails, given a size at which some member does."""
        family = self.family
        size = _least(
            max(self.passed_size + 1, family.first),
            failing_size,
            fails=lambda size: self._failing_templates(size) is not None,
        )
        templates = _least(
            family.templates.least,
            self._failing_templates(size) or 0,
            fails=lambda templates: self._failing_widths(size, templates) is not None,
        )
        widths = self._failing_widths(size, templates)
        case = None if widths is None else self._failing_case(size, templates, widths)
        if case is None or not widths or len(case.network.layers) > _MOST_SHRUNK_LAYERS:
            return case
        if len(widths) == 1:
            widths *= len(case.network.layers)
        # A narrower layer may let one that was already shrunk shrink further, so there are two passes.
        for _ in range(2):
            for layer in reversed(range(len(widths))):
                widths = self._narrowed(size, templates, widths, layer)
        return self._failing_case(size, templates, widths)

    def _narrowed(self, size: int, templates: int, widths: tuple[int, ...], layer: int) -> tuple[int, ...]:
        """Widths that still fail, with this layer as narrow as it can be."""

        def with_width(width: int) -> tuple[int, ...]:
            return (*widths[:layer], width, *widths[layer + 1 :])

        def fails(width: int) -> bool:
            return self._failing_case(size, templates, with_width(width)) is not None

        spans = self.family.channels
        span = spans[layer] if len(spans) > 1 else spans[0]
        return with_width(_least(span.least, widths[layer], fails))


def _suspects(probes: list[_Probe], patches: int) -> list[Case]:
    found = [probe.advance(patches) for probe in probes]
    return [case for case in found if case is not None]


def _probed_numbers(span: SizeRange, limit: int) -> list[int]:
    """Numbers of several magnitudes, each moved into the span."""
    numbers = (span.least, span.least + 1, *_PROBED_NUMBERS)
    return [min(max(number, span.least), span.most or limit) for number in numbers]


def _probed_partitions(architecture: CaseArchitecture) -> list[Rows | None]:
    """Of all partitions, only the even patches and the first half are probed."""
    if not isinstance(architecture.partitions, AllPartitions):
        return architecture.partitions
    patches = architecture.sample.size
    return [tuple(range(0, patches, 2)), tuple(range(max(patches // 2, 1)))]


def _least(low: int, high: int, fails: Callable[[int], bool]) -> int:
    """A number that fails, as `high` does. It is the least one if all larger ones fail too."""
    return low + bisect_left(range(low, high), True, key=fails)
