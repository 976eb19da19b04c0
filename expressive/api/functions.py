"""Which functions can it compute?"""

from __future__ import annotations

import warnings
from typing import Unpack

import expressive
from expressive.analysis import dimension as dimensions, real_inputs, universality as deciding
from expressive.analysis.up_to_factor import universality_of_model
from expressive.api.arguments import Keys, NetworkSource, Saved, TensorSource
from expressive.api.inputs import certified, graph_and_tensor, model_network, read_network
from expressive.api.models import is_model, told_model
from expressive.api.question import Flag, Topic, question
from expressive.checker.graph.graph import build
from expressive.errors import Notice
from expressive.inputs.outputs import write_json
from expressive.interop import answers
from expressive.interop.model import Model
from expressive.search.bounds import Effort

_TENSOR = Flag(
    "The scores, as nested JSON lists or .npy, or a function: parity, majority, equal-halves or palindrome.",
    metavar="FILE",
    required=True,
)


@question(Topic.FUNCTIONS, "universality --patches 8 --templates 3 --channels 3 --pooling average")
def universality(
    net: NetworkSource | None = None,
    *,
    max_side: int = 4096,
    seed: int = 0,
    certificate: Saved = None,
    **keys: Unpack[Keys],
) -> expressive.Universality:
    """Decide whether it computes every function of the templates: with enough channels, and with its own.

    A network is *universal* if, with enough channels, its weights give any score to each way of putting one
    template at each patch. `channels` are enough, and `widths_suffice` says whether its own are.

    >>> found = universality(patches=8, templates=3, channels=3, pooling="max")
    >>> found.universal, found.channels, found.widths_suffice
    (True, 2188, False)
    """
    if is_model(net):
        found = _universality_of_model(told_model(net, keys), Effort.read(max_side, seed))
    else:
        found = deciding.universality(build(read_network(net, keys)), Effort.read(max_side, seed))
    decided = found.universal is not None or found.widths_suffice is not None
    return certified(found, certificate) if decided else found


def _universality_of_model(model: Model, effort: Effort) -> expressive.Universality:
    if model.enclosure:
        return answers.enclosed_universality(model.enclosure, effort)
    net, up_to_factor = model_network(model)
    found = deciding.universality(build(net), effort)
    return universality_of_model(found) if up_to_factor else found


@question(
    Topic.FUNCTIONS,
    "realize --tensor tensor.json --pooling max --out weights.json",
    tensor=_TENSOR,
    out="Save the weights.",
)
def realize(
    net: NetworkSource | None = None,
    tensor: TensorSource | None = None,
    *,
    out: Saved = None,
    seed: int = 0,
    certificate: Saved = None,
    **keys: Unpack[Keys],
) -> expressive.Realization:
    """Find weights that give exactly these scores, adding channels as needed, or say why there are none.

    `tensor` is lists, an array, a JSON or `.npy` file, a function of the templates, or one of the names
    parity, majority, equal-halves or palindrome. The sizes default to the tensor's, and the channels to 1.
    `out` is a file for the weights.

    >>> realize(tensor=[[1, 2], [3, 6]], pooling="product").network.channels
    (1,)
    >>> realize(tensor=[[1, 0], [0, 0]], pooling="average").realizable
    False
    """
    from expressive.analysis import realization

    seed = Effort.read(max_side=1, seed=seed).seed
    graph, entries = graph_and_tensor(net, keys, tensor, realization.check_realizable_size)
    found = realization.realize(graph, entries, seed)
    if out is not None and found.weights is not None:
        write_json(out, found.weights.describe())
    return certified(found, None if found.realizable is None else certificate)


@question(
    Topic.FUNCTIONS,
    "widths --tensor equal-halves --patches 8 --templates 2 --pooling product",
    tensor=_TENSOR,
)
def widths(
    net: NetworkSource | None = None,
    tensor: TensorSource | None = None,
    *,
    max_side: int = 4096,
    seed: int = 0,
    certificate: Saved = None,
    **keys: Unpack[Keys],
) -> expressive.Widths:
    """Prove bounds on the channels that each layer needs for these scores, and look for a better tree.

    A layer needs `lower` channels however wide the others are, and some weights give the tensor when each
    layer has its `upper`. The tensor is given as for `realize`.

    >>> found = widths(tensor="equal-halves", patches=8, templates=2, pooling="product")
    >>> [(layer.lower, layer.upper) for layer in found.layers], found.suggestion.channels
    ([(4, 4), (16, 16), (16, 16)], (2, 1, 1))
    """
    from expressive.analysis import realization, widths as measuring

    if keys.get("channels") is not None:
        warnings.warn("The key channels changes nothing, since widths finds them.", Notice, stacklevel=3)
    effort = Effort.read(max_side, seed)
    graph, entries = graph_and_tensor(net, keys, tensor, realization.check_realizable_size)
    return certified(measuring.widths(graph, entries, effort), certificate)


@question(Topic.FUNCTIONS, "dimension --patches 8 --templates 2 --channels 2 --pooling product")
def dimension(
    net: NetworkSource | None = None,
    *,
    max_side: int = 4096,
    seed: int = 0,
    certificate: Saved = None,
    **keys: Unpack[Keys],
) -> expressive.Dimension:
    """Prove bounds on the dimension of the set of functions that a polynomial network computes.

    That is the number of independent directions in which its weights can move the tensor. It is at most
    the number of weights. With `inputs="real"`, it is the dimension of the set of its functions.

    >>> found = dimension(patches=8, templates=2, channels=2, pooling="product")
    >>> found.lower, found.upper, found.parameters
    (28, 28, 58)
    """
    given = read_network(net, keys)
    measure = real_inputs.real_dimension if given.real else dimensions.dimension
    return certified(measure(build(given.on_grid()), Effort.read(max_side, seed)), certificate)
