"""Several statements at once, about one network or about several."""

import re
from dataclasses import dataclass

from ..errors import require
from ..proof import Facts, Statement, prove
from ..words import describe_network


@dataclass(frozen=True)
class Part:
    """A statement about the same network, or else about the one that it has `facts` of."""

    facts: Facts | None
    statement: Statement

    def confirm(self, main: Facts) -> str:
        if self.facts is None:
            return prove(main, self.statement).words
        words, other = prove(self.facts, self.statement).words, self.facts.graph.net
        if main.graph.outputs > 1 and other.same_as(main.graph.net.one_score()):
            # The scores differ only in their rows of the output map, so one stands for each.
            return f"Of any one score alone: {words}"
        return f"For another network, with {describe_network(other)}: {words}"


@dataclass(frozen=True)
class AllOf(Statement):
    """Each of the parts holds."""

    kind = "all_of"
    parts: tuple[Part, ...]

    def allows_short_weights(self) -> bool:
        return True  # Each part is asked in its turn.

    def confirm(self, facts: Facts) -> str:
        require(self.parts, "the statement is empty")
        lines = []
        for number, part in enumerate(self.parts, 1):
            # A part's own parts may be about another network, so they are numbered 1.1, 1.2 and so on.
            words = re.sub(r"\n(?=[0-9])", f"\n{number}.", part.confirm(facts))
            lines.append(f"\n{number}. {words}")
        return "".join(lines)
