"""The values of formulas, against SymPy's at single points, and formulas that come from SymPy."""

import itertools
import random
from math import inf

import pytest
import sympy

import expressive
from expressive import ExpressiveError
from expressive.checker.sizes.inequalities import NotProved, prove
from expressive.claims.from_sympy import claim_text
from expressive.claims.intervals import decide
from expressive.claims.parser import parse
from expressive.search.sizes.steps import StepSearch

CIRCUIT = {"patches": 4, "templates": 2, "channels": 2, "pooling": "product", "workers": 1}
M, N = sympy.symbols("M N")


class NoValue(Exception):
    pass


def only_if(condition, make):
    if not condition:
        raise NoValue
    return make()


def power(a, b):
    return only_if(a > 0 or (a == 0 and b >= 0) or (a < 0 and b.is_integer), lambda: a**b)


def comb(a, b):
    return only_if(a.is_integer and b.is_integer and min(a, b) >= 0, lambda: sympy.binomial(a, b))


# The text of each operation that may have no value, and its value on two exact numbers.
PARTIAL = {
    "({} / {})": lambda a, b: only_if(b != 0, lambda: a / b),
    "({} // {})": lambda a, b: only_if(b != 0, lambda: sympy.floor(a / b)),
    "({} % {})": lambda a, b: only_if(b != 0, lambda: a - b * sympy.floor(a / b)),
    "({} ** {})": power,
    "comb({}, {})": comb,
    "(sqrt({}) + {})": lambda a, b: only_if(a >= 0, lambda: sympy.sqrt(a) + b),
    "(log2({}) * {})": lambda a, b: only_if(a > 0, lambda: sympy.log(a, 2) * b),
}
OPERANDS = [
    M,
    N,
    M - 2,
    N - M,
    M / 2,
    (M + N) / 2,
    M * N,
    2 ** (M - 2),
    sympy.floor(M / 2),
    sympy.S(1),
    sympy.S(2),
]


def has_a_value(operation, operands, points):
    try:
        for m, n in points:
            PARTIAL[operation](*(operand.subs({M: m, N: n}) for operand in operands))
    except NoValue:
        return False
    return True


def tautologies(operation):
    """Formulas that are true wherever the operation has a value, each with its operands."""
    for operands in itertools.product(OPERANDS[:-2], OPERANDS):
        text = operation.format(*(f"({claim_text(operand)})" for operand in operands))
        yield parse(f"0 * {text} == 0").term, operands


@pytest.mark.parametrize("operation", PARTIAL)
def test_nothing_is_decided_where_some_point_has_no_value(operation):
    decided = 0
    for formula, operands in tautologies(operation):
        for low, high in ((0, 2), (2, 4), (4, 4)):
            truth = decide(formula, {"M": (low, high), "N": (2, 2)})
            assert truth is (has_a_value(operation, operands, [(m, 2) for m in range(low, high + 1)]) or None)
            decided += truth is True
    assert decided > 50


@pytest.mark.parametrize("operation", PARTIAL)
def test_nothing_is_proved_for_all_sizes_where_some_size_has_no_value(operation):
    proved = 0
    for formula, operands in random.Random(0).sample(list(tautologies(operation)), 40):
        try:
            prove(formula, [], StepSearch())
        except NotProved:
            continue
        proved += 1
        assert has_a_value(operation, operands, itertools.product(range(1, 5), repeat=2)), formula
    assert proved


@pytest.mark.parametrize("sizes", [{}, {"templates": "2..", "max_cases": 2}])
def test_half_a_rank_need_not_be_whole(sizes):
    keys = CIRCUIT | {"rows": "even-odd", "quantifier": "all"} | sizes
    found = expressive.verify("comb(rank/2, 1) >= 0", **keys)
    assert found.verdict == "undecided" and "comb takes whole numbers" in found.open[0].reason
    assert expressive.verify("comb(rank, 2) >= 0", **keys).verdict == "holds"


def test_comb_of_whole_numbers_is_decided_on_a_wide_bracket():
    assert decide(parse("comb(2*rank + N/2, 2) >= 1").term, {"rank": (0, 10**9), "N": (4, 4)})


@pytest.mark.parametrize("text", ["abs(rank - rank) >= 0", "rank / rank >= 0", "rank % 2 <= infinite"])
def test_infinity_cannot_be_cancelled(text):
    assert decide(parse(text).term, {"rank": (1, 5)}) is True
    assert decide(parse(text).term, {"rank": (1, inf)}) is None
    assert decide(parse(text).term, {"rank": (inf, inf)}) is None


def test_a_guard_protects_a_part_without_a_value():
    assert expressive.verify("N == 2 or 1/(N - 2) > 0", **CIRCUIT | {"patches": "2..4"}).verdict == "holds"


@pytest.mark.parametrize("seed", range(60))
def test_a_sympy_formula_means_what_it_means_to_sympy(seed):
    rng = random.Random(seed)

    def number(depth):
        if depth == 0:
            return rng.choice([M, N, M, N, sympy.S(rng.randint(-3, 3)), sympy.Rational(3, 2)])
        a, b = number(depth - 1), number(rng.randrange(depth))
        return rng.choice(
            [
                lambda: a + b,
                lambda: a - b,
                lambda: -a * b,
                lambda: a / (b**2 + 1),
                lambda: sympy.Min(a, b) + sympy.Max(a, 2),
                lambda: 2 * sympy.Mod(a, 3) - sympy.Mod(N, 2 * M) ** 2,
                lambda: sympy.floor(a / 2) + sympy.ceiling(b / 3),
                lambda: abs(a) * sympy.sqrt(M * M + 1) ** 2 + sympy.binomial(N, 2),
                lambda: a * sympy.log(2**N, 2) + M ** (-N),
            ]
        )()

    def relation():
        return rng.choice([sympy.Eq, sympy.Ne, sympy.Le, sympy.Lt, sympy.Ge, sympy.Gt])(number(2), number(1))

    formula = rng.choice([lambda a, b, c: (a | b) & c, lambda a, b, c: ~(a & b) | c])(
        *(relation() for _ in "abc")
    )
    term = parse(claim_text(formula)).term
    for m, n in itertools.product((1, 2, 3), repeat=2):
        assert decide(term, {"M": (m, m), "N": (n, n)}) == bool(formula.subs({M: m, N: n}).simplify()), (
            formula
        )


def test_verify_takes_a_claim_and_a_condition_from_sympy():
    rank, r0 = sympy.symbols("rank r0")
    keys = CIRCUIT | {"patches": "2..4", "rows": "even-odd"}
    claim, where = sympy.Eq(rank, sympy.Min(r0, M) ** (N / 2)), sympy.Eq(N % 2, 0)
    found = expressive.verify(claim, where=where, **keys)
    assert (found.verdict, found.claim, found.excluded) == ("holds", "rank == min(M, r0)**(N/2)", 1)
    assert expressive.verify({"shared": False}, claim, **keys).verdict == "refuted"
    assert expressive.verify(claim=sympy.Symbol("universal"), **keys).verdict == "holds"


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        (N + 1, "Compare it with something"),
        (sympy.log(N) > 1, "no natural logarithm"),
        (sympy.Eq(N, sympy.I * M), "imaginary unit"),
        (sympy.Eq(sympy.Xor(M, N), True), "unknown function"),
        (sympy.sin(N) > 0, "unknown function 'sin'"),
    ],
)
def test_what_sympy_has_beyond_the_language_is_refused(formula, cause):
    with pytest.raises(ExpressiveError, match=cause):
        expressive.verify(formula, **CIRCUIT)
