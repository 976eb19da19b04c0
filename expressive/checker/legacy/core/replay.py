"""Looking up rules and statements. Some of them replay evidence of their own, about another network."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from .facts import Fact, Facts
from .graph import Net
from .meter import spend
from .reader import items, require

Rule = Callable[[Net, Any], Sequence[Fact]]
Statement = Callable[[Net, Any, Facts], str]


@dataclass
class Rulebook:
    rules: Mapping[str, Rule]
    statements: Mapping[str, Statement]
    used: set[str] = field(default_factory=set)


rulebook: ContextVar[Rulebook] = ContextVar("rulebook")


def replay(net: Net, evidence: Any) -> Facts:
    """Every fact that the items of evidence establish about this network."""
    book, facts = rulebook.get(), Facts()
    for item in items(evidence):
        require(item["rule"] in book.rules, f"this checker has no rule called {item['rule']!a:.40}")
        spend(net.sites // 4)
        book.used.add(item["rule"])
        facts += book.rules[item["rule"]](net, item)
    return facts


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    """The statement in words, if the facts imply it."""
    statements, kind = rulebook.get().statements, statement["kind"]
    require(kind in statements, f"this checker has no statement called {kind!a:.40}")
    spend(net.sites // 4 + len(facts))
    return statements[kind](net, statement, facts)
