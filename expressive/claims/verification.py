"""What `verify` returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from expressive.analysis.result import ANSWERED, REFUTED, UNDECIDED, Result, decided
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.proof import Proof
from expressive.claims.claim import Claim
from expressive.claims.judge import Between, Outcome, Verdict
from expressive.claims.language import Extent
from expressive.claims.weights.boxes import WeightBox
from expressive.coq.coverage import Coverage
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network
from expressive.search.sizes.all_sizes import FamilyProof

_STATUS = {"holds": ANSWERED, "refuted": REFUTED, "undecided": UNDECIDED}
_TRUTH = {"holds": True, "refuted": False, "undecided": None}


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    seen = set(verdicts)
    if "refuted" in seen:
        return "refuted"
    return "undecided" if "undecided" in seen else "holds"


@dataclass(frozen=True)
class Refutation:
    """The claim is false for the weights that `of` names. `weights` is one point of that set.

    `smallest` says that the checker has accepted a proof of the claim in every smaller case of the ranges.
    """

    network: Network
    rows: Rows | None
    weights: Weights | None
    box: WeightBox | None
    of: Extent
    values: dict[str, Between | bool | str]
    command: str
    smallest: bool


@dataclass(frozen=True)
class Verification(Result):
    """The verdict on one claim. `cases` lists what was tried, from small to large, and `open` the undecided.

    `ranges` has the keys as written. `excluded` counts the cases that fail `where`, and `left_out` the
    combinations of keys that make no network. `stopped` says that `max_cases` ended the search, or on
    open ranges the budget of work.
    `only_named_rows` says that no rows were given, and some network was too large for all its partitions.

    `sizes` is "all" when a range is open. The claim then holds only by `proofs`, one for each family, and
    `unproved` says why there are none.
    """

    verdict: Verdict
    sizes: Literal["all", "listed"]
    name: str | None
    source: str | None
    claim: str
    quantifier: Extent
    where: str | None
    ranges: dict[str, str]
    cases: tuple[Outcome, ...]
    open: tuple[Outcome, ...]
    counterexample: Refutation | None
    excluded: int
    left_out: int
    left_out_reason: str | None
    stopped: bool
    unproved: str | None
    only_named_rows: bool = field(repr=False)
    stated: Claim = field(repr=False, compare=False)
    proofs: tuple[FamilyProof, ...] = field(repr=False, compare=False)
    last_proof: Callable[[], Proof | None] = field(repr=False, compare=False)

    @property
    def status(self) -> int:
        return _STATUS[self.verdict]

    def __bool__(self) -> bool:
        return decided(_TRUTH[self.verdict], "verdict")

    def proof(self) -> Proof:
        """The refutation's proof, the one for all sizes, or else that of the largest case that holds."""
        return self.last_proof() or super().proof()


@dataclass(frozen=True)
class Catalogue(Result):
    """The verdict on several claims: all their cases, and the first counterexample.

    For the published claims, `coq` names the Coq theorems of each claim and each rule that has some.
    """

    verdict: Verdict
    sizes: Literal["all", "listed"]
    claims: tuple[Verification, ...]
    cases: tuple[Outcome, ...]
    counterexample: Refutation | None
    coq: dict[str, Coverage] | None = None

    @property
    def status(self) -> int:
        return _STATUS[self.verdict]

    def __bool__(self) -> bool:
        return decided(_TRUTH[self.verdict], "verdict")

    def proof(self) -> Proof:
        """The first refutation's proof."""
        for claim in self.claims:
            if claim.counterexample or len(self.claims) == 1:
                return claim.proof()
        raise ExpressiveError("a certificate is about one network. Use --save FOLDER to keep every case's.")


def catalogue(claims: list[Verification]) -> Catalogue:
    return Catalogue(
        overall(claim.verdict for claim in claims),
        "all" if all(claim.sizes == "all" for claim in claims) else "listed",
        tuple(claims),
        tuple(case for claim in claims for case in claim.cases),
        next((claim.counterexample for claim in claims if claim.counterexample), None),
    )
