"""A valid certificate as a Coq script: its statement, in words and in Coq, and a proof by computation."""

import re
import shlex
import textwrap
from pathlib import Path

from expressive.checker.proof import Proof
from expressive.coq.statements import Translation
from expressive.coq.tree import refusal
from expressive.errors import ExpressiveError

LIBRARY = Path(__file__).parent / "library"
WIDTH = 110
HEADER = """\
(* A certificate of expressive, as a theorem for Coq.

   The theorem `certified` at the end is the conjunction of the claims below. To know what they say, read
   Definitions.v and Literals.v of the library. R is any ordered field, such as the real numbers.
   If all is well, Coq prints "Closed under the global context": it used no axiom. *)

Set Warnings "-notation-overridden,-ambiguous-paths,-redundant-canonical-projection".
Set Warnings "-overwriting-delimiting-key".
From Expressive Require Import Literals.
From mathcomp Require Import all_ssreflect ssralg ssrnum.
From Expressive Require Import Definitions Claims Evaluate Certificates."""


def script(proved: Proof) -> str:
    """The script for a proof that the checker has made. What the library lacks is refused by name."""
    translation = Translation(proved.facts)
    claims = list(translation.claims(proved.statement))
    if not claims:
        raise refusal("it states nothing that needs a proof")
    blocks = [HEADER, *(_definition(*definition) for definition in translation.definitions)]
    for k, claim in enumerate(claims, 1):
        blocks.append(_definition(f"claim_{k}", "Prop", claim.proposition, claim.words))
        blocks.append(f"Lemma proof_{k} : claim_{k}.\n{_wrapped(f'Proof. exact ({claim.proof}). Qed.')}")
    whole, proof = f"claim_{len(claims)}", f"proof_{len(claims)}"
    for k in reversed(range(1, len(claims))):
        whole, proof = f"claim_{k} /\\ {whole}", f"(conj proof_{k} {proof})"
    blocks += [f"Theorem certified : {whole}.\nProof. exact {proof}. Qed.", "Print Assumptions certified."]
    return "\n\n".join(blocks) + "\n"


def compile_command(path: Path) -> str:
    """The shell commands that build a copy of the library beside the script, and then compile the script."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*\.v", path.name):
        raise ExpressiveError(
            f"{path}: Coq needs a file name of letters, digits and underscores that starts with a letter "
            "and ends in .v, such as proof.v."
        )
    source, copy, target = (
        shlex.quote(str(place.absolute())) for place in (LIBRARY, path.parent / "expressive-coq", path)
    )
    return (
        f"mkdir -p {copy} && cp -p {source}/*.v {source}/_CoqProject {copy} &&\n"
        f"(cd {copy} && coq_makefile -f _CoqProject -o Makefile && make Claims.vo Certificates.vo) &&\n"
        f"coqc -Q {copy} Expressive {target}"
    )


def _definition(name: str, kind: str, term: str, words: str) -> str:
    return f"{_wrapped(f'(* {words} *)', '   ')}\n{_wrapped(f'Definition {name} : {kind} := {term}.')}"


def _wrapped(text: str, indent: str = "  ") -> str:
    return textwrap.fill(
        text, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
