"""The number of weights, and the dimension, which that number bounds."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from ...description.architectures.cells import Cell
from ...description.architectures.layer_list import INPUT
from ...operators.degrees import activation_degrees
from ...rules.closed_form import is_attention
from ..family import LayeredFamily, NetworkFamily, TreeFamily
from ..terms import ONE, L, M, N, Term, apply, minimum, total
from ..widths import FIRST, LAST, LEAST, LayerPlace
from .fact import DIMENSION, PARAMETERS, CitedFact, Subject, multisets
from .hypotheses import (
    can_test,
    is_affine,
    is_circuit,
    is_dense,
    is_graph_network,
    is_pooled_recurrence,
    is_state_space,
    is_symmetric_if_shallow,
)

End = Literal["least", "most"]
Width = Callable[[LayerPlace], Term]


class Matrices(NamedTuple):
    """So many hidden matrices of one shape. The columns do not count a bias."""

    copies: Term
    rows: Term
    columns: Term


def facts_of_the_parameters(subject: Subject) -> Iterator[CitedFact]:
    least, most = (_entries(subject, end, spared=0) for end in ("least", "most"))
    reason = "Count the entries of each layer's matrices, and those of the output map."
    if least == most:
        yield CitedFact(PARAMETERS.equals(least), "facts", reason)
    else:
        yield CitedFact(PARAMETERS >= least, "facts", reason)
        yield CitedFact(PARAMETERS <= most, "facts", reason)


def facts_of_the_dimension(subject: Subject) -> Iterator[CitedFact]:
    """The family is polynomial, since no other has a dimension."""
    family = subject.family
    scores, rank_one = Term(family.network.outputs), N * (M - 1) + 1

    def at_most(bound: Term, reason: str, *given: Term) -> CitedFact:
        return CitedFact(DIMENSION <= bound, "facts", reason, given)

    yield at_most(scores * M**N, "A grid tensor has M**N entries.")
    yield at_most(PARAMETERS, "A polynomial map of the weights does not raise their dimension.")
    if is_affine(family):
        yield at_most(scores * rank_one, "The score is a sum of functions of one patch each.")
    if is_symmetric_if_shallow(family):
        reason = "The score does not depend on the order of the patches."
        yield at_most(scores * multisets(M, N), reason, L <= 1)
    if _can_scale_the_last_layer(family):
        reason = "Each channel of the last layer can be scaled, and that undone, without changing the score."
        yield at_most(PARAMETERS - LAST, reason)
    is_product_tree = isinstance(family, TreeFamily) and family.pooling.has("product")
    if (is_product_tree or is_dense(family)) and _is_homogeneous(family):
        reason = "Each row of a hidden matrix can be scaled, and that undone, without changing the score."
        if is_dense(family) or not family.network.shared or family.depth == 1:
            yield at_most(_entries(subject, "most", spared=1), reason)
        elif isinstance(family, TreeFamily) and family.is_regular and family.layout == "windows":
            has_full_windows = N.equals(Term(family.window_size) ** L)
            yield at_most(_entries(subject, "most", spared=1), reason, has_full_windows)
    if isinstance(family, TreeFamily) and can_test(family):
        if family.network.shared:
            reason = "One channel in each layer gives the N-th power of every linear form."
            yield CitedFact(DIMENSION >= M, "facts", reason)
        else:
            reason = "One channel in each layer gives every product of one linear form for each patch."
            yield CitedFact(DIMENSION >= rank_one, "facts", reason)
    if is_circuit(family) and family.network.outputs == 1:
        yield from _dimension_of_a_circuit(family)


def _dimension_of_a_circuit(family: NetworkFamily) -> Iterator[CitedFact]:
    """Sums of tensors of rank 1. The upper bounds are those of a root in proofs/dimension.md."""

    def fact(formula: Term, reason: str, *given: Term) -> CitedFact:
        return CitedFact(formula, "dimension", reason, given)

    rank = minimum(FIRST, M)
    if family.network.shared:
        reason = "The grid tensors are the symmetric matrices whose rank is at most min(r0, M)."
        yield fact(DIMENSION.equals(rank * M - rank * (rank - 1) / 2), reason, N.equals(2), L <= 1)
        reason = (
            "Take the matrix between two halves, with one row for each multiset of templates. Its rank is "
            "at most r0, so it is singular. That of a generic symmetric tensor is not."
        )
        is_narrow = FIRST < multisets(M, N // 2)
        yield fact(DIMENSION < multisets(M, N), reason, L <= 1, (N // 2 * 2).equals(N), is_narrow)
        return
    reason = "The grid tensors are the matrices whose rank is at most min(r0, M)."
    yield fact(DIMENSION.equals(rank * (Term(2) * M - rank)), reason, N.equals(2), L <= 1)
    reason = "Two different matricizations have rank at most r0, and the second is a further condition."
    yield fact(DIMENSION < FIRST * (Term(2) * M**2 - FIRST), reason, N.equals(4), L <= 1, FIRST < M**2)
    reason = "One channel for each input of all patches but one realizes any tensor."
    yield CitedFact(DIMENSION >= M**N, "lookup", reason, (LEAST >= M ** (N - 1),))


def _is_homogeneous(family: NetworkFamily) -> bool:
    least, most = activation_degrees(family.activation)
    return least == most > 0


def _can_scale_the_last_layer(family: NetworkFamily) -> bool:
    """Whether scaling one row of some matrices scales one scored channel, and no other."""
    if is_attention(family.sample) or is_state_space(family):
        return True
    if is_dense(family):
        return _is_homogeneous(family)
    if is_pooled_recurrence(family):
        return _is_homogeneous(family) and family.pooling.has("product")
    if is_graph_network(family) or (isinstance(family, TreeFamily) and not family.has_one_cell):
        return _is_homogeneous(family) and family.pooling.has_any("product", "additive")
    return False


# The count.


def weights_at_the_patches(family: NetworkFamily) -> Term:
    """The entries of some matrices of the first layer. They are the same ones in comparable families."""

    def width(layer: LayerPlace) -> Term:
        return FIRST

    first = next(_hidden_matrices(family, width, "least"))
    return first.copies * first.rows * (first.columns + int(family.has_bias))


def _hidden_matrices(family: NetworkFamily, width: Width, end: End) -> Iterator[Matrices]:
    """The first are those of the first layer that read the patches."""
    if isinstance(family, TreeFamily):
        return _of_a_tree(family, width, end)
    assert isinstance(family, LayeredFamily)
    return _of_layers(family, width)


def _entries(subject: Subject, end: End, spared: int) -> Term:
    """A bound on the number of weights, less so many in each row of a hidden matrix."""
    family, widths = subject.family, subject.widths
    symbol = widths.at_least if end == "least" else widths.at_most

    def width(layer: LayerPlace) -> Term:
        return Term(symbol(layer))

    hidden = _hidden_matrices(family, width, end)
    more = int(family.has_bias) - spared
    entries = [
        each.copies * each.rows * (each.columns + more if more >= 0 else each.columns - 1) for each in hidden
    ]
    return total(*entries, Term(family.network.outputs) * (LAST + int(family.network.output_bias)))


def _of_a_tree(family: TreeFamily, width: Width, end: End) -> Iterator[Matrices]:
    taps, is_shared = Term(family.kernel**family.axes), family.network.shared
    if family.has_one_cell:
        yield Matrices(ONE, width(0), M)
        yield Matrices(minimum(apply("max", N - 2, 0), ONE), width(0), width(0))
    elif family.grows is None:
        for layer in family.sample.chain:
            sources = Counter(family.sample.node_at(site).layer for site in layer.linear.taps[:, 0].tolist())
            for source, positions in sources.items():
                columns = taps * (M if source < 0 else width(source))
                yield Matrices(ONE if is_shared else Term(positions), width(layer.index), columns)
    elif family.layout == "recurrent":
        yield Matrices(Term(2), width(0), M)
        yield Matrices(N - 2, width("inner"), M)
        yield Matrices(N - 2, width("inner"), width("inner"))
    else:
        yield Matrices(ONE if is_shared else N, width(0), taps * M)
        if family.layout == "windows":
            copies = L - 1 if is_shared else _later_positions(family, end)
            yield Matrices(copies, width("inner"), taps * width("inner"))


def _later_positions(family: TreeFamily, end: End) -> Term:
    """A bound on the positions of all layers but the first. Short windows round each layer's number up."""
    members = family.window_size
    if family.grows == "layers" or end == "least":
        return (N - members) / (members - 1)
    return (N - 1) / (members - 1) + L - 1


def _of_layers(family: LayeredFamily, width: Width) -> Iterator[Matrices]:
    copies = ONE if family.network.shared or is_dense(family) else N
    below = N * M if is_dense(family) else M
    if is_attention(family.sample):
        keys = family.network.architecture.keys
        if keys.embedding:
            yield Matrices(copies, Term(keys.embedding), M)
        yield Matrices(copies, width(0), Term(keys.embedding) if keys.embedding else M)
        if keys.positions:
            yield Matrices(N, width(0), ONE)
        below = width(0)
    layers = [(ONE, width(0), below)]
    if family.depth:
        layers += [(ONE, width(layer), width(layer - 1)) for layer in range(1, family.depth)]
    else:
        layers.append((L - 1, width("inner"), width("inner")))
    reading_below, reading_own = _matrices_in_a_layer(family, copies)
    for count, own, below in layers:
        yield Matrices(count * reading_below, own, below)
        if reading_own:
            yield Matrices(count * reading_own, own, own)


def _matrices_in_a_layer(family: LayeredFamily, copies: Term) -> tuple[Term, Term | None]:
    """How many read the layer below, and how many read sites of the layer's own width."""
    architecture = family.network.architecture
    if isinstance(architecture, Cell):
        sources = [table.feed.sources for table in architecture.cells[0].tables if table.owner is not None]
        reading_below = sources.count((INPUT,))
        reading_own = len(sources) - reading_below
        return copies * reading_below, copies * reading_own if reading_own else None
    if is_attention(family.sample):
        return copies * 3, copies
    if is_pooled_recurrence(family):
        return copies, minimum(N - 1, ONE) if family.network.shared else N - 1
    return copies, None
