"""Prose as LaTeX that needs only amsmath, amssymb and amsthm, and fits a narrow column.

TeX can break a formula at its signs and commas, but not inside a fraction, a binomial, a root or an exponent.
So a long part in such a place gets a name, as it would in a paper.
"""

import re
import textwrap
import unicodedata
from collections.abc import Collection, Sequence
from fractions import Fraction
from math import inf
from typing import NamedTuple

from expressive.checker.exact import digits
from expressive.checker.sizes.terms import Term, apply
from expressive.views.theorem.prose import COMPARISONS, Code, Math, Text, is_chain, joined

# Widths are in characters. A column of a two-column article holds about 42.
_WIDEST_STACKED, _LONGEST_WORD, _WIDEST_INLINE, _TWO_LINES = 15, 20, 24, 72

_SYMBOLS = {"rank": "R", "best_rank": r"R_{\max}", "shallow_channels": "Z", "mincut": "C", "walk_index": "W"}
_SYMBOLS |= {"parameters": "P", "dimension": "D", "universal": "U", "efficiency": "E", "kernel": "K"}
_SYMBOLS |= {"window": "w", "rmin": r"r_{\min}", "rmax": r"r_{\max}", "rlast": "r_{L-1}"}
_SYMBOLS |= {"infinite": r"\infty", "network": r"\mathcal{N}"}
_LOGIC, _COMPARISON, _SUM, _QUOTIENT, _PRODUCT, _POWER, _ATOM = range(7)  # How tightly each binds.
_INFIXES = {"And": (r"\wedge", _LOGIC), "Or": (r"\vee", _LOGIC), "Add": ("+", _SUM), "Sub": ("-", _SUM)}
_INFIXES |= {head: (sign, _COMPARISON) for head, sign in COMPARISONS.items()}
_PREFIXES = {"Not": r"\neg ", "USub": "-", "UAdd": "+"}
_FENCES = {"floor": "floor", "ceil": "ceil", "abs": "vert"}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030b\u030c\u0327", "`'^~\"rHvc"))
_LETTERS = {"ß": r"\ss{}", "ø": r"\o{}", "ł": r"\l{}", "–": "--", "—": "---", "’": "'", "“": "``", "”": "''"}


class Theorem(NamedTuple):
    """The `notation` is sentences, the `statement` one paragraph, and the `proof` several."""

    title: str
    notation: Sequence[Text]
    statement: Text
    proof: Sequence[Text]


def as_latex(theorem: Theorem, defined: Collection[Text]) -> str:
    """The sentences that are `defined` stand earlier in the document, and are not repeated."""
    paragraph = _Writer().paragraph
    notation = paragraph(joined(sentence for sentence in theorem.notation if sentence not in defined))
    title = f"[{{{escaped(theorem.title)}}}]" if theorem.title else ""
    blocks = [
        notation and f"\\medskip\\noindent\\textbf{{Notation.}}\n{notation}",
        f"\\begin{{theorem}}{title}\n{paragraph(theorem.statement)}\n\\end{{theorem}}",
        "\\begin{proof}\n" + "\n\n".join(map(paragraph, theorem.proof)) + "\n\\end{proof}",
    ]
    # With this much stretch, TeX prefers a loose line to one that sticks out.
    opening = "\\par\\begingroup\\setlength{\\emergencystretch}{\\linewidth}\n"
    return opening + "\n\n".join(filter(None, blocks)) + "\n\\endgroup"


def escaped(text: str) -> str:
    """Any text as itself, with places to break a long word. A letter that pdflatex lacks becomes [U+4E2D]."""
    words = re.split(r"\s", unicodedata.normalize("NFC", text))
    breaks = (r"\allowbreak{}" if len(word) > _LONGEST_WORD else "" for word in words)
    return " ".join(between.join(map(_letter, word)) for word, between in zip(words, breaks))


def _letter(letter: str) -> str:
    if letter in "&%#":
        return f"\\{letter}"
    if letter in '\\{}$^_~<>|"`':
        return rf"\textup{{\texttt{{\symbol{{{ord(letter)}}}}}}}"
    if letter.isascii() and letter.isprintable():
        return letter
    base, accent = unicodedata.normalize("NFD", letter)[0], unicodedata.normalize("NFD", letter)[1:]
    if base.isascii() and base.isalpha() and accent in _ACCENTS:
        return f"\\{_ACCENTS[accent]}{{{base}}}"
    return _LETTERS.get(letter, rf"[U+{ord(letter):04X}]\allowbreak{{}}")


def _width(term: Term) -> int:
    if not term.arguments:
        if isinstance(term.head, int | Fraction):
            return len(digits(term.head.numerator)) + len(digits(term.head.denominator)) - 1
        return min(len(str(term)), 3) + 4 * ("(" in str(term))
    widths = list(map(_width, term.arguments))
    if term.head == "comb":
        return max(widths) + 3
    signs = {"Pow": 0, "Mult": 1, "Div": 1, "min": 5, "max": 5, "log2": 5}.get(str(term.head), 2)
    return sum(widths) + signs + 2 * max(len(widths) - 2, 0)


class _Writer:
    """It numbers the networks with changed keys, and the long parts, as it first meets them."""

    def __init__(self) -> None:
        self.networks: dict[str, int] = {}
        self.long_parts: dict[Term, int] = {}
        self.undefined: list[Term] = []

    def paragraph(self, text: Text) -> str:
        latex = ""
        for piece in text:
            if isinstance(piece, Term):
                latex += self._formula(piece)
            elif isinstance(piece, Math):
                latex += f"${piece.latex}$"
            else:
                latex += rf"\texttt{{{escaped(piece.text)}}}" if isinstance(piece, Code) else escaped(piece)
        # The punctuation after a displayed formula belongs inside the display.
        latex = re.sub(r"(\$\n\\end\{center\}\n)(\)*[.,;:]?) ?", r"\2\1", latex)
        lines = (
            textwrap.fill(line, 100, break_long_words=False, break_on_hyphens=False)
            for line in latex.split("\n")
        )
        return "\n".join(filter(None, lines))

    def _formula(self, term: Term) -> str:
        lines = [self._math(term)]
        while self.undefined:
            part = self.undefined.pop(0)
            word = "and" if len(lines) > 1 else "where"
            lines.append(rf"\text{{{word} }} t_{{{self.long_parts[part]}}} = {self._math(part)}")
        if len(lines) == 1 and _width(term) <= _WIDEST_INLINE:
            return f"${lines[0]}$"
        # Unlike \[ and \], this display can break by itself.
        rows = ",$\\\\[3pt]\n".join(rf"$\displaystyle {line}" for line in lines)
        return f"\n\\begin{{center}}\n{rows}$\n\\end{{center}}\n"

    def _math(self, term: Term, outer: int = _LOGIC) -> str:
        """`outer` is how tightly the term's place binds."""
        latex, binds = self._operation(term) if term.arguments else self._leaf(term)
        return _fenced(latex, term) if binds < outer else latex

    def _stacked(self, term: Term, outer: int = _LOGIC) -> str:
        """A part that no line break can enter."""
        if _width(term) <= _WIDEST_STACKED:
            return self._math(term, outer)
        if term not in self.long_parts:
            self.long_parts[term] = len(self.long_parts) + 1
            self.undefined.append(term)
        return f"t_{{{self.long_parts[term]}}}"

    def _leaf(self, term: Term) -> tuple[str, int]:
        if isinstance(term.head, Fraction):
            top, bottom = term.head.as_integer_ratio()
            return self._leaf(Term(top)) if bottom == 1 else self._operation(apply("Div", top, bottom))
        if type(term.head) is int:
            number = digits(term.head)
            if len(number) > _WIDEST_STACKED:
                number = re.sub(r"(?<=\d)(?=(\d{3})+$)", r"\\,\\allowbreak ", number)
            return number, _SUM if term.head < 0 else _ATOM
        name, _, changes = ("infinite" if term.head == inf else str(term)).partition("(")
        if re.fullmatch(r"r\d+", name):
            symbol = f"r_{{{name[1:]}}}"
        else:
            symbol = _SYMBOLS.get(name, name if len(name) == 1 else rf"\text{{{escaped(name)}}}")
        if not changes:
            return symbol, _ATOM
        network = rf"\mathcal{{N}}_{{{self.networks.setdefault(changes, len(self.networks) + 1)}}}"
        return network if name == "network" else f"{symbol}({network})", _ATOM

    def _operation(self, term: Term) -> tuple[str, int]:
        head, parts = str(term.head), term.arguments
        first, last = parts[0], parts[-1]
        may_break = r"\penalty900 " if _width(term) > _WIDEST_STACKED else ""
        if is_chain(term):
            links = [f"{COMPARISONS[str(link.head)]} {self._math(link.arguments[1], _SUM)}" for link in parts]
            return " ".join([self._math(first.arguments[0], _SUM), *links]), _COMPARISON
        if head in _INFIXES:
            sign, binds = _INFIXES[head]
            start = self._math(first, _SUM if binds == _SUM else binds + 1)
            return f" {sign} ".join([start, *(self._math(part, binds + 1) for part in parts[1:])]), binds
        if head in _PREFIXES:
            return _PREFIXES[head] + self._math(first, _QUOTIENT), _SUM
        if head in _FENCES:
            return _fenced(self._math(first), first, rf"\l{_FENCES[head]} ", rf"\r{_FENCES[head]} "), _ATOM
        match head:
            case "Mult":
                left, right = self._math(first, _PRODUCT), self._math(last, _PRODUCT)
                return left + (r" \cdot " if right[0].isdigit() or may_break else r"\,") + right, _PRODUCT
            case "Div" if _width(last) > 4:
                return rf"\frac{{{self._stacked(first)}}}{{{self._stacked(last)}}}", _PRODUCT
            case "Div":
                return f"{self._math(first, _PRODUCT)}/{may_break}{self._math(last, _POWER)}", _QUOTIENT
            case "FloorDiv":
                return self._operation(apply("floor", apply("Div", first, last)))
            case "Mod":
                return rf"{self._math(first, _POWER)} \bmod {self._math(last, _POWER)}", _COMPARISON
            case "Pow":
                return f"{self._math(first, _ATOM)}^{{{self._stacked(last)}}}", _POWER
            case "comb":
                return rf"\binom{{{self._stacked(first)}}}{{{self._stacked(last)}}}", _ATOM
            case "sqrt":
                return rf"\sqrt{{{self._stacked(first)}}}", _POWER
        function = {"min": r"\min", "max": r"\max", "log2": r"\log_2"}[head]
        return function + _fenced(f", {may_break}".join(map(self._math, parts)), term), _ATOM


def _fenced(latex: str, term: Term, opening: str = "(", closing: str = ")") -> str:
    """The brackets of \\left and \\right would forbid a break between them."""
    if r"\binom" in latex or r"\frac" in latex:
        opening, closing = rf"\Bigl{opening}", rf"\Bigr{closing}"
    may_break = r"\penalty2000 " if _width(term) > _TWO_LINES else ""
    return f"{opening}{may_break}{latex}{may_break}{closing}"
