"""The proofs for all sizes. The steps of version 2 counted on one list of all the facts, in one order.

So an old proof hands on only its claim and its family, and the claim is proved again from those.
"""

from contextlib import suppress

from expressive.analysis.encoding import encode_fields
from expressive.analysis.migration.tables import Table
from expressive.checker.errors import Rejected, TooLarge
from expressive.checker.meter import Meter, metered
from expressive.checker.reader import Context, reader_for
from expressive.checker.sizes.claim import FamilyEvidence
from expressive.checker.sizes.terms import Term, apply
from expressive.search.sizes.all_sizes import FamilyProof, prove_family
from expressive.search.sizes.steps import USUAL_WORK

_WORK = 50 * USUAL_WORK


def all_sizes(old: Table) -> Table:
    return {"kind": "all_sizes", "families": [_proof(each) for each in old["families"]]}


def _proof(old: Table) -> Table:
    """If no proof is found, it has no parts, and the checker rejects it."""
    family = dict(old["family"])
    family["kind"] = "layered" if "kind" in family["network"] else "trees"
    if family["layers"] is None:
        del family["layers"]
    unproved = old | {"family": family, "parts": []}
    with suppress(Rejected, TooLarge), metered(Meter()):
        read = reader_for(FamilyEvidence)(unproved, Context({}, {}))
        assert isinstance(read, FamilyEvidence)
        claim = read.checked_claim()
        found = prove_family(claim._replace(formula=_respelled(claim.formula)), read.family, _WORK)
        if isinstance(found, FamilyProof):
            return encode_fields(found.evidence())
    return unproved


def _respelled(term: Term) -> Term:
    """Version 2 wrote attention's lower bound n*comb(n + t, t) as (t + 1)*comb(n + t, t + 1), its equal."""
    match term:
        case Term("Mult", (more, Term("comb", (Term("Add", (letters, queries)) as total, chosen)))):
            if more == chosen == queries + 1:
                return letters * apply("comb", total, queries)
    return Term(term.head, tuple(map(_respelled, term.arguments)))
