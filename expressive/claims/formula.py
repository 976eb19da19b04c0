"""What is the rank, with the sizes as symbols?"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Literal, cast

from expressive.analysis.result import Result
from expressive.checker.meter import Meter, metered
from expressive.checker.proof import Proof
from expressive.checker.sizes.claim import FamilyClaim
from expressive.checker.sizes.family import LayeredFamily, NetworkFamily, SizeRange, TreeFamily
from expressive.checker.sizes.terms import L, N, Term, minimum
from expressive.claims.all_sizes import checkers_family
from expressive.claims.cases.architectures import Needs, is_convolutional
from expressive.claims.cases.families import read_open_cases
from expressive.claims.cases.ranges import layer_entries
from expressive.claims.certificates import all_sizes_proof, why_rejected
from expressive.claims.closed_forms import ClosedForms, Piece, closed_forms
from expressive.claims.intervals import evaluate
from expressive.claims.language import GivenKeys
from expressive.errors import ExpressiveError
from expressive.inputs.keys import normalize_keys
from expressive.inputs.network import kind_of
from expressive.inputs.values import Symbolic, keyword
from expressive.inputs.weight_bits import require_supported
from expressive.search.closed_form import to_latex, to_sympy
from expressive.search.sizes.all_sizes import FAILURES, FamilyProof, prove_family

if TYPE_CHECKING:
    from sympy.core.relational import Relational


@dataclass(frozen=True)
class RankFormula(Result):
    """`lower <= rank <= upper` at all sizes that meet the `conditions`, for the weights that `of` names.

    All three are SymPy's, and `latex` has them as LaTeX. `family` has the keys and their ranges.
    """

    family: dict[str, str]
    of: Literal["almost-all", "best"]
    lower: Symbolic
    upper: Symbolic
    exact: bool
    conditions: list[Symbolic]
    latex: str
    pieces: tuple[Piece, ...] = field(repr=False)
    hypotheses: tuple[Term, ...] = field(repr=False)
    proved: FamilyProof = field(repr=False, compare=False)

    def proof(self) -> Proof:
        return all_sizes_proof([self.proved])


def rank_formula(keys: GivenKeys, rows: object) -> RankFormula:
    """Sizes that the keys leave out are symbols. Without `channels`, all layers have one width r."""
    given = normalize_keys(keys)
    # An open number of layers is one family from its first value on, so no later value is tried.
    cases = read_open_cases(_open_sizes(given) | given, rows, Needs(), tried=1)
    if len(cases.families) > 1 or keyword(rows) == "all":
        raise ExpressiveError(
            "a formula is about one architecture and one partition. Give each key one value."
        )
    if "weight_bits" in given:
        require_supported("formula", cases.families[0].smallest())
    try:
        with metered(Meter()):
            family = checkers_family(cases.families[0], one_width="channels" not in given)
            forms = closed_forms(family)
            return _result(cases.ranges, forms, _proof(forms, family))
    except FAILURES as fault:
        raise ExpressiveError(
            f"no formula is known for this network: {fault}. `rank` takes it at given sizes."
        ) from None


def _open_sizes(given: GivenKeys) -> dict[str, object]:
    """An open range for each size that does not follow from the given keys."""
    sizes: dict[str, object] = {"templates": "1..", "channels": f"{given.get('heads', 1)}.."}
    is_global = keyword(given.get("window")) == "global"
    if not is_convolutional(given):
        if keyword(kind_of(given)) != "gnn":
            sizes["patches"] = "1.."
        if len(layer_entries(given.get("channels"))) == 1:
            sizes["layers"] = "1.."
        return sizes
    if "patches" in given or ("layers" in given and not is_global):
        return sizes
    takes_any_length = is_global or keyword(given.get("geometry")) == "recurrent"
    return sizes | {"patches" if takes_any_length else "layers": "1.."}


def _proof(forms: ClosedForms, family: TreeFamily | LayeredFamily) -> FamilyProof:
    """The bounds were found for large members. They hold from the first size on at which they are proved."""
    for first in range(family.first, max(family.first, forms.sure_from) + 1):
        found = prove_family(FamilyClaim(forms.claim, "all", None), replace(family, first=first))
        if isinstance(found, FamilyProof):
            fault = why_rejected(all_sizes_proof([found]))
            assert fault is None, fault
            return found
    raise ExpressiveError(f"no formula is known for this network where {found}.")


def _result(ranges: dict[str, str], forms: ClosedForms, proof: FamilyProof) -> RankFormula:
    numbers = _given_numbers(proof.family)
    pieces = tuple(piece.map(partial(_with_numbers, numbers=numbers)) for piece in forms.pieces)
    hypotheses = tuple(_hypotheses(proof.family, numbers))
    lower = _piecewise([(piece.lower, piece.condition) for piece in pieces])
    upper = _piecewise([(piece.upper, piece.condition) for piece in pieces])
    exact = all(piece.lower == piece.upper for piece in pieces)
    conditions = [to_sympy(hypothesis) for hypothesis in hypotheses]
    return RankFormula(
        family=ranges,
        of="almost-all" if proof.family.is_polynomial else "best",
        lower=lower,
        upper=upper,
        exact=exact,
        conditions=conditions,
        latex=_latex(lower, None if exact else upper, conditions),
        pieces=pieces,
        hypotheses=hypotheses,
        proved=proof,
    )


def _named_spans(family: NetworkFamily) -> list[tuple[str, SizeRange]]:
    """M and the widths, by their names in the formula, each with its range."""
    channels = family.channels
    if len(channels) > 1:
        widths = [(f"r{layer}", span) for layer, span in enumerate(channels)]
    elif family.one_width:
        widths = [("r", channels[0])]
    else:
        widths = [("rmin", channels[0]), ("rmax", channels[0])]
    return [("M", family.templates), *widths]


def _given_numbers(family: NetworkFamily) -> dict[str, Term]:
    return {name: Term(span.least) for name, span in _named_spans(family) if span.least == span.most}


def _with_numbers(term: Term, numbers: Mapping[str, Term]) -> Term:
    """Of the numbers in a minimum only the least is kept."""
    if not term.arguments:
        return term.substitute(numbers)
    arguments = [_with_numbers(argument, numbers) for argument in term.arguments]
    constants = [argument for argument in arguments if not argument.names]
    if term.head == "min" and constants:
        least = min(constants, key=lambda constant: evaluate(constant, {}).low)
        return minimum(*(argument for argument in arguments if argument.names), least)
    return Term(term.head, tuple(arguments))


def _hypotheses(family: NetworkFamily, numbers: Mapping[str, Term]) -> Iterator[Term]:
    """That M and the widths are at least 1 goes without saying."""
    if family.grows == "layers":
        yield N.equals(Term(family.window_size) ** L)
        yield family.first <= L
    elif family.grows == "patches":
        yield family.first <= N
    else:
        yield N.equals(family.sample.size)
    if isinstance(family, LayeredFamily) and not family.depth:
        yield from family.layers.holds(L)
    for name, span in _named_spans(family):
        if name not in numbers:
            yield from (bound for bound in span.holds(Term(name)) if bound != (Term(name) >= 1))


def _piecewise(pieces: list[tuple[Term, Term | None]]) -> Symbolic:
    import sympy

    branches = [(to_sympy(term), to_sympy(condition) if condition else True) for term, condition in pieces]
    formula: Symbolic = sympy.Piecewise(*branches)
    return formula


def as_equation(condition: Symbolic) -> str:
    """A condition as `N == 2**L`, where SymPy prints `Eq(N, 2**L)`."""
    relation = cast("Relational", condition)
    return f"{relation.lhs} {relation.rel_op} {relation.rhs}"


def _latex(lower: Symbolic, upper: Symbolic | None, conditions: list[Symbolic]) -> str:
    rank = r"\operatorname{rank}"
    if upper is None:
        bounds = f"{rank} = {to_latex(lower)}"
    else:
        bounds = rf"{to_latex(lower)} \le {rank} \le {to_latex(upper)}"
    return bounds + r" \qquad \text{for } " + r",\ ".join(map(to_latex, conditions))
