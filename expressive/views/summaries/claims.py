"""What `verify` and `formula` print."""

import json
from collections.abc import Iterator, Mapping
from itertools import groupby

from expressive.claims.cases.architectures import ALL_ROWS_UP_TO
from expressive.claims.formula import RankFormula
from expressive.claims.judge import NOT_BY_BOUNDS, Between, Outcome
from expressive.claims.language import OF_WEIGHTS
from expressive.claims.parser import parse
from expressive.claims.trials import DEFAULT_CASES
from expressive.claims.verification import Catalogue, Refutation, Verification, overall
from expressive.claims.weights.boxes import WeightBox
from expressive.coq.coverage import RULES, Coverage
from expressive.search.closed_form import ClosedForm
from expressive.views.summary import Row, Summary
from expressive.views.theorem.all_sizes import proof_text
from expressive.views.words import (
    RANK_OF_A_PARTITION,
    amount,
    counted,
    headline,
    partition,
    somewhere_between,
)

_WEIGHTS = {
    "all": "all weights",
    "almost-all": "almost all weights",
    "positive-measure": "a set of weights of positive volume",
    "some": "some weights",
}
_FAILS_FOR = {
    "all": ", for at least one choice of weights",
    "almost-all": ", for a set of weights of positive volume, though perhaps a small one",
}
_MORE_WORK = f"--max-cases {10 * DEFAULT_CASES} buys ten times the usual work"
_MOST_OPEN_CASES = 8
_LONGEST_WEIGHTS = 600


def of_verification(result: Verification) -> Summary:
    point = Row("Verdict", detail=_point(result), point=True)
    rows = (point, Row("Ranges", detail=_ranges(result)), *_findings(result))
    listing = _reproduction(result.counterexample) if result.counterexample else _proof(result)
    return Summary(f"{_verdict(result)}: {_statement(result)}", rows, tuple(_notes(result)), listing)


def _verdict(result: Verification) -> str:
    """A claim that holds says where, since this line is often read alone."""
    if result.verdict != "holds":
        return result.verdict.capitalize()
    if result.proofs:
        return "Holds for all sizes in the ranges"
    return f"Holds in {_listed_cases([result])}"


def _point(result: Verification) -> str:
    if result.verdict == "refuted":
        weights = _FAILS_FOR.get(result.quantifier, "") if parse(result.claim).names & OF_WEIGHTS else ""
        return f"The claim is false: it is proved to fail in the case below{weights}."
    if result.verdict == "undecided":
        return "The claim is neither proved nor refuted."
    if result.proofs:
        return "The claim is true. It is proved for every size in the ranges below."
    return "The claim is proved in each case that was tried. That says nothing of other sizes."


def _listed_cases(parts: list[Verification]) -> str:
    cases = counted(sum(len(part.cases) for part in parts), "listed case")
    if any(part.only_named_rows for part in parts):
        return f"{cases}, with only the named partitions past {ALL_ROWS_UP_TO} patches"
    return cases


def _statement(result: Verification) -> str:
    if parse(result.claim).names & OF_WEIGHTS:
        bits = f" of {result.ranges['weight_bits']} bits" if "weight_bits" in result.ranges else ""
        return f"{result.claim}, for {_WEIGHTS[result.quantifier]}{bits}"
    return result.claim


def _ranges(result: Verification) -> str:
    ranges = ", ".join(f"{key} {value}" for key, value in result.ranges.items())
    return f"{ranges}, where {result.where}" if result.where else ranges


def _proof(result: Verification) -> str:
    if not result.proofs:
        return ""
    text, families = proof_text(result.proofs[0]), len(result.proofs)
    if families == 1:
        return text
    return f"{text}\nThese ranges take {families} proofs, and that is the first. The certificate has all."


def _notes(result: Verification) -> Iterator[str]:
    if result.proofs:
        yield (
            "The checker replayed the whole proof, and trusted no solver. The facts are theorems of proofs/."
        )
        return
    if result.counterexample and any(case.pending for case in result.cases):
        yield "The checker accepted the proof of the counterexample."
    elif len(result.cases) > len(result.open) and not any(case.pending for case in result.cases):
        yield "The checker accepted the proof of each decided case."
    if result.excluded:
        yield f"The where condition excludes {counted(result.excluded, 'case')}."
    if result.left_out:
        yield f"Left out: {counted(result.left_out, 'combination')} of keys. {result.left_out_reason}"
    if any(case.reason == NOT_BY_BOUNDS for case in result.open):
        yield "Where a rank is known only between two bounds, a larger --max-side may narrow them."
    if result.only_named_rows and result.verdict == "holds":
        yield "For every partition, add --rows all."


def _findings(result: Verification) -> Iterator[Row]:
    held, found = sum(case.verdict == "holds" for case in result.cases), result.counterexample
    if result.proofs:
        if held:
            yield Row("Also tested", detail=f"{counted(held, 'case')}, one by one")
        return
    if held and (result.sizes == "listed" or (found and found.smallest)):
        yield Row("Holds in", detail=counted(held, "smaller case" if found else "case"))
    if result.unproved:
        yield Row("No proof", detail=f"for all sizes: {result.unproved}")
        yield Row("Tried", detail=_tried(result))
    if found:
        yield from _counterexample(found)
        smallest = "yes, no smaller case in the ranges fails" if found.smallest else _why_not_smallest(result)
        yield Row("Smallest", detail=smallest)
    if result.open:
        yield from _open_cases(result.open)
    if result.stopped and result.sizes == "listed":
        yield Row("Not tried", detail="the larger cases. A larger --max-cases tries more of them")
    elif result.stopped:
        yield Row("Stopped", detail=f"at the limit of the search. {_MORE_WORK}")


def _tried(result: Verification) -> str:
    """What the search for a counterexample covered. A case that it left open does not count as reached."""
    tried = f"a sample of {counted(len(result.cases), 'case')}"
    nets = [case.network for case in result.cases if case.verdict == "holds"]
    if not nets:
        return f"{tried}, and none was decided"
    patches, templates = max(net.size for net in nets), max(net.templates for net in nets)
    channels = max(max(net.channels) for net in nets)
    return (
        f"{tried}, and none was refuted. The claim holds in {len(nets):,} of them, which have up to "
        f"{counted(patches, 'patch', 'patches')}, {counted(templates, 'template')} and "
        f"{counted(channels, 'channel')}"
    )


def _why_not_smallest(result: Verification) -> str:
    if result.sizes == "listed":
        return "not known, since some smaller cases are left open"
    tried = counted(len(result.cases) - 1, "smaller case")
    return f"not known. The search tried {tried} and refuted none, but others are left open"


def _counterexample(found: Refutation) -> Iterator[Row]:
    weights = "these weights" if found.of == "some" else _WEIGHTS[found.of]
    yield Row("Fails for", detail=_case(found))
    yield Row("Because", detail=_values(found.values, "all weights in one box" if found.box else weights))
    if found.box:
        yield Row("The box", detail=_box(found.box, found.network.size))


def _box(box: WeightBox, patches: int) -> str:
    words = "gives each of the weights below an interval around it, so it has positive volume"
    if box.patches == 0:
        return words
    if box.patches == patches:
        return f"{words}; the score depends on every patch"
    return f"{words}; the score depends on at least {counted(box.patches, 'patch', 'patches')}"


def _open_cases(cases: tuple[Outcome, ...]) -> Iterator[Row]:
    doubtful = sum(case.probably_false for case in cases)
    count = counted(len(cases), "case")
    yield Row("Not decided", detail=f"{count}, {doubtful:,} probably false" if doubtful else count)
    for case in sorted(cases, key=lambda case: not case.probably_false)[:_MOST_OPEN_CASES]:
        detail = f"{_case(case)}: {_values(case.values, _WEIGHTS[case.of])}; {case.reason}"
        yield Row("probably false" if case.probably_false else "undecided", detail=detail, inner=True)


def _case(case: Outcome | Refutation) -> str:
    network = headline(case.network).rpartition(": ")[2]
    return network if case.rows is None else f"{network}, {partition(case.network, case.rows)}"


def _values(values: Mapping[str, Between | bool | str], weights: str) -> str:
    """The names that depend on the weights come first, each with the weights that it is about."""
    phrases = [f"{name} is {_value(values[name])} for {weights}" for name in values if name in OF_WEIGHTS]
    phrases += [f"{name} is {_value(values[name])}" for name in values if name not in OF_WEIGHTS]
    return ", ".join(phrases) or "the formula has no names"


def _value(value: Between | bool | str) -> str:
    if not isinstance(value, Between):
        return str(value).lower()
    if value.lower == "infinite":
        return "infinite"
    if value.upper == "infinite":
        return f"at least {amount(value.lower)}"
    if value.lower == 0 < value.upper:
        return f"at most {amount(value.upper)}"
    return somewhere_between(value.lower, value.upper)


def _reproduction(found: Refutation) -> str:
    command = f"To reproduce:\n{found.command}"
    if found.weights is None:
        return command
    weights = json.dumps(found.weights.describe(), separators=(",", ":"))
    if len(weights) > _LONGEST_WEIGHTS:
        weights = "too long to show; use --json or --save FOLDER"
    return f"Weights: {weights}\n\n{command}"


def of_catalogue(result: Catalogue) -> Summary:
    """Neighbouring claims with one name are parts of one claim, and share a row."""
    claims = [list(parts) for _, parts in groupby(result.claims, key=lambda claim: claim.name or id(claim))]
    held = sum(all(part.verdict == "holds" for part in parts) for parts in claims)
    rows = tuple(row for parts in claims for row in _catalogue_rows(parts, result.coq or {}))
    notes = [
        "The checker accepted every proof that a verdict rests on. --json lists the ranges and the cases."
    ]
    if result.coq:
        notes.append(
            "Coq also proves these of the checker's rules. All other claims and rules are proved in prose."
        )
        notes += [f"- {rule}: {_in_coq(entry)}" for rule, entry in result.coq.items() if rule in RULES]
    commands = [claim.counterexample.command for claim in result.claims if claim.counterexample]
    listing = "\n".join(["To reproduce:", *commands]) if commands else ""
    return Summary(f"{held} of {counted(len(claims), 'claim')} proved", rows, notes, listing)


def _catalogue_rows(parts: list[Verification], coq: Mapping[str, Coverage]) -> Iterator[Row]:
    label = parts[0].name or _statement(parts[0])
    source = f"; {parts[0].source}" if parts[0].source else ""
    yield Row(overall(part.verdict for part in parts), detail=f"{label} ({_coverage(parts)}{source})")
    if label in coq:
        yield Row("in Coq", detail=_in_coq(coq[label]), inner=True)
    for part in parts:
        if part.verdict != "holds":
            for row in (Row("claim", detail=_statement(part)), *_findings(part)):
                yield row._replace(label=row.label.lower(), inner=True)


def _coverage(parts: list[Verification]) -> str:
    listed = [part for part in parts if not part.proofs]
    if not listed:
        return "all sizes"
    if len(listed) < len(parts):
        return f"in part for all sizes, and {_listed_cases(listed)}"
    return _listed_cases(listed)


def _in_coq(entry: Coverage) -> str:
    return f"{', '.join(entry.theorems)}, for {entry.scope}"


def of_formula(result: RankFormula) -> Summary:
    rank = "For almost all weights, the rank"
    if result.of == "best":
        rank = "The largest rank that any weights give"
    point = f"{rank} {'has an exact formula' if result.exact else 'lies between these formulas'}:"
    rows = [Row("Rank", "exact" if result.exact else "between two bounds", point, point=True)]
    for lower, upper, condition in result.pieces:
        conditions = (*result.hypotheses, condition) if condition else result.hypotheses
        sides = {"equals": lower} if lower == upper else {"at least": lower, "at most": upper}
        for label, bound in sides.items():
            rows.append(Row(label, formula=ClosedForm(bound, conditions), inner=True))
    note = "The checker accepted the proof for all these sizes. --latex prints it as a theorem."
    proof = proof_text(result.proved, conclusion=False)
    return Summary(f"Networks with {_keys(result)}", rows, [RANK_OF_A_PARTITION, note], proof)


def _keys(result: RankFormula) -> str:
    """A size that may be any number is shown as its symbol."""
    symbols = {"patches": "N", "layers": "L", "templates": "M"}
    if result.proved.family.one_width:
        symbols["channels"] = "r"
    keys = result.family.items()
    return ", ".join(f"{key} {symbols.get(key, value) if value == '1..' else value}" for key, value in keys)
