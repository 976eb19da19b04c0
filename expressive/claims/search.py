"""The search through a claim's cases, from small to large. It ends at the first refutation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from expressive.checker.proof import Proof
from expressive.claims.all_sizes import NoProof, prove
from expressive.claims.cases.architectures import Case
from expressive.claims.cases.families import OpenCases
from expressive.claims.cases.listed import ListedCases
from expressive.claims.cases.members import LISTING_WORK, members_to_try, small_members
from expressive.claims.certificates import all_sizes_proof, certificate_text, why_rejected
from expressive.claims.claim import Claim
from expressive.claims.command import command
from expressive.claims.judge import Outcome, Verdict, judge
from expressive.claims.language import Question
from expressive.claims.parser import parse
from expressive.claims.quick_test import seems_false
from expressive.claims.verification import Refutation, Verification
from expressive.errors import ExpressiveError
from expressive.inputs.outputs import new_folder, write_file, write_json
from expressive.running.executor import Workers
from expressive.running.progress import Progress
from expressive.search.bounds import Effort
from expressive.search.sizes.all_sizes import FamilyProof

MAX_CASES = 100_000
_CASES_IN_A_JOB = 32

# The work spent on small members of open ranges: to spare a hopeless proof, and to test one that was found.
_WORK_BEFORE_A_PROOF = 60
_WORK_BESIDE_A_PROOF = 20


class _Job(NamedTuple):
    """Some partitions of one network, for one of the claims."""

    claim_index: int
    question: Question
    cases: list[Case]
    effort: Effort
    keep_certificates: bool


class _Answer(NamedTuple):
    """There is no outcome if `where` excludes the case."""

    outcome: Outcome | None
    certificate: str | None = None


@dataclass
class _Search:
    """The cases to try for one claim, about how many they are, and what has come of them so far.

    On open ranges, `proofs` are those for all sizes, or else `unproved` says why there are none.
    """

    claim: Claim
    folder: Path | None
    cases: Iterable[Case]
    expected: int
    proofs: tuple[FamilyProof, ...] = ()
    unproved: str | None = None
    outcomes: list[Outcome] = field(default_factory=list)
    excluded: int = 0
    has_untried_cases: bool = False

    @property
    def is_refuted(self) -> bool:
        return bool(self.outcomes) and self.outcomes[-1].verdict == "refuted"

    def batches(self, most: int) -> Iterator[list[Case]]:
        """The cases of one network stay together, so that a worker can reuse what it knows of it."""
        cases = iter(self.cases)
        for _, group in groupby(islice(cases, most), key=lambda case: id(case.network)):
            while batch := list(islice(group, _CASES_IN_A_JOB)):
                if self.is_refuted:
                    return
                yield batch
        self.has_untried_cases = not self.is_refuted and next(cases, None) is not None

    def record(self, answer: _Answer) -> None:
        if answer.outcome is None:
            self.excluded += 1
            return
        self.outcomes.append(answer.outcome)
        if self.folder and answer.certificate:
            write_file(self.folder / f"case-{len(self.outcomes)}.json", answer.certificate)


def verify(
    claims: Sequence[Claim],
    effort: Effort,
    workers: Workers,
    progress: Progress,
    max_cases: int = MAX_CASES,
    folder: Path | None = None,
) -> list[Verification]:
    """Answers are read in the order of the cases, so they do not depend on the workers."""
    searches = []
    for number, claim in enumerate(claims, 1):
        own_folder = folder / f"claim-{number}" if folder and len(claims) > 1 else folder
        searches.append(_planned(claim, own_folder and new_folder(own_folder), max_cases))
    jobs = (
        _Job(index, search.claim.question, batch, effort, keep_certificates=folder is not None)
        for index, search in enumerate(searches)
        for batch in search.batches(max_cases)
    )
    done, total = 0, sum(min(search.expected, max_cases) for search in searches)
    for index, answers in workers.map(_run, jobs):
        # Workers run ahead, so answers may still arrive for a claim that is refuted.
        if not searches[index].is_refuted:
            for answer in answers:
                searches[index].record(answer)
        done += len(answers)
        progress(done, total)
        if searches[-1].is_refuted:
            break
    return [_concluded(search, effort) for search in searches]


def _planned(claim: Claim, folder: Path | None, most: int) -> _Search:
    """On open ranges the proof comes first. A few cases then test it, or without one, many seek to refute."""
    question, cases = claim.question, claim.cases
    if isinstance(cases, ListedCases):
        return _Search(claim, folder, cases, cases.count())
    found = _checked_proofs(question, cases)
    if isinstance(found, NoProof):
        members = members_to_try(cases, partial(seems_false, question), most)
        return _Search(claim, folder, members, LISTING_WORK, unproved=found.reason)
    return _Search(
        claim, folder, small_members(cases, _WORK_BESIDE_A_PROOF), _WORK_BESIDE_A_PROOF, tuple(found)
    )


def _checked_proofs(question: Question, cases: OpenCases) -> list[FamilyProof] | NoProof:
    if any(seems_false(question, case) for case in small_members(cases, _WORK_BEFORE_A_PROOF)):
        return NoProof("a small case seems false")
    found = prove(question, cases.families)
    if isinstance(found, NoProof):
        return found
    fault = why_rejected(all_sizes_proof(found))
    return NoProof(fault) if fault else found


def _run(job: _Job) -> tuple[int, list[_Answer]]:
    answers = []
    for case in job.cases:
        judged = judge(job.question, case, job.effort)
        if judged is None:
            answers.append(_Answer(None))
        elif judged.outcome.verdict == "refuted":
            answers.append(_Answer(judged.outcome))
            break
        elif judged.proof and job.keep_certificates:
            answers.append(_Answer(judged.outcome, certificate_text(judged.proof)))
        else:
            answers.append(_Answer(judged.outcome))
    return job.claim_index, answers


def _concluded(search: _Search, effort: Effort) -> Verification:
    claim, question, outcomes = search.claim, search.claim.question, list(search.outcomes)
    assert not (search.proofs and search.is_refuted), "a proof for all sizes and a counterexample disagree"
    if _is_about_nothing(search):
        place = claim.name or ("where" if question.where else "claim")
        raise ExpressiveError(f"{place}: no case is left in these ranges. Widen them.")
    refutation, proof = None, None
    if search.is_refuted:
        outcomes[-1], refutation, proof = _refutation(question, outcomes[-1], effort)
    elif search.proofs:
        proof = all_sizes_proof(search.proofs)
    if search.folder:
        _save(search.folder, proof, refutation)
    listed = claim.cases if isinstance(claim.cases, ListedCases) else None
    left_out = listed.left_out if listed else ()
    return Verification(
        verdict=_verdict(search),
        sizes="listed" if listed else "all",
        name=claim.name,
        source=claim.source,
        claim=question.formula.text,
        quantifier=question.quantifier,
        where=question.where.text if question.where else None,
        ranges=claim.cases.ranges,
        cases=tuple(outcomes),
        open=() if search.proofs else tuple(case for case in outcomes if case.verdict == "undecided"),
        counterexample=refutation,
        excluded=search.excluded,
        left_out=len(left_out),
        left_out_reason=left_out[0] if left_out else None,
        stopped=search.has_untried_cases and not (search.is_refuted or search.proofs),
        unproved=None if search.is_refuted else search.unproved,
        only_named_rows=listed is not None and listed.only_named_rows,
        stated=claim,
        proofs=search.proofs,
        last_proof=partial(_last_proof, proof, question, outcomes, effort),
    )


def _verdict(search: _Search) -> Verdict:
    if search.is_refuted:
        return "refuted"
    if search.proofs:
        return "holds"
    tried_all = isinstance(search.claim.cases, ListedCases) and not search.has_untried_cases
    return "holds" if tried_all and all(case.verdict == "holds" for case in search.outcomes) else "undecided"


def _is_about_nothing(search: _Search) -> bool:
    """Whether the claim's `where`, or the layers that it names, rule out every case."""
    cases = search.claim.cases
    if search.outcomes or search.unproved:
        return False
    if isinstance(cases, ListedCases):
        return not search.has_untried_cases
    if not any(proof.parts for proof in search.proofs):
        return True
    # Where there is no case, even a falsehood can be proved.
    falsehood = replace(search.claim.question, formula=parse("0 > 1"))
    return not isinstance(prove(falsehood, cases.families), NoProof)


def _refutation(question: Question, refuted: Outcome, effort: Effort) -> tuple[Outcome, Refutation, Proof]:
    """Refute the case once more, this time with simple weights and the most telling box."""
    case = Case(refuted.network, refuted.rows)
    judged = judge(question, case, effort, for_display=True)
    assert judged and judged.proof and judged.outcome.verdict == "refuted", "a refutation did not replay"
    outcome, example = judged.outcome, judged.weights.example
    refutation = Refutation(
        network=case.network,
        rows=case.rows,
        weights=example() if example else None,
        box=judged.weights.box,
        of=outcome.of,
        values=outcome.values,
        command=command(question, case, effort),
    )
    return outcome, refutation, judged.proof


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
