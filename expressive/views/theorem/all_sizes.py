"""The proof of a claim for all sizes: each fact once, with its reason and its cases, and then the claim."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from expressive.checker.errors import Rejected
from expressive.checker.meter import Meter, metered
from expressive.checker.sizes.family import NetworkFamily, read_row_pattern
from expressive.checker.sizes.knowledge import DEPEND_ON_WEIGHTS
from expressive.checker.sizes.members import Members, n
from expressive.checker.sizes.terms import SIZE_KEYS, L, N, Term, apply, changed_keys, parse
from expressive.checker.sizes.theorems.fact import CitedFact
from expressive.search.closed_form import rewritten
from expressive.search.sizes.all_sizes import FamilyProof, ProvedPart
from expressive.views.theorem import induction, networks
from expressive.views.theorem.prose import Text, as_plain, clause, joined, listed, names_in, say

_MOST_LINES = 50  # In the terminal.
_QUANTITY = re.compile("(best_)?rank|shallow_channels|mincut|parameters|dimension")
_MIRRORED = {"LtE": "GtE", "GtE": "LtE"}
_OPERAND = r"(?:(?:min|max|comb)?\()*\b(?:[B-Zb-z]|r0|rmin|rmax|rlast|\d+)\b\)*"
_SIGN = r"(?:\*\*|[*/]| [-+] |, (?=[^(.]*\)))"  # A comma counts only inside brackets.
_FORMULA_IN_WORDS = re.compile(rf"(?<![\w'-])({_OPERAND}(?:{_SIGN}{_OPERAND})*)(?![\w-])")
_CONCLUSION = (
    "At each size, the claim follows from {}the hypotheses by elementary inequalities{}. The certificate "
    "records these."
)
_CASES = ", after a split into cases by where each minimum or maximum is attained"
_WEIGHTS = {
    "all": "let the weights be arbitrary.",
    "almost-all": "take weights of the largest rank. Almost all weights are such, since a minor is an "
    "analytic function of them, and so is zero everywhere or almost nowhere.",
    "best": "take weights of the largest rank. They have positive measure, since a minor is continuous.",
    "box": "take the weights from a box of positive volume on which one shallow channel gives the same score "
    "(proofs/box.md).",
    "zero": "take all weights to be 0.",
}


class _Step(NamedTuple):
    """A fact and its reason, or else a choice of weights. The other fields are those of an induction."""

    fact: Text
    reason: Text = ()
    method: str = ""
    tree: Text = ()
    argument: Text = ()


Cases = dict[int, set[int]]  # The places of some families, each with those of some of its parts.


def proof_text(proof: FamilyProof, conclusion: bool = True) -> str:
    """The proof for the terminal, or its start if it is long."""
    told = paragraphs([proof], conclusion)
    lines = as_plain([*other_networks([proof], names_in(told) - proof.claim.names), *told]).splitlines()
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = ["... --latex prints the whole proof."]
    return "\n  ".join(["Proof", *lines])


def other_networks(proofs: Sequence[FamilyProof], names: set[str]) -> Iterator[Text]:
    """Sentences that introduce the network of each name with changed keys."""
    changed = sorted(name for name in names if "(" in name)
    sentences = [[_other_network(name, proof.family) for name in changed] for proof in proofs]
    return networks.where_true([networks.of_family(proof.family) for proof in proofs], sentences)


def _other_network(name: str, family: NetworkFamily) -> Text:
    changed, keys = changed_keys(name)[1], dict(family.network)
    sizes = {key: networks.feature(key, changed.pop(key)) for key in SIZE_KEYS if key in changed}
    rows = networks.of_rows(read_row_pattern(changed.pop("rows", None)))
    features = networks.changes(networks.of_keys(keys), networks.of_keys(keys | changed), also=changed)
    return networks.introduced(name, features | sizes | rows)


def paragraphs(proofs: Sequence[FamilyProof], conclusion: bool = True) -> list[Text]:
    """The proofs are of one claim, in several families."""
    steps: dict[_Step, Cases] = {}
    for place, proof in enumerate(proofs):
        with metered(Meter()):
            for step, parts in _steps(proof):
                steps.setdefault(step, {}).setdefault(place, set()).update(parts)
    families = [networks.of_family(proof.family) for proof in proofs]
    told: list[Text] = []
    facts: list[_Step] = []
    for step in sorted(steps, key=lambda step: (bool(step.reason), bool(step.method))):
        scope = _scope(steps[step], proofs, families, names_n=bool(step.method))
        if not step.reason:
            told.append(say("{}, {}", say("For {}", scope) if scope else "First", step.fact))
            continue
        told += [say(rule) for rule in induction.RULES.get(step.method, ()) if say(rule) not in told]
        fact = say("({}) {} have {}.", len(facts) + 1, say("For {}, we", scope) if scope else "We", step.fact)
        told.append(joined([fact, _why(step, facts)]))
        facts.append(step)
    if conclusion:
        has_cases = re.search(
            r"\bm(in|max)\(", f"{proofs[0].claim.formula} {as_plain([each.fact for each in facts])}"
        )
        told.append(say(_CONCLUSION, "these facts and " if facts else "", _CASES if has_cases else ""))
    return told


def _why(step: _Step, earlier: list[_Step]) -> Text:
    """The reason, and any induction. What an earlier fact has told of that is not told again."""
    for number, other in enumerate(earlier if step.method else (), 1):
        if other._replace(tree=step.tree) == step:
            return say("{} The rest is as in ({}).", step.tree, number)
        if other.tree == step.tree:
            return say("{} The tree is as in ({}). {}", step.reason, number, step.argument)
    return joined([step.reason, step.tree, step.argument])


def _steps(proof: FamilyProof) -> Iterator[tuple[_Step, Iterable[int]]]:
    """Each step with some parts that take it. A fact that is known in all parts is told for all."""
    for place, part in sorted(enumerate(proof.parts), key=lambda each: not each[1].members.period):
        known = part.known
        if known.names & DEPEND_ON_WEIGHTS:
            yield (
                _Step(say(_WEIGHTS["almost-all" if known.extent == "almost-all" else known.region])),
                [place],
            )
        for fact in dict.fromkeys(fact for goal in part.goals for fact in goal.facts):
            is_general = not fact.bound and all(fact in each.known.facts.values() for each in proof.parts)
            yield _step(fact, part), range(len(proof.parts)) if is_general else [place]


def _step(fact: CitedFact, part: ProvedPart) -> _Step:
    def written(formula: Term) -> Text:
        if part.members.family.one_width:
            formula = formula.substitute(part.known.widths.meanings)
        are_quantities = [bool(_QUANTITY.match(str(side.head))) for side in formula.arguments]
        if formula.head in _MIRRORED and are_quantities == [False, True]:
            formula = apply(_MIRRORED[str(formula.head)], *formula.arguments[::-1])
        return clause(induction.tidied(rewritten(formula)), is_nested=True)

    stated = written(fact.formula)
    stated = say("that {}", stated) if len(stated) > 1 else stated
    if fact.given:
        stated = say("{}, provided that {}", stated, listed(map(written, fact.given)))
    reason = say("{} (proofs/{}.md).", _with_formulas(fact.reason.removesuffix(".")), fact.page)
    for found in part.bounds:
        if found.bound == fact.bound:
            told = induction.told(found.evidence, part.members, part.known.widths)
            return _Step(stated, reason, found.bound.method, *told)
    return _Step(stated, reason)


def _with_formulas(reason: str) -> Text:
    """The small formulas in a fact's reason become terms."""
    pieces: list[str | Term] = [*_FORMULA_IN_WORDS.split(reason)]
    for place in range(1, len(pieces), 2):
        with suppress(Rejected):
            pieces[place] = parse(str(pieces[place]))
    return tuple(pieces)


def _scope(
    cases: Cases, proofs: Sequence[FamilyProof], families: list[networks.Features], names_n: bool
) -> Text:
    """The networks that a step is about. It is empty if those are all."""
    by_sizes: dict[Text, list[int]] = {}
    for place, chosen in cases.items():
        parts = [proofs[place].parts[each].members for each in sorted(chosen)]
        size = L if proofs[place].family.grows == "layers" else N
        grows = any(members.period for members in parts)
        sizes: Text = ()
        if len(parts) < len(proofs[place].parts) or (names_n and grows):
            values = [size.equals(_size(members, size)) for members in parts]
            sizes = listed(values, "or") + (say(" with {}", n >= 1) if grows else ())
        by_sizes.setdefault(sizes, []).append(place)
    scopes = [
        joined([networks.singled_out(families, places), sizes], " and ") for sizes, places in by_sizes.items()
    ]
    return joined(scopes, ", and also for ")


def _size(members: Members[NetworkFamily], size: Term) -> Term | int:
    if members.period:
        return members.size
    return len(members.family.network.layers) if size == L else members.family.network.size
