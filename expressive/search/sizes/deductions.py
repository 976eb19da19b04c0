"""Find the few facts that a goal needs, and the steps from those to the goal."""

from collections.abc import Iterator, Sequence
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

_MOST_SELECTIONS = 4
_COST_OF_AN_INDUCTION = 60  # Each character of a fact costs 1.


class ProvedGoal(NamedTuple):
    goal: Goal
    facts: list[CitedFact]
    steps: tuple[CaseStep, ...]

    def evidence(self) -> Deduction:
        return Deduction(tuple(str(fact.whole) for fact in self.facts), self.steps)


class Deducer:
    """It looks for a deduction of each goal of a claim, from what is `known` of some members."""

    def __init__(self, claim: FamilyClaim, known: Knowledge) -> None:
        self.claim, self.known, self.goals = claim, known, goals(claim, known)
        self.facts = list(known.facts.values())
        assumed = [*known.ranges, *([known.meaning(claim.where)] if claim.where else [])]
        facts = [known.meaning(fact.whole) for fact in self.facts]
        self.samples = Samples(assumed, [*facts, *(known.meaning(goal.formula) for goal in self.goals)])
        self._excluded = [self.samples.is_false(fact) for fact in facts]

    def may_succeed(self) -> bool:
        """If not, some sample obeys all the facts and breaks a goal."""
        return all(self._cover(self._breaking(goal), self._usable(goal)) is not None for goal in self.goals)

    def prove(self, work: int) -> list[ProvedGoal]:
        """Raises NotProved unless each goal gets a deduction, with this much work for each."""
        return [self._prove_goal(goal, work) for goal in self.goals]

    def _prove_goal(self, goal: Goal, work: int) -> ProvedGoal:
        for facts in self._selections(goal):
            search = StepSearch(self.samples, work // 2)
            with suppress(NotProved):
                prove(*problem(goal, facts, self.claim, self.known), search)
                return ProvedGoal(goal, facts, tuple(search.steps))
            work -= search.work
        raise NotProved("no deduction was found")

    def _breaking(self, goal: Goal) -> Mask:
        return self.samples.allowed & self.samples.is_false(self.known.meaning(goal.formula))

    def _usable(self, goal: Goal) -> list[int]:
        return [] if goal.is_requirement else list(range(len(self.facts)))

    def _selections(self, goal: Goal) -> Iterator[list[CitedFact]]:
        """Small sets of facts that exclude every sample which breaks the goal, and at last all the facts."""
        usable, breaking = self._usable(goal), self._breaking(goal)
        wanted = self.known.meaning(goal.formula)
        same = [place for place in usable if self.known.meaning(self.facts[place].formula) == wanted]
        tried: list[list[int]] = []
        pending = [usable]
        while pending and len(tried) < _MOST_SELECTIONS:
            allowed = pending.pop(0)
            cover = self._cover(breaking, allowed, [place for place in same[:1] if place in allowed])
            if cover is not None and cover not in tried:
                tried.append(cover)
                yield [self.facts[place] for place in cover]
                pending += [[place for place in allowed if place != left_out] for left_out in cover]
        if usable not in tried:
            yield [self.facts[place] for place in usable]

    def _cover(self, breaking: Mask, usable: list[int], needed: Sequence[int] = ()) -> list[int] | None:
        """Facts that exclude those samples, of which none can be left out. The costliest go first."""
        excluded = {place: self._excluded[place][breaking] for place in usable}
        times = sum(excluded.values(), np.zeros(np.count_nonzero(breaking), int))
        if not times.all():
            return None
        kept = []
        for place in sorted(usable, key=lambda place: -_cost(self.facts[place])):
            if place not in needed and (times - excluded[place]).all():
                times -= excluded[place]
            else:
                kept.append(place)
        return sorted(kept)


def _cost(fact: CitedFact) -> int:
    return len(str(fact.whole)) + (_COST_OF_AN_INDUCTION if fact.bound else 0)


def follows(goal: Term, assumptions: Sequence[Term]) -> bool:
    """Whether the arithmetic finds that the goal follows."""
    samples = Samples(assumptions, [goal])
    if (samples.allowed & samples.is_false(goal)).any():
        return False
    try:
        prove(goal, assumptions, StepSearch(samples))
    except NotProved:
        return False
    return True
