"""What holds in all large members of a network's family. See proofs/family.md.

Every fact here says how much the patches can interact, and is read off the layers, which stand for all those
members. From the least to the most:

    ShallowForm       for all weights, no more than in a few shallow channels      shallow.py
    PolynomialRank    for all weights, only a few patches meet in one term         terms.py
    NotAdditive       for some weights, two patches interact                       coupling.py
    ExponentialRank   for some weights, many pairs do, and their ranks multiply    growth.py

In a stretched family, the last is shown in copies.py and heads.py.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ...errors import Rejected
from ...facts import ExponentialRank, Fact, NotAdditive, PolynomialRank, ShallowForm
from ...graph.family import Stack, family_of, find_family, has_stack, stack_of
from ...graph.graph import Graph
from ...graph.stretched import Stretched
from ...proof import Evidence
from .copies import InCopies, require_copies
from .coupling import couples, kernel_couples, stretched_couples
from .growth import Tests, grows_without_tests, require_growth
from .heads import stretched_grows
from .shallow import shallow_form, stretched_form
from .terms import has_small_terms


@dataclass(frozen=True)
class Family(Evidence):
    """All that the layers imply. The `tests`, if there are any, are weights that make the rank grow."""

    rule = "family"
    tests: Tests | InCopies | None = None

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        family = find_family(graph)
        if isinstance(self.tests, InCopies):
            if not isinstance(family, Stretched):
                raise Rejected("copies of a tile are for a stretched family")
            require_copies(family, self.tests)
            yield ExponentialRank()
        elif self.tests is not None:
            require_growth(family_of(graph), self.tests)
            yield ExponentialRank()
        if has_stack(graph) and couples(stack_of(graph)):
            yield NotAdditive(in_family=False)
        if isinstance(family, Stack):
            yield from _of_stack(family)
        elif isinstance(family, Stretched):
            yield from _of_stretched(family)
        if has_small_terms(graph):
            yield PolynomialRank()


def _of_stack(family: Stack) -> Iterator[Fact]:
    if form := shallow_form(family):
        yield ShallowForm(form)
    if couples(family) or kernel_couples(family):
        yield NotAdditive(in_family=True)
    if grows_without_tests(family):
        yield ExponentialRank()


def _of_stretched(family: Stretched) -> Iterator[Fact]:
    if form := stretched_form(family):
        yield ShallowForm(form)
    if stretched_couples(family):
        yield NotAdditive(in_family=True)
    if stretched_grows(family):
        yield ExponentialRank()
