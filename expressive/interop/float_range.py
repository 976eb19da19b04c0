"""Do the values of an export fit its float type? Exact weights do not make sure of that.

A product over 256 patches of the weights 1 and 2 reaches 2**256. So each export is run on a few inputs that
are likely to give its largest and its smallest values. That is a test, and no proof.
"""

from collections.abc import Callable

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Weights, dense
from expressive.checker.wiring.nodes import PADDING, Indices
from expressive.errors import ExpressiveError
from expressive.numerics.floats import float_scores

_MOST_UNIFORM = 4  # Inputs that show one template everywhere.


def underflows(graph: Graph, weights: Weights, dtype: str, run: Callable[[Array], Array]) -> bool:
    """Whether a score is too small for the float type, and comes out as 0. An overflow is refused.

    `run` is the export, from a batch of one-hot inputs to their scores.
    """
    features = np.eye(graph.templates) if weights.F is None else dense(weights.F).astype(np.float64)
    probes = _probes(graph, weights, features)
    one_hot = _images(graph, np.eye(graph.templates, dtype=dtype), probes)
    with np.errstate(all="ignore"):
        found = np.concatenate([run(image[None]) for image in one_hot])
        if np.isfinite(found).all() and found.all():
            return False
        wanted = float_scores(graph, weights.at, _images(graph, features, probes))
    if not np.isfinite(found).all():
        fits_float64 = dtype == "float32" and np.isfinite(wanted).all()
        advice = "Try the dtype float64." if fits_float64 else "Scale the weights down."
        raise ExpressiveError(
            f"on some inputs the network's values pass {np.finfo(dtype).max:.1e}, the limit of {dtype}, so "
            f"the model would return inf or nan. {advice}"
        )
    is_tiny = (wanted != 0) & (np.abs(wanted) < np.finfo(dtype).tiny)
    return bool((is_tiny & (found == 0)).any())


def _images(graph: Graph, features: Array, probes: Indices) -> Array:
    return np.asarray(features[probes].swapaxes(1, 2).reshape(len(probes), -1, *graph.net.shape))


def _probes(graph: Graph, weights: Weights, features: Array) -> Indices:
    """[input, patch]: the heaviest template at each patch, the lightest, a random one, and uniform ones."""
    loads = _loads(graph, weights) @ np.abs(features).T
    random = np.random.default_rng(0).integers(graph.templates, size=graph.size)
    uniform = [np.full(graph.size, template) for template in range(min(graph.templates, _MOST_UNIFORM))]
    return np.unique([loads.argmax(axis=1), loads.argmin(axis=1), random, *uniform], axis=0)


def _loads(graph: Graph, weights: Weights) -> Array:
    """[patch, feature]: the sum of the sizes of the weights that read it, where it is read directly."""
    loads = np.zeros((graph.size, graph.templates))
    for node in graph.linears:
        if node.slot is None or node.groups > 1 or node.taps.max(initial=PADDING) >= graph.size:
            continue
        order = np.argsort(node.matrices, kind="stable")
        indices, starts = np.unique(node.matrices[order], return_index=True)
        for index, taps in zip(indices.tolist(), np.split(node.taps[order], starts[1:])):
            sizes = np.abs(dense(weights.at(node.slot, index)).astype(np.float64)).sum(axis=0)
            if len(sizes) - node.bias != taps.shape[1] * graph.templates:  # It reads only padding.
                continue
            by_tap = sizes[: len(sizes) - node.bias].reshape(taps.shape[1], graph.templates)
            positions, columns = np.nonzero(taps != PADDING)
            np.add.at(loads, taps[positions, columns], by_tap[columns])
    return loads
