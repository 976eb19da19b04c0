"""Families in which some weights give an exponential rank. See proofs/growth.md."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from expressive.checker.exact import Number
from expressive.checker.legacy.old_chain import Chain
from expressive.search.depth.family import Stack, value
from expressive.search.depth.rival import kind_of
from expressive.search.legacy import LegacyEvidence

Row = tuple[Number, ...]  # The weights of one channel, and then its bias.
Matrix = tuple[Row, ...]
Gauge = tuple[Number, Number]  # The slope and the offset of an affine function.

BIT: Matrix = ((0, 1, 0),)  # On a patch: 1 on template 1, and 0 on template 0.
COPY: Matrix = ((1, 0),)
COPY_TWO: Matrix = ((1, 0, 0), (0, 1, 0))
SWAP_TWO: Matrix = ((0, 1, 0), (1, 0, 0))


@dataclass(frozen=True)
class Growth(LegacyEvidence):
    """A ReLU compares two numbers, or a wide kernel tests pairs. These have no weights to replay."""

    rule = "growth"


@dataclass(frozen=True)
class Step:
    """A layer's one channel. Its pooling multiplies the values of the gauge."""

    row: Row
    gauge: Gauge


@dataclass(frozen=True)
class TestsInWindows(Growth):
    """The `carriers` take a bit up to a layer, whose windows each test a row bit against a column bit.

    The `first` position of a window reads the row bit. The second reads the column bit y, and the rest
    `fillers[y]`. A window of one position reads `lone`. The values may be `unbounded`, or else a closed set.
    """

    carriers: tuple[Matrix, ...]
    first: Matrix
    others: Matrix
    fillers: tuple[int, int]
    lone: int
    steps: tuple[Step, ...]
    unbounded: bool = False


@dataclass(frozen=True)
class TestsInSequence(Growth):
    """Two `layers`, each with a matrix on the state and one on the patch. `read` gives the new state."""

    start: Number
    layers: tuple[tuple[Matrix, Matrix], ...]
    read: Row
    gauge: Gauge


def find_growth(graph: Chain, family: Stack) -> Growth | None:
    """The first construction whose hypotheses the family meets."""
    if graph.templates == 1:
        return None
    if (graph.net.geometry == "square" and _head_compares(family)) or _root_compares(family):
        return Growth()
    local = [i for i in family.inner if family.head is None or i < family.head]
    by_kernel = Growth() if _kernel_tests(family) else None
    if not family.has_tree or not local:
        return by_kernel
    if family.recurrent:
        return _in_sequence(family)
    found = _matching(family, local[0])
    if found is None and family.activations_are("fixes_positives"):
        found = _difference(family, local) or _with_one_channel(family, local[0])
    return found or by_kernel


def _kernel_tests(family: Stack) -> bool:
    """The first kernel adds two neighbours, and products or maxima gather those sums."""
    gathers = family.kind in ("product", "maximum") and family.activations_are("fixes_positives")
    return family.has_tree and family.stages[0].wide and gathers


def _head_compares(family: Stack) -> bool:
    """Local layers that keep a bit alive, then a fully connected ReLU layer."""
    if family.head is None:
        return False
    below, above = family.stages[: family.head], family.stages[family.head :]
    return (
        above[0].reach == "full"
        and above[0].activation.has("kills_negatives")
        and family.activations_are("fixes_positives")
        and all(kind_of(stage.pooling) in ("maximum", "additive") for stage in below)
        and all(stage.passes for stage in above)
    )


def _root_compares(family: Stack) -> bool:
    """Sums in two channels, then the ReLU of the cell."""
    if family.cell is None or not family.has_tree or family.kind != "additive" or family.shared:
        return False
    cell = family.stages[family.cell]
    return (
        cell.width > 1
        and cell.activation.has("kills_negatives")
        and family.activations_are("fixes_positives")
    )


def _has_gates(family: Stack) -> bool:
    """Whether the poolings act as AND on values that the activations leave alone."""
    if family.kind == "maximum":
        return family.activations_are("fixes_positives")
    activations = {stage.activation for stage in family.stages}
    return family.kind in ("product", "minimum") and all(
        value(f, z) == z for f in activations for z in (0, 1)
    )


def _in_sequence(family: Stack) -> Growth | None:
    """The state records whether two bits have differed or, under max, whether one has exceeded the other."""
    if not _has_gates(family) or family.shared or family.stages[family.cell or 0].width < 2:
        return None
    if family.kind == "maximum":
        return TestsInSequence(
            0, ((((2, 0), (1, 0)), BIT * 2), (COPY_TWO, (*BIT, (0, 0, 0)))), (1, -1), (-1, 1)
        )
    return TestsInSequence(1, ((COPY * 2, COPY_TWO), (COPY_TWO, COPY_TWO)), (1, 1), (1, 0))


def _steps(family: Stack, layer: int, row: Row, gauge: Gauge) -> tuple[Step, ...]:
    """The layer above the tests has this row, and the others pass its channel on."""
    return Step(row, gauge), *[Step(COPY[0], gauge)] * (len(family.stages) - layer - 2)


def _matching(family: Stack, layer: int) -> Growth | None:
    """Two channels test that the bits are equal."""
    if not _has_gates(family) or family.entry_width < 2:
        return None
    entry, gauge = (SWAP_TWO, (-1, 2)) if family.kind == "maximum" else (COPY_TWO, (1, 0))
    *carriers, test = entry, *[COPY_TWO] * layer
    return TestsInWindows(tuple(carriers), test, test, (0, 1), 0, _steps(family, layer, (1, 1, 0), gauge))


def _difference(family: Stack, local: list[int]) -> Growth | None:
    """Unshared weights form max(x, y) - x in any layer of two channels."""
    layer = next((i for i in local if family.stages[i].width > 1), None)
    if family.kind != "maximum" or family.shared or layer is None:
        return None
    *carriers, bit = BIT, *[COPY] * layer
    others, steps = (*bit, (0,) * len(bit[0])), _steps(family, layer, (1, -1, 0), (-1, 1))
    return TestsInWindows(tuple(carriers), bit * 2, others, (0, 1), 0, steps)


def _with_one_channel(family: Stack, layer: int) -> Growth | None:
    """A bias flips the pooled bit, a leaky activation turns max into min, or the pooling has a shift."""
    above, is_max = family.stages[layer + 1 :], family.kind == "maximum"
    entry, fillers, lone = BIT, (0, 1), int(is_max)
    if family.kind in ("maximum", "product") and above[0].bias:
        steps = _steps(family, layer, (-1, 1), (-1, 1) if is_max else (1, 0))
    elif is_max and all(s.activation.has("homogeneous") and value(s.activation, -1) < 0 for s in above):
        first, *others = (1 / -Fraction(value(stage.activation, -1)) for stage in above)
        gauge = -first, -1
        entry, steps = ((1, 2, 0),), (Step((-1, 0), gauge), *(Step((weight, 0), gauge) for weight in others))
    elif family.kind == "shifted":
        # The pooling a + b + cab multiplies 1 + ca by 1 + cb. Doubling a window's value makes its test.
        slopes = [
            Fraction(stage.pooling(1, 1) - 2 if stage.branches else 1) for stage in family.stages[layer:]
        ]
        slopes[0] *= 2
        fillers, steps = (0, 0), tuple(Step((old / new, 0), (new, 1)) for old, new in pairwise(slopes))
    else:
        return None
    *carriers, test = entry, *[COPY] * layer
    return TestsInWindows(tuple(carriers), test, test, fillers, lone, steps, family.kind == "shifted")
