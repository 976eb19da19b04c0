"""The numbers of an export: its weights as named float arrays and back, and how exact it is.

Exact weights do not make sure that the values fit the float type: a product over 256 patches of the weights 1
and 2 reaches 2**256. So each export is run on a few inputs that are likely to give its largest and its
smallest values. That is a test, and no proof. `exactness.py` has the proof, where no step rounds.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from expressive.analysis.result import Result
from expressive.analysis.witness_inputs import WitnessInputs
from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.short_weights import are_allowed
from expressive.checker.graph.weights import Matrix, Weights, dense
from expressive.checker.wiring.nodes import PADDING, Indices, Linear
from expressive.errors import ExpressiveError, at, unknown
from expressive.inputs.network import Network, network_of
from expressive.interop.model import Model, OnnxModel
from expressive.numerics.floats import float_scores

DTYPES = ("float32", "float64")
MAX_BYTES = 2**31 - 2**27  # An ONNX file holds less than 2 GiB.
_MOST_UNIFORM = 4  # Inputs that show one template everywhere.


@dataclass(frozen=True)
class Export(Result):
    """An ONNX model of a network. `rounded` counts the numbers that its float type changed.

    It `underflows` if a score was seen to be too small for that type. It is `exact` if neither happened.
    It `runs_exactly` if it is proved that no step rounds, on any one-hot input.
    The witness of a rank comes with the `witness_inputs` that show that rank.
    """

    network: Network
    path: str | None
    dtype: str
    input_shape: tuple[int, ...]
    operators: int
    exact: bool
    rounded: int
    model: OnnxModel = field(repr=False, compare=False)
    underflows: bool = False
    runs_exactly: bool = False
    witness_inputs: WitnessInputs | None = field(default=None, compare=False)

    @property
    def notes(self) -> list[str]:
        short_but_inexact = self.network.weight_bits is not None and not self.runs_exactly
        return inexact_notes(self.rounded, self.underflows, self.dtype, short_but_inexact)


def read_dtype(value: object) -> str:
    """A float type from its name, or from NumPy's or PyTorch's object for it."""
    name = str(getattr(value, "__name__", value)).strip().lower().removeprefix("torch.")
    if name not in DTYPES:
        with at("dtype"):
            raise unknown("float type", name, DTYPES)
    return name


def inexact_notes(rounded: int, underflows: bool, dtype: str, short_but_inexact: bool) -> list[str]:
    """Weights of few bits are expected to run exactly, so their export says when that is not proved."""
    notes = []
    if short_but_inexact and not (rounded or underflows):
        notes.append(
            f"The weights are exact, but it is not proved that {dtype} holds every value that they compute. "
            "So the model's scores may be rounded."
        )
    if rounded:
        notes.append(
            f"{dtype} cannot hold the weights exactly: it rounds {rounded:,} of the numbers, "
            "so the model only approximates the network."
        )
    if underflows:
        advice = "Try the dtype float64." if dtype == "float32" else "Scale the weights up."
        notes.append(f"Some scores are too small for {dtype}, and the model returns 0 for them. {advice}")
    return notes


# The weights as arrays.


class Store(NamedTuple):
    """Those `matrices` of a slot that are kept in one array, and so have equal shapes."""

    name: str
    slot: int
    matrices: Indices
    bias: bool


def positions_by_source(graph: Graph, node: Linear) -> list[Indices]:
    """The node's positions, grouped by the node that they read."""
    last = node.taps.max(axis=1, initial=PADDING)
    sources = graph.owners[np.where(last == PADDING, last.max(), last)]
    return [np.flatnonzero(sources == source) for source in np.unique(sources)]


def stores(graph: Graph) -> Iterator[Store]:
    """Each slot's arrays. Their names are a stored format."""
    users: dict[int | None, list[Linear]] = {}
    for node in graph.linears:
        users.setdefault(node.slot, []).append(node)
    for index, slot in enumerate(graph.slots):
        node, *others = users[index]
        if not others and np.array_equal(node.matrices, np.arange(slot.matrices)):
            parts = positions_by_source(graph, node)
        else:
            widths = np.broadcast_to(slot.inputs, slot.matrices)
            parts = [np.flatnonzero(widths == width) for width in np.unique(widths)]
        name = "output" if index == len(graph.slots) - 1 else f"layer{index}"
        for part, matrices in enumerate(parts):
            yield Store(f"{name}_{part}" if part else name, index, matrices, node.bias)


class Rounder:
    """Rounds each distinct matrix once. Of the `entries` seen, `inexact` were changed."""

    def __init__(self, dtype: str) -> None:
        self.dtype, self.entries, self.inexact = np.dtype(dtype), 0, 0
        self._done: dict[int, tuple[Matrix, Array]] = {}

    def __call__(self, matrix: Matrix) -> Array:
        if id(matrix) not in self._done:
            self.entries += matrix.shape[0] * matrix.shape[1]
            check_bytes(self.entries * self.dtype.itemsize)
            self._done[id(matrix)] = matrix, self._round(dense(matrix))
        return self._done[id(matrix)][1]

    def _round(self, exact: Array) -> Array:
        try:
            with np.errstate(over="raise", under="ignore"):
                floats = exact.astype(np.float64).astype(self.dtype)
        except (OverflowError, FloatingPointError):
            advice = "Try the dtype float64." if self.dtype == np.float32 else "Scale the weights down."
            raise ExpressiveError(f"a weight is too large for {self.dtype}. {advice}") from None
        # NumPy would compare a large integer with a float by rounding it first.
        wide = exact.dtype.kind != "f" and np.abs(floats).max() >= 2**53
        self.inexact += int(((exact.astype(object) if wide else exact) != floats).sum())
        return floats


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise ExpressiveError(f"the weights take more than {MAX_BYTES // 2**20:,} MiB, which is the limit.")


def to_arrays(graph: Graph, weights: Weights, rounder: Rounder, tie: bool) -> dict[str, Array]:
    """For each store, `weight` [matrix, out, in] and `bias` [matrix, out].

    With `tie`, equal matrices are stored once, and `choice` gives each position's unless that is plain.
    """
    arrays = {} if weights.F is None else {"F": rounder(weights.F)}
    size = 0
    for store in stores(graph):
        matrices = [rounder(weights.at(store.slot, index)) for index in store.matrices.tolist()]
        if tie:
            matrices, choice = _distinct(matrices)
            if 1 < len(matrices) < len(choice):
                arrays[f"{store.name}_choice"] = np.array(choice, dtype=np.int32)
        size += len(matrices) * matrices[0].nbytes
        check_bytes(size)
        stack = np.stack(matrices)
        arrays[f"{store.name}_weight"] = stack[..., :-1] if store.bias else stack
        if store.bias:
            arrays[f"{store.name}_bias"] = stack[..., -1]
    return arrays


def _distinct(matrices: list[Array]) -> tuple[list[Array], list[int]]:
    """The distinct matrices, and the place of each matrix among those."""
    objects = {id(matrix): matrix for matrix in matrices}  # One array may stand at very many positions.
    distinct: dict[bytes, int] = {}
    places = {key: distinct.setdefault(matrix.tobytes(), len(distinct)) for key, matrix in objects.items()}
    by_place = {place: objects[key] for key, place in places.items()}
    return list(by_place.values()), [places[id(matrix)] for matrix in matrices]


def from_arrays(graph: Graph, arrays: Mapping[str, Array]) -> dict[str, object]:
    """The weights that a model's arrays hold, for `read_weights`. A convolution's are [out, in, *kernel]."""
    layers: list[list[Array | None]] = [[None] * slot.matrices for slot in graph.slots]
    for name, slot, matrices, bias in stores(graph):
        if f"{name}_kernel" in arrays:
            stack = np.moveaxis(arrays[f"{name}_kernel"], 1, -1).reshape(1, graph.slots[slot].channels, -1)
        else:
            stack = arrays[f"{name}_weight"]
        if bias:
            stack = np.dstack([stack, arrays[f"{name}_bias"].reshape(len(stack), -1)])
        choice, distinct = arrays.get(f"{name}_choice", np.arange(len(stack))), list(stack)
        for place, matrix in enumerate(matrices.tolist()):
            layers[slot][matrix] = distinct[choice[place % len(choice)]]
    return {"layers": layers[:-1], "output": layers[-1][0], "F": arrays.get("F")}


def _rounds_to(graph: Graph, exact: Weights, held: Weights, dtype: str) -> bool:
    """Whether `held` is what the float type makes of `exact`."""
    these, those = (to_arrays(graph, weights, Rounder(dtype), tie=True) for weights in (exact, held))
    return these.keys() == those.keys() and all(np.array_equal(these[name], those[name]) for name in these)


def own_model(graph: Graph, held: Weights, exact: Weights | None, dtype: str) -> Model:
    """One of our exports. The exact weights count only while the floats are still their roundings."""
    net, notes = network_of(graph), ["This is an export of ours, and it comes back whole."]
    weights = exact if exact is not None and _rounds_to(graph, exact, held, dtype) else held
    if weights is exact:
        notes.append(f"Its weights are the exact ones, of which its {dtype} numbers are the roundings.")
    elif exact is not None:
        notes.append("Its weights have changed since the export. The changed ones are used.")
    if not are_allowed(graph, weights):
        net = net.replace(weight_bits=None)
        notes.append("They do not obey its weight_bits, so that key is left out.")
    shape = (net.templates, *net.shape)
    return Model(net, shape, sources=(), left_off=(), larger=(), notes=tuple(notes), weight_source=weights)


# The range of the values.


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
