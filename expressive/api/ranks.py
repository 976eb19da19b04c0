"""Ranks and certificates."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from expressive import checker
from expressive.analysis import check as checking, rank as ranking
from expressive.analysis.result import Result
from expressive.api.architecture import model_rank
from expressive.api.inputs import certified, effort, on_grid, weighted
from expressive.api.models import is_model, told_model
from expressive.api.question import Flag, Saved, Topic, question
from expressive.api.tensors import tensor_rank
from expressive.errors import ExpressiveError
from expressive.inputs.network import network_of
from expressive.inputs.outputs import as_path, protect_input, write_file
from expressive.inputs.partition import read_rows

if TYPE_CHECKING:
    from expressive.analysis.template_rank import TemplateRank
    from expressive.analysis.tensor_rank import TensorRank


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
    net: Any = None,
    rows: Any = "even-odd",
    weights: Any = None,
    *,
    tensor: Any = None,
    own_weights: bool = False,
    template_file: Any = None,
    block: Any = None,
    side: int | None = None,
    output: int = 0,
    max_side: int = 4096,
    seed: int = 0,
    certificate: Saved = None,
    **keys: Any,
) -> "ranking.Rank | TemplateRank | TensorRank":
    """Bracket the rank of a matricization: for given weights, almost all weights, or the best.

    The patches `rows` index its rows. With `weights` it is their rank. Without, it is the largest over all
    weights, which almost all reach when the network is polynomial. `own_weights` asks about a model's own.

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
        return certified(tensor_rank(net, keys, tensor, rows, limits), certificate)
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
    net: Any, weights: Any, tensor: Any, own_weights: bool, template_file: Any, side: Any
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


@question(
    Topic.PROOFS,
    "check proof.json",
    certificate=Flag("A file saved with --certificate.", positional=True),
    coq=Flag("Also write the statement and its proof for Coq, to a file such as proof.v.", metavar="FILE"),
)
def check(certificate: Any, *, coq: Saved = None) -> checking.Check:
    """Replay a certificate in the checker, and say what it proves.

    The certificate is a file, its JSON data, or a result.
    """
    if coq is None:
        return checking.check(_read_certificate(certificate))
    from expressive.coq.script import compile_command, script

    command = compile_command(as_path(coq))
    result = checking.check(_read_certificate(certificate))
    if not result.valid:
        return result
    write_file(coq, script(result.proof()))
    return replace(result, coq_command=command)


def _read_certificate(certificate: Any) -> Any:
    if isinstance(certificate, Result):
        return certificate.certificate()
    if not isinstance(certificate, str | os.PathLike):
        return certificate
    protect_input(certificate)
    try:
        return checker.load(certificate)
    except OSError as fault:
        raise ExpressiveError(f"{certificate}: cannot read the file: {fault.strerror}.") from None
    except ValueError as fault:
        raise ExpressiveError(f"{certificate}: not valid JSON: {fault}.") from None
