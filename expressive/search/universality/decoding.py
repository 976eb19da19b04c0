"""Shared ReLU convolutions whose zero padding lets max pooling lose nothing. See proofs/decoding.md."""

from dataclasses import dataclass

import numpy as np

from expressive.checker.legacy.old_chain import Chain
from expressive.checker.sizes.terms import M, N, Term
from expressive.checker.wiring.nodes import PADDING, Slide
from expressive.search.bounds import Bound
from expressive.search.closed_form import ClosedForm
from expressive.search.legacy import LegacyEvidence, later


@dataclass(frozen=True)
class Decoding(LegacyEvidence):
    """The layers below `layer` lose nothing, and a position of that layer reads all that they leave."""

    rule = "decoding"
    layer: int


def decoding(graph: Chain) -> Bound | None:
    """So many channels in every layer realize every tensor, shared or not."""
    if (last := reading_layer(graph)) is None:
        return None
    positions = max(len(mix.taps) for mix in graph.mixes[: last + 1])
    return Bound(
        positions * graph.templates**graph.size + 1,
        "no layer loses anything of the input, and then one unit reads all of it",
        later(graph, lambda: Decoding(last)),
        lambda: ClosedForm(Term(positions) * M**N + 1, (N.equals(graph.size),)),
    )


def reading_layer(graph: Chain) -> int | None:
    """The layer in which one unit reads the whole input, if the theorem applies."""
    if not all(mix.slides and pool.slides and mix.groups == 1 for mix, pool in graph.layers):
        return None
    below, marked = graph.size, [False] * len(graph.shape)
    for mix, pool in graph.layers:
        real = mix.taps != PADDING
        if not pool.activation.has("fixes_positives", "kills_negatives") or not (
            mix.bias or real.all(0).any()
        ):
            return None
        selects = pool.pooling.has("maximum") or (not pool.pools and (pool.divisors == 1).all())
        if len(pool.divisors) == 1 and (real[pool.members].sum(axis=1) == below).any():
            passes = (selects or pool.pooling.has("additive")) and _passed_on(graph, mix.layer)
            return mix.layer if passes else None
        anchored = list(map(_is_anchored, mix.slides, marked))
        if not selects or not all(map(_decodes, mix.slides, pool.slides, anchored)):
            return None
        below, reads_a_node = len(pool.divisors), bool(real.any(axis=1).all())
        marked = [
            reads_a_node and first and window.stride > window.before
            for first, window in zip(anchored, pool.slides)
        ]
    return None


def _passed_on(graph: Chain, last: int) -> bool:
    return all(
        len(mix.taps) == 1 and (mix.taps != PADDING).any() and pool.activation.has("fixes_positives")
        for mix, pool in graph.layers[last + 1 :]
    )


def _is_anchored(kernel: Slide, marked: bool) -> bool:
    """Whether the first position's view gives its place away, by the padding's edge or a marked node."""
    return kernel.dilation == 1 and kernel.before < kernel.size and (marked or kernel.before > 0)


def _decodes(kernel: Slide, window: Slide, anchored: bool) -> bool:
    """Whether each coordinate is read by the last position of a window, with enough of those before it."""
    decoded = np.zeros(kernel.length, dtype=bool)
    decoded[: (kernel.size - kernel.before) * anchored] = True
    for stop in range(window.stops):
        start = stop * window.stride - window.before
        first, last = max(start, 0), min(start + window.size, window.length) - 1
        read = last * kernel.stride - kernel.before + kernel.dilation * np.arange(kernel.size)
        if first < last and (kernel.stride > 1 or kernel.dilation > 1):
            continue
        read = read[last - first :] if read[0] > 0 else read
        decoded[read[(read >= 0) & (read < kernel.length)]] = True
    return bool(decoded.all())
