"""A model as it was read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

from expressive.analysis.result import Result
from expressive.checker.graph.weights import Weights, dense
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network

AROUND = "A network around the model"
FOLDED = "is folded into weights in float64, and proofs concern those weights."
COMPUTED = "Some weights are computed in floating point, and --own-weights takes them as rounded."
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
class ScoreNetworks:
    """The network that stands for each score of a model. It is the `first` score's, under its own `name`.

    If that network `takes_score`, its last table keeps the one channel that has the score's number.
    """

    first: Network
    name: str | None = None  # It may have the field {output}.
    takes_score: bool = False

    def __call__(self, output: int) -> Network:
        net = self.first.replace(name=self.name and self.name.format(output=output))
        if not self.takes_score:
            return net
        *tables, last = net.tables
        return net.replace(layer=[*tables, last | {"take": [output]}])


@dataclass(frozen=True)
class Enclosure:
    """Two networks around a model whose weights are not all free.

    The model computes all that `inner` does, if there is such a network. If it `is_contained`, `outer`
    computes all that the model does. Where the model's scores have no weights, both hold up to a factor.
    If it `has_exact_weights`, the model can compute just what its network does with the weights as read.
    """

    outer: ScoreNetworks
    inner: ScoreNetworks | None
    is_contained: bool = True
    has_exact_weights: bool = False

    def with_inputs(self, inputs: object) -> "Enclosure":
        def changed(networks: ScoreNetworks) -> ScoreNetworks:
            return replace(networks, first=networks.first.replace(inputs=inputs))

        return replace(self, outer=changed(self.outer), inner=self.inner and changed(self.inner))


@dataclass(frozen=True)
class Model(Result):
    """A model's `network`, and its `weights`, which are read when they are first asked for.

    `larger` lists the ways in which the network may compute more than the model, and `smaller` those in
    which it may compute less. If the only difference is a last factor, `one_score(k)` is a network whose
    score is a multiple of output k. After any other difference there is an `enclosure`.

    Where one input channel was made two templates, `literal` is the reading that keeps it one.
    """

    network: Network
    input_shape: tuple[int, ...]  # Without the batch.
    sources: tuple[tuple[str, ...], ...]  # The operators that became each hidden layer, then the output map.
    left_off: tuple[str, ...]  # Final operators, such as Softmax.
    larger: tuple[str, ...]
    notes: tuple[str, ...]
    weight_source: Callable[[], Weights] | Weights | ExpressiveError = field(repr=False, compare=False)
    literal: "Model | None" = field(default=None, repr=False, compare=False)
    guessed: str | None = None  # How an ambiguous input was read.
    output: str | None = None  # The name of the output that was read.
    one_score: ScoreNetworks | None = field(default=None, repr=False, compare=False)
    smaller: tuple[str, ...] = ()
    enclosure: Enclosure | None = field(default=None, repr=False, compare=False)
    label: str = field(default="the model", compare=False)  # What answers call it.
    changed: tuple[str, ...] = ()  # The keys that the user overrode.

    def labelled(self, label: str) -> "Model":
        return replace(self, label=label, literal=self.literal and self.literal.labelled(label))

    @property
    def roundings(self) -> list[str]:
        """The notes on how reading may have rounded the weights. That can raise their rank."""
        return [note for note in self.notes if note.endswith((FOLDED, COMPUTED))]

    def require_exact(self) -> None:
        """Refuse a question whose answer needs the network to compute just what the model does."""
        if not (self.larger or self.smaller):
            return
        raise ExpressiveError(
            f"{first_few((*self.smaller, *self.larger))}. So this answer might not hold for the model. "
            "`rank` and `analyze` say what does hold. Or ask about its own weights, or save the network "
            "with `expressive model FILE --json`, and ask about that."
        )

    @cached_property
    def weights(self) -> Weights:
        if isinstance(self.weight_source, ExpressiveError):
            raise self.weight_source
        return self.weight_source() if callable(self.weight_source) else self.weight_source

    def weights_of_score(self, output: int) -> Weights | None:
        """Those of `network.one_score(output)`. None if they cannot be read, as without a data file."""
        try:
            *hidden, [scores] = self.weights.matrices
        except ExpressiveError:
            return None
        return Weights((*hidden, (dense(scores)[output : output + 1],)), self.weights.F)

    def __getstate__(self) -> dict[str, object]:
        """A pickle holds the weights, or why they cannot be had. So it needs no model, and no file."""
        try:
            return vars(self) | {"weight_source": self.weights}
        except ExpressiveError as fault:
            return vars(self) | {"weight_source": fault}
