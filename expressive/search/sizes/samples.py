"""Formulas at many small sizes at once, in floating point. They guide the search, and prove nothing.

A sample in which the facts are true and the goal is false shows at once that no proof exists. Otherwise the
samples show which few facts a proof needs, and which of its cases cannot yet be ended.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from math import comb

import numpy as np
from numpy.typing import NDArray

from expressive.checker.sizes.terms import COMPARISONS, Term
from expressive.checker.sizes.widths import LEAST, MOST, is_width

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_DRAWN_SIZES, _KEPT_SIZES = 3000, 120
_VALUES_FOR_EACH_SIZE = 40
_SMALL_SIZES = np.array([1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6, 9, 17], float)
_EXACT = 2.0**40  # Floats below it are compared.
_CLOSE = 1e-4  # Two such floats count as equal if they are this close.


class Samples:
    """Values for the symbols of some formulas, with a row for each choice of the sizes.

    The sizes obey the `assumed` formulas. Along a row, each other symbol takes values near those of the terms
    that it is compared with.
    """

    def __init__(self, assumed: Sequence[Term], others: Sequence[Term]) -> None:
        self._random = np.random.default_rng(0)
        self._values: dict[Term, Floats] = {}
        formulas = [*assumed, *others]
        symbols = sorted(frozenset().union(*(formula.names for formula in formulas)) - {"infinite"})
        sizes = [name for name in symbols if name in ("n", "M", "L", "I") or is_width(name)]
        self._draw_sizes(sizes, [formula for formula in assumed if formula.names <= set(sizes)], formulas)
        # Each symbol is drawn near those before it.
        known = set(sizes)
        sides = [side for formula in formulas for side in _compared(formula)]
        for name in sorted(set(symbols) - known, key=lambda name: (not name.startswith("sign"), -len(name))):
            near = [other for own, other in sides if name in own.names and other.names <= known]
            self._values[Term(name)] = self._draw_near(near)
            known.add(name)
        self.allowed = self._where_none_is_false(assumed)

    def is_false(self, formula: Term) -> Mask:
        """Where it is false for sure. A comparison without a value, or of huge numbers, is not."""
        return np.broadcast_to(self.value(formula) <= 0, self._shape)

    def value(self, term: Term) -> Floats:
        """False is 0, true is 1, and an unknown truth is 1/2. A number without a value is NaN."""
        if term not in self._values:
            if term.arguments:
                with np.errstate(all="ignore"):
                    value = _OPERATIONS[str(term.head)](*map(self.value, term.arguments))
            elif isinstance(term.head, str) or not -(10**300) < term.head < 10**300:
                value = np.array(np.nan)
            else:
                value = np.array(float(term.head))
            self._values[term] = value
        return self._values[term]

    def _where_none_is_false(self, formulas: Sequence[Term]) -> Mask:
        return ~reduce(np.logical_or, map(self.is_false, formulas), np.zeros(self._shape, bool))

    def _draw_sizes(self, sizes: list[str], assumed: list[Term], formulas: list[Term]) -> None:
        """Small numbers, those that the formulas mention, and the values of other sizes."""
        self._shape = _DRAWN_SIZES, 1
        mentioned = sorted(
            {number for formula in formulas for number in _numbers(formula) if 4 < number < 5000}
        )
        drawn: dict[Term, Floats] = {}
        for name in sizes:
            choices = [self._random.choice(_SMALL_SIZES, self._shape) for _ in range(3)]
            if mentioned and name != "n":
                choices.append(
                    self._random.choice(mentioned, self._shape) + self._random.integers(2, size=self._shape)
                )
            if drawn and is_width(name):
                choices += list(drawn.values())[-2:]
            drawn[Term(name)] = self._mixed(choices)
        # Few draws would have rmin and rmax at the two ends.
        widths = [value for name, value in drawn.items() if is_width(str(name))]
        for end, extreme in ((LEAST, np.minimum), (MOST, np.maximum)):
            if end in drawn:
                drawn[end] = reduce(extreme, widths)
        self._values = dict(drawn)
        kept = np.flatnonzero(self._where_none_is_false(assumed))[:_KEPT_SIZES]
        self._values = {name: value[kept] for name, value in drawn.items()}
        self._shape = len(kept), _VALUES_FOR_EACH_SIZE

    def _draw_near(self, terms: list[Term]) -> Floats:
        choices = [self._random.choice([1, 2, 3, _EXACT / 2], self._shape)]
        for term in dict.fromkeys(terms):
            choices.append(np.floor(self.value(term)) + self._random.choice([-1, 0, 0, 1, 1, 2], self._shape))
        clipped: Floats = np.clip(np.nan_to_num(self._mixed(choices), nan=1), 1, _EXACT / 2)
        return clipped

    def _mixed(self, choices: list[Floats]) -> Floats:
        """At each place, the entry of one of the arrays."""
        chosen = self._random.integers(len(choices), size=(1, *self._shape))
        mixed: Floats = np.take_along_axis(np.array(choices, float), chosen, axis=0)[0]
        return mixed


def _numbers(formula: Term) -> Iterable[int]:
    return (part.head for part in formula.parts if isinstance(part.head, int))


def _compared(formula: Term) -> Iterator[tuple[Term, Term]]:
    """Each side of a comparison, with the other side."""
    for part in formula.parts:
        if part.head in COMPARISONS:
            left, right = part.arguments
            yield from ((left, right), (right, left))


def _less(a: Floats, b: Floats) -> Floats:
    is_known = np.minimum(np.abs(a), np.abs(b)) < _EXACT
    return np.where(is_known, a < b - _CLOSE, 0.5)


def _differ(a: Floats, b: Floats) -> Floats:
    return np.maximum(_less(a, b), _less(b, a))


def _floor(a: Floats) -> Floats:
    return np.floor(a + 1e-9)


def _binomial(total: float, chosen: float) -> float:
    if not (0 <= chosen < _EXACT and 0 <= total < _EXACT and total % 1 == 0 and chosen % 1 == 0):
        return np.nan
    is_huge = min(chosen, total - chosen) > 20  # It then counts as larger than any number that is compared.
    return 1e200 if is_huge and total > 60 else float(comb(int(total), int(chosen)))


def _of_all(function: np.ufunc) -> Callable[..., Floats]:
    return lambda *values: reduce(function, values)


_OPERATIONS: dict[str, Callable[..., Floats]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mult": np.multiply,
    "Div": lambda a, b: a / np.where(b == 0, np.nan, b),
    "FloorDiv": lambda a, b: _floor(a / np.where(b == 0, np.nan, b)),
    "Mod": lambda a, b: np.where(np.abs(a) < _EXACT, np.mod(a, b), np.nan),
    "Pow": np.power,
    "USub": np.negative,
    "UAdd": np.positive,
    "min": _of_all(np.minimum),
    "max": _of_all(np.maximum),
    "abs": np.abs,
    "floor": _floor,
    "ceil": lambda a: -_floor(-a),
    "sqrt": np.sqrt,
    "log2": lambda a: np.log2(np.where((a > 0) & (a < 1e200), a, np.nan)),
    "comb": np.vectorize(_binomial, otypes=[float]),
    "if_positive": lambda test, value: np.where(test > 0, value, 0),
    "only_if_positive": lambda test, value: np.where(test > 0, value, np.nan),
    "Lt": _less,
    "Gt": lambda a, b: _less(b, a),
    "LtE": lambda a, b: 1 - _less(b, a),
    "GtE": lambda a, b: 1 - _less(a, b),
    "Eq": lambda a, b: 1 - _differ(a, b),
    "NotEq": _differ,
    "And": _of_all(np.minimum),
    "Or": _of_all(np.maximum),
    "Not": lambda truth: 1 - truth,
}
