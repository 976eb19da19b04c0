"""How strongly can it tie two parts of the input together?"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Unpack

import expressive
from expressive.analysis import rank as ranking
from expressive.analysis.real_inputs import real_rank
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
from expressive.api.inputs import (
    certified,
    graph_and_tensor,
    model_network,
    on_grid,
    output_row,
    score_and_weights,
)
from expressive.api.models import is_model, told_model
from expressive.api.question import Flag, Topic, question
from expressive.errors import ExpressiveError
from expressive.inputs.keys import normalize_keys
from expressive.inputs.network import network_of
from expressive.inputs.partition import read_rows
from expressive.inputs.tensor import check_buildable
from expressive.interop import answers
from expressive.interop.model import Model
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
    """Prove bounds on the rank of a partition: for your weights, or the largest that any weights give.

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
    effort = Effort.read(max_side, seed)
    # The question is about a tensor, a trained function or a network. Its arguments must not mix the three.
    has_weights = weights is not None or own_weights
    if tensor is not None and (has_weights or template_file is not None or side is not None):
        raise ExpressiveError("a tensor has a rank of its own. Give either the tensor or weights.")
    if own_weights and (weights is not None or not is_model(net)):
        raise ExpressiveError("own_weights needs a model, such as lenet.onnx, and no other weights.")
    if side is not None and template_file is None:
        raise ExpressiveError("side goes with template_file. To cap other matrices, give max_side.")
    if block is not None and template_file is None:
        raise ExpressiveError("block goes with template_file.")

    found: expressive.Rank | expressive.TemplateRank | expressive.TensorRank
    if tensor is not None:
        found = _rank_of_tensor(net, keys, tensor, rows, output, effort)
    elif template_file is not None:
        from expressive.api.trained import trained_rank

        found = trained_rank(net, keys, rows, weights, template_file, block, side, output, effort)
    elif is_model(net) and not has_weights:
        found = _rank_of_model(told_model(net, keys), rows, output, effort)
    else:
        grid = on_grid(net, keys)
        graph, given = score_and_weights(grid.source, grid.keys, weights, output, own_weights)
        measure = real_rank if grid.real else ranking.rank
        found = measure(graph, read_rows(network_of(graph), rows), given, effort)
    return certified(found, certificate)


def _rank_of_model(model: Model, rows: object, output: object, effort: Effort) -> expressive.Rank:
    """`rank` for a model's architecture, as far as its reading supports an answer."""
    row, chosen = output_row(model.network, output), read_rows(model.network, rows)
    found: expressive.Rank
    if model.enclosure:
        found = answers.enclosed_rank(model.enclosure, chosen, row, effort)
    else:
        net, _ = model_network(model, row)
        found = answers.network_rank(net.one_score(row), chosen, effort)
    return answers.with_own_weights(found, model, row, effort)


def _rank_of_tensor(
    net: object, keys: Mapping[str, object], tensor: object, rows: object, output: object, effort: Effort
) -> expressive.TensorRank:
    """`rank` for a tensor. Of the network, only the sizes matter."""
    if str(output) != "0":  # The command line gives text.
        raise ExpressiveError("a tensor is one score. Leave out output.")
    if unused := [key for key in normalize_keys(keys) if key not in ("patches", "templates")]:
        raise ExpressiveError(f"a tensor's rank does not depend on a network. Leave out {unused[0]}.")
    graph, entries = graph_and_tensor(net, keys, tensor, check_buildable, pooling="product")
    return ranking.tensor_rank(network_of(graph), entries, read_rows(network_of(graph), rows), effort)
