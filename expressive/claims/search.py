"""The search through a claim's cases, from small to large. It ends at the first refutation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from expressive.analysis.all_sizes import all_sizes_proof
from expressive.checker.proof import Proof
from expressive.claims import members
from expressive.claims.all_sizes import prove
from expressive.claims.claim import Claim, Question
from expressive.claims.command import command
from expressive.claims.glance import seems_false
from expressive.claims.judge import Outcome, Verdict, certificate_text, checked, judge
from expressive.claims.language import parse
from expressive.claims.open_ranges import OpenCases
from expressive.claims.ranges import Case, Cases
from expressive.claims.verification import Refutation, Verification, overall
from expressive.errors import ExpressiveError
from expressive.inputs.outputs import new_folder, write_file, write_json
from expressive.running.executor import Workers
from expressive.running.progress import Progress
from expressive.search.bounds import Effort
from expressive.search.sizes.all_sizes import FamilyProof

MAX_CASES = 100_000
_CASES_IN_A_JOB = 32
_WORK_BEFORE_A_PROOF, _WORK_BESIDE_A_PROOF = 60, 20


class Job(NamedTuple):
    """Partitions of one network, for the claim with this number."""

    number: int
    question: Question
    cases: list[Case]
    effort: Effort
    keep_certificates: bool


def _run(job: Job) -> tuple[int, list[tuple[Outcome | None, str | None]]]:
    answers: list[tuple[Outcome | None, str | None]] = []
    for case in job.cases:
        judged = judge(job.question, case, job.effort)
        proof = judged.proof if judged and job.keep_certificates else None
        answers.append((judged.outcome if judged else None, certificate_text(proof) if proof else None))
        if judged and judged.outcome.verdict == "refuted":
            break
    return job.number, answers


@dataclass
class _Tally:
    """`proofs` are those for all sizes. `unproved` says why an open range has none."""

    claim: Claim
    folder: Path | None
    cases: Iterable[Case]
    proofs: tuple[FamilyProof, ...] = ()
    unproved: str | None = None
    outcomes: list[Outcome] = field(default_factory=list)
    excluded: int = 0
    stopped: bool = False

    @property
    def refuted(self) -> bool:
        return bool(self.outcomes) and self.outcomes[-1].verdict == "refuted"

    @property
    def total(self) -> int:
        """How many cases there are at most, or on open ranges about."""
        if isinstance(self.cases, Cases):
            return self.cases.count()
        return _WORK_BESIDE_A_PROOF if self.proofs else members.LISTING_WORK

    @property
    def general_proof(self) -> Proof:
        return all_sizes_proof(self.proofs)

    def batches(self, most: int) -> Iterator[list[Case]]:
        cases = iter(self.cases)
        for _, group in groupby(islice(cases, most), key=lambda case: id(case.network)):
            for batch in iter(partial(_take, group), []):
                if self.refuted:
                    return
                yield batch
        self.stopped = not self.refuted and next(cases, None) is not None

    def record(self, outcome: Outcome | None, certificate: str | None) -> None:
        if outcome is None:
            self.excluded += 1
            return
        self.outcomes.append(outcome)
        if self.folder and certificate and outcome.verdict == "holds":
            write_file(self.folder / f"case-{len(self.outcomes)}.json", certificate)


def _planned(claim: Claim, folder: Path | None, most: int) -> _Tally:
    """On open ranges the proof comes first. A few cases then test it, or without one, many seek to refute."""
    question, cases = claim.question, claim.cases
    if isinstance(cases, Cases):
        return _Tally(claim, folder, cases)
    if any(seems_false(question, case) for case in members.listed(cases, _WORK_BEFORE_A_PROOF)):
        return _Tally(
            claim, folder, members.tried(question, cases, most), unproved="a small case seems false"
        )
    proofs = prove(question, cases.rays)
    if not isinstance(proofs, str):
        tally = _Tally(claim, folder, members.listed(cases, _WORK_BESIDE_A_PROOF), tuple(proofs))
        if (fault := checked(tally.general_proof)) is None:
            return tally
        proofs = fault
    return _Tally(claim, folder, members.tried(question, cases, most), unproved=proofs)


def _take(cases: Iterator[Case]) -> list[Case]:
    return list(islice(cases, _CASES_IN_A_JOB))


def verify(
    claims: Sequence[Claim],
    effort: Effort,
    workers: Workers,
    progress: Progress,
    max_cases: int = MAX_CASES,
    folder: Path | None = None,
) -> list[Verification]:
    """Answers are read in the order of the cases, so they do not depend on the workers."""
    names = [f"claim-{number}" * (len(claims) > 1) for number in range(1, len(claims) + 1)]
    tallies = [
        _planned(claim, folder and new_folder(folder / name), max_cases) for claim, name in zip(claims, names)
    ]
    jobs = (
        Job(number, tally.claim.question, batch, effort, folder is not None)
        for number, tally in enumerate(tallies)
        for batch in tally.batches(max_cases)
    )
    done, total = 0, sum(min(tally.total, max_cases) for tally in tallies)
    for number, answers in workers.map(_run, jobs):
        for answer in [] if tallies[number].refuted else answers:
            tallies[number].record(*answer)
        progress(done := done + len(answers), total)
        if tallies[-1].refuted:
            break
    return [_concluded(tally, effort) for tally in tallies]


def _concluded(tally: _Tally, effort: Effort) -> Verification:
    claim, question, cases = tally.claim, tally.claim.question, tally.outcomes
    stopped = tally.stopped and not (tally.refuted or tally.proofs)
    is_open = isinstance(claim.cases, OpenCases)
    assert not (tally.proofs and tally.refuted), "a proof for all sizes and a counterexample disagree"
    if tally.proofs and tally.folder:
        write_file(tally.folder / "certificate.json", certificate_text(tally.general_proof))
    if not (cases or stopped or (is_open and (tally.unproved or _selects_some(tally)))):
        place = claim.name or ("where" if question.where else "claim")
        raise ExpressiveError(f"{place}: no case is left in these ranges. Widen them.")
    rest: Verdict = "undecided" if stopped or is_open else "holds"
    refutation, proof = _replayed(tally, effort) if tally.refuted else (None, None)

    def last_proof() -> Proof | None:
        if tally.proofs:
            return tally.general_proof
        held = [Case(case.network, case.rows) for case in cases if case.verdict == "holds"]
        judged = judge(question, held[-1], effort) if held and not proof else None
        return judged.proof if judged else proof

    return Verification(
        verdict="holds" if tally.proofs else overall([*(case.verdict for case in cases), rest]),
        sizes="all" if is_open else "listed",
        name=claim.name,
        source=claim.source,
        claim=question.formula.text,
        quantifier=question.quantifier,
        where=question.where.text if question.where else None,
        ranges=claim.cases.ranges,
        cases=tuple(cases),
        open=tuple(case for case in cases if case.verdict == "undecided" and not tally.proofs),
        counterexample=refutation,
        excluded=tally.excluded,
        left_out=claim.cases.left_out if isinstance(claim.cases, Cases) else 0,
        left_out_reason=claim.cases.reason if isinstance(claim.cases, Cases) else None,
        stopped=stopped,
        unproved=None if tally.refuted else tally.unproved,
        proofs=tally.proofs,
        last_proof=last_proof,
    )


def _selects_some(tally: _Tally) -> bool:
    """A proof for all sizes is empty if the claim's `where` or its layers rule out every member."""
    question = tally.claim.question
    never = replace(question, formula=parse("0 > 1"))
    assert isinstance(tally.claim.cases, OpenCases)
    return any(each.parts for each in tally.proofs) and isinstance(prove(never, tally.claim.cases.rays), str)


def _replayed(tally: _Tally, effort: Effort) -> tuple[Refutation, Proof]:
    """Refute the case once more, now with shrunk weights and the most telling box, and save that."""
    question, case = tally.claim.question, Case(tally.outcomes[-1].network, tally.outcomes[-1].rows)
    judged = judge(question, case, effort, polish=True)
    assert judged and judged.proof and judged.outcome.verdict == "refuted", "a refutation did not replay"
    outcome, region, proof = judged.outcome, judged.region, judged.proof
    tally.outcomes[-1], weights = outcome, region.point() if region.point else None
    found = Refutation(
        *case, weights, region.box, outcome.of, outcome.values, command(question, case, effort)
    )
    if tally.folder:
        write_file(tally.folder / "certificate.json", certificate_text(proof))
        write_file(tally.folder / "reproduce.sh", found.command + "\n")
        write_json(tally.folder / "network.json", case.network.said)
        if weights is not None:
            write_json(tally.folder / "weights.json", weights.describe())
    return found, proof
