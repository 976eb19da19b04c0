"""Does the network realize every grid tensor?"""

from dataclasses import dataclass, field
from typing import NamedTuple

from expressive.analysis.result import ANSWERED, UNDECIDED, Result, WithFormula, conjoin, decided
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph
from expressive.checker.legacy.old_chain import Chain, is_circuit, is_tree
from expressive.checker.proof import Facts, Proof, derive, prove
from expressive.checker.statements.realizes import EveryTensor, Realizes
from expressive.inputs.network import Network, network_of
from expressive.search.bounds import DEFAULT_EFFORT, Effort, Probable
from expressive.search.closed_form import Formula
from expressive.search.dimension.counts import dimension_bound
from expressive.search.universality.decoding import decoding
from expressive.search.universality.indicators import indicators
from expressive.search.universality.invariants import collision, interaction
from expressive.search.universality.lookup import lookup
from expressive.search.universality.narrow import telling_partitions
from expressive.search.universality.spanning import one_template, spanning
from expressive.search.universality.table import table, table_fits

MAX_DIMENSION_ENTRIES = 256


class Finding(NamedTuple):
    holds: bool | None
    reason: str
    facts: Facts | None = None


@dataclass(frozen=True)
class Universality(Result, WithFormula):
    """`channels` in every layer are enough, and `formula` is their count.

    `least_width` is fewer channels leave the dimension short of full; this many may still not be enough.
    It is too high with probability at most `least_width_failure`, which is 0 when it is proved.
    """

    network: Network
    universal: bool | None
    channels: Count | None
    reason: str
    widths_suffice: bool | None
    widths_reason: str
    least_width: Count | None
    least_width_failure: float | None
    make_formula: Formula | None = field(repr=False, compare=False)
    proofs: tuple[Proof, ...] = field(repr=False, compare=False)  # Of each of the two verdicts that is known.

    @property
    def status(self) -> int:
        return UNDECIDED if self.universal is None else ANSWERED

    def __bool__(self) -> bool:
        """Whether it is universal with unlimited channels."""
        return decided(self.universal, "universal")

    def proof(self) -> Proof:
        return (
            conjoin(*self.proofs) if self.proofs[1:] else self.proofs[0] if self.proofs else super().proof()
        )


def universality(graph: Graph, effort: Effort = DEFAULT_EFFORT, widths: bool = True) -> Universality:
    """The verdict with channels unlimited and, unless `widths` is False, with the channels as given.

    It is about all the scores together: the network must give any tensor for each of them at once.
    """
    chain = graph if isinstance(graph, Chain) else None
    enough = (one_template(chain) or table(chain) or lookup(chain) or decoding(chain)) if chain else None
    enough = enough or indicators(graph)
    refuted = None if enough else _refutation(graph)
    if chain and refuted and refuted.holds is None:
        enough = spanning(chain, effort.seed)
    verdict = Finding(True, enough.reason, enough.facts) if enough else refuted
    assert verdict is not None
    if verdict.holds is False:
        given = Finding(False, "no widths do")
    elif enough and (min(graph.net.channels) >= enough.value or (chain and table_fits(chain))):
        given = Finding(True, "every layer has enough channels")
    else:
        given = _too_narrow(graph) if widths else Finding(None, "not asked")
    least = _least_width(graph, effort) if widths and enough else None
    proofs, facts = [], verdict.facts or derive(graph)
    if verdict.holds is not None:
        proofs.append(prove(facts, Realizes(EveryTensor(), verdict.holds, enough.value if enough else "any")))
    if given.holds is not None:
        proofs.append(prove(given.facts or facts, Realizes(EveryTensor(), given.holds, "own")))
    return Universality(
        network=network_of(graph),
        universal=verdict.holds,
        channels=enough.value if enough else None,
        reason=verdict.reason,
        widths_suffice=given.holds,
        widths_reason=given.reason,
        least_width=least.value if least else None,
        least_width_failure=least.failure if least else None,
        make_formula=enough.formula if enough else None,
        proofs=tuple(proofs),
    )


def _refutation(graph: Graph) -> Finding:
    searches = (collision, interaction) if is_tree(graph) else (interaction, collision)
    for search in searches if graph.net.templates > 1 else ():
        if found := search(graph):
            return Finding(False, found.reason, derive(graph, found))
    return Finding(None, "no theorem here builds every tensor, and none rules one out")


def _too_narrow(graph: Graph) -> Finding:
    """A count of weights, a dimension or a rank that falls short of what all tensors need."""
    templates = graph.net.templates
    entries = graph.outputs * templates**graph.size
    if graph.freedom < entries:
        return Finding(False, f"{graph.freedom:,} weights are too few to fit every entry freely")
    if (top := graph.linears[-1]) is graph.nodes[-1] and top.inputs[0] < min(
        graph.outputs, templates**graph.size
    ):
        return Finding(False, f"the scores are combinations of only {top.inputs[0]:,} functions")

    from expressive.search.rank.strategies import structural_upper

    if (bound := dimension_bound(graph)) and bound.value < entries:
        return Finding(
            False,
            f"these channels' tensors fill at most {bound.value:,} of {entries:,} dimensions",
            bound.facts,
        )
    for rows in telling_partitions(graph):
        side, bound = templates ** min(len(rows), graph.size - len(rows)), structural_upper(graph, rows)
        if bound.value < side:
            listed = ",".join(map(str, rows))
            reason = f"with patches {listed} as rows, the rank is at most {bound.value:,}, and not {side:,}"
            return Finding(False, reason, bound.facts)
    return Finding(None, "no theorem here says whether these channels are enough")


def _least_width(graph: Graph, effort: Effort) -> Probable | None:
    if (
        not is_circuit(graph)
        or graph.size > 8
        or graph.outputs * graph.templates**graph.size > MAX_DIMENSION_ENTRIES
    ):
        return None
    from expressive.analysis.dimension import least_full_width

    return least_full_width(graph, effort)
