"""A claim for every member of open ranges: its proof as a certificate, once the checker has accepted it."""

from collections.abc import Iterable
from dataclasses import replace

from expressive.checker.errors import Rejected
from expressive.checker.legacy.core.meter import TooLarge
from expressive.checker.meter import Meter, metered
from expressive.checker.sizes.claim import Claim
from expressive.checker.sizes.family import CHANGEABLE, Span
from expressive.checker.sizes.terms import Term
from expressive.claims.claim import Question
from expressive.claims.open_ranges import Ray, spelled_rows
from expressive.claims.ranges import Case
from expressive.inputs.network import Network
from expressive.search.sizes.all_sizes import FamilyProof, prove_family


def prove(question: Question, rays: Iterable[Ray]) -> list[FamilyProof] | str:
    """A proof for each family, or else why there is none."""
    proofs = []
    for ray in rays:
        if fault := ray.fault:
            cause = fault.removesuffix(".")
            return f"some keys make no network at the smallest sizes, but might at larger ones ({cause})"
        try:
            with metered(Meter()):
                found = prove_family(_claim(question, ray.smallest), ray.family())
        except (Rejected, TooLarge) as fault:
            return str(fault)
        if isinstance(found, str):
            return f"the claim does not follow from the closed forms and theorems where {found}"
        proofs.append(found)
    return proofs


def prove_case(question: Question, case: Case) -> list[FamilyProof] | str:
    """The theorems for all sizes compare two networks, also where the brackets of each are open."""
    net = case.network
    keys = {key: value for key, value in net.items() if key not in ("templates", "channels")}
    spans = tuple(Span(width, width) for width in net.channels)
    ray = Ray(
        keys, None, 1, Span(net.templates, net.templates), spans, ... if case.rows is None else case.rows
    )
    return prove(replace(question, where=None), [ray])


def _claim(question: Question, net: Network) -> Claim:
    """The claim as the checker takes it, with every changed key spelt out."""
    names = {}
    for name in question.names:
        variant = question.variant(name)
        keys = dict(variant.keys)
        is_own_rival = question.rival is None or (question.rival == net.get("pooling") and not keys)
        if variant.name in ("efficiency", "shallow_channels") and not is_own_rival:
            raise Rejected("the rules for all sizes know only the default rival")
        if variant.network or not keys.keys() <= {*CHANGEABLE, "rows"}:
            raise Rejected(f"for all sizes, a name can change only rows, {', '.join(CHANGEABLE)}")
        if any(isinstance(value, Term) for value in keys.values()):
            raise Rejected("for all sizes, a changed key cannot depend on the sizes")
        changed = {"rows": spelled_rows(net, keys.pop("rows"))} if "rows" in keys else {}
        other = net.replace(**keys)
        changed |= {key: other.get(key, CHANGEABLE[key]) for key in CHANGEABLE if key in keys}  # type: ignore[arg-type, misc]
        if other.get("activation") != net.get("activation"):
            changed["activation"] = other["activation"]  # type: ignore[assignment]
        spelt = ", ".join(f"{key}={value!r}" for key, value in changed.items())
        names[name] = Term(f"{variant.name}({spelt})" if spelt else name)
    where = question.where.root.substitute(names) if question.where else None
    return Claim(question.formula.root.substitute(names), question.quantifier, where)
