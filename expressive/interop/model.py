"""A model as it was read."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

from expressive.analysis.result import Result
from expressive.checker.graph.weights import Weights
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network

AROUND = "A network around the model"
_MOST_CAUSES = 3


class OnnxModel(Protocol):
    """An `onnx.ModelProto`. That class cannot be named without an extra."""

    def SerializeToString(self) -> bytes: ...


class TorchModule(Protocol):
    """A `torch.nn.Module`, likewise."""

    def named_parameters(self) -> Iterator[tuple[str, object]]: ...


def first_few(causes: tuple[str, ...]) -> str:
    more = [f"and {len(causes) - _MOST_CAUSES} more"] if len(causes) > _MOST_CAUSES else []
    return "; ".join([*causes[:_MOST_CAUSES], *more])


@dataclass(frozen=True)
class Enclosure:
    """Two networks around a model whose weights are not all free. Each takes the number of a score.

    The model computes all that `inner` does, if there is such a network. If it `is_contained`, `outer`
    computes all that the model does. Where the model's scores have no weights, both hold up to a factor.
    """

    outer: Callable[[int], Network]
    inner: Callable[[int], Network | None]
    is_contained: bool = True

    def with_keys(self, keys: Mapping[str, object]) -> "Enclosure":
        def inner(output: int) -> Network | None:
            net = self.inner(output)
            return None if net is None else net.replace(**keys)

        return replace(self, outer=lambda output: self.outer(output).replace(**keys), inner=inner)


@dataclass(frozen=True)
class Model(Result):
    """A model's network, and its weights when they are asked for.

    `sources` has the operators that became each hidden layer, then the output map. `larger` lists the ways
    in which the network may compute more than the model, and `smaller` those in which it may compute less.
    If the only difference is a last factor, `one_score(k)` is a network whose score is a multiple of
    output k. After any other difference there is an `enclosure`. `changed` has the keys that were overridden.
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
    smaller: tuple[str, ...] = ()
    enclosure: Enclosure | None = field(default=None, repr=False, compare=False)
    label: str = field(default="the model", compare=False)  # What answers call it.
    changed: tuple[str, ...] = ()

    def labelled(self, label: str) -> "Model":
        return replace(self, label=label, literal=self.literal and self.literal.labelled(label))

    def require_exact(self) -> None:
        """Refuse a question whose answer needs the network to compute just what the model does."""
        if not (self.larger or self.smaller):
            return
        raise ExpressiveError(
            f"{first_few((*self.smaller, *self.larger))}. So this answer might not hold for the model. "
            "`rank` and `analyze` say what does hold. Or ask about its own weights, or save the network "
            "with `expressive model FILE --json`, and ask about that."
        )

    def noting(self, note: str) -> "Model":
        return replace(self, notes=(*self.notes, note), literal=self.literal and self.literal.noting(note))

    @cached_property
    def weights(self) -> Weights:
        return self.load()
