"""The only way to a fact, and from facts to a proof.

    evidence ──derive──▶ Facts ──prove──▶ Proof
                                  ▲
                              statement

A search may propose any evidence, and an analysis any statement. Neither can make `Facts` or a `Proof`, so
they can fail but not lie. The analyzer and `check` both come through here.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import InitVar, dataclass, is_dataclass
from typing import ClassVar, TypeVar, final

from .errors import require
from .facts import Fact
from .graph.graph import Graph
from .meter import spend

AnyFact = TypeVar("AnyFact", bound=Fact)

_SEAL = object()


class Trusted:
    """A class that only the checker may extend."""

    def __init_subclass__(cls) -> None:
        if not cls.__module__.startswith((f"{__package__}.", "expressive.search")):  # LEGACY
            raise TypeError(f"{cls.__name__} would be trusted, so it must be defined in the checker")


class Evidence(Trusted, ABC):
    """A rule with its arguments, as a frozen dataclass. proofs/<rule>.md shows that the rule is sound."""

    rule: ClassVar[str]

    @abstractmethod
    def conclude(self, graph: Graph) -> Iterable[Fact]:
        """The facts that follow. It raises `Rejected` if a hypothesis does not hold."""

    @property
    def premises(self) -> list["Facts"]:
        """The facts about other networks that it rests on."""
        return [part for part in vars(self).values() if isinstance(part, Facts)]


class DenseEvidence(Evidence):
    """A rule whose last hypothesis is about a large dense matrix, such as that it is not singular."""

    @abstractmethod
    def confirm(self, graph: Graph) -> None:
        """Test that hypothesis. `conclude` has tested the others."""


@final
@dataclass(frozen=True, eq=False)
class Facts:
    """What rules concluded about one network, and the evidence that they were given."""

    graph: Graph
    evidence: tuple[Evidence, ...]
    _facts: tuple[Fact, ...]
    pending: bool  # Whether some dense matrix was taken on the kernel's word. See `expect`.
    seal: InitVar[object]

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise TypeError("only a rule can make facts: call derive")

    def of(self, kind: type[AnyFact]) -> list[AnyFact]:
        return [fact for fact in self._facts if isinstance(fact, kind)]

    def __add__(self, other: "Facts") -> "Facts":
        """All that is known of one network. Evidence that both have is kept once."""
        require(self.graph.net.same_as(other.graph.net), "the facts are about different networks")
        evidence = {id(item): item for item in self.evidence + other.evidence}
        pending = self.pending or other.pending
        return Facts(self.graph, tuple(evidence.values()), self._facts + other._facts, pending, _SEAL)


def derive(graph: Graph, *evidence: Evidence) -> Facts:
    """Run each item's rule on the graph."""
    facts: list[Fact] = []
    for item in evidence:
        _require_trusted(item, Evidence)
        spend(graph.sites // 4)
        facts += item.conclude(graph)
        if isinstance(item, DenseEvidence):
            item.confirm(graph)
    pending = any(premise.pending for item in evidence for premise in item.premises)
    return Facts(graph, evidence, tuple(facts), pending, _SEAL)


def expect(graph: Graph, evidence: DenseEvidence) -> Facts:
    """The same without the dense step, which the caller's fast kernel has just done in its own way.

    The facts are *pending*: the step is taken when their certificate is checked.
    """
    _require_trusted(evidence, DenseEvidence)
    return Facts(graph, (evidence,), tuple(evidence.conclude(graph)), True, _SEAL)


def _require_trusted(value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"expected the checker's {kind.__name__}, found {type(value).__name__}")


class Statement(Trusted, ABC):
    """What a certificate asserts. Each kind is a frozen dataclass."""

    kind: ClassVar[str]

    @abstractmethod
    def confirm(self, facts: Facts) -> str:
        """The statement in words, if the facts imply it. Otherwise it raises `Rejected`."""


@final
@dataclass(frozen=True, eq=False)
class Proof:
    """A statement that these facts imply, and its `words`."""

    facts: Facts
    statement: Statement
    words: str
    seal: InitVar[object]

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise TypeError("only facts can make a proof: call prove")

    @property
    def pending(self) -> bool:
        """Whether it rests on a pending fact, about its own network or one that its statement names."""
        return self.facts.pending or _holds_pending_facts(self.statement)


def _holds_pending_facts(value: object) -> bool:
    if isinstance(value, Facts):
        return value.pending
    parts = vars(value).values() if is_dataclass(value) else value if isinstance(value, tuple) else ()
    return any(map(_holds_pending_facts, parts))


def prove(facts: Facts, statement: Statement) -> Proof:
    _require_trusted(statement, Statement)
    spend(facts.graph.sites // 4)
    return Proof(facts, statement, statement.confirm(facts), _SEAL)
