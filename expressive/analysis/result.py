"""What every analysis returns, and the certificate that is made from it."""

import warnings
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from expressive.analysis.encoding import encode, encode_fields
from expressive.checker.certificate import FORMAT, VERSION
from expressive.checker.exact import Json
from expressive.checker.graph.graph import Graph
from expressive.checker.proof import Evidence, Proof, derive, prove
from expressive.checker.statements.all_of import AllOf, Part
from expressive.errors import ExpressiveError, Notice
from expressive.inputs.files import File
from expressive.inputs.network import Network
from expressive.inputs.outputs import write_json
from expressive.search.closed_form import ClosedForm, Formula, to_sympy

if TYPE_CHECKING:
    from sympy import Basic

ANSWERED, REFUTED, UNDECIDED = 0, 1, 3  # The exit statuses of an answer. `cli/failure.py` has the others.


def conjoin(first: Proof, *others: Proof, about: Graph | None = None) -> Proof:
    """One proof of several statements. It is `about` the first one's network, and names any other."""
    graph = about or first.facts.graph
    facts, parts = derive(graph), []
    for proof in (first, *others):
        if proof.facts.graph.net.same_as(graph.net):
            facts += proof.facts
            parts.append(Part(None, proof.statement))
        else:
            parts.append(Part(proof.facts, proof.statement))
    return prove(facts, AllOf(tuple(parts)))


def certificate_of(proof: Proof) -> dict[str, Json]:
    """A proof as JSON data."""
    return {
        "format": FORMAT,
        "version": VERSION,
        "network": proof.facts.graph.net.describe(),
        "statement": encode(proof.statement),
        "evidence": encode(proof.facts.evidence),
    }


class Result:
    """The base of every answer. Subclasses are dataclasses, whose shown fields are the JSON fields."""

    @property
    def status(self) -> int:
        """The command's exit status."""
        return ANSWERED

    def proof(self) -> Proof:
        """What the checker's rules have proved. Most results keep that in a field called `proved`."""
        proof = getattr(self, "proved", None)
        if not isinstance(proof, Proof):
            raise ExpressiveError("this result proves nothing, so it has no certificate.")
        return proof

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        return self.proof().facts.evidence

    @property
    def user_data(self) -> tuple[str, ...]:
        """What the certificate copies from the user's own data, in words, such as "your weights"."""
        return ()

    def certificate(self, path: File | None = None) -> dict[str, Json]:
        """The proof as JSON data. With a path it is also saved, and the user is told of their data in it."""
        proof = self.proof()
        data = certificate_of(proof)
        if path is not None:
            write_json(path, data)
            copied = list(self.user_data)
            if proof.facts.graph.net.get("edges"):
                copied.append("your graph's edges")
            if copied:
                message = f"{path} holds {' and '.join(copied)}. Share it only with those who may see that."
                warnings.warn(message, Notice, stacklevel=2)
        return data

    def theorem(self) -> str:
        """What is proved, as a theorem with its proof in LaTeX. If nothing is, there are only comments.

        It is for a document that loads amsmath, amssymb and amsthm, and defines `theorem`.
        """
        return str(resolve_name("expressive.views.theorem.statements:theorem")(self))

    def to_json(self) -> dict[str, Json]:
        data = encode_fields(self)
        net: Network | None = getattr(self, "network", None)
        if net is not None and net.score:
            data["one_score"] = {"output": net.score.output, "of": net.score.of.outputs}
        if net is not None and net.labels:
            data["vertices"] = list(net.labels)
        return data

    def __str__(self) -> str:
        # The views import the analyses, so they are found by name, and only when a result is shown.
        return str(resolve_name("expressive.views.summary:as_text")(self))

    def _repr_mimebundle_(self, **wanted: object) -> dict[str, str]:
        # IPython prefers a dataclass's own repr to an inherited `_repr_pretty_`.
        return {"text/plain": str(self)}

    def _repr_html_(self) -> str:
        return str(resolve_name("expressive.views.summary:as_html")(self))


def status_of(answer: bool | None) -> int:
    """The exit status of a yes, a no, or neither."""
    return {True: ANSWERED, False: REFUTED, None: UNDECIDED}[answer]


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
    def formula(self) -> "Basic | None":
        """A SymPy expression in N, M, the widths r0, r1, ... and their least, rmin, or None."""
        return to_sympy(self.closed_form.value) if self.closed_form else None

    @property
    def conditions(self) -> list["Basic"]:
        """SymPy relations. With this wiring and these rows, the formula holds wherever they do."""
        return list(map(to_sympy, self.closed_form.conditions)) if self.closed_form else []
