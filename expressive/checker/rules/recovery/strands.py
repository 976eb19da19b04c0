"""A *strand* is one way to use a node's channels, so that they tell some contents apart.

Each function here is one row of the table "Forward" in proofs/recovery.md. It takes strands of what a node
reads and gives a strand of the node, or None where the proof has nothing to say.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from ...operators.laws import a as variable, applied
from ...operators.operator import Operator
from ...wiring.nodes import PADDING, Indices, Linear, Reduce
from .contents import Contents, Read, looked_up, views, windows


class Span(IntEnum):
    """What linear combinations of the channels give. Each includes those before it."""

    SEPARATES = 0  # Different contents differ in some channel, and none is zero in all.
    BITS = 1  # The constant 1, and functions with the values 0 and 1 that separate.
    EVERYTHING = 2  # Every function of the content.


class Single(IntEnum):
    """What single channels can be. Each includes those before it."""

    UNKNOWN = 0
    NON_NEGATIVE = 1  # Such channels separate. If a constant is spanned, a positive one is among them.
    SWITCHES = 2  # The same with a constant, and with channels that have no two values other than 0.
    INDICATORS = 3  # For each content, a switch that is on for it alone.
    ANY = 4  # Every non-negative function of the content.


_SINGLE_IF_LINEAR = {
    Span.SEPARATES: Single.NON_NEGATIVE,
    Span.BITS: Single.SWITCHES,
    Span.EVERYTHING: Single.ANY,
}


@dataclass(frozen=True, eq=False)
class Strand:
    """Position p of the node has the content at `positions[p]` of `contents`."""

    contents: Contents
    positions: Indices
    span: Span
    single: Single
    has_constant: bool = True  # Whether the constant 1 is spanned.
    is_linear: bool = False  # Whether it has a constant, and each combination of channels is a channel.
    is_input: bool = False  # Whether its channels are the M features themselves, which no weights choose.
    terms: tuple[Read, ...] = ()  # If it is linear, each function of one of these cells is a channel.

    def at(self, positions: Indices) -> "Strand":
        """For a node that copies these positions."""
        terms = tuple(Read(source, cells[positions]) for source, cells in self.terms)
        return replace(self, positions=self.positions[positions], terms=terms)

    def read(self, cells: Indices) -> Read:
        return Read(self.contents, looked_up(self.positions, cells))


def multiplied(strands: Sequence[Strand], node: Linear, taps: Indices) -> Strand | None:
    """A free matrix reads these strands at the positions `taps`."""
    is_real, is_shared = taps != PADDING, bool((node.matrices == node.matrices[0]).all())
    if is_shared:
        has_real_tap = is_real.all(axis=0).any()
    else:
        has_real_tap = is_real.any(axis=1).all() and len(np.unique(node.matrices)) == node.size
    if not strands or not (node.bias or (has_real_tap and any(each.has_constant for each in strands))):
        return None
    reads = [strand.read(taps) for strand in strands]
    span = min(strand.span for strand in strands)
    reads_one_cell = len(strands) == taps.shape[1] == 1 and is_real.all()
    if reads_one_cell and is_shared:
        contents, positions = reads[0].source, reads[0].cells[:, 0]
    else:
        contents, positions = views(reads, node.matrices), np.arange(node.size)
    if not reads_one_cell:
        span = min(span, Span.BITS)
    terms = tuple(read for read, strand in zip(reads, strands) if strand.span == Span.EVERYTHING)
    return Strand(contents, positions, span, _SINGLE_IF_LINEAR[span], is_linear=True, terms=terms)


def activated(strand: Strand, activation: Operator) -> Strand | None:
    if activation.has("identity") or (strand.is_input and activation.has("fixes_positives")):
        return strand
    if strand.is_input or (activation.has("affine") and activation(0) == activation(1)):
        return None
    single = _single_after(strand.single, activation)
    if strand.is_linear:
        if (activation.rectifies or activation.name == "sigmoid") and strand.span >= Span.BITS:
            single = max(single, Single.INDICATORS)
        span = Span.EVERYTHING if _is_no_polynomial(activation) else strand.span
    elif single >= Single.INDICATORS:
        span = Span.EVERYTHING
    elif single == Single.SWITCHES:
        span = Span.BITS
    elif single == Single.NON_NEGATIVE:
        span = Span.SEPARATES
    else:
        return None
    return Strand(strand.contents, strand.positions, span, single, strand.has_constant)


def _single_after(single: Single, activation: Operator) -> Single:
    """Each smooth activation that keeps zero is positive on positive numbers, so it keeps a switch."""
    if activation.has("fixes_positives"):
        return single
    if activation.has("keeps_zero") and single >= Single.SWITCHES:
        return min(single, Single.INDICATORS)
    return Single.UNKNOWN


def _is_no_polynomial(activation: Operator) -> bool:
    """However it is written. Some parameters make lrn linear, so it does not count."""
    if activation.smooth:
        return not activation.has("mixes_channels")
    return applied(activation.term, activation.variables, variable).exponents() is None


def pooled(strand: Strand, node: Reduce, members: Indices) -> Strand | None:
    """Window p pools the positions `members[p]` of one strand. PADDING fills up a short window."""
    if not node.pools and (node.divisors == node.divisors[0]).all():
        return strand.at(members[:, 0])
    if strand.is_input:
        return None
    pooling, everywhere = node.pooling, np.arange(node.size)
    if pooling.has("additive"):
        return _summed(strand, node, members)
    if pooling.has("product") and strand.single == Single.ANY:
        contents = windows("multiset", [strand.read(members)])
        return Strand(contents, everywhere, Span.EVERYTHING, Single.NON_NEGATIVE)
    # With more windows than positions, a maximum keeps to indicators, so that it needs no more channels.
    takes_any = pooling.has("minimum") or (pooling.has("maximum") and node.size <= len(strand.positions))
    if takes_any and strand.single == Single.ANY:
        return Strand(windows("set", [strand.read(members)]), everywhere, Span.EVERYTHING, Single.SWITCHES)
    if pooling.has("maximum") and strand.single >= Single.INDICATORS:
        return Strand(windows("set", [strand.read(members)]), everywhere, Span.BITS, Single.SWITCHES)
    return None


def _summed(strand: Strand, node: Reduce, members: Indices) -> Strand | None:
    """A sum counts the members' contents or, under a linear map, those under each tap."""
    if strand.span == Span.EVERYTHING:
        reads = [strand.read(members)]
    else:
        reads = [Read(term.source, looked_up(tap, members)) for term in strand.terms for tap in term.cells.T]
    if not reads:
        return None
    sizes = np.diff(node.bounds)
    has_constant = bool((sizes * node.divisors[0] == sizes[0] * node.divisors).all())
    is_non_negative = strand.is_linear or strand.single >= Single.INDICATORS
    single = Single.NON_NEGATIVE if is_non_negative else Single.UNKNOWN
    contents, is_linear = windows("multiset", reads), strand.is_linear and has_constant
    return Strand(contents, np.arange(node.size), Span.SEPARATES, single, has_constant, is_linear)


def singled_out(strand: Strand, node: Reduce, members: Indices, position: int) -> Strand | None:
    """A node's one window passes on its member at this position, if no other has the same type."""
    if node.size > 1 or not node.pools or strand.is_input or position not in members[0].tolist():
        return None
    types = strand.contents.types[strand.positions]
    has_indicators = strand.single >= Single.INDICATORS
    is_summed = node.pooling.has("additive") and strand.span == Span.EVERYTHING
    is_largest = node.pooling.has("maximum") and has_indicators
    if not (is_summed or is_largest) or (types[members[0]] == types[position]).sum() > 1:
        return None
    single = Single.INDICATORS if has_indicators else Single.UNKNOWN
    return Strand(strand.contents, strand.positions[[position]], Span.EVERYTHING, single)


def united(strands: Sequence[Strand], pooling: Operator) -> Strand | None:
    """A join of strands whose channels are chosen independently has all their contents at once."""
    if any(strand.is_input or strand.span != Span.EVERYTHING for strand in strands):
        return None
    least = min(strand.single for strand in strands)
    if pooling.has_any("product", "minimum") and least >= Single.INDICATORS:
        single = Single.INDICATORS
    elif pooling.has("product"):
        single = Single.UNKNOWN
    elif pooling.has("maximum") and least == Single.ANY:
        single = Single.SWITCHES
    else:
        return None
    return Strand(*_listed(strands), Span.EVERYTHING, single)


def added(strands: Sequence[Strand]) -> Strand:
    """A sum of linear strands that are chosen independently is like one matrix that reads them all."""
    span = min(Span.BITS, *(strand.span for strand in strands))
    return Strand(*_listed(strands), span, _SINGLE_IF_LINEAR[span], is_linear=True)


def _listed(strands: Sequence[Strand]) -> tuple[Contents, Indices]:
    """The contents that list those of the strands, position by position, and their positions."""
    everywhere = np.arange(len(strands[0].positions))
    reads = [strand.read(everywhere[:, None]) for strand in strands]
    return views(reads, np.zeros_like(everywhere)), everywhere
