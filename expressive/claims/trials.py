"""Trying members of open ranges, within one budget of work.

Work is counted in the steps of the checker's meter, and never in seconds, so a command always gives the same
answer. A trial is a quick judgement with small matrices. No verdict rests on one alone.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from operator import le
from typing import NamedTuple

from expressive.checker.errors import OverBudget
from expressive.checker.meter import Budget, budgeted
from expressive.claims.cases.members import Member, Order
from expressive.claims.judge import Between, Outcome, judge, left_open
from expressive.claims.language import Question
from expressive.errors import ExpressiveError
from expressive.running.progress import Progress
from expressive.search.bounds import Effort

# The default budget is the work of so many small cases. It takes about 3 s.
DEFAULT_CASES = 1000
_WORK_OF_A_SMALL_CASE = 30_000
DEFAULT_WORK = DEFAULT_CASES * _WORK_OF_A_SMALL_CASE

# What the meter does not see: a judgement's own steps, the partition, and the fast kernel's work on a matrix.
_WORK_OF_A_JUDGEMENT = 5_000
_WORK_OF_AN_ENTRY = 10
_WORK_OF_A_PATCH = 20

_SHARE_OF_ONE_CASE = 1 / 10  # Of the budget.
_FIRST_SIDE = 16


def budget_for(max_cases: int | None) -> Budget:
    return Budget(max(DEFAULT_WORK, (max_cases or 0) * _WORK_OF_A_SMALL_CASE))


class Trial(NamedTuple):
    """`effort` is the one that gave the outcome. There is none if `where` excludes the member."""

    member: Member
    outcome: Outcome | None
    effort: Effort


@dataclass
class Trials:
    """What has been tried, and the `smallest` member that has failed. No member is tried twice."""

    question: Question
    effort: Effort
    budget: Budget
    progress: Progress
    tried: dict[Order, Trial] = field(default_factory=dict)
    smallest: Member | None = None
    _too_costly: list[Member] = field(default_factory=list)

    @contextmanager
    def while_work_lasts(self) -> Iterator[None]:
        """Charge the block to the budget, and leave it when that is spent."""
        with suppress(OverBudget), budgeted(self.budget):
            yield

    @property
    def is_spent(self) -> bool:
        return self.budget.spent > self.budget.limit

    def improves(self, members: Iterable[Member]) -> bool:
        """Try these until one fails that is smaller than any so far. It becomes the `smallest`."""
        return any(map(self._is_improved_by, members))

    def _is_improved_by(self, member: Member) -> bool:
        if member.order in self.tried or (self.smallest and self.smallest.order <= member.order):
            return False
        if any(_is_within(costly, member) for costly in self._too_costly):
            return False
        trial = self.tried[member.order] = self._trial(member)
        self.progress(len(self.tried), None)
        if trial.outcome is None or trial.outcome.verdict != "refuted":
            return False
        self.smallest = member
        return True

    def _trial(self, member: Member) -> Trial:
        """The matrices grow as long as their side is what leaves the case open."""
        trial = Trial(member, left_open(self.question, member.case, "it takes too much work"), self.effort)
        side: int | None = _FIRST_SIDE
        try:
            with self.budget.lowered_to(self._work_of_one_case()):
                while side:
                    trial = self._at_side(member, min(side, self.effort.max_side))
                    side = _next_side(trial) if side < self.effort.max_side else None
        except OverBudget:
            if self.is_spent:
                raise
            if side == _FIRST_SIDE:
                self._too_costly.append(member)
        except ExpressiveError as fault:
            # A fault in the first member is the claim's. Later, a changed key may just pass some limit.
            if not any(each.outcome for each in self.tried.values()):
                raise
            return trial._replace(outcome=left_open(self.question, member.case, str(fault).removesuffix(".")))
        return trial

    def _work_of_one_case(self) -> int:
        """The ranges may start at large networks, so their first member may take all the work."""
        return int(self.budget.limit * _SHARE_OF_ONE_CASE) if self.tried else self.budget.limit

    def _at_side(self, member: Member, side: int) -> Trial:
        patches = member.order.patches
        self.budget.charge(_WORK_OF_A_JUDGEMENT + _WORK_OF_A_PATCH * patches + _WORK_OF_AN_ENTRY * side**2)
        effort = replace(self.effort, max_side=side)
        judged = judge(self.question, member.case, effort, quick=True)
        return Trial(member, judged.outcome if judged else None, effort)


def _next_side(trial: Trial) -> int | None:
    """A larger side, if the case is open and some minor has filled half of this one."""
    if trial.outcome is None or trial.outcome.verdict != "undecided":
        return None
    brackets = [value for value in trial.outcome.values.values() if isinstance(value, Between)]
    reached = [each.lower for each in brackets if each.lower != each.upper and isinstance(each.lower, int)]
    side, largest = trial.effort.max_side, max(reached, default=0)
    return 2 * max(side, largest) if 2 * largest >= side else None


def _is_within(inner: Member, outer: Member) -> bool:
    """Whether the outer one is at least as large in every size, and so takes at least as much work."""
    sizes = zip(inner.order[:3], outer.order[:3])
    is_wider = max(inner.widths, default=0) <= max(outer.widths, default=0)
    return inner.frame.family is outer.frame.family and is_wider and all(le(*pair) for pair in sizes)
