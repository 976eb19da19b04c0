"""The theorem of each kind of result. Where nothing is proved, there are only comments."""

from collections.abc import Iterator, Sequence

from expressive.analysis.check import Check, replayed
from expressive.analysis.result import Result
from expressive.checker.meter import Meter, metered
from expressive.checker.sizes.claim import FamilyClaim, FamilyEvidence, parts_of
from expressive.checker.sizes.terms import L, apply
from expressive.checker.sizes.theorems.fact import BEST
from expressive.checker.sizes.widths import layers_named
from expressive.checker.statements.all_sizes import AllSizes
from expressive.claims.formula import RankFormula
from expressive.claims.verification import Catalogue, Verification
from expressive.search.sizes.all_sizes import FamilyProof, FoundBound, ProvedPart
from expressive.search.sizes.deductions import ProvedGoal
from expressive.views.theorem import all_sizes, finite, networks
from expressive.views.theorem.induction import tidied
from expressive.views.theorem.latex import Theorem, as_latex
from expressive.views.theorem.notation import WEIGHTS, concluded, with_notation
from expressive.views.theorem.prose import Text, between, clause, joined, listed, names_in, say

_DEFAULT_RIVAL = (
    "The rival of a network has one hidden layer of unshared convolutions of size 1, which pools all "
    "patches, with the same activation, pooling and biases."
)
_LONGEST_CHAIN = 60  # In characters. Longer bounds are stated one by one.
_REPLAYED = "The checker of the package expressive has replayed this proof, and the cited pages come with it."


def theorem(result: Result) -> str:
    """The result as LaTeX. One that is about no claim is stated in the words of the checker."""
    blocks: list[str] = []
    defined: set[Text] = set()
    for each in result.claims if isinstance(result, Catalogue) else [result]:
        found = list(_theorems(each))
        if not found:
            blocks.append("\n".join(f"% {line}".rstrip() for line in f"No theorem.\n{each}".splitlines()))
        for stated in found:
            blocks.append(as_latex(stated, defined))
            defined.update(stated.notation)
    return "\n\n".join(blocks)


def _theorems(result: Result) -> Iterator[Theorem]:
    if isinstance(result, Verification):
        title = "; ".join(filter(None, [result.name, result.source]))
        if result.verdict == "refuted":
            yield finite.of_counterexample(result, f"A counterexample{' to: ' if title else ''}{title}")
        elif result.verdict == "holds" and result.proofs:
            yield from _of_families(result.proofs, title, result.ranges.get("outputs"))
        elif result.verdict == "holds":
            yield finite.of_listed_cases(result, title)
    elif isinstance(result, RankFormula):
        yield _for_all_sizes([result.proved], "", result.family.get("outputs"), _bounds(result))
    elif not isinstance(result, Check):
        yield from _theorems(replayed(result.certificate()))
    elif result.valid and isinstance(statement := result.proof().statement, AllSizes):
        yield from _of_families(list(map(_replayed, statement.families)), "", None)
    elif result.valid:
        yield finite.of_certificate(result)


def _replayed(evidence: FamilyEvidence) -> FamilyProof:
    """What the search had in hand when it wrote this evidence."""
    claim, parts = evidence.checked_claim(), []
    with metered(Meter()):
        for members, part in zip(
            parts_of(claim, evidence.family, evidence.start, evidence.period), evidence.parts
        ):
            known = part.confirm(claim, members)
            proved = [
                ProvedGoal([known.facts[text] for text in deduction.uses], deduction.steps)
                for deduction in part.deductions
            ]
            parts.append(ProvedPart(members, list(map(FoundBound, known.bounds, part.bounds)), known, proved))
    return FamilyProof(claim, evidence.family, evidence.start, evidence.period, parts)


def _of_families(proofs: Sequence[FamilyProof], title: str, outputs: str | None) -> Iterator[Theorem]:
    """One theorem for each claim. A certificate may hold several."""
    claims: dict[FamilyClaim, list[FamilyProof]] = {}
    for proof in proofs:
        claims.setdefault(proof.claim, []).append(proof)
    for claim, own in claims.items():
        yield _for_all_sizes(own, title, outputs, concluded(claim.formula, WEIGHTS[claim.quantifier]))


def _for_all_sizes(
    proofs: Sequence[FamilyProof], title: str, outputs: str | None, conclusion: Text
) -> Theorem:
    """`outputs` are as the user gave them, since a family has only one score where one stands for each."""
    claim = proofs[0].claim
    families = [networks.of_family(proof.family) for proof in proofs]
    if outputs not in (None, "1") and not any("outputs" in family for family in families):
        scores = say("{} separate scores", str(outputs).replace("|", " or ").replace("..", " to "))
        families = [family | {"outputs": scores} for family in families]
    conditions = [clause(claim.where, is_nested=True)] if claim.where else []
    if highest := max(layers_named(claim.names), default=0):
        conditions.append(say("{}", highest + 1 <= L))
    has_rival = any(name.startswith(("shallow_channels", "efficiency")) for name in claim.names)
    statement = [
        networks.described(families),
        *all_sizes.other_networks(proofs, set(claim.names)),
        say(_DEFAULT_RIVAL) if has_rival else (),
        say("Suppose that {}.", listed(conditions)) if conditions else (),
        conclusion,
    ]
    proof = all_sizes.paragraphs(proofs)
    introduced = list(all_sizes.other_networks(proofs, names_in(proof) - claim.names))
    proof = [
        *(each for each in introduced if each not in statement),
        *proof[:-1],
        joined([proof[-1], _REPLAYED]),
    ]
    return with_notation(title, statement, proof)


def _bounds(result: RankFormula) -> Text:
    sentences = []
    for lower, upper, condition in result.pieces:
        said = say("{}", between(tidied(lower), BEST, tidied(upper)))
        if lower != upper and len(f"{lower}{upper}") > _LONGEST_CHAIN:
            said = say("{} and {}", apply("GtE", BEST, tidied(lower)), apply("LtE", BEST, tidied(upper)))
        sentences.append(say("If {}, then {}.", condition, said) if condition else say("Then {}.", said))
    if result.of == "almost-all":
        sentences.append(say("Almost all weights give the rank {}.", BEST))
    return joined(sentences)
