"""Evidence about a network's family. The tests here are only proposed, and the rule replays them.

proofs/family.md has a table of them, and says where each works.
"""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise

from expressive.checker.graph.family import Stack, family_of, find_family
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.stretched import Stretched
from expressive.checker.proof import Facts, derive
from expressive.checker.rules.family import Family
from expressive.checker.rules.family.growth import (
    Bit,
    Cell,
    Gauge,
    InSequence,
    InWindows,
    Matrix,
    OneChannel,
    Row,
    Tests,
)
from expressive.checker.rules.limit import Limit
from expressive.errors import ExpressiveError
from expressive.numerics.cost import within
from expressive.search.bounds import attempt
from expressive.search.depth.copies import proposed_copies
from expressive.search.rank.limit import smooth_limits

WITHOUT_TESTS = Family()  # One object, so that a certificate holds it once.
_WORK = 30_000_000  # For all the replays of copies together.

# Each row ends with its bias. On a patch, BIT gives 1 for template 1, and 0 for template 0.
BIT: Matrix = ((0, 1, 0),)
COPY: Matrix = ((1, 0),)
COPY_TWO: Matrix = ((1, 0, 0), (0, 1, 0))
SWAP_TWO: Matrix = ((0, 1, 0), (1, 0, 0))

# A product or a minimum multiplies values of 0 and 1. A maximum multiplies their complements.
ITSELF, COMPLEMENT = Gauge(1, 0), Gauge(-1, 1)

# The state is 1 as long as all pairs of bits were equal.
ALL_EQUAL = InSequence(
    start=1, layers=(Cell(COPY * 2, COPY_TWO), Cell(COPY_TWO, COPY_TWO)), read=(1, 1), gauge=ITSELF
)
# The state is 1 once a column bit has exceeded its row bit.
SOME_GREATER = InSequence(
    start=0,
    layers=(Cell(((2, 0), (1, 0)), BIT * 2), Cell(COPY_TWO, (*BIT, (0, 0, 0)))),
    read=(1, -1),
    gauge=COMPLEMENT,
)


def family_facts(graph: Graph) -> Iterator[Facts]:
    """What each piece of evidence proves, from the simplest on. The network must have a family."""
    family = find_family(graph)
    if isinstance(family, Stretched):
        yield derive(graph, WITHOUT_TESTS)
        if facts := _facts_of_copies(family):
            yield facts
        return
    yield from _own_facts(graph)
    for limit in smooth_limits(graph):
        for inner in _own_facts(limit.inner):
            if facts := attempt(graph, Limit(inner, limit.scales)):
                yield facts


def _facts_of_copies(family: Stretched) -> Facts | None:
    with suppress(ExpressiveError), within(_WORK):
        for tests in proposed_copies(family):
            if facts := attempt(family.graph, Family(tests)):
                return facts
    return None


def _own_facts(graph: Graph) -> Iterator[Facts]:
    yield derive(graph, WITHOUT_TESTS)
    if graph.is_smooth:
        return
    for tests in proposed_tests(family_of(graph)):
        if facts := attempt(graph, Family(tests)):
            yield facts


def proposed_tests(family: Stack) -> Iterator[Tests]:
    """Those that are made for the family's poolings."""
    is_max = family.pooling_class == "maximum"
    if family.is_recurrent:
        yield SOME_GREATER if is_max else ALL_EQUAL
        return
    if not family.local:
        return
    layer = family.local[0]
    if is_max:
        # The window's channels are max(x, y) and max(1 - x, 1 - y). Their sum is 1 if x = y, and else 2.
        yield _alike(layer, SWAP_TWO, _steps(family, layer, (1, 1, 0), Gauge(-1, 2)))
        yield _difference(family)
        # A bias gives 1 - max(x, y).
        yield _alike(layer, BIT, _steps(family, layer, (-1, 1), COMPLEMENT), lone=1)
        yield from _leaking(family, layer)
    elif family.pooling_class == "shifted":
        yield _shifted(family, layer)
    else:
        # The window's channels are (1 - x)(1 - y) and xy. Their sum is 1 if x = y, and else 0.
        yield _alike(layer, COPY_TWO, _steps(family, layer, (1, 1, 0), ITSELF))
        # A bias gives 1 - xy.
        yield _alike(layer, BIT, _steps(family, layer, (-1, 1), ITSELF))


def _carried(entry: Matrix, layer: int) -> tuple[tuple[Matrix, ...], Matrix]:
    """The matrices below a layer and in it. The first is the `entry`, and the others copy its channels."""
    copy = COPY if len(entry) == 1 else COPY_TWO
    *carriers, last = [entry] + [copy] * layer
    return tuple(carriers), last


def _steps(family: Stack, layer: int, row: Row, gauge: Gauge) -> tuple[OneChannel, ...]:
    """The layer above the tests has this row, and the others pass its channel on."""
    passing_on = [OneChannel(COPY[0], gauge)] * (len(family.stages) - layer - 2)
    return OneChannel(row, gauge), *passing_on


def _alike(layer: int, entry: Matrix, steps: tuple[OneChannel, ...], lone: Bit = 0) -> InWindows:
    """All positions of a window have the same matrix, so this suits shared weights too."""
    carriers, matrix = _carried(entry, layer)
    return InWindows(carriers, matrix, matrix, fillers=(0, 1), lone=lone, steps=steps)


def _difference(family: Stack) -> InWindows:
    """Unshared weights form max(x, y) - x, in the first layer that has two channels."""
    layer = next((each for each in family.local if family.stages[each].width > 1), family.local[0])
    carriers, [bit] = _carried(BIT, layer)
    steps = _steps(family, layer, (1, -1, 0), COMPLEMENT)
    return InWindows(carriers, (bit, bit), (bit, (0,) * len(bit)), fillers=(0, 1), lone=0, steps=steps)


def _leaking(family: Stack, layer: int) -> Iterator[InWindows]:
    """The test is -(1 + max(x, y)). Each weight above it undoes the slope of a leaky activation."""
    slopes = [-stage.activation(-1) for stage in family.stages[layer + 1 :]]
    if all(slopes):
        gauge = Gauge(Fraction(-1, slopes[0]), -1)
        later = [OneChannel((Fraction(1, slope), 0), gauge) for slope in slopes[1:]]
        yield _alike(layer, ((1, 2, 0),), (OneChannel((-1, 0), gauge), *later), lone=1)


def _shifted(family: Stack, layer: int) -> InWindows:
    """The pooling a + b + cab multiplies 1 + ca by 1 + cb. Doubling a window's value makes it a test."""
    slopes = [Fraction(stage.pooling(1, 1) - 2 if stage.branches else 1) for stage in family.stages[layer:]]
    slopes[0] *= 2
    steps = tuple(OneChannel((below / slope, 0), Gauge(slope, 1)) for below, slope in pairwise(slopes))
    carriers, matrix = _carried(BIT, layer)
    return InWindows(carriers, matrix, matrix, fillers=(0, 0), lone=0, steps=steps, unbounded=True)
