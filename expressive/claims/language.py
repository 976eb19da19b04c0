"""The claim language, read from a whitelisted syntax tree. Nothing is ever executed."""

import ast
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import NamedTuple, NoReturn

from expressive.checker.description.keys import KEYS
from expressive.checker.sizes.terms import Term
from expressive.claims.spans import Undefined
from expressive.claims.truth import ARITHMETIC, COMPARISONS, FUNCTIONS, evaluate
from expressive.errors import ExpressiveError, quoted, unknown
from expressive.inputs.values import exact, refuse_thousands

MAX_LENGTH = 1000
MAX_DEPTH = 60

NUMBER, TRUTH, EFFICIENCY = "a number", "true or false", "an efficiency"
EFFICIENCIES = ("none", "incomplete", "complete")

OF_WEIGHTS = frozenset({"rank", "shallow_channels"})
OF_ROWS = frozenset({"rank", "best_rank", "mincut", "walk_index", "I", "J"})
SIZES = ("N", "M", "L", "rlast", "rmin", "rmax", "kernel", "window")
NAMES = {
    **dict.fromkeys([*SIZES, "parameters", "dimension", *sorted(OF_ROWS | OF_WEIGHTS)], NUMBER),
    **{"universal": TRUTH, "efficiency": EFFICIENCY},
}


class _Word(IntEnum):
    """A constant that is printed by its name."""

    def __str__(self) -> str:
        return self.name


class _Efficiency(_Word):
    none, incomplete, complete = range(3)


class _Truth(_Word):
    false, true = range(2)


_CONSTANTS: dict[str, tuple[int | float, str]] = {
    **{word.name: (word, EFFICIENCY) for word in _Efficiency},
    **{word.name: (word, TRUTH) for word in _Truth},
    "infinite": (inf, NUMBER),
}
_LOWER_CASE = {name.lower(): name for name in NAMES}
_WIDTH = re.compile(r"r_?([0-9]{1,6})")

# What people paste from a paper, in Python's spelling.
_SYMBOLS = {
    **{"^": "**", "=": "==", "&&": " and ", "||": " or ", "≥": ">=", "≤": "<=", "≠": "!=", "−": "-"},
    **{"×": "*", "·": "*", "“": '"', "”": '"', "∞": "infinite"},
    **{subscript: str(digit) for digit, subscript in enumerate("₀₁₂₃₄₅₆₇₈₉")},
}


class Variant(NamedTuple):
    """A name asked of another network: the case's own or a named one, with some keys changed.

    A key's value is text, as its flag takes it, or a formula in the sizes of the case.
    """

    name: str
    network: str | None = None
    keys: tuple[tuple[str, str | Term], ...] = ()

    def __str__(self) -> str:
        changes = [*filter(None, [self.network]), *(f"{key}={value}" for key, value in self.keys)]
        return f"{self.name}({', '.join(changes)})" if changes else self.name


@dataclass(frozen=True)
class Formula:
    """A statement that is true or false. `variants` says what each name with changed keys stands for."""

    text: str
    root: Term
    variants: Mapping[str, Variant]

    @cached_property
    def names(self) -> frozenset[str]:
        return self.root.names


def parse(text: object) -> Formula:
    if not isinstance(text, str) or not text.strip():
        raise ExpressiveError(f'expected a formula such as "rank <= mincut", found {quoted(text)}.')
    if len(text) > MAX_LENGTH:
        raise ExpressiveError(f"column {MAX_LENGTH + 1}: a formula has at most {MAX_LENGTH:,} characters.")
    refuse_thousands(text)
    reader = _Reader(re.sub(r"\s", " ", text))
    root = reader.expect(reader.tree(), TRUTH, 0)
    return Formula(" ".join(text.split()), root, reader.variants)


class _Reader:
    """`source` is the text in Python's spelling, and `columns` says where each character came from."""

    def __init__(self, text: str) -> None:
        self.text, self.source = text, ""
        self.columns: list[int] = []
        self.variants: dict[str, Variant] = {}
        for token in re.finditer(r"(?i)(\bglobal\b|\b\d+x\d+\b)|[<>=!]=|&&|\|\||.", text.rstrip()):
            # Python reads the values global and 2x2 only as parts of a name.
            piece = f"_{token[1]}" if token[1] else _SYMBOLS.get(token[0], token[0])
            if not (piece.isascii() and piece.isprintable()) or piece in "#\\":
                self.refuse(token.start(), f"{token[0]!a} has no meaning in a claim.")
            if self.source or piece != " ":
                self.source += piece.lower()
                self.columns += [token.start()] * len(piece)
        self.columns.append(len(text.rstrip()))

    def refuse(self, where: int | ast.expr, cause: object) -> NoReturn:
        column = where if isinstance(where, int) else self.columns[where.col_offset]
        start = max(0, column - 60)
        raise ExpressiveError(
            f"column {column + 1}: {cause}\n  {self.text[start : column + 40]}\n  {' ' * (column - start)}^"
        )

    def tree(self) -> ast.expr:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.source, mode="eval").body
        except SyntaxError as fault:
            column = self.columns[min((fault.offset or 0) - 1, len(self.source))]
            self.refuse(column, "cannot read the formula here. Write it like rank >= 2*min(r0, M)**(N//2).")
        except (RecursionError, MemoryError):
            self.refuse(0, "the formula is nested too deeply.")

    def expect(self, tree: ast.expr, wanted: str, depth: int) -> Term:
        node, kind = self.read(tree, depth + 1)
        if kind != wanted:
            advice = " Compare it with something." if wanted == TRUTH else ""
            self.refuse(tree, f"expected {wanted}, but this is {kind}.{advice}")
        return node

    def read(self, tree: ast.expr, depth: int) -> tuple[Term, str]:
        if depth > MAX_DEPTH:
            self.refuse(tree, f"the formula is nested more than {MAX_DEPTH} deep.")
        sign = type(getattr(tree, "op", None)).__name__
        match tree:
            case ast.Constant(value=int() | float()):
                return self.number(tree), NUMBER
            case ast.Name(id=word) | ast.Constant(value=str() as word):
                return self.name(tree, word)
            case ast.BoolOp(values=parts):
                return Term(sign, tuple(self.expect(part, TRUTH, depth) for part in parts)), TRUTH
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return Term(sign, (self.expect(operand, TRUTH, depth),)), TRUTH
            case ast.UnaryOp(operand=operand) if sign in ARITHMETIC:
                return self.arithmetic(tree, sign, [operand], depth), NUMBER
            case ast.BinOp(left=left, right=right) if sign in ARITHMETIC:
                return self.arithmetic(tree, sign, [left, right], depth), NUMBER
            case ast.Call(func=ast.Name(id=name), keywords=[]) if name in _LOWER_CASE or _WIDTH.fullmatch(
                name
            ):
                return self.variant(tree, name, depth)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                self.check_call(tree, name, len(arguments))
                return self.arithmetic(tree, name, arguments, depth), NUMBER
            case ast.Compare(left=left, ops=signs, comparators=others):
                links = zip(signs, pairwise([left, *others]))
                return Term("And", tuple(self.link(op, *pair, depth) for op, pair in links)), TRUTH
        self.refuse(tree, "a claim has only names, numbers, + - * / // % **, comparisons, and, or, not.")

    def number(self, tree: ast.expr) -> Term:
        try:
            return Term(exact(self.source[tree.col_offset : tree.end_col_offset]))
        except ExpressiveError as fault:
            self.refuse(tree, fault)

    def name(self, tree: ast.expr, word: str) -> tuple[Term, str]:
        if word in _CONSTANTS:
            return Term(_CONSTANTS[word][0]), _CONSTANTS[word][1]
        if word in _LOWER_CASE:
            return Term(_LOWER_CASE[word]), NAMES[_LOWER_CASE[word]]
        if width := _WIDTH.fullmatch(word):
            return Term(f"r{int(width[1])}"), NUMBER
        self.refuse(tree, unknown("name", word, [*NAMES, "r0", "r1", *_CONSTANTS]))

    def variant(self, call: ast.Call, word: str, depth: int) -> tuple[Term, str]:
        """A name with changed keys. By now each = has become ==."""
        (plain, kind), network = self.name(call, word), None
        if plain.head in OF_WEIGHTS:
            advice = " Use best_rank, the largest rank over all weights." * (plain.head == "rank")
            self.refuse(call, f"{plain} depends on the weights, so it takes no keys.{advice}")
        keys: dict[str, str | Term] = {}
        for argument in call.args:
            match argument:
                case ast.Name(id=name) | ast.Constant(value=str() as name) if argument is call.args[0]:
                    network = name
                case ast.Compare(left=ast.Name(id=key), ops=[ast.Eq()], comparators=[value]):
                    if key not in (*KEYS, "rows", "network"):
                        self.refuse(argument, unknown("key", key, [*KEYS, "rows"]))
                    if key in keys:
                        self.refuse(argument, f"the key {key} is given twice. Keep one.")
                    keys[key] = self.key_value(value, depth)
                case _:
                    self.refuse(argument, f"write a changed key like {plain}(kernel=3).")
        network = str(keys.pop("network")) if "network" in keys else network
        found = Variant(str(plain), network, tuple(sorted(keys.items())))
        self.variants[str(found)] = found
        return Term(str(found)), kind

    def key_value(self, tree: ast.expr, depth: int) -> str | Term:
        words = {part.id for part in ast.walk(tree) if isinstance(part, ast.Name)} - set(FUNCTIONS)
        if words and all(_LOWER_CASE.get(word) in SIZES or _WIDTH.fullmatch(word) for word in words):
            return self.expect(tree, NUMBER, depth)
        if isinstance(tree, ast.Constant) and isinstance(tree.value, str):
            return self.text[self.columns[tree.col_offset] + 1 : self.columns[(tree.end_col_offset or 0) - 1]]
        return self.source[tree.col_offset : tree.end_col_offset].replace(" ", "").replace("_", "")

    def check_call(self, tree: ast.expr, name: str, count: int) -> None:
        if name not in FUNCTIONS:
            self.refuse(tree, unknown("function", name, FUNCTIONS))
        wanted = FUNCTIONS[name][0]
        if count != (wanted or max(count, 2)):
            self.refuse(tree, f"{name} takes {wanted or '2 or more'} argument{'s' * (wanted != 1)}.")

    def arithmetic(self, tree: ast.expr, head: str, operands: list[ast.expr], depth: int) -> Term:
        node = Term(head, tuple(self.expect(operand, NUMBER, depth) for operand in operands))
        if not node.names:
            try:
                evaluate(node, {})
            except Undefined as fault:
                self.refuse(tree, f"this has no value that can be computed: {fault}.")
        return node

    def link(self, sign: ast.cmpop, left: ast.expr, right: ast.expr, depth: int) -> Term:
        """One comparison of a chain."""
        (first, kind), head = self.read(left, depth + 1), type(sign).__name__
        if head in ("In", "NotIn") and isinstance(right, ast.Tuple | ast.List | ast.Set) and right.elts:
            choices = (Term("Eq", (first, self.expect(choice, kind, depth))) for choice in right.elts)
            member = Term("Or", tuple(choices))
            return member if head == "In" else Term("Not", (member,))
        if head not in COMPARISONS or (kind != NUMBER and head not in ("Eq", "NotEq")):
            allowed = "<, <=, >, >=, ==, != or in (a, b)" if kind == NUMBER else "==, != or in (a, b)"
            self.refuse(right, f"compare {kind} with {allowed}.")
        return Term(head, (first, self.expect(right, kind, depth)))
