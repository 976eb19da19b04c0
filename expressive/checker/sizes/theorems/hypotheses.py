"""The hypotheses that the theorems share. None depends on the sizes, and none sees an output activation."""

from ...description.architectures.cells import Elman, StateSpace
from ...description.architectures.message_passing import MessagePassing
from ...description.architectures.recurrent import Recurrent
from ...rules.closed_form import has_one_gram_matrix
from ..family import HALVES, NetworkFamily, TreeFamily


def is_pooled_recurrence(family: NetworkFamily) -> bool:
    return type(family.network.architecture) is Recurrent


def is_one_recurrent_cell(family: NetworkFamily) -> bool:
    """Whether it is a pooled recurrent network of one layer, whose default rival is the shallow one."""
    return is_pooled_recurrence(family) and family.depth == 1


def is_graph_network(family: NetworkFamily) -> bool:
    return type(family.network.architecture) is MessagePassing


def is_state_space(family: NetworkFamily) -> bool:
    return type(family.network.architecture) is StateSpace


def is_dense(family: NetworkFamily) -> bool:
    """Whether all layers are fully connected."""
    return family.key("kernel") == "full"


def is_pooled(family: NetworkFamily) -> bool:
    """Whether each site pools activated linear maps of other sites."""
    return isinstance(family, TreeFamily) or is_pooled_recurrence(family) or is_graph_network(family)


def only_adds(family: NetworkFamily) -> bool:
    """Whether sites meet only in sums."""
    if is_pooled(family):
        return family.pooling.has("additive")
    return is_dense(family) or type(family.network.architecture) is Elman


def is_affine(family: NetworkFamily) -> bool:
    """Whether the score is a sum of functions of one patch each."""
    return only_adds(family) and family.activation.has("affine")


def can_test(family: NetworkFamily) -> bool:
    """Whether the poolings can act as the gates of proofs/routing.md, which say that all members are true."""
    if not is_pooled(family):
        return False
    return family.pooling.has_any("product", "maximum", "minimum") and family.activation.has(
        "fixes_positives"
    )


def has_positive_score(family: NetworkFamily) -> bool:
    """Whether positive weights evidently give a positive score. Attention and the gated cells do."""
    if only_adds(family):
        return family.activation.has("fixes_positives") or family.activation.name in ("tanh", "sigmoid")
    return can_test(family) or not is_pooled(family)


def has_gates(family: NetworkFamily) -> bool:
    """Whether it is a tree that can test, and has a matrix of its own in each layer."""
    return isinstance(family, TreeFamily) and not family.has_one_cell and can_test(family)


def is_pointwise_tree(family: NetworkFamily) -> bool:
    """Whether each position reads only itself."""
    return isinstance(family, TreeFamily) and family.kernel == 1


def has_any_bias(family: NetworkFamily) -> bool:
    return family.has_bias or family.network.output_bias


def is_plain(family: NetworkFamily) -> bool:
    return is_pointwise_tree(family) and not family.has_bias


def is_linear_product(family: NetworkFamily) -> bool:
    return is_pooled(family) and family.activation.has("identity") and family.pooling.has("product")


def is_linear_product_tree(family: NetworkFamily) -> bool:
    """A shared cell counts too. It is such a tree with some weights tied, and so has its upper bounds."""
    return is_pointwise_tree(family) and is_linear_product(family)


def is_circuit(family: NetworkFamily) -> bool:
    return is_linear_product_tree(family) and not family.has_bias


def is_symmetric_if_shallow(family: NetworkFamily) -> bool:
    """Whether, with one layer, the order of the patches does not matter."""
    is_shared_tree = is_pointwise_tree(family) and family.network.shared
    return is_shared_tree and family.pooling.has("commutative", "associative")


def is_symmetric_attention(family: NetworkFamily) -> bool:
    """Whether it is attention in which the order of the patches before the last does not matter."""
    return has_one_gram_matrix(family.sample) and not family.key("positions")


def has_box(family: NetworkFamily) -> bool:
    """Whether one shallow channel matches a box of weights: under max pooling, or ReLU with a sum."""
    if not (isinstance(family, TreeFamily) and is_plain(family)) or family.has_one_cell:
        return False
    if family.pooling.has("maximum"):
        return has_gates(family)
    return family.activation.rectifies and family.pooling.has("additive")


def splits_at_the_root(family: NetworkFamily) -> bool:
    """Whether each child of a tree's root lies on one side.

    The root reads the highest digit of a patch in the square geometry, and the lowest in the dilated one.
    """
    if family.depth == 1:
        return True
    if family.given_rows is not None:
        tree = family.sample.tree
        sides = {patch: {is_row} for patch, is_row in enumerate(family.sides(family.sample.shape))}
        for vertex, children in tree.children.items():
            sides[vertex] = set().union(*(sides[child] for child in children))
        return all(len(sides[child]) == 1 for child in tree.children[tree.root])
    if family.grows != "layers" or family.window % 2:
        return False
    if family.network.geometry == "square":
        return family.rows in HALVES
    return family.network.geometry == "dilated" and family.rows == "even-odd"


def lower_method(family: NetworkFamily) -> str | None:
    """The kind of induction whose bound the largest rank reaches, if there is one."""
    if not has_gates(family):
        return None
    return "diagonal" if family.network.shared else "routing"
