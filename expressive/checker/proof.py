"""The only way to a fact, and from facts to a proof.

    evidence ──derive──▶ Facts ──prove──▶ Proof
                                  ▲
                              statement

A search may propose any evidence, and an analysis any statement. Neither can make `Facts` or a `Proof`, so
they can fail but not lie. The analyzer and `check` both come through here.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import InitVar, dataclass, fields, is_dataclass
from fractions import Fraction
from types import NoneType
from typing import ClassVar, TypeVar, final

import numpy as np

from .description.description import Description
from .errors import require
from .facts import Fact
from .graph.graph import Graph, is_built
from .graph.weights import Weights
from .meter import spend

AnyFact = TypeVar("AnyFact", bound=Fact)

_SEAL = object()
_DATA = {bool, int, float, Fraction, str, NoneType, np.ndarray, Weights}


class Evidence(ABC):
    """A rule with its arguments, as a frozen dataclass. proofs/<rule>.md shows that the rule is sound."""

    rule: ClassVar[str]

    @abstractmethod
    def conclude(self, graph: Graph) -> Iterable[Fact]:
        """The facts that follow. It raises `Rejected` if a hypothesis does not hold."""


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
        pending = any(each.pending for each in _inspect(self, other))
        return Facts(self.graph, tuple(evidence.values()), self._facts + other._facts, pending, _SEAL)


def derive(graph: Graph, *evidence: Evidence) -> Facts:
    """Run each item's rule on the graph."""
    _require_built(graph)
    pending = any(premise.pending for premise in _inspect(*evidence))
    facts: list[Fact] = []
    for item in evidence:
        spend(graph.sites // 4)
        facts += _concluded(graph, item)
        if isinstance(item, DenseEvidence):
            item.confirm(graph)
    return Facts(graph, evidence, tuple(facts), pending, _SEAL)


def expect(graph: Graph, evidence: DenseEvidence) -> Facts:
    """The same without the dense step, which the caller's fast kernel has just done in its own way.

    The facts are *pending*: the step is taken when their certificate is checked.
    """
    _require_built(graph)
    _inspect(evidence)
    if not isinstance(evidence, DenseEvidence):
        raise TypeError(f"the rule {evidence.rule} has no dense step: call derive")
    return Facts(graph, (evidence,), tuple(_concluded(graph, evidence)), True, _SEAL)


def _concluded(graph: Graph, evidence: Evidence) -> list[Fact]:
    """Rules speak of real weights. Under `weight_bits`, this drops each fact that may need longer ones."""
    facts = list(evidence.conclude(graph))
    if graph.net.weight_bits is None:
        return facts
    return [fact for fact in facts if fact.survives_short_weights(graph)]


class Statement(ABC):
    """What a certificate asserts. Each kind is a frozen dataclass."""

    kind: ClassVar[str]

    @abstractmethod
    def confirm(self, facts: Facts) -> str:
        """The statement in words, if the facts imply it. Otherwise it raises `Rejected`."""

    def allows_short_weights(self) -> bool:
        """Whether its words, and its step from the facts, stay true under `weight_bits`."""
        return False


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
        return any(each.pending for each in _inspect(self.facts, self.statement))


def prove(facts: Facts, statement: Statement) -> Proof:
    """Confirm the statement. It raises `Rejected` if the facts do not imply it."""
    _inspect(facts, statement)
    is_allowed = facts.graph.net.weight_bits is None or statement.allows_short_weights()
    require(is_allowed, "the statement is about real weights, but the network has weight_bits")
    spend(facts.graph.sites // 4)
    return Proof(facts, statement, statement.confirm(facts), _SEAL)


def _require_built(graph: Graph) -> None:
    if not is_built(graph):
        raise TypeError("a graph that was made or changed by hand may not be its network's: call build")


def _inspect(*values: object) -> list[Facts]:
    """All the `Facts` inside the values, once every part is seen to be plain data or of a checker's class.

    Rules and statements call the methods of their parts, so a part of any other class could say anything.
    """
    found: list[Facts] = []
    parts = list(values)
    while parts:
        kinds = set(map(type, parts)) - _DATA
        holders = {kind for kind in kinds if not issubclass(kind, np.generic | Description)}
        for kind in holders - {tuple, list}:
            if not kind.__module__.startswith(f"{__package__}."):
                raise TypeError(f"the class {kind.__name__} is not the checker's, so it cannot be trusted")
        holding, parts = [part for part in parts if type(part) in holders], []
        for part in holding:
            if isinstance(part, tuple | list):
                parts += part
            elif isinstance(part, Facts):
                found.append(part)
            elif is_dataclass(part):
                parts += [getattr(part, each.name) for each in fields(part)]
    return found
