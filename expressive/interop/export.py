"""A network with weights, lowered to a program."""

from dataclasses import dataclass, field

from expressive.analysis.result import Result
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Weights
from expressive.errors import at, unknown
from expressive.inputs.network import Network, network_of
from expressive.interop import sliding, wired
from expressive.interop.model import Model, OnnxModel
from expressive.interop.parameters import Rounder, rounds_to, to_arrays
from expressive.interop.program import Program

DTYPES = ("float32", "float64")


@dataclass(frozen=True)
class Export(Result):
    """An ONNX model of a network. `rounded` counts the numbers that its float type changed.

    It `underflows` if a score was seen to be too small for that type. It is `exact` if neither happened.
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


def read_dtype(value: object) -> str:
    """A float type from its name, or from NumPy's or PyTorch's object for it."""
    name = str(getattr(value, "__name__", value)).strip().lower().removeprefix("torch.")
    if name not in DTYPES:
        with at("dtype"):
            raise unknown("float type", name, DTYPES)
    return name


def lower(graph: Graph, weights: Weights, dtype: str, for_torch: bool = False) -> Program:
    """PyTorch gets a matrix for each position of an unshared layer, so that training can part them."""
    rounded = Rounder(dtype)
    program = Program(to_arrays(graph, weights, rounded, tie=not for_torch), rounded)
    ordinary = not for_torch and sliding.is_ordinary(graph, program)
    (sliding.slide if ordinary else wired.wire)(graph, program)
    return program.finish()


def inexact_notes(rounded: int, underflows: bool, dtype: str) -> list[str]:
    notes = []
    if rounded:
        notes.append(
            f"{dtype} cannot hold the weights exactly: it rounds {rounded:,} of the numbers, "
            "so the model only approximates the network."
        )
    if underflows:
        advice = "Try the dtype float64." if dtype == "float32" else "Scale the weights up."
        notes.append(f"Some scores are too small for {dtype}, and the model returns 0 for them. {advice}")
    return notes


def own_model(graph: Graph, held: Weights, exact: Weights | None, dtype: str) -> Model:
    """One of our exports. The exact weights count only while the floats are still their roundings."""
    net, notes = network_of(graph), ["This is an export of ours, and it comes back whole."]
    weights = exact if exact is not None and rounds_to(graph, exact, held, dtype) else held
    if weights is exact:
        notes.append(f"Its weights are the exact ones, of which its {dtype} numbers are the roundings.")
    elif exact is not None:
        notes.append("Its weights have changed since the export. The changed ones are used.")
    return Model(net, (net.templates, *net.shape), (), (), (), (*notes,), lambda: weights)
