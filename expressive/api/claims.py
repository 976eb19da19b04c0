"""Is this claim true, and what is the rank at all sizes?"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeGuard, Unpack

import expressive
from expressive.api.arguments import Keys, NetworkSource, Partition, Saved
from expressive.api.inputs import certified, read_network, read_whole, read_workers
from expressive.api.models import is_model
from expressive.api.question import LATEX, Flag, Topic, question, theorem_if_asked
from expressive.claims import search
from expressive.claims.claim import PUBLISHED, Claim, load_claims, read_claim
from expressive.claims.files import network_keys
from expressive.claims.formula import rank_formula
from expressive.claims.language import GivenKeys
from expressive.claims.verification import Catalogue, Verification, catalogue
from expressive.coq import coverage
from expressive.errors import ExpressiveError
from expressive.inputs.files import File
from expressive.inputs.network import Network, overridden
from expressive.inputs.outputs import as_path
from expressive.inputs.values import Symbolic
from expressive.running.progress import progress_bar
from expressive.search.bounds import Effort

ClaimSource = str | Symbolic | File


@question(
    Topic.PROOFS,
    'verify "rank >= min(r0, M)**(N//2)" --rows even-odd --pooling max --patches 4..8 --channels 2..3',
    first=Flag(
        "A formula, or a TOML file of claims. Default: the published claims.",
        metavar="CLAIM",
        positional=True,
    ),
    second=Flag(
        "A network file. Flags override it. A number may be a range such as 4..8, or 4.. for all sizes, "
        "and any key may list alternatives such as 4|8|16.",
        metavar="NETWORK",
        positional=True,
    ),
    claim=None,
    network=None,
    quantifier=Flag(
        "all, almost-all (the default), positive-measure or some weights. "
        "With --weight-bits: all (the default) or some.",
        names=("--for",),
    ),
    where="Only the cases in which this formula is true.",
    rows="A partition, or all. Default: all up to 10 patches, then the named ones.",
    rival="The network to compare with: a one-layer network's pooling, or a network file.",
    networks="Networks that the claim calls by name, as JSON: a file or a table of keys for each name.",
    max_cases="Stop, undecided, after so many cases of a claim. Default: 100,000 listed ones. "
    "On open ranges, a number above 1,000 buys more than the usual few seconds of search.",
    save=Flag("Keep every certificate, and a refutation's files.", metavar="FOLDER"),
    latex=LATEX,
    printed=theorem_if_asked,
)
def verify(
    first: ClaimSource | NetworkSource | None = None,
    second: ClaimSource | NetworkSource | None = None,
    /,
    *,
    claim: ClaimSource | None = None,
    network: NetworkSource | None = None,
    quantifier: str | None = None,
    where: str | Symbolic | None = None,
    rows: Partition | None = None,
    rival: str | Network | GivenKeys | File | None = None,
    networks: Mapping[str, Network | GivenKeys | File] | str | None = None,
    max_cases: int | None = None,
    max_side: int = 4096,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    certificate: Saved = None,
    save: File | None = None,
    **keys: Unpack[Keys],
) -> expressive.Verification | expressive.Catalogue:
    """Prove a claim over a range of networks or for all sizes, or find a small case that refutes it.

    A case is one network that the keys allow, with one partition. A key may be a range such as "2..4", an
    open one such as "2..", or alternatives such as "4|8". The claim *holds* if, in every case that meets
    `where`, its formula is proved for the weights that `quantifier` names: "all", "almost-all" (the
    default), "positive-measure" or "some". It is *refuted* if the opposite is proved in one case, and is
    otherwise *undecided*. Under `weight_bits` the quantifier is "all" (the default) or "some".

    `claim` is a formula, as text or from SymPy. A file of claims, or None for the published ones, gives a
    `Catalogue`. The claim and the network may be given by position, in either order. Of two files, the
    claims come first.

    >>> found = verify("rank == mincut", pooling="product", shared=True, patches=4)
    >>> found.verdict, found.counterexample.network.channels
    ('refuted', (4, 4))
    >>> from sympy import symbols
    >>> rank, rlast = symbols("rank rlast")
    >>> verify(rank <= rlast, pooling="product", rows="left-right", layers="1..", channels="1..").verdict
    'holds'
    """
    source, network_source = _claim_and_network([first, second], claim, network)
    options = {
        "for": quantifier,
        "where": _as_text(where),
        "rows": rows,
        "rival": rival,
        "network": read_network(network_source, {}) if is_model(network_source) else network_source,
        "networks": networks,
    }
    given = {key: value for key, value in (options | keys).items() if value is not None}
    claims = _claims(source, given)
    most = None if max_cases is None else read_whole("max_cases", max_cases, 1, 100 * search.MAX_CASES)
    folder = None if save is None else as_path(save)
    with progress_bar("Cases") as progress:
        verdicts = search.verify(
            claims, Effort.read(max_side, seed), read_workers(workers, scheduler), progress, most, folder
        )
    result: Verification | Catalogue
    if source is None:
        # Coq is named only here: a user's claim may have the name of a published one, and say something else.
        result = replace(catalogue(verdicts), coq=coverage.CLAIMS | coverage.RULES)
    else:
        result = catalogue(verdicts) if _is_file(source) else verdicts[0]
    # An undecided claim has no proof, and its open cases must still be reported.
    return result if result.verdict == "undecided" else certified(result, certificate)


def _claims(source: object, given: GivenKeys) -> list[Claim]:
    if source is None:
        if given:
            raise ExpressiveError(f'{next(iter(given))} needs a claim, such as "rank <= mincut".')
        return [claim for path in PUBLISHED for claim in load_claims(path, {})]
    if _is_file(source):
        return load_claims(source, given)
    return [read_claim({**given, "claim": source})]


def _claim_and_network(by_position: list[object], claim: object, network: object) -> tuple[object, object]:
    """The positional arguments fill whichever of the two no keyword gave."""
    given = [_as_text(argument) for argument in by_position if argument is not None]
    by_keyword = [argument for argument in (claim, network) if argument is not None]
    if len(given) + len(by_keyword) > 2:
        raise ExpressiveError("the claim or the network is given twice. Give one of each.")
    first, second = [*given, None, None][:2]
    if claim is not None:
        return _as_text(claim), first if network is None else network
    if network is not None:
        return first, network
    if is_model(first) or isinstance(first, Mapping) or (_is_file(first) and _is_formula(second)):
        return second, first
    return first, second


def _as_text(value: object) -> object:
    """A formula of SymPy's as text. Anything else is left as it is."""
    if not isinstance(value, Symbolic):
        return value
    from expressive.claims.from_sympy import claim_text

    return claim_text(value)


def _is_formula(value: object) -> bool:
    return isinstance(value, str) and not (_is_file(value) or is_model(value) or os.path.exists(value))


def _is_file(value: object) -> TypeGuard[File]:
    if not isinstance(value, str):
        return isinstance(value, os.PathLike)
    has_data_suffix = re.search(r"\.(toml|json|txt)$", value, re.IGNORECASE) is not None
    return has_data_suffix or ("/" in value and os.path.isfile(value))


@question(
    Topic.RANKS,
    "formula --pooling product --rows left-right",
    rows="A named partition, or a periodic mask such as repeat:1100. Default: even-odd.",
    latex=LATEX,
    printed=theorem_if_asked,
)
def formula(
    net: NetworkSource | None = None,
    rows: Partition = "even-odd",
    *,
    certificate: Saved = None,
    **keys: Unpack[Keys],
) -> expressive.RankFormula:
    """Bound the rank by formulas in the sizes that you leave out: patches or layers, templates, channels.

    The rank is the largest that any weights give to the matricization whose rows are the patches `rows`.
    It lies between `lower` and `upper` at all sizes that meet the `conditions`. All three are SymPy's, and
    the checker has accepted their proof. With `channels="1.."`, each layer has a width of its own.

    >>> found = formula(pooling="product")
    >>> found.lower, found.exact, found.conditions
    (Min(M, r)**(N/2), True, [Eq(N, 2**L), L >= 1])
    >>> found.lower.subs({"M": 3, "r": 5, "N": 8})
    81
    """
    given = overridden(network_keys(read_network(net, {}) if is_model(net) else net), keys)
    return certified(rank_formula(given, rows), certificate)
