"""The search through listed ranges, from small to large. It ends at the first refutation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from expressive.claims.cases.architectures import Case
from expressive.claims.cases.listed import ListedCases
from expressive.claims.certificates import certificate_text
from expressive.claims.findings import Findings, refute
from expressive.claims.judge import Outcome, judge
from expressive.claims.language import Question
from expressive.inputs.outputs import write_file
from expressive.running.executor import Workers
from expressive.running.progress import Progress
from expressive.search.bounds import Effort

_CASES_IN_A_JOB = 32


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
class ListedSearch:
    """The first `most` cases of one claim, and what has come of them so far."""

    question: Question
    cases: ListedCases
    most: int
    folder: Path | None
    outcomes: list[Outcome] = field(default_factory=list)
    excluded: int = 0

    @property
    def is_refuted(self) -> bool:
        return bool(self.outcomes) and self.outcomes[-1].verdict == "refuted"

    def batches(self) -> Iterator[list[Case]]:
        """The cases of one network stay together, so that a worker can reuse what it knows of it."""
        for _, group in groupby(islice(self.cases, self.most), key=lambda case: id(case.network)):
            while batch := list(islice(group, _CASES_IN_A_JOB)):
                if self.is_refuted:
                    return
                yield batch

    def record(self, answer: _Answer) -> None:
        if answer.outcome is None:
            self.excluded += 1
            return
        self.outcomes.append(answer.outcome)
        if self.folder and answer.certificate:
            write_file(self.folder / f"case-{len(self.outcomes)}.json", answer.certificate)

    def findings(self, effort: Effort) -> Findings:
        if not self.is_refuted:
            return Findings(self.outcomes, self.excluded, stopped=self.cases.count() > self.most)
        *smaller, failing = self.outcomes
        is_smallest = all(outcome.verdict == "holds" for outcome in smaller)
        refuted = refute(self.question, Case(failing.network, failing.rows), effort, is_smallest)
        assert refuted, "a refutation did not replay"
        return Findings(smaller, self.excluded, stopped=False, refuted=refuted)


def run(searches: Sequence[ListedSearch], effort: Effort, workers: Workers, progress: Progress) -> None:
    """Answers are read in the order of the cases, so they do not depend on the workers."""
    jobs = (
        _Job(index, search.question, batch, effort, keep_certificates=search.folder is not None)
        for index, search in enumerate(searches)
        for batch in search.batches()
    )
    done, total = 0, sum(min(search.cases.count(), search.most) for search in searches)
    for index, answers in workers.map(_answers, jobs):
        # Workers run ahead, so answers may still arrive for a claim that is refuted.
        if not searches[index].is_refuted:
            for answer in answers:
                searches[index].record(answer)
        done += len(answers)
        progress(done, total)
        if searches[-1].is_refuted:
            break


def _answers(job: _Job) -> tuple[int, list[_Answer]]:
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
