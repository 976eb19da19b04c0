"""Comparing a reading with its source on random inputs. A reading that differs is refused."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.graph.graph import build
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network
from expressive.interop.layout import Layout
from expressive.numerics.floats import float_scores

_CHEAP = 10**7  # The multiplications in one score, up to which we take many inputs.


class Original(NamedTuple):
    """`run` maps inputs of this type to outputs, which are the scores after the `final` operators."""

    name: str
    run: Callable[[Array], Array]
    dtype: np.dtype[Any]
    final: tuple[str, ...] = ()


def compare(net: Network, makers: Sequence[Callable[[], Array]], layout: Layout, original: Original) -> str:
    """A sentence on what was compared. `makers` give the matrices of each slot, one slot at a time."""
    graph, generator = build(net), np.random.default_rng(0)
    count = 8 if sum(node.products for node in graph.linears) <= _CHEAP else 1
    images = generator.normal(size=(2, count, layout.channels, *layout.shape))
    images[1] *= 8  # Large inputs reach the corners that small ones miss.
    images = images.reshape(2 * count, *images.shape[2:])
    images = (np.abs(images) if original.dtype.kind in "ub" else images).astype(original.dtype)
    with np.errstate(all="ignore"):
        theirs = np.reshape(original.run(layout.arranged(images)), (len(images), -1)).astype(np.float64)
        matrices = lru_cache(maxsize=1)(lambda slot: list(makers[slot]()))
        ours = float_scores(graph, lambda slot, index: matrices(slot)[index], images)
        if ours.shape != theirs.shape:
            raise ExpressiveError(
                f"we read {ours.shape[1]} scores, but {original.name} gives {theirs.shape[1]}."
            )
        usable = np.asarray((np.isfinite(theirs) & np.isfinite(ours)).all(axis=1))
        # Rounding grows with the scores, so the inputs of one scale share an allowance.
        sizes = np.where(usable[:, None], np.abs(ours), 0).reshape(2, -1).max(axis=1).repeat(count)
        allowed = _tolerance(original.dtype) * np.maximum(sizes, 1 if original.final else 1e-30)
        for name in original.final:
            ours = _final(name, ours)
        gaps = np.where(usable[:, None], np.abs(ours - theirs) / allowed[:, None], 0)
    if gaps.max() > 1:
        worst = np.unravel_index(gaps.argmax(), gaps.shape)
        raise ExpressiveError(
            f"what we read is not what it computes. On a random input, output {worst[1]} is "
            f"{theirs[worst]:.6g} in {original.name}, but {ours[worst]:.6g} in our reading. Some step is "
            "lost in the export or in the reading, or the model mixes the inputs of a batch. "
            "`expressive spectrum --template-file` runs it as it is."
        )
    if not usable.any():
        return "The model's scores are not finite on random inputs, so the reading was not compared with it."
    return f"The reading agrees with {original.name} on {usable.sum()} random inputs."


def _tolerance(dtype: np.dtype[Any]) -> float:
    """About half of the digits of the model's float type. Attributes are float32 even in a float64 model."""
    return {"float16": 3e-2, "bfloat16": 1e-1}.get(dtype.name, 2e-4)


def _final(name: str, scores: Array) -> Array:
    from scipy import special

    if name == "Sigmoid":
        return np.asarray(special.expit(scores))
    return np.asarray((special.softmax if name == "Softmax" else special.log_softmax)(scores, axis=1))
