"""Symbols that the assumptions show to be equal. The arithmetic then needs only one of them."""

from collections.abc import Iterator, Sequence

from .terms import ONE, Term


def equal_symbols(assumptions: Sequence[Term]) -> dict[str, Term]:
    """For each symbol, a number or an earlier symbol that is both at most and at least it, if there is one.

    >>> from expressive.checker.sizes.terms import parse
    >>> equal = equal_symbols([parse("a <= b and b <= c"), parse("c == a"), parse("d <= 1")])
    >>> {name: str(value) for name, value in equal.items()}
    {'b': 'a', 'c': 'a', 'd': '1'}
    """
    pairs = [pair for assumption in assumptions for pair in _ordered_pairs(assumption)]
    leaves = sorted(
        {ONE, *(leaf for pair in pairs for leaf in pair)}, key=lambda leaf: (bool(leaf.names), str(leaf))
    )
    above = {leaf: {larger for smaller, larger in pairs if smaller == leaf} | {leaf} for leaf in leaves}
    above[ONE] |= {leaf for leaf in leaves if leaf.names}
    for middle in leaves:
        for reached in above.values():
            if middle in reached:
                reached |= above[middle]
    first_equals = {
        leaf: next(other for other in leaves if other in above[leaf] and leaf in above[other])
        for leaf in leaves
    }
    return {str(leaf): other for leaf, other in first_equals.items() if leaf.names and other != leaf}


def _ordered_pairs(formula: Term) -> Iterator[tuple[Term, Term]]:
    """The symbols and numbers that the formula puts in order, with the smaller first."""
    if formula.head == "And" or (formula.head == "Or" and len(formula.arguments) == 1):
        for part in formula.arguments:
            yield from _ordered_pairs(part)
    elif formula.head in ("LtE", "GtE", "Eq") and all(map(_is_symbol_or_count, formula.arguments)):
        left, right = formula.arguments
        if formula.head != "GtE":
            yield left, right
        if formula.head != "LtE":
            yield right, left


def _is_symbol_or_count(term: Term) -> bool:
    is_symbol = isinstance(term.head, str) and term.head != "infinite"
    return not term.arguments and (is_symbol or (isinstance(term.head, int) and term.head >= 1))
