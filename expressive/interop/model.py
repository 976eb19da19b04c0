"""A model as it was read."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from expressive.analysis.result import Result
from expressive.checker.graph.weights import Weights
from expressive.inputs.network import Network


@dataclass(frozen=True)
class Model(Result):
    """A model's network, and its weights when they are asked for.

    `sources` has the operators that became each hidden layer, then the output map. `larger` lists the ways
    in which the network can compute more than the model. If that is only a last factor, `one_score(k)` is a
    network whose score is a multiple of output k.
    `guessed` says how an ambiguous input was read. `input_shape` leaves out the batch.
    Where one input channel was made two templates, `literal` is the reading that keeps it one.
    """

    network: Network
    input_shape: tuple[int, ...]
    sources: tuple[tuple[str, ...], ...]
    left_off: tuple[str, ...]
    larger: tuple[str, ...]
    notes: tuple[str, ...]
    load: Callable[[], Weights] = field(repr=False, compare=False)
    literal: "Model | None" = field(default=None, repr=False, compare=False)
    guessed: str | None = None
    output: str | None = None  # The name of the output that was read.
    one_score: Callable[[int], Network] | None = field(default=None, repr=False, compare=False)

    def noting(self, note: str) -> "Model":
        return replace(self, notes=(*self.notes, note), literal=self.literal and self.literal.noting(note))

    @cached_property
    def weights(self) -> Weights:
        return self.load()
