"""How strongly can it tie two parts of the input together?"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Unpack

import expressive
from expressive.analysis import rank as ranking
from expressive.api.architecture import model_rank
from expressive.api.arguments import (
    Keys,
    NetworkSource,
    Partition,
    Saved,
    Sides,
    TemplatesSource,
    TensorSource,
    WeightsSource,
)
from expressive.api.inputs import certified, effort, graph_and_tensor, on_grid, weighted
from expressive.api.models import is_model, told_model
from expressive.api.question import Flag, Topic, question
from expressive.errors import ExpressiveError
from expressive.inputs.keys import normalize_keys
from expressive.inputs.network import network_of
from expressive.inputs.partition import read_rows
from expressive.inputs.tensor import check_buildable
from expressive.search.bounds import Effort


@question(
    Topic.RANKS,
    "rank --patches 8 --templates 3 --channels 3 --pooling product --rows left-right",
    tensor=Flag("Ask about this tensor, or a built-in function such as parity.", metavar="FILE"),
    own_weights="Ask about a model's own weights, not its architecture.",
    template_file=Flag("Your own patches, as .npy: bound the trained function's rank.", metavar="FILE"),
    block="Cut the patches, of this size, from whole images in that file.",
    side="The side of their submatrix. Default: 64.",
)
def rank(
    net: NetworkSource | None = None,
    rows: Partition = "even-odd",
    weights: WeightsSource | None = None,
    *,
    tensor: TensorSource | None = None,
    own_weights: bool = False,
    template_file: TemplatesSource | None = None,
    block: Sides | None = None,
    side: int | None = None,
    output: int = 0,
    max_side: int = 4096,
    seed: int = 0,
    certificate: Saved = None,
    **keys: Unpack[Keys],
) -> expressive.Rank | expressive.TemplateRank | expressive.TensorRank:
    """Bracket the rank of a matricization: for given weights, almost all weights, or the best.

    The *grid tensor* holds the network's score for each way to put one of M templates at each of N patches.
    Its *matricization* has a row for each choice at the patches `rows`, and a column for each at the others.

    With `weights` it is their rank. Without, it is the largest over all weights, which almost all reach when
    the network is polynomial. `own_weights` asks about a model's own.

    With `tensor` (as for `realize`) it is that tensor's own rank, and no network is needed.

    `template_file` (an `.npy` file or an array) has your own patches, such as 7x7 blocks of an image. The
    answer is then about the trained function, from a submatrix with this `side`, and `rows` are blocks.
    With a `block` size, the file has whole images, and the patches are cut from them.

    >>> rank(patches=8, templates=3, channels=3, pooling="product").lower
    81
    """
    limits = effort(max_side, seed)
    _check_one_subject(net, weights, tensor, own_weights, template_file, side)
    if block is not None and template_file is None:
        raise ExpressiveError("block goes with template_file.")
    if tensor is not None:
        if str(output) != "0":
            raise ExpressiveError("a tensor is one score. Leave out output.")
        return certified(_rank_of_tensor(net, keys, tensor, rows, limits), certificate)
    if template_file is not None:
        from expressive.api.trained import trained_rank

        return certified(
            trained_rank(net, keys, rows, weights, template_file, block, side, output, limits), certificate
        )
    if is_model(net) and weights is None and not own_weights:
        return certified(model_rank(told_model(net, keys), rows, output, limits), certificate)
    real, source, rest = on_grid(net, keys)
    graph, given = weighted(source, rest, weights, output, own_weights)
    if real:
        from expressive.analysis.real_inputs import real_rank

        return certified(real_rank(graph, read_rows(network_of(graph), rows), given, limits), certificate)
    return certified(ranking.rank(graph, read_rows(network_of(graph), rows), given, limits), certificate)


def _check_one_subject(
    net: object, weights: object, tensor: object, own_weights: bool, template_file: object, side: object
) -> None:
    """`rank` is about a tensor, a trained function or a network. Refuse arguments that mix the three."""
    if tensor is not None and (
        own_weights or any(each is not None for each in (weights, template_file, side))
    ):
        raise ExpressiveError("a tensor has a rank of its own. Give either the tensor or weights.")
    if own_weights and (weights is not None or not is_model(net)):
        raise ExpressiveError("own_weights needs a model, such as lenet.onnx, and no other weights.")
    if side is not None and template_file is None:
        raise ExpressiveError("side goes with template_file. To cap other matrices, give max_side.")


def _rank_of_tensor(
    net: object, keys: Mapping[str, object], tensor: object, rows: object, limits: Effort
) -> expressive.TensorRank:
    """`rank` for a tensor. Of the network, only the sizes matter."""
    from expressive.analysis.tensor_rank import tensor_rank

    if unused := [key for key in normalize_keys(keys) if key not in ("patches", "templates")]:
        raise ExpressiveError(f"a tensor's rank does not depend on a network. Leave out {unused[0]}.")
    graph, entries = graph_and_tensor(net, keys, tensor, check_buildable, pooling="product")
    return tensor_rank(network_of(graph), entries, read_rows(network_of(graph), rows), limits)
