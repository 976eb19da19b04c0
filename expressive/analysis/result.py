"""What every analysis returns, and the certificate that is made from it."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from expressive.analysis.encoding import encode
from expressive.checker.legacy.verdict import VERSION
from expressive.errors import ExpressiveError, Notice
from expressive.inputs.files import File
from expressive.inputs.network import Network
from expressive.inputs.outputs import write_json
from expressive.search.bounds import Evidence
from expressive.search.closed_form import ClosedForm, Formula, to_sympy

FORMAT = "expressive-certificate"

ANSWERED, REFUTED, UNDECIDED = 0, 1, 3  # The exit statuses of an answer. `cli/failure.py` has the others.


@dataclass(frozen=True)
class Statement:
    """What a certificate asserts. `checker/statements/<kind>.py` compares it with the evidence."""

    kind: ClassVar[str]


@dataclass(frozen=True)
class Conjunction(Statement):
    """Several statements about one network."""

    kind = "conjunction"
    parts: tuple[Statement, ...]


@dataclass(frozen=True)
class Proof:
    network: Network
    statement: Statement
    evidence: tuple[Evidence, ...]


@dataclass(frozen=True)
class OtherNetwork(Statement):
    """A statement about a second network, with its own evidence."""

    kind = "other_network"
    network: Network
    statement: Statement
    evidence: tuple[Evidence, ...]


def conjoin(first: Proof, *others: Proof) -> Proof:
    """One proof of several statements. It is about the first one's network, and names any other."""
    own = [proof for proof in (first, *others) if proof.network == first.network]
    rest = [OtherNetwork(p.network, p.statement, p.evidence) for p in others if p.network != first.network]
    evidence = {id(item): item for proof in own for item in proof.evidence}
    parts = (*(proof.statement for proof in own), *rest)
    return Proof(first.network, Conjunction(parts), (*evidence.values(),))


class Result:
    """The base of every answer. Subclasses are dataclasses, whose shown fields are the JSON fields."""

    # The public package sets these to the views, which analyses do not import.
    as_text: ClassVar[Callable[["Result"], str]] = repr
    as_html: ClassVar[Callable[["Result"], str | None]] = lambda result: None

    @property
    def status(self) -> int:
        """The command's exit status."""
        return ANSWERED

    def proof(self) -> Proof:
        raise ExpressiveError("this result proves nothing, so it has no certificate.")

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        return self.proof().evidence

    @property
    def user_data(self) -> tuple[str, ...]:
        """What the certificate copies from the user's own data, in words, such as "your weights"."""
        return ()

    def certificate(self, path: File | None = None) -> dict[str, Any]:
        """The proof as JSON data. With a path it is also saved, and the user is told of their data in it."""
        proof = self.proof()
        data = {"format": FORMAT, "version": VERSION, **encode(proof)}
        if path is not None:
            write_json(path, data)
            copied = list(self.user_data)
            if proof.network.get("edges"):
                copied.append("your graph's edges")
            if copied:
                message = f"{path} holds {' and '.join(copied)}. Share it only with those who may see that."
                warnings.warn(message, Notice, stacklevel=2)
        return data

    def to_json(self) -> dict[str, Any]:
        data = dict(encode(self))
        net: Network | None = getattr(self, "network", None)
        if net is not None and net.score:
            data["one_score"] = {"output": net.score.output, "of": net.score.of.outputs}
        if net is not None and net.labels:
            data["vertices"] = list(net.labels)
        return data

    def __str__(self) -> str:
        return Result.as_text(self)

    def _repr_mimebundle_(self, **wanted: Any) -> dict[str, str]:
        # IPython prefers a dataclass's own repr to an inherited `_repr_pretty_`.
        return {"text/plain": str(self)}

    def _repr_html_(self) -> str | None:
        return Result.as_html(self)


def decided(answer: bool | None, field: str) -> bool:
    """The truth value of a result: true if proved, and false if disproved. An undecided one has none."""
    if answer is None:
        raise ExpressiveError(
            f"this result is undecided, so it is neither true nor false. Test its field `{field}` instead."
        )
    return answer


class WithFormula:
    """A result whose bound may have a closed form. SymPy is loaded only for `formula` and `conditions`."""

    make_formula: Formula | None

    @cached_property
    def closed_form(self) -> ClosedForm | None:
        return self.make_formula() if self.make_formula else None

    @property
    def formula(self) -> Any:
        """A SymPy expression in N, M, the widths r0, r1, ... and their least, rmin, or None."""
        return self.closed_form and to_sympy(self.closed_form.value)

    @property
    def conditions(self) -> list[Any]:
        """SymPy relations. With this wiring and these rows, the formula holds wherever they do."""
        return list(map(to_sympy, self.closed_form.conditions)) if self.closed_form else []
