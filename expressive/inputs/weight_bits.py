"""The one table of what `weight_bits` rules out. Every other answer stays true under it."""

from expressive.checker.description.description import Description
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.short_weights import are_allowed
from expressive.checker.graph.weights import Weights
from expressive.checker.words import describe_bits
from expressive.errors import ExpressiveError

# Each command, figure or argument that needs real weights, and why.
NEED_REAL_WEIGHTS = {
    "allocate": "compares widths by what real weights reach",
    "contains": "maps the weights of one network to real weights of the other",
    "counterexample": "looks for a box of real weights",
    "dimension": "moves the weights continuously",
    "formula": "rests on theorems about real weights",
    "realize": "solves for real weights",
    "survey": "draws real weights",
    "widths": "solves for real weights",
    "template_file": "gives patches that are not one-hot",
    "the figure growth": "rests on theorems about real weights",
    "the figure histogram": "draws real weights",
    "the figure path": "moves the weights continuously",
}


def require_supported(asked: str | None, net: Description) -> None:
    """Refuse what is `asked` if it is in the table, and the network has `weight_bits`."""
    if net.weight_bits is not None and asked in NEED_REAL_WEIGHTS:
        raise ExpressiveError(
            f"weight_bits: {asked} {NEED_REAL_WEIGHTS[asked]}, so it has no answer for weights of "
            f"{net.weight_bits} bits. Leave out weight_bits, or ask `rank`, `depth`, `analyze` or `verify`.",
            keys=["weight_bits"],
        )


def require_real_weights_to_draw(net: Description, instead: str) -> None:
    if net.weight_bits is not None:
        raise ExpressiveError(
            f"weight_bits: random weights are real numbers. Leave out weight_bits, or {instead}.",
            keys=["weight_bits"],
        )


def require_short(graph: Graph, weights: Weights) -> None:
    """Given weights must be weights of the network."""
    bits = graph.net.weight_bits
    if bits is None or are_allowed(graph, weights):
        return
    if weights.F is not None:
        raise ExpressiveError("weights: under weight_bits a patch is one-hot. Leave out F, or weight_bits.")
    raise ExpressiveError(
        f"weights: with weight_bits {bits}, each entry of a hidden matrix must be {describe_bits(bits)}, "
        "and some are not. Round them, or leave out weight_bits."
    )
