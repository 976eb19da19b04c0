"""Open ranges: a proof for all sizes, or else the search for a counterexample, which is then shrunk."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from expressive.checker.errors import OverBudget
from expressive.checker.meter import Budget, budgeted
from expressive.claims.all_sizes import NoProof, prove
from expressive.claims.cases.families import OpenCases, OpenFamily
from expressive.claims.cases.ladder import in_turns, ladder
from expressive.claims.cases.members import Member, all_smaller, small_members, spans_of
from expressive.claims.certificates import all_sizes_proof, certificate_text, why_rejected
from expressive.claims.findings import Findings, Refuted, refute
from expressive.claims.judge import judge, left_open
from expressive.claims.language import Question
from expressive.claims.shrinking import shrink
from expressive.claims.trials import DEFAULT_WORK, Trial, Trials, budget_for
from expressive.inputs.outputs import write_file
from expressive.running.progress import Progress
from expressive.search.bounds import Effort
from expressive.search.sizes.all_sizes import FamilyProof

# The first few members may spare a hopeless proof, and they test one that is found.
_WORK_BEFORE_A_PROOF = DEFAULT_WORK // 50
_SHARE_OF_SEEKING = 2 / 3  # The rest of the budget is kept for shrinking.
_WORK_OF_CLOSER_BRACKETS = DEFAULT_WORK // 10


def search(
    question: Question,
    cases: OpenCases,
    effort: Effort,
    progress: Progress,
    max_cases: int | None,
    folder: Path | None,
) -> Findings:
    families = cases.families
    trials = Trials(question, effort, budget_for(max_cases), progress)
    members = _members_to_try(families)
    _seek(trials, members, _WORK_BEFORE_A_PROOF, max_cases)
    proofs = NoProof("a small case seems false") if trials.smallest else _checked_proofs(question, families)
    stopped = False
    if isinstance(proofs, NoProof):
        stopped = not _seek(trials, members, int(_SHARE_OF_SEEKING * trials.budget.limit), max_cases)
    if trials.smallest:
        with trials.while_work_lasts():
            shrink(trials, families)
        stopped = trials.is_spent
    refuted, smaller = _first_refuted(trials, families)
    outcomes = [trial.outcome for trial in smaller if trial.outcome]
    if folder:
        _save(question, smaller, folder)
    findings = Findings(outcomes, len(smaller) - len(outcomes), stopped, refuted)
    if isinstance(proofs, NoProof):
        return findings if refuted else replace(findings, unproved=proofs.reason)
    return replace(findings, proofs=tuple(proofs))


def _checked_proofs(question: Question, families: Sequence[OpenFamily]) -> list[FamilyProof] | NoProof:
    found = prove(question, families)
    if isinstance(found, NoProof):
        return found
    fault = why_rejected(all_sizes_proof(found))
    return NoProof(fault) if fault else found


def _members_to_try(families: Sequence[OpenFamily]) -> Iterator[Member]:
    ladders = in_turns(ladder(family, spans_of(family)) for family in families)
    return in_turns([small_members(families), ladders])


def _seek(trials: Trials, members: Iterator[Member], work: int, max_cases: int | None) -> bool:
    """Go on until one fails or none is left. False if so much work, or so many cases, come first."""
    with trials.while_work_lasts():
        while trials.budget.spent < work and len(trials.tried) != max_cases:
            member = None if trials.smallest else next(members, None)
            if member is None or trials.improves([member]):
                return True
    return False


def _first_refuted(trials: Trials, families: Sequence[OpenFamily]) -> tuple[Refuted | None, list[Trial]]:
    """The smallest failing member whose proof the checker accepts, and the trials that are smaller."""
    question = trials.question
    smaller: list[Trial] = []
    for _, trial in sorted(trials.tried.items()):
        if trial.outcome and trial.outcome.verdict == "refuted":
            is_smallest = _are_all_that_is_smaller(smaller, trial.member, families)
            if is_smallest:
                smaller = [_replayed(question, each) for each in smaller]
                is_smallest = all(map(_is_no_counterexample, smaller))
            if refuted := refute(question, trial.member.case, _effort_to_show(trials, trial), is_smallest):
                return refuted, smaller
            reason = "it seems to fail, but the checker did not accept the proof"
            doubtful = replace(left_open(question, trial.member.case, reason), probably_false=True)
            trial = trial._replace(outcome=doubtful)
        smaller.append(trial)
    return None, smaller


def _are_all_that_is_smaller(tried: list[Trial], member: Member, families: Sequence[OpenFamily]) -> bool:
    smaller = all_smaller(families, member)
    return smaller is not None and {each.order for each in smaller} <= {each.member.order for each in tried}


def _is_no_counterexample(trial: Trial) -> bool:
    return trial.outcome is None or trial.outcome.verdict == "holds"


def _replayed(question: Question, trial: Trial) -> Trial:
    if not (trial.outcome and trial.outcome.pending):
        return trial
    judged = judge(question, trial.member.case, trial.effort)
    return trial._replace(outcome=judged.outcome) if judged else trial


def _effort_to_show(trials: Trials, trial: Trial) -> Effort:
    """The user's own effort gives closer brackets and a shorter command. It is used if it is cheap."""
    with suppress(OverBudget), budgeted(Budget(_WORK_OF_CLOSER_BRACKETS)):
        judged = judge(trials.question, trial.member.case, trials.effort, quick=True)
        if judged and judged.outcome.verdict == "refuted":
            return trials.effort
    return trial.effort


def _save(question: Question, tried: list[Trial], folder: Path) -> None:
    """The certificate of each case that holds, under its number among the outcomes."""
    for number, trial in enumerate((each for each in tried if each.outcome), 1):
        judged = judge(question, trial.member.case, trial.effort) if _is_no_counterexample(trial) else None
        if judged and judged.proof:
            write_file(folder / f"case-{number}.json", certificate_text(judged.proof))
