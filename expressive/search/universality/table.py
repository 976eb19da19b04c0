"""A pooling tree stores any tensor as a table, with a channel for each row. See proofs/table.md."""

from dataclasses import dataclass
from functools import partial

from expressive.checker.graph.family import stack_of
from expressive.checker.legacy.old_chain import Chain
from expressive.checker.sizes.terms import M, N
from expressive.search.bounds import Bound
from expressive.search.closed_form import ClosedForm
from expressive.search.legacy import LegacyEvidence, later

GATES = ("product", "maximum", "minimum")


@dataclass(frozen=True)
class Table(LegacyEvidence):
    """The hypotheses are all read off the network."""

    rule = "table"


def spare_channels(graph: Chain) -> int | None:
    """The constant channels that the table needs, or None when the theorem does not apply.

    It needs an unshared tree whose activations fix positive numbers, and which pools by products,
    maxima and minima.
    """
    if graph.shared or not graph.is_tree or not graph.activations_are("fixes_positives"):
        return None
    if not all(any(map(pooling.has, GATES)) for pooling in graph.poolings):
        return None
    return 0 if graph.activations_are("identity") and graph.poolings_are("product") else 1


def table(graph: Chain) -> Bound | None:
    """So many channels in every layer realize every tensor."""
    if (spare := spare_channels(graph)) is None:
        return None
    # With M scores or more, it is cheaper to list all the patches, and to share those channels.
    copies = min(graph.outputs, graph.templates)
    return Bound(
        copies * graph.templates ** (graph.size - 1) + spare,
        ("a channel" if copies == 1 else f"{copies} channels")
        + " for each way to give templates to all patches but one"
        + ", and one more that is constant" * spare,
        later(graph, lambda: Table()),
        partial(_closed_form, graph, spare) if graph.outputs == 1 else None,
    )


def _closed_form(graph: Chain, spare: int) -> ClosedForm:
    """On other patches, windows may overlap or drop some, and a pooling that is idle here may be applied."""
    stays_a_tree = all(stage.is_plain and stage.branches for stage in stack_of(graph).stages)
    return ClosedForm(M ** (N - 1) + spare, () if stays_a_tree else (N.equals(graph.size),))


def table_fits(graph: Chain) -> bool:
    """Whether each node has room for the functions of its own patches. Lower nodes need fewer channels."""
    if (spare := spare_channels(graph)) is None:
        return False
    sizes = [1] * graph.size
    for children, width in zip(graph.children[graph.size :], graph.widths[graph.size :].tolist()):
        below = [sizes[child] for child in children]
        sizes.append(sum(below))
        listed = sizes[-1] - max(below) * (sizes[-1] == graph.size)
        needed = graph.templates ** min(listed, 64) * (graph.outputs if sizes[-1] == graph.size else 1)
        if min(needed, graph.templates ** min(graph.size, 64)) + spare > width:
            return False
    return True
