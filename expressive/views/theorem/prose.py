"""Sentences with formulas in them, and their plain text."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from expressive.checker.sizes.terms import Term, apply
from expressive.views.typeset import plain_formula

COMPARISONS = {"Eq": "=", "NotEq": r"\ne", "Lt": "<", "LtE": r"\le", "Gt": ">", "GtE": r"\ge"}


@dataclass(frozen=True)
class Math:
    """Mathematics in LaTeX. It is printed as it is, so it never holds a user's text."""

    latex: str


@dataclass(frozen=True)
class Code:
    """Text as it is typed, such as a custom operator."""

    text: str


# A plain string is words, and is escaped wherever it is printed.
Text = tuple[str | Term | Math | Code, ...]
Phrase = str | int | Term | Math | Code | Text


def say(template: str, *values: Phrase) -> Text:
    """Our own words, with $mathematics$, and a {} for each value. Only a value may come from a user."""
    text: Text = ()
    rest = iter(values)
    for part in filter(None, re.split(r"(\$[^$]*\$|\{\})", template)):
        value = next(rest) if part == "{}" else Math(part[1:-1]) if part[0] == "$" else part
        text += value if isinstance(value, tuple) else (Term(value) if isinstance(value, int) else value,)
    return text


def joined(phrases: Iterable[Phrase], between: str = " ") -> Text:
    present = [phrase for phrase in phrases if phrase not in ("", ())]
    return say(between.join(["{}"] * len(present)), *present)


def listed(phrases: Iterable[Phrase], word: str = "and") -> Text:
    """Such as "a, b, and c"."""
    *others, last = list(phrases)
    return joined([joined(others, ", "), last], f", {word} " if len(others) > 1 else f" {word} ")


def names_in(texts: Iterable[Text]) -> set[str]:
    return {name for text in texts for piece in text if isinstance(piece, Term) for name in piece.names}


def network_of(name: str) -> Term:
    """What a name such as best_rank(kernel=3) is about: network(kernel=3)."""
    return Term("network" + "".join(name.partition("(")[1:]))


def between(lower: Term | int, middle: Term, upper: Term | int) -> Term:
    if lower == upper:
        return middle.equals(lower)
    return apply("And", apply("LtE", lower, middle), middle <= upper)


def is_chain(formula: Term) -> bool:
    """Whether it reads as a <= b <= c."""
    links = formula.arguments
    are_comparisons = formula.head == "And" and all(link.head in COMPARISONS for link in links)
    return are_comparisons and all(one.arguments[1] == other.arguments[0] for one, other in pairwise(links))


def clause(formula: Term, is_nested: bool = False) -> Text:
    """A formula that is true or false, with its logic in words."""
    head, parts = str(formula.head), formula.arguments
    if head in ("And", "Or") and len(parts) == 1:
        return clause(parts[0], is_nested)
    if head in ("And", "Or") and not is_chain(formula):
        text = listed([clause(part, is_nested=True) for part in parts], head.lower())
        return say("({})", text) if is_nested else text
    if head.startswith("universal"):
        return say("{} is universal", network_of(head))
    if head == "Not" and str(parts[0].head).startswith("universal"):
        return say("{} is not universal", network_of(str(parts[0])))
    if head == "Not":
        return say("not ({})", clause(parts[0]))
    if head == "Eq" and str(parts[0].head).startswith("efficiency") and "efficiency" not in str(parts[1]):
        return say("the depth efficiency of {} is {}", network_of(str(parts[0])), str(parts[1]))
    return (formula,)


def as_plain(paragraphs: Sequence[Text], width: int = 104) -> str:
    """A short formula is kept on one line."""

    def plain(piece: str | Term | Math | Code) -> str:
        if isinstance(piece, str | Code):
            return piece if isinstance(piece, str) else piece.text
        if isinstance(piece, Math):
            text = piece.latex.replace(r"\times", "x").replace("\\", "").replace("{", "(").replace("}", ")")
        else:
            text = "the network" if piece == network_of("") else plain_formula(piece)
        return text.replace(" ", "\N{NO-BREAK SPACE}") if len(text) < width // 2 else text

    wrapper = textwrap.TextWrapper(
        width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    lines = (wrapper.fill("".join(map(plain, paragraph))) for paragraph in paragraphs)
    return "\n".join(lines).replace("\N{NO-BREAK SPACE}", " ")
