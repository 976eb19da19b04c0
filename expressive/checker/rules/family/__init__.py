"""What holds in all large members of a network's family. See proofs/family.md.

Every fact here says how much the patches can interact, and is read off the one stack that stands for those
members. From the least to the most:

    ShallowForm       for all weights, no more than in a few shallow channels      shallow.py
    NotAdditive       for some weights, two patches interact                       coupling.py
    ExponentialRank   for some weights, many pairs do, and their ranks multiply    growth.py
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ...description.architecture import NoFamily
from ...facts import ExponentialRank, Fact, NotAdditive, ShallowForm
from ...graph.family import family_of, find_family, stack_of
from ...graph.graph import Graph
from ...proof import Evidence
from .coupling import couples, kernel_couples
from .growth import Tests, grows_without_tests, require_growth
from .shallow import shallow_form


@dataclass(frozen=True)
class Family(Evidence):
    """All that the layers imply. The `tests`, if there are any, are weights that make the rank grow."""

    rule = "family"
    tests: Tests | None = None

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        if self.tests is not None:
            require_growth(family_of(graph), self.tests)
        if couples(stack_of(graph)):
            yield NotAdditive(in_family=False)
        family = find_family(graph)
        if isinstance(family, NoFamily):
            return
        if form := shallow_form(family):
            yield ShallowForm(form)
        if couples(family) or kernel_couples(family):
            yield NotAdditive(in_family=True)
        if self.tests is not None or grows_without_tests(family):
            yield ExponentialRank()
