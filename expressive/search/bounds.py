"""What every theorem returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, ClassVar

from expressive.checker.graph.weights import Weights
from expressive.errors import at
from expressive.inputs.values import whole
from expressive.search.closed_form import Formula

MAX_SIDE = 2**15


class _DecimalString:
    """Marks a `Count`, for the encoder and for the certificate's schema."""

    def __get_pydantic_json_schema__(self, *context: object) -> dict[str, str]:
        return {"type": "string", "pattern": "^[0-9]+$"}


# An integer that may pass 2**53, and so is a decimal string in JSON.
Count = Annotated[int, _DecimalString()]


@dataclass(frozen=True)
class Evidence:
    """Data that `checker/<rule>.py` replays, and that `proofs/<rule>.md` shows to be enough."""

    rule: ClassVar[str]


@dataclass(frozen=True)
class Bound:
    """One side of a bracket. Evidence and witnesses can be large, so they are made when asked for.

    `reason` is a phrase for people. `formula` gives the value with the sizes as symbols.
    `witness` gives weights that attain a lower bound.
    """

    value: int
    reason: str
    evidence: Callable[[], tuple[Evidence, ...]] = tuple
    formula: Formula | None = None
    witness: Callable[[], Weights] | None = None

    def __lt__(self, other: "Bound") -> bool:
        """By value, so that `max` and `min` choose among bounds. They keep the first of equal ones."""
        return self.value < other.value


@dataclass(frozen=True)
class Probable:
    """A value that is wrong with probability at most `failure`, over our own random choices."""

    value: Count
    failure: float


@dataclass(frozen=True)
class Bracket:
    """`lower.value <= truth <= upper.value`. When it is open, `advice` says what would close it."""

    lower: Bound
    upper: Bound
    probable: Probable | None = None
    advice: str | None = None

    def __post_init__(self) -> None:
        if self.lower.value > self.upper.value:
            raise AssertionError(f"two proofs disagree: {self.lower.reason}; {self.upper.reason}")

    @property
    def closed(self) -> bool:
        return self.lower.value == self.upper.value


@dataclass(frozen=True)
class Effort:
    """The largest side of a matrix that may be eliminated, and the seed of every random choice."""

    max_side: int = 4096
    seed: int = 0

    @property
    def sample_side(self) -> int:
        """The side of a submatrix that only samples a larger matrix, and so is worth less time."""
        return max(min(self.max_side, 1024), self.max_side // 4)

    def changed(self) -> dict[str, int]:
        """The fields that are not at their defaults, which a command must name."""
        return {key: value for key, value in vars(self).items() if value != getattr(DEFAULT_EFFORT, key)}

    @classmethod
    def read(cls, max_side: object, seed: object) -> "Effort":
        """From values as a user gave them."""
        with at("max_side"):
            side = whole(max_side, 1, MAX_SIDE)
        with at("seed"):
            return cls(side, whole(seed, 0, 2**64))


DEFAULT_EFFORT = Effort()
