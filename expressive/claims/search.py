"""The verdict on each claim, from the search that suits its ranges."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from expressive.checker.proof import Proof
from expressive.claims import listed_search, open_search
from expressive.claims.all_sizes import NoProof, prove
from expressive.claims.cases.architectures import Case
from expressive.claims.cases.listed import ListedCases
from expressive.claims.certificates import all_sizes_proof, certificate_text
from expressive.claims.claim import Claim
from expressive.claims.findings import Findings
from expressive.claims.judge import Outcome, Verdict, judge
from expressive.claims.language import Question
from expressive.claims.listed_search import ListedSearch
from expressive.claims.parser import parse
from expressive.claims.verification import Refutation, Verification
from expressive.errors import ExpressiveError
from expressive.inputs.outputs import new_folder, write_file, write_json
from expressive.running.executor import Workers
from expressive.running.progress import Progress
from expressive.search.bounds import Effort

MAX_CASES = 100_000  # Of listed ranges, unless the user gives another limit.


def verify(
    claims: Sequence[Claim],
    effort: Effort,
    workers: Workers,
    progress: Progress,
    max_cases: int | None = None,
    folder: Path | None = None,
) -> list[Verification]:
    """The listed cases of all the claims share the workers. Open ranges are searched in this process."""
    folders = _folders(folder, len(claims))
    searches: list[ListedSearch | Findings] = []
    for claim, own_folder in zip(claims, folders):
        question, cases = claim.question, claim.cases
        if isinstance(cases, ListedCases):
            searches.append(ListedSearch(question, cases, max_cases or MAX_CASES, own_folder))
        else:
            searches.append(open_search.search(question, cases, effort, progress, max_cases, own_folder))
    listed = [each for each in searches if isinstance(each, ListedSearch)]
    listed_search.run(listed, effort, workers, progress)
    findings = [each.findings(effort) if isinstance(each, ListedSearch) else each for each in searches]
    return [_concluded(*each, effort) for each in zip(claims, findings, folders)]


def _folders(folder: Path | None, claims: int) -> Sequence[Path | None]:
    if folder is None:
        return [None] * claims
    if claims == 1:
        return [new_folder(folder)]
    return [new_folder(folder / f"claim-{number}") for number in range(1, claims + 1)]


def _concluded(claim: Claim, found: Findings, folder: Path | None, effort: Effort) -> Verification:
    question, outcomes = claim.question, list(found.outcomes)
    if _is_about_nothing(claim, found):
        place = claim.name or ("where" if question.where else "claim")
        raise ExpressiveError(f"{place}: no case is left in these ranges. Widen them.")
    refutation, proof = None, None
    if found.refuted:
        failing, refutation, proof = found.refuted
        outcomes.append(failing)
    elif found.proofs:
        proof = all_sizes_proof(found.proofs)
    if folder:
        _save(folder, proof, refutation)
    listed = claim.cases if isinstance(claim.cases, ListedCases) else None
    left_out = listed.left_out if listed else ()
    return Verification(
        verdict=_verdict(claim, found),
        sizes="listed" if listed else "all",
        name=claim.name,
        source=claim.source,
        claim=question.formula.text,
        quantifier=question.quantifier,
        where=question.where.text if question.where else None,
        ranges=claim.cases.ranges,
        cases=tuple(outcomes),
        open=() if found.proofs else tuple(case for case in outcomes if case.verdict == "undecided"),
        counterexample=refutation,
        excluded=found.excluded,
        left_out=len(left_out),
        left_out_reason=left_out[0] if left_out else None,
        stopped=found.stopped,
        unproved=found.unproved,
        only_named_rows=listed is not None and listed.only_named_rows,
        stated=claim,
        proofs=found.proofs,
        last_proof=partial(_last_proof, proof, question, outcomes, effort),
    )


def _verdict(claim: Claim, found: Findings) -> Verdict:
    if found.refuted:
        return "refuted"
    if found.proofs:
        return "holds"
    tried_all = isinstance(claim.cases, ListedCases) and not found.stopped
    return "holds" if tried_all and all(case.verdict == "holds" for case in found.outcomes) else "undecided"


def _is_about_nothing(claim: Claim, found: Findings) -> bool:
    """Whether the claim's `where`, or the layers that it names, rule out every case."""
    if found.outcomes or found.refuted or found.unproved:
        return False
    if isinstance(claim.cases, ListedCases):
        return not found.stopped
    if not any(proof.parts for proof in found.proofs):
        return True
    # Where there is no case, even a falsehood can be proved.
    falsehood = replace(claim.question, formula=parse("0 > 1"))
    return not isinstance(prove(falsehood, claim.cases.families), NoProof)


def _last_proof(
    proof: Proof | None, question: Question, outcomes: list[Outcome], effort: Effort
) -> Proof | None:
    """The claim's own proof, or else that of the largest case that holds, which is made again."""
    held = [Case(case.network, case.rows) for case in outcomes if case.verdict == "holds"]
    if proof or not held:
        return proof
    judged = judge(question, held[-1], effort)
    return judged.proof if judged else None


def _save(folder: Path, proof: Proof | None, refutation: Refutation | None) -> None:
    if proof:
        write_file(folder / "certificate.json", certificate_text(proof))
    if refutation:
        write_file(folder / "reproduce.sh", refutation.command + "\n")
        write_json(folder / "network.json", refutation.network.said)
        if refutation.weights is not None:
            write_json(folder / "weights.json", refutation.weights.describe())
