"""Proved bounds on the names that do not depend on the weights. Each comes from the analysis of that name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache, partial

from expressive.analysis.depth import Depth, depth_efficiency
from expressive.analysis.dimension import Dimension, dimension
from expressive.analysis.rank import Rank, rank
from expressive.analysis.real_inputs import real_dimension, real_rank
from expressive.analysis.universality import universality
from expressive.checker.description.architectures.message_passing import MessagePassing
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.meter import spend
from expressive.checker.proof import Proof, derive, prove
from expressive.checker.sizes.terms import Term
from expressive.checker.statements.bound import Bounded
from expressive.checker.statements.quantities import LeastCut, Parameters, WalkIndex
from expressive.claims.cases.architectures import Case
from expressive.claims.cases.variants import case_of, sizes_of
from expressive.claims.intervals import Bounds, decide
from expressive.claims.language import OF_WEIGHTS, Assertion, Efficiency, Question
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network
from expressive.inputs.weight_bits import require_supported
from expressive.search.bounds import Effort

# Of evaluating one term on brackets, in the steps of the meter.
_WORK_OF_A_TERM = 1000
_WORK_OF_SLOW_TERMS: dict[object, int] = {"Mod": 15_000, "sqrt": 8000}

# Most proofs are never needed, so each is made when it is asked for.
LazyProof = Callable[[], Proof]


@dataclass(frozen=True)
class Known:
    """Bounds on some names, with their proofs. `probable` has values that are likely, but not proved."""

    values: dict[str, Bounds] = field(default_factory=dict)
    proofs: tuple[LazyProof, ...] = ()
    probable: dict[str, Bounds] = field(default_factory=dict)

    def __and__(self, other: "Known") -> "Known":
        """What follows from both. A name that both bound gets the tighter end on each side."""
        values = dict(self.values)
        for name, (low, high) in other.values.items():
            own_low, own_high = values.get(name, (low, high))
            values[name] = max(low, own_low), min(high, own_high)
        return Known(values, self.proofs + other.proofs, self.probable | other.probable)


def truth_of(assertion: Assertion, values: dict[str, Bounds]) -> bool | None:
    """None if the bounds leave it open. The exact arithmetic counts as work."""
    spend(_work_of(assertion.term))
    return decide(assertion.term, values)


def _work_of(term: Term) -> int:
    return _WORK_OF_SLOW_TERMS.get(term.head, _WORK_OF_A_TERM) + sum(map(_work_of, term.arguments))


def exactly(name: str, value: int, *proofs: LazyProof) -> Known:
    return Known({name: (value, value)}, proofs)


def bracketed(name: str, result: Rank | Dimension) -> Known:
    probable: dict[str, Bounds] = {}
    if result.probable:
        probable[name] = result.probable.value, result.probable.value
    return Known({name: (result.lower, result.upper)}, (result.proof,), probable)


def known_of(names: Iterable[str], question: Question, case: Case, effort: Effort) -> Known:
    """What is proved of those names that do not depend on the weights, each for its own network."""
    known = Known()
    # A result shows the names in this order.
    for name in sorted(set(names) - OF_WEIGHTS, key=lambda name: (name != "N", name)):
        known &= _of_name(name, question, case, effort)
    return known


def _of_name(name: str, question: Question, case: Case, effort: Effort) -> Known:
    """`parameters` and `dimension` are about all the scores together, and the others about any one."""
    variant = question.variant(name)
    net, rows = case_of(variant, question, case)
    rows = rows or ()
    sizes = sizes_of(net) | {"I": len(rows), "J": net.size - len(rows)}
    if variant.name in sizes:
        return exactly(name, sizes[variant.name])
    match variant.name:
        case "parameters":
            return counted(name, build(net.on_grid()), Parameters())
        case "mincut":
            return _mincut(name, score_graph(net), rows)
        case "walk_index":
            return _walk_index(name, score_graph(net), rows)
        case "best_rank":
            find_rank = real_rank if net.real else rank
            return bracketed(name, find_rank(score_graph(net), rows, None, effort))
        case "dimension":
            require_supported("dimension", net)
            return bracketed(name, _dimension(build(net.on_grid()), net.real, effort))
        case "universal":
            return _universal(name, build(net.one_score()), effort)
        case "efficiency":
            return _efficiency(name, depth_of(build(net.one_score()), question.rival, effort))
    raise ExpressiveError(f"{variant.name}: this network has only {len(net.layers)} hidden layers.")


def score_graph(net: Network) -> Graph:
    """The graph of one of the network's scores, on the grid of templates."""
    return build(net.on_grid().one_score())


def counted(name: str, graph: Graph, quantity: Parameters | LeastCut | WalkIndex) -> Known:
    """The checker counts these itself, so the proof has no evidence."""
    no_facts = derive(graph)
    [(count, _)] = quantity.intervals(no_facts)
    return exactly(name, count, partial(prove, no_facts, Bounded(quantity, count, count)))


def _mincut(name: str, graph: Graph, rows: Rows) -> Known:
    if not graph.is_tree:
        raise ExpressiveError("mincut is defined on trees, but this network's kernels or windows make none.")
    return counted(name, graph, LeastCut(rows))


def _walk_index(name: str, graph: Graph, rows: Rows) -> Known:
    if not isinstance(graph.net.architecture, MessagePassing):
        raise ExpressiveError("walk_index is defined on graph networks. Give the kind gnn, and its edges.")
    return counted(name, graph, WalkIndex(rows))


def _efficiency(name: str, depth: Depth) -> Known:
    """Without a verdict it need not be any of the three: a tree has no family, and growth may lie between."""
    if depth.efficiency not in Efficiency.__members__:
        return Known()
    return exactly(name, int(Efficiency[depth.efficiency]), depth.proof)


# These three do not depend on the partition, so they are remembered from one case to the next.


@lru_cache(maxsize=4)
def _universal(name: str, graph: Graph, effort: Effort) -> Known:
    result = universality(graph, effort, widths=False)
    if result.universal is None:
        return Known({name: (0, 1)})
    return exactly(name, int(result.universal), result.proof)


@lru_cache(maxsize=4)
def _dimension(graph: Graph, real: bool, effort: Effort) -> Dimension:
    spend(graph.parameters)  # They are all drawn at random.
    return real_dimension(graph, effort) if real else dimension(graph, effort)


@lru_cache(maxsize=4)
def depth_of(graph: Graph, rival: Network | str | None, effort: Effort) -> Depth:
    return depth_efficiency(graph, rival, effort)
