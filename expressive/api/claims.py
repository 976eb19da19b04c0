"""Claims."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from expressive.api.inputs import effort, network as read_network, workers_of
from expressive.api.models import is_model
from expressive.api.question import Flag, Saved, Topic, question
from expressive.claims import search
from expressive.claims.claim import PUBLISHED, load_claims, read_claim
from expressive.claims.verification import Catalogue, Verification, catalogue
from expressive.coq import coverage
from expressive.errors import ExpressiveError, at
from expressive.inputs.files import File
from expressive.inputs.outputs import as_path
from expressive.inputs.values import whole
from expressive.running.progress import progress_bar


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
    quantifier=Flag("all, almost-all (the default), positive-measure or some weights.", names=("--for",)),
    where="Only the cases in which this formula is true.",
    rows="A partition, or all. Default: all up to 10 patches, then the named ones.",
    rival="The shallow rival's pooling, or a network file.",
    networks="Networks that the claim calls by name, as JSON: a file or a table of keys for each name.",
    max_cases="Stop, undecided, after so many cases of a claim.",
    save=Flag("Keep every certificate, and a refutation's files.", metavar="FOLDER"),
)
def verify(
    first: Any = None,
    second: Any = None,
    /,
    *,
    claim: Any = None,
    network: Any = None,
    quantifier: str | None = None,
    where: str | None = None,
    rows: Any = None,
    rival: Any = None,
    networks: Any = None,
    max_cases: int = search.MAX_CASES,
    max_side: int = 4096,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    certificate: Saved = None,
    save: File | None = None,
    **keys: Any,
) -> Verification | Catalogue:
    """Prove a claim over a range of networks or for all sizes, or find the smallest case that refutes it.

    `claim` is a formula, a file of claims, or None for the published ones. It and the network may be
    given by position, in either order; of two files, the claims come first.

    >>> verify("rank == mincut", pooling="product", shared=True, patches=4).verdict
    'refuted'
    """
    claim, network = _placed([each for each in (first, second) if each is not None], claim, network)
    base = read_network(network) if is_model(network) else network
    given = {"for": quantifier, "where": where, "rows": rows, "rival": rival, "network": base}
    given |= {"networks": networks} | keys
    given = {key: value for key, value in given.items() if value is not None}
    if claim is None and given:
        raise ExpressiveError(f'{next(iter(given))} needs a claim, such as "rank <= mincut".')
    paths = PUBLISHED if claim is None else [claim] if _is_file(claim) else []
    claims = [each for path in paths for each in load_claims(path, given)]
    with at("max_cases"):
        most = whole(max_cases, 1, 100 * search.MAX_CASES)
    with progress_bar("Cases") as progress:
        verdicts = search.verify(
            claims or [read_claim(given | {"claim": claim})],
            effort(max_side, seed),
            workers_of(workers, scheduler),
            progress,
            most,
            None if save is None else as_path(save),
        )
    result = catalogue(verdicts) if paths else verdicts[0]
    if claim is None:  # A user's claim may have the name of a published one, and say something else.
        result = replace(catalogue(verdicts), coq=coverage.CLAIMS | coverage.RULES)
    # An undecided claim has no proof, and its open cases must still be reported.
    if certificate is not None and result.verdict != "undecided":
        result.certificate(certificate)
    return result


def _placed(given: list[Any], claim: Any, network: Any) -> tuple[Any, Any]:
    """The claim and the network, after the positional arguments have filled those that no keyword gave."""
    if len(given) > (claim is None) + (network is None):
        raise ExpressiveError("the claim or the network is given twice. Give one of each.")
    if claim is not None or network is not None:
        rest = given[0] if given else None
        return (rest, network) if claim is None else (claim, rest if network is None else network)
    first, second = [*given, None, None][:2]
    is_formula = isinstance(second, str) and not (
        _is_file(second) or is_model(second) or os.path.exists(second)
    )
    if is_model(first) or isinstance(first, Mapping) or (_is_file(first) and is_formula):
        return second, first
    return first, second


def _is_file(claim: Any) -> bool:
    if isinstance(claim, str) and re.search(r"\.(toml|json|txt)$", claim, re.IGNORECASE):
        return True
    return isinstance(claim, os.PathLike) or (
        isinstance(claim, str) and "/" in claim and os.path.isfile(claim)
    )
