"""Universality, and the weights and widths of a given function."""

import warnings
from typing import TYPE_CHECKING, Any

from expressive.analysis import universality as deciding
from expressive.api.architecture import model_universality
from expressive.api.inputs import certified, effort, network
from expressive.api.models import is_model, told_model
from expressive.api.question import Flag, Saved, Topic, question
from expressive.api.tensors import graph_and_tensor
from expressive.checker.graph.graph import build
from expressive.errors import Notice
from expressive.inputs.outputs import write_json

if TYPE_CHECKING:
    from expressive.analysis.realization import Realization
    from expressive.analysis.widths import Widths

_TENSOR = Flag(
    "Nested JSON lists or .npy, or a function: parity, majority, equal-halves or palindrome.",
    metavar="FILE",
    required=True,
)


@question(Topic.FUNCTIONS, "universality --patches 8 --templates 3 --channels 3 --pooling average")
def universality(
    net: Any = None, *, max_side: int = 4096, seed: int = 0, certificate: Saved = None, **keys: Any
) -> deciding.Universality:
    """Decide whether every function on the templates is realized: with channels unlimited, and as given.

    >>> found = universality(patches=8, templates=3, channels=3, pooling="max")
    >>> found.universal, found.channels, found.widths_suffice
    (True, 2188, False)
    """
    if is_model(net):
        found = model_universality(told_model(net, keys), effort(max_side, seed))
    else:
        found = deciding.universality(build(network(net, **keys)), effort(max_side, seed))
    decided = found.universal is not None or found.widths_suffice is not None
    return certified(found, certificate) if decided else found


@question(
    Topic.FUNCTIONS,
    "realize --tensor tensor.json --pooling max --out weights.json",
    tensor=_TENSOR,
    out="Save the weights.",
)
def realize(
    net: Any = None,
    tensor: Any = None,
    *,
    out: Saved = None,
    seed: int = 0,
    certificate: Saved = None,
    **keys: Any,
) -> "Realization":
    """Find weights that give exactly this tensor, widening the network as needed, or say why there are none.

    `tensor` is lists, an array, a JSON or `.npy` file, a function of the templates, or one of the names
    parity, majority, equal-halves or palindrome. The sizes default to the tensor's, and the channels to 1.
    `out` is a file for the weights.

    >>> realize(tensor=[[1, 2], [3, 6]], pooling="product").network.channels
    (1,)
    >>> realize(tensor=[[1, 0], [0, 0]], pooling="average").realizable
    False
    """
    from expressive.analysis import realization

    seed = effort(1, seed).seed
    found = realization.realize(*graph_and_tensor(net, keys, tensor, realization.check_realizable_size), seed)
    if out is not None and found.weights is not None:
        write_json(out, found.weights.describe())
    return certified(found, None if found.realizable is None else certificate)


@question(
    Topic.FUNCTIONS,
    "widths --tensor equal-halves --patches 8 --templates 2 --pooling product",
    tensor=_TENSOR,
)
def widths(
    net: Any = None,
    tensor: Any = None,
    *,
    max_side: int = 4096,
    seed: int = 0,
    certificate: Saved = None,
    **keys: Any,
) -> "Widths":
    """Bracket the channels that each layer needs for this tensor, and look for a better tree.

    The tensor is given as for `realize`.

    >>> found = widths(tensor="equal-halves", patches=8, templates=2, pooling="product")
    >>> [(layer.lower, layer.upper) for layer in found.layers], found.suggestion.channels
    ([(4, 4), (16, 16), (16, 16)], (2, 1, 1))
    """
    from expressive.analysis import realization, widths as measuring

    if keys.get("channels") is not None:
        warnings.warn("The key channels changes nothing, since widths finds them.", Notice, stacklevel=3)
    limits = effort(max_side, seed)
    given = graph_and_tensor(net, keys, tensor, realization.check_realizable_size)
    return certified(measuring.widths(*given, limits), certificate)
