"""The members of open ranges that are tried, from small to large, in the search for a counterexample.

The smallest members are listed. Larger ones are probed with the bounds that need no matrix, at ever larger
sizes, and a probe that fails is shrunk by bisection: first the patches, then the templates, then each width.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from heapq import merge
from itertools import islice

from expressive.checker.description.keys import MAX_CHANNELS, MAX_PATCHES, MAX_TEMPLATES
from expressive.checker.graph.graph import build
from expressive.checker.legacy.old_chain import is_circuit
from expressive.checker.sizes.family import Span
from expressive.claims.claim import Question
from expressive.claims.glance import seems_false
from expressive.claims.open_ranges import OpenCases, Ray
from expressive.claims.ranges import Case, Cases
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network

# Work is counted in small circuits. Any other network costs ten of them, and each 16 patches one more.
LISTING_WORK = 2000
_PROBING_WORK = 20_000
_LISTED_TEMPLATES, _LISTED_WIDTHS, _LISTED_OF_ONE_SIZE = 3, 5, 250
_PROBED = (8, 64, 4096, MAX_CHANNELS)
_MOST_SHRUNK_LAYERS = 32


def order(case: Case) -> tuple[int, ...]:
    net = case.network
    return net.size, net.templates, len(net.channels), sum(net.channels)


def listed(cases: OpenCases, work: int) -> Iterator[Case]:
    """The smallest members, until the work is spent."""
    for case in merge(*(_smallest(ray, cases) for ray in cases.rays), key=order):
        if work <= 0:
            return
        work -= _work(case) * _dearness(case.network)
        yield case


def _work(case: Case) -> int:
    return 1 + case.network.size // 16


def _dearness(net: Network) -> int:
    return 1 if is_circuit(build(net.on_grid())) else 10


def _first(span: Span, count: int, limit: int) -> range:
    return range(span.least, min(span.least + count - 1, span.most or limit) + 1)


def _sizes(ray: Ray) -> range:
    return range(ray.first, (MAX_PATCHES if ray.grows else ray.first) + 1)


def _smallest(ray: Ray, cases: OpenCases) -> Iterator[Case]:
    widths, failures = [_first(span, _LISTED_WIDTHS, MAX_CHANNELS) for span in ray.channels], 0
    for size in _sizes(ray):
        for templates in _first(ray.templates, _LISTED_TEMPLATES, MAX_TEMPLATES):
            try:
                found = ray.architecture(size, templates, widths, cases.layers)
            except ExpressiveError:
                failures += 1
                continue
            most = _LISTED_OF_ONE_SIZE // _dearness(found.network)
            yield from islice(Cases((found,), {}, cases.both_sides, 0, None), most)
        if failures > 200:
            return


def tried(question: Question, cases: OpenCases, most: int) -> Iterator[Case]:
    """The listed members, and any probe that fails. Each size is probed before the next is listed."""
    probes = [_Probe(question, ray, cases.layers, _PROBING_WORK // len(cases.rays)) for ray in cases.rays]

    found: list[Case] = []

    def failing(before: Case | None) -> Iterator[Case]:
        patches = MAX_PATCHES if before is None else before.network.size - 1
        found.extend(filter(None, [probe.run(patches) for probe in probes]))
        found.sort(key=order)
        while found and (before is None or order(found[0]) < order(before)):
            yield found.pop(0)

    for case in islice(listed(cases, LISTING_WORK), most - 1):
        yield from failing(case)
        yield case
    yield from failing(None)


@dataclass
class _Probe:
    """No size up to `passed` has failed so far. It has so many `patches`."""

    question: Question
    ray: Ray
    layers: int
    work: int
    passed: int = 0
    patches: int = 0

    def failing(self, size: int, templates: int, widths: list[int]) -> Case | None:
        with suppress(ExpressiveError):
            single = [range(width, width + 1) for width in widths]
            net, each, partitions = self.ray.architecture(size, templates, single, self.layers)
            net = net.with_channels([width[0] for width in each])
            self.patches = net.size
            for rows in partitions or [tuple(range(0, net.size, 2)), tuple(range(max(net.size // 2, 1)))]:
                self.work -= _work(case := Case(net, rows)) * _dearness(net)
                if seems_false(self.question, case):
                    return case
        self.work -= 1
        return None

    def widths(self, size: int, templates: int) -> list[int] | None:
        """Widths of several magnitudes are tried, the same in all layers where their ranges allow."""
        choices = zip(*(_magnitudes(span, MAX_CHANNELS) for span in self.ray.channels))
        return next(
            (list(each) for each in dict.fromkeys(choices) if self.failing(size, templates, list(each))), None
        )

    def templates(self, size: int) -> int | None:
        choices = dict.fromkeys(_magnitudes(self.ray.templates, MAX_TEMPLATES))
        return next((each for each in choices if self.work > 0 and self.widths(size, each)), None)

    def run(self, patches: int) -> Case | None:
        """Go on until a size fails, or has at least so many patches."""
        ray = self.ray
        while self.work > 0 and self.patches < patches:
            size = max(
                ray.first, self.passed + 1 if ray.grows == "layers" or self.passed < 8 else 2 * self.passed
            )
            if size not in _sizes(ray) or (ray.grows == "layers" and size > 64):
                break
            if self.templates(size) is not None:
                self.work = 100 * _PROBING_WORK  # Shrinking takes few steps, and must not be cut short.
                found, self.work = self.shrunk(size), 0
                return found
            self.passed = size
        return None

    def shrunk(self, size: int) -> Case | None:
        size = _least(max(self.passed + 1, self.ray.first), size, self.templates)
        templates = _least(
            self.ray.templates.least, self.templates(size) or 0, lambda m: self.widths(size, m)
        )
        widths = self.widths(size, templates) or []
        case = self.failing(size, templates, widths)
        if case is None or len(case.network.channels) > _MOST_SHRUNK_LAYERS:
            return case
        widths = list(case.network.channels)
        # A narrower layer may let one that was already shrunk shrink further.
        for layer in [*reversed(range(len(widths)))] * 2:

            def fails(width: int, layer: int = layer) -> Case | None:
                return self.failing(size, templates, [*widths[:layer], width, *widths[layer + 1 :]])

            widths[layer] = _least(
                self.ray.channels[layer % len(self.ray.channels)].least, widths[layer], fails
            )
        return self.failing(size, templates, widths)


def _magnitudes(span: Span, limit: int) -> list[int]:
    return [min(max(each, span.least), span.most or limit) for each in (span.least, span.least + 1, *_PROBED)]


def _least(low: int, high: int, fails: Callable[[int], object]) -> int:
    """A number that fails, as `high` does. It is the least one if all larger ones fail too."""
    return low + bisect_left(range(low, high), True, key=lambda number: bool(fails(number)))
