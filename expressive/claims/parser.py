"""A formula from its text. Python's parser makes a syntax tree, of which only known shapes are accepted.

Nothing is ever executed.
"""

import ast
import re
import warnings
from enum import StrEnum
from itertools import pairwise
from math import inf
from typing import NoReturn

from expressive.checker.description.keys import KEYS
from expressive.checker.sizes.terms import Term
from expressive.claims.intervals import ARITHMETIC, COMPARISONS, FUNCTIONS, evaluate
from expressive.claims.language import (
    NAMES,
    OF_WEIGHTS,
    SIZES,
    Assertion,
    Efficiency,
    Truth,
    Variant,
    layer_of,
)
from expressive.claims.reals import Undefined
from expressive.errors import ExpressiveError, quoted, unknown
from expressive.inputs.values import exact, refuse_thousands

MAX_LENGTH = 1000
MAX_DEPTH = 60


class _Kind(StrEnum):
    """What a part of a formula stands for, in the words of an error message."""

    NUMBER = "a number"
    TRUTH = "true or false"
    EFFICIENCY = "an efficiency"


_KIND_OF_NAME = {"universal": _Kind.TRUTH, "efficiency": _Kind.EFFICIENCY}
_NAME_OF_WORD = {name.lower(): name for name in NAMES}
_CONSTANTS = {word.name: (Term(word), _Kind.EFFICIENCY) for word in Efficiency}
_CONSTANTS |= {word.name: (Term(word), _Kind.TRUTH) for word in Truth}
_CONSTANTS["infinite"] = (Term(inf), _Kind.NUMBER)

# What people paste from a paper, in Python's spelling.
_SPELLINGS = {
    "^": "**",
    "=": "==",
    "&&": " and ",
    "||": " or ",
    "≥": ">=",
    "≤": "<=",
    "≠": "!=",
    "−": "-",
    "×": "*",
    "·": "*",
    "“": '"',
    "”": '"',
    "∞": "infinite",
} | dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789"))

# Python cannot read the values global and 2x2, so they are made into names by a leading underscore.
_TOKEN = re.compile(r"(?P<value>\bglobal\b|\b\d+x\d+\b)|[<>=!]=|&&|\|\||.", re.IGNORECASE)


def parse(text: object) -> Assertion:
    """The formula in this text. An error shows the column at which the text is wrong."""
    if not isinstance(text, str) or not text.strip():
        raise ExpressiveError(f'expected a formula such as "rank <= mincut", found {quoted(text)}.')
    if len(text) > MAX_LENGTH:
        raise ExpressiveError(f"column {MAX_LENGTH + 1}: a formula has at most {MAX_LENGTH:,} characters.")
    refuse_thousands(text)
    source = _Source(re.sub(r"\s", " ", text))
    reader = _Reader(source)
    term = reader.expect(source.syntax_tree(), _Kind.TRUTH, 0)
    return Assertion(" ".join(text.split()), term, reader.variants)


class _Source:
    """The user's text, and the same in Python's spelling, with the column that each character came from."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.python = ""
        self.columns: list[int] = []
        for token in _TOKEN.finditer(text.rstrip()):
            piece = f"_{token[0]}" if token["value"] else _SPELLINGS.get(token[0], token[0])
            if not (piece.isascii() and piece.isprintable()) or piece in ("#", "\\"):
                self.refuse_at(token.start(), f"{token[0]!a} has no meaning in a claim.")
            is_indent = piece == " " and not self.python
            if not is_indent:
                self.python += piece.lower()
                self.columns += [token.start()] * len(piece)
        self.columns.append(len(text.rstrip()))

    def syntax_tree(self) -> ast.expr:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.python, mode="eval").body
        except SyntaxError as fault:
            column = self.columns[min((fault.offset or 0) - 1, len(self.python))]
            self.refuse_at(
                column, "cannot read the formula here. Write it like rank >= 2*min(r0, M)**(N//2)."
            )
        except (RecursionError, MemoryError):
            self.refuse_at(0, "the formula is nested too deeply.")

    def python_of(self, node: ast.expr) -> str:
        return self.python[node.col_offset : node.end_col_offset]

    def between_quotes(self, node: ast.expr) -> str:
        """The inside of a string, as the user typed it."""
        opening, closing = node.col_offset, (node.end_col_offset or 0) - 1
        return self.text[self.columns[opening] + 1 : self.columns[closing]]

    def refuse(self, node: ast.expr, cause: object) -> NoReturn:
        self.refuse_at(self.columns[node.col_offset], cause)

    def refuse_at(self, column: int, cause: object) -> NoReturn:
        start = max(0, column - 60)
        excerpt, indent = self.text[start : column + 40], " " * (column - start)
        raise ExpressiveError(f"column {column + 1}: {cause}\n  {excerpt}\n  {indent}^")


class _Reader:
    """Turns nodes of the syntax tree into terms, checks their kinds, and collects the `variants`."""

    def __init__(self, source: _Source) -> None:
        self.source = source
        self.variants: dict[str, Variant] = {}

    def expect(self, node: ast.expr, wanted: _Kind, depth: int) -> Term:
        term, kind = self.read(node, depth + 1)
        if kind != wanted:
            advice = " Compare it with something." if wanted == _Kind.TRUTH else ""
            self.source.refuse(node, f"expected {wanted}, but this is {kind}.{advice}")
        return term

    def read(self, node: ast.expr, depth: int) -> tuple[Term, _Kind]:
        if depth > MAX_DEPTH:
            self.source.refuse(node, f"the formula is nested more than {MAX_DEPTH} deep.")
        match node:
            case ast.Constant(value=int() | float()):
                return self.number(node), _Kind.NUMBER
            case ast.Name(id=word) | ast.Constant(value=str() as word):
                return self.name(node, word)
            case ast.BoolOp(op=sign, values=operands):
                return self.logic(_head(sign), operands, depth), _Kind.TRUTH
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return self.logic("Not", [operand], depth), _Kind.TRUTH
            case ast.UnaryOp(op=sign, operand=operand) if _head(sign) in ARITHMETIC:
                return self.arithmetic(node, _head(sign), [operand], depth), _Kind.NUMBER
            case ast.BinOp(left=left, op=sign, right=right) if _head(sign) in ARITHMETIC:
                return self.arithmetic(node, _head(sign), [left, right], depth), _Kind.NUMBER
            case ast.Call(func=ast.Name(id=word), keywords=[]) if _name_of(word):
                return self.variant(node, word, depth)
            case ast.Call(func=ast.Name(id=word), args=arguments, keywords=[]):
                self.check_function(node, word, len(arguments))
                return self.arithmetic(node, word, arguments, depth), _Kind.NUMBER
            case ast.Compare(left=first, ops=signs, comparators=others):
                chain = zip(signs, pairwise([first, *others]))
                links = (self.comparison(left, _head(sign), right, depth) for sign, (left, right) in chain)
                return Term("And", tuple(links)), _Kind.TRUTH
        self.source.refuse(
            node, "a claim has only names, numbers, + - * / // % **, comparisons, and, or, not."
        )

    def number(self, node: ast.expr) -> Term:
        try:
            return Term(exact(self.source.python_of(node)))
        except ExpressiveError as fault:
            self.source.refuse(node, fault)

    def name(self, node: ast.expr, word: str) -> tuple[Term, _Kind]:
        if word in _CONSTANTS:
            return _CONSTANTS[word]
        name = _name_of(word)
        if name is None:
            self.source.refuse(node, unknown("name", word, [*NAMES, "r0", "r1", *_CONSTANTS]))
        return Term(name), _KIND_OF_NAME.get(name, _Kind.NUMBER)

    def logic(self, head: str, operands: list[ast.expr], depth: int) -> Term:
        return Term(head, tuple(self.expect(operand, _Kind.TRUTH, depth) for operand in operands))

    def arithmetic(self, node: ast.expr, head: str, operands: list[ast.expr], depth: int) -> Term:
        term = Term(head, tuple(self.expect(operand, _Kind.NUMBER, depth) for operand in operands))
        if not term.names:
            try:
                evaluate(term, {})
            except Undefined as fault:
                self.source.refuse(node, f"this has no value that can be computed: {fault}.")
        return term

    def check_function(self, node: ast.expr, function: str, arguments: int) -> None:
        if function not in FUNCTIONS:
            self.source.refuse(node, unknown("function", function, FUNCTIONS))
        if function in ("min", "max"):
            fits, wanted = arguments >= 2, "2 or more arguments"
        elif function == "comb":
            fits, wanted = arguments == 2, "2 arguments"
        else:
            fits, wanted = arguments == 1, "1 argument"
        if not fits:
            self.source.refuse(node, f"{function} takes {wanted}.")

    def comparison(self, left: ast.expr, head: str, right: ast.expr, depth: int) -> Term:
        first, kind = self.read(left, depth + 1)
        if head in ("In", "NotIn") and isinstance(right, ast.Tuple | ast.List | ast.Set) and right.elts:
            choices = [self.expect(choice, kind, depth) for choice in right.elts]
            is_one_of_them = Term("Or", tuple(first.equals(choice) for choice in choices))
            return is_one_of_them if head == "In" else Term("Not", (is_one_of_them,))
        if kind == _Kind.NUMBER and head not in COMPARISONS:
            self.source.refuse(right, f"compare {kind} with <, <=, >, >=, ==, != or in (a, b).")
        if kind != _Kind.NUMBER and head not in ("Eq", "NotEq"):
            self.source.refuse(right, f"compare {kind} with ==, != or in (a, b).")
        return Term(head, (first, self.expect(right, kind, depth)))

    def variant(self, call: ast.Call, word: str, depth: int) -> tuple[Term, _Kind]:
        """A name with a network or changed keys in brackets. In Python's spelling, each = has become ==."""
        name, kind = self.name(call, word)
        if name.head in OF_WEIGHTS:
            advice = " Use best_rank, the largest rank over all weights." if name.head == "rank" else ""
            self.source.refuse(call, f"{name} depends on the weights, so it takes no keys.{advice}")
        network = None
        changes: dict[str, str | Term] = {}
        for argument in call.args:
            match argument:
                case ast.Name(id=called) | ast.Constant(value=str() as called) if argument is call.args[0]:
                    network = called
                case ast.Compare(left=ast.Name(id=key), ops=[ast.Eq()], comparators=[value]):
                    if key not in (*KEYS, "rows", "network"):
                        self.source.refuse(argument, unknown("key", key, [*KEYS, "rows"]))
                    if key in changes:
                        self.source.refuse(argument, f"the key {key} is given twice. Keep one.")
                    changes[key] = self.changed_value(value, depth)
                case _:
                    self.source.refuse(argument, f"write a changed key like {name}(kernel=3).")
        if "network" in changes:
            network = str(changes.pop("network"))
        variant = Variant(str(name), network, tuple(sorted(changes.items())))
        self.variants[str(variant)] = variant
        return Term(str(variant)), kind

    def changed_value(self, node: ast.expr, depth: int) -> str | Term:
        """A formula if all its names are sizes, and otherwise text."""
        words = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)} - set(FUNCTIONS)
        if words and all(_name_of(word) in SIZES or layer_of(word) is not None for word in words):
            return self.expect(node, _Kind.NUMBER, depth)
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return self.source.between_quotes(node)
        return self.source.python_of(node).replace(" ", "").replace("_", "")


def _head(sign: ast.AST) -> str:
    """The head of a term is the name that `ast` gives its sign, such as Add."""
    return type(sign).__name__


def _name_of(word: str) -> str | None:
    """The name that a word in lower case stands for, if there is one."""
    layer = layer_of(word)
    return _NAME_OF_WORD.get(word) if layer is None else f"r{layer}"
