"""Find the few facts that a goal needs, and the steps from those to the goal."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from expressive.checker.sizes.claim import Deduction, FamilyClaim, Goal, goals, problem
from expressive.checker.sizes.inequalities import CaseStep, NotProved, prove
from expressive.checker.sizes.knowledge import Knowledge
from expressive.checker.sizes.terms import Term
from expressive.checker.sizes.theorems.fact import CitedFact
from expressive.search.sizes.samples import Mask, Samples
from expressive.search.sizes.steps import StepSearch

_MOST_LEFT_OUT = 2
_LENGTH_OF_AN_INDUCTION = 60  # As if it were so many characters of a fact.


class ProvedGoal(NamedTuple):
    """The facts that one goal uses, and the steps from those to it."""

    facts: list[CitedFact]
    steps: tuple[CaseStep, ...]

    def evidence(self) -> Deduction:
        return Deduction(tuple(str(fact.whole) for fact in self.facts), self.steps)


class Deducer:
    """It looks for a deduction of each goal of a claim, from what is `known` of some members.

    It prefers the facts that are already `told` of other members, since those add nothing to a printed proof.
    """

    def __init__(self, claim: FamilyClaim, known: Knowledge, told: Collection[CitedFact]) -> None:
        self.claim, self.known, self.goals = claim, known, goals(claim, known)
        self.facts = sorted(known.facts.values(), key=lambda fact: (fact not in told, _length(fact)))
        assumed = [*known.ranges, *([known.meaning(claim.where)] if claim.where else [])]
        facts = [known.meaning(fact.whole) for fact in self.facts]
        self.samples = Samples(assumed, [*facts, *(known.meaning(goal.formula) for goal in self.goals)])
        self._excluded = [self.samples.is_false(fact) for fact in facts]

    def may_succeed(self) -> bool:
        """If not, some sample obeys all the facts and breaks a goal."""
        return all(self._excludes_all(self._breaking(goal), self._usable(goal)) for goal in self.goals)

    def prove(self, work: int) -> list[ProvedGoal]:
        """Raises NotProved unless each goal gets a deduction, with this much work for each."""
        return [self._prove_goal(goal, work) for goal in self.goals]

    def _prove_goal(self, goal: Goal, work: int) -> ProvedGoal:
        for selection in dict.fromkeys(map(tuple, self._selections(goal))):
            facts = [self.facts[each] for each in selection]
            search = StepSearch(self.samples, work // 2)
            with suppress(NotProved):
                prove(*problem(goal, facts, self.claim, self.known), search)
                return ProvedGoal(facts, tuple(search.steps))
            work -= search.work
        raise NotProved("no deduction was found")

    def _breaking(self, goal: Goal) -> Mask:
        return self.samples.allowed & self.samples.is_false(self.known.meaning(goal.formula))

    def _usable(self, goal: Goal) -> list[int]:
        return [] if goal.is_requirement else list(range(len(self.facts)))

    def _excludes_all(self, samples: Mask, facts: list[int]) -> bool:
        return bool(
            np.any([self._excluded[each][samples] for each in facts], axis=0).all() or not samples.any()
        )

    def _selections(self, goal: Goal) -> Iterator[list[int]]:
        """Sets of facts that exclude every sample which breaks the goal, in the order in which to try them.

        Short facts make a short proof. But the weakest facts that will do are the most like the goal.
        """
        usable, breaking = self._usable(goal), self._breaking(goal)
        wanted = self.known.meaning(goal.formula)
        same = [each for each in usable if self.known.meaning(self.facts[each].formula) == wanted][:1]
        shortest = sorted(usable, key=lambda each: each not in same)
        first = self._fewest(breaking, shortest, same)
        yield first
        strength = {each: np.count_nonzero(self._excluded[each] & self.samples.allowed) for each in usable}
        yield self._fewest(breaking, sorted(shortest, key=strength.__getitem__))
        for left_out in first[:_MOST_LEFT_OUT]:
            others = [each for each in shortest if each != left_out]
            if self._excludes_all(breaking, others):
                yield self._fewest(breaking, others)
        yield usable

    def _fewest(self, breaking: Mask, preferred: list[int], needed: Sequence[int] = ()) -> list[int]:
        """Leave out each fact that the others can do without, beginning with the last."""
        excluded = {each: self._excluded[each][breaking] for each in preferred}
        times = sum(excluded.values(), np.zeros(np.count_nonzero(breaking), int))
        kept = []
        for each in reversed(preferred):
            if each not in needed and (times - excluded[each]).all():
                times -= excluded[each]
            else:
                kept.append(each)
        return sorted(kept)


def _length(fact: CitedFact) -> int:
    return len(str(fact.whole)) + (_LENGTH_OF_AN_INDUCTION if fact.bound else 0)


def seems_to_follow(goal: Term, assumptions: Sequence[Term]) -> bool:
    """Whether no sample obeys the assumptions and breaks the goal."""
    samples = Samples(assumptions, [goal])
    return not (samples.allowed & samples.is_false(goal)).any()


def follows(goal: Term, assumptions: Sequence[Term]) -> bool:
    """Whether the arithmetic finds that the goal follows."""
    with suppress(NotProved):
        prove(goal, assumptions, StepSearch(Samples(assumptions, [goal])))
        return True
    return False
