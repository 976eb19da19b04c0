"""The names of the claim language that do not depend on the weights."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from expressive.analysis.rank import rank
from expressive.analysis.real_inputs import real_dimension, real_rank
from expressive.checker.description.architectures.message_passing import MessagePassing
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import is_tree
from expressive.checker.proof import Proof, Statement
from expressive.claims.claim import Question
from expressive.claims.language import EFFICIENCIES, OF_WEIGHTS
from expressive.claims.ranges import Case
from expressive.claims.truth import Range
from expressive.claims.variants import changed, sizes_of
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network, network_of
from expressive.search.bounds import Effort
from expressive.search.rank.cut import min_cut


@dataclass(frozen=True)
class SizesStatement(Statement):
    """The number of weights, and the least cut of a tree unless it is None."""

    kind = "sizes"
    parameters: Count
    rows: Rows | None
    mincut: Count | None


@dataclass(frozen=True)
class WalkIndexStatement(Statement):
    """So many walks of L - 1 steps start on the boundary of the partition."""

    kind = "walk_index"
    rows: Rows
    walks: Count


@dataclass(frozen=True)
class Known:
    """Brackets on names, with their proofs. `probable` has values that are likely but not proved."""

    values: dict[str, Range] = field(default_factory=dict)
    proofs: tuple[Callable[[], Proof], ...] = ()
    probable: dict[str, Range] = field(default_factory=dict)

    def __and__(self, other: "Known") -> "Known":
        values = dict(self.values)
        for name, (low, high) in other.values.items():
            old = values.get(name, (low, high))
            values[name] = max(low, old[0]), min(high, old[1])
        return Known(values, self.proofs + other.proofs, self.probable | other.probable)


def exactly(**values: int) -> dict[str, Range]:
    return {name: (value, value) for name, value in values.items()}


def of_case(names: frozenset[str], question: Question, case: Case, effort: Effort) -> Known:
    """What is proved of these names, each for its own network and partition."""
    known = Known()
    for name in sorted(names - OF_WEIGHTS, key=lambda name: (name != "N", name)):
        variant = question.variant(name)
        found = _of_name(variant.name, changed(variant, case, question.networks), question.rival, effort)
        values, probable = (
            {name: each[variant.name]} if each else {} for each in (found.values, found.probable)
        )
        known &= Known(values, found.proofs, probable)
    return known


def _of_name(name: str, case: Case, rival: Any, effort: Effort) -> Known:
    """`parameters` and `dimension` are about all the scores together. A rank is that of any one."""
    net, rows, real = case.network, case.rows or (), case.network.real
    if name not in ("universal", "efficiency"):
        net = net.on_grid()
    sizes = sizes_of(net) | {"I": len(rows), "J": net.size - len(rows)}
    if name in sizes:
        return Known(exactly(**{name: sizes[name]}))
    if name in ("parameters", "mincut"):
        return counted(build(net)) if name == "parameters" else counted(build(net.one_score()), rows)
    if name == "dimension":
        return _dimension(build(net), effort, real)
    if name == "walk_index":
        return _walk_index(net.one_score(), rows)
    graph = build(net.one_score())
    if name == "best_rank":
        result = (real_rank if real else rank)(graph, rows, None, effort)
        probable = exactly(best_rank=result.probable.value) if result.probable else {}
        return Known({name: (result.lower, result.upper)}, (result.proof,), probable)
    if name in ("universal", "efficiency"):
        return _universal(graph, effort) if name == "universal" else _efficiency(depth(graph, rival, effort))
    raise ExpressiveError(f"{name}: this network has only {len(net.layers)} hidden layers.")


def counted(graph: Graph, rows: Rows | None = None) -> Known:
    if rows is not None and not is_tree(graph):
        raise ExpressiveError("mincut is defined on trees, but this network's kernels or windows make none.")
    cut = min_cut(graph, rows).value if rows is not None and is_tree(graph) else None
    proof = Proof(network_of(graph), SizesStatement(graph.parameters, rows, cut), ())  # type: ignore[abstract, arg-type, call-arg]
    return Known(
        exactly(parameters=graph.parameters, **{} if cut is None else {"mincut": cut}), (lambda: proof,)
    )


def _walk_index(net: Network, rows: Rows) -> Known:
    if not isinstance(net.architecture, MessagePassing):
        raise ExpressiveError("walk_index is defined on graph networks. Give the kind gnn, and its edges.")
    walks = net.architecture.walk_index(rows)
    return Known(exactly(walk_index=walks), (lambda: Proof(net, WalkIndexStatement(rows, walks), ()),))  # type: ignore[abstract, arg-type, call-arg]


@lru_cache(maxsize=4)
def _universal(graph: Graph, effort: Effort) -> Known:
    from expressive.analysis.universality import universality

    result = universality(graph, effort, widths=False)
    if result.universal is None:
        return Known({"universal": (0, 1)})
    return Known(exactly(universal=int(result.universal)), (result.proof,))


@lru_cache(maxsize=4)
def _dimension(graph: Graph, effort: Effort, real: bool) -> Known:
    from expressive.analysis.dimension import dimension

    result = (real_dimension if real else dimension)(graph, effort)
    probable = exactly(dimension=result.probable.value) if result.probable else {}
    return Known({"dimension": (result.lower, result.upper)}, (result.proof,), probable)


@lru_cache(maxsize=4)
def depth(graph: Graph, rival: Any, effort: Effort) -> Any:
    from expressive.analysis.depth import depth_efficiency

    return depth_efficiency(graph, rival, effort)


def _efficiency(result: Any) -> Known:
    """Without a verdict it need not be any of the three: a tree has no family, and growth may lie between."""
    if result.efficiency not in EFFICIENCIES:
        return Known()
    return Known(exactly(efficiency=EFFICIENCIES.index(result.efficiency)), (result.proof,))
