"""Where a model has less freedom than the network that it is read as.

A network lets every entry of every table take any value, independently. The model matches a table if one of
its constants is *free* for the matrix, and one for the bias: the constant has drivers, no other place in the
model depends on them, and no factor that is stuck at zero stands in their way.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from expressive.interop.drafts import Draft, Term, Use
from expressive.interop.freedom import Part, overlap, shown
from expressive.interop.tables import Tables
from expressive.interop.walk import Walk

# A stored matrix with this share of exact zeros may be pruned. Chance gives far fewer, even in float16.
_PRUNED = 0.05


class Constraints(NamedTuple):
    """`causes` say why the network may compute more than the model.

    With the constants of the origins in `held` kept as they are, a second reading may have no such cause.
    """

    causes: tuple[str, ...]
    held: frozenset[Hashable]


def constraints(walk: Walk, tables: Tables) -> Constraints:
    judge = _Judge(walk, tables)
    causes: dict[str, None] = {}
    held = set()
    for draft in tables.owners_of_weights:
        if found := list(judge.causes(draft)):
            causes |= dict.fromkeys(found)
            limited = (term for term in draft.terms if term.use and judge.limit(term, draft))
            held |= {walk.constants.origin(walk.uses[term.use]) for term in limited if term.use}
    return Constraints(tuple(causes), frozenset(held))


def learned_settings(walk: Walk) -> list[str]:
    """The parameters that the reading takes for fixed numbers, such as a learned bound of a Clip."""
    settings = (name for use, name in walk.uses.items() if use not in walk.weighed)
    found = (walk.freedom.of(name) for name in settings)
    return list(dict.fromkeys(shown(each.depends[0].tensor) for each in found if each.learned))


class _Judge:
    """A table that repeats the weights of another is no further use of them, since the network ties it."""

    def __init__(self, walk: Walk, tables: Tables) -> None:
        self.walk = walk
        own = {term.use for draft in tables.owners_of_weights for term in draft.terms}
        repeats = {term.use for draft in tables.hidden for term in draft.terms} - own
        self.readers: dict[str, list[tuple[Use, Part]]] = defaultdict(list)
        for use, name in walk.uses.items():
            for part in () if use in repeats else walk.freedom.of(name).depends:
                self.readers[part.tensor].append((use, part))

    def causes(self, draft: Draft) -> Iterator[str]:
        matrices, factors, shifts = (
            [term for term in draft.terms if term.role == role] for role in ("matrix", "factor", "shift")
        )
        # Without a matrix, the table has a weight for each channel, and a factor must supply it.
        for terms in (matrices or factors, shifts):
            limits = [self.limit(term, draft) for term in terms]
            if limits and all(limits):
                yield f"in {terms[-1].operator}, {limits[-1]}"
        for term in factors:
            if self._is_stuck_at_zero(term):
                yield f"in {term.operator}, a factor of zero may not be able to change"

    def limit(self, term: Term, draft: Draft) -> str | None:
        """Why the term cannot give its part of the table any value. None if it can."""
        if term.use is None:
            return "a number is fixed"
        if limit := self._own_limit(term, term.use):
            return limit
        if not term.covers or (term.role != "matrix" and term.varies != draft.varies):
            [driver, *_] = self.walk.freedom.of(self.walk.uses[term.use]).drivers
            return f"one number of {shown(driver.tensor)} serves several channels or positions"
        return None

    def _own_limit(self, term: Term, use: Use) -> str | None:
        name = self.walk.uses[use]
        found = self.walk.freedom.of(name)
        if found.limit:
            return found.limit
        for driver in found.drivers:
            others = [part for reader, part in self.readers[driver.tensor] if reader != use]
            if overlap([driver], others):
                return f"{shown(driver.tensor)} is used in another place too"
            if term.role != "shift" and not found.learned and self._may_be_pruned(driver.tensor):
                return f"{shown(driver.tensor)} has so many zeros that it may be pruned or masked"
        return None

    def _may_be_pruned(self, name: str) -> bool:
        """Zeros alone are how training may start. They are no mask."""
        constants = self.walk.constants
        value = constants.at_hand(name) if constants.is_stored(name) else None
        if value is None:
            return False
        zeros = value.size - np.count_nonzero(value)
        return bool(_PRUNED * value.size <= zeros < value.size)

    def _is_stuck_at_zero(self, term: Term) -> bool:
        if term.use is None:
            return term.number == 0
        is_limited = self._own_limit(term, term.use) is not None
        return is_limited and not self.walk.freedom.has_no_zero(self.walk.uses[term.use])
