"""What the networks compute, and what the symbols stand for."""

from collections.abc import Sequence

from expressive.checker.sizes.knowledge import DEPEND_ON_WEIGHTS
from expressive.checker.sizes.terms import Term
from expressive.views.theorem.latex import Theorem
from expressive.views.theorem.networks import LAYERS
from expressive.views.theorem.prose import Text, clause, joined, names_in, say

_GRID = (
    "An input is $N$ patches, each of which shows one of $M$ templates as a one-hot vector. Patches and "
    "layers are numbered from 0, and an image line by line. A network has $L$ hidden layers, and layer $l$ "
    "has $r_l$ channels at each position, which is its width. A linear map of the last layer gives the "
    "score, and the scores of all $M^N$ inputs form the grid tensor. Weights are shared if all positions of "
    r"a layer have the same. The activation is $\sigma$, and the pooling $g$."
)
_RECURS = "from its input $x_t$, and the score reads the last step of the top layer."
_LAYERS = {
    "conv": "A convolutional layer applies a matrix to what its kernel reads at each position, then the "
    "activation, and then pools each channel over windows. Unless stated, a kernel has stride 1 and is "
    "padded with zeros, and windows do not overlap, though the last may be short. On an image, one size is "
    "for both axes.",
    "pooled": rf"A pooled cell computes $h_t = g(\sigma(A h_{{t-1}}), \sigma(B x_t))$ {_RECURS} It starts "
    r"with $h_0 = \sigma(B x_0)$.",
    "elman": rf"An Elman cell starts from 0 and computes $h_t = \sigma(A h_{{t-1}} + B x_t)$ {_RECURS}",
    "gru": f"A GRU cell computes its state, as in PyTorch, {_RECURS}",
    "lstm": f"An LSTM cell computes its state, as in PyTorch, {_RECURS}",
    "ssm": r"A state-space cell keeps $h_t = (A x_t) \odot h_{t-1} + B x_t$, which starts from 0. It "
    rf"computes $(G x_t) \odot h_t$ {_RECURS}",
    "attention": "Self-attention starts from $y_i$, a linear embedding of patch $i$ plus any position "
    r"vector. A layer replaces $y_i$ by the sum over its heads of $W_O \sum_j \langle W_Q y_i, W_K y_j "
    r"\rangle W_V y_j$, with no softmax. The heads divide the channels equally, and the score reads the last "
    "position.",
    "gnn": r"In message passing the patches are the vertices of a graph. A layer pools $\sigma(A h_j)$ over "
    "each vertex and its neighbours $j$, and the score reads the pooling of all vertices.",
}
_MATRICIZATION = (
    "Once some patches are taken as rows, and the others as columns, the grid tensor is a matrix: its "
    "matricization has a row for each input of the former, and a column for each input of the latter."
)
_MEANINGS = {
    "I": "the number of row patches",
    "J": "the number of column patches",
    "rmin": "the least width",
    "rmax": "the largest width",
    "kernel": "the longest side of the first layer's kernel",
    "window": "the longest side of the first layer's window",
    "rank": "the rank of the matricization",
    "best_rank": "the largest rank that any weights give to the matricization",
    "mincut": "the least product of the widths of some nodes of the pooling tree that meet every path from a "
    "row patch to a column patch, where a patch has the width $M$",
    "walk_index": "the number of walks of $L - 1$ steps, which may stay in place, that start at a vertex "
    "with a neighbour on the other side",
    "parameters": "the number of weights",
    "dimension": "the dimension of the set of grid tensors that the weights give",
    "shallow_channels": "the least width at which the rival network can have the same grid tensor",
    "universal": "1 if the network is universal, and otherwise 0",
    "efficiency": "the depth efficiency",
}
_WORDS = {
    "universal": "A network is universal if, at large enough widths, its weights can give every grid tensor.",
    "efficiency": "Depth efficiency is about the networks that keep these layers as $N$ grows, and repeat "
    "the last where they need more. It is complete if, for almost all weights, no width that is polynomial "
    "in $N$ lets the rival have the same grid tensor. It is incomplete if that is so for some weights, while "
    "on a set of positive measure one channel is enough. It is none if that is so for no weights.",
    "mirror images": "Along an axis of $c$ positions, $j$ and $c - 1 - j$ are mirror images.",
    "evenly spread": "Along an axis of $c$ positions, $k$ evenly spread ones are $c/k$ apart.",
    "a chain of layers": "In a chain of layers, patch 0 is the first state. A shared chain has just two "
    "matrices, one for all patches and one for all later states.",
    "almost all": "Almost all weights are all but a set of Lebesgue measure zero.",
    "real inputs": "With real inputs the score is a polynomial. Its rank is the least number of products of "
    "a function of the rows and one of the columns that add up to it, and a dimension is of polynomials.",
    "separate scores": "Where there are several scores, the number of weights, the dimension and "
    "universality are about all together, and everything else is about any one.",
    "these layers, whose": "Where layers are listed, each joins its sources, by default the layer before, "
    "and pools only if a pooling is stated. A source that ends in [-1] is read at the position before.",
}
WEIGHTS = {
    "all": "all weights",
    "almost-all": "almost all weights",
    "positive-measure": "all weights in some set of positive measure",
    "some": "some weights",
}


def concluded(formula: Term, weights: str, start: str = "") -> Text:
    if formula.names & DEPEND_ON_WEIGHTS:
        return say("Then, for {}, {}{}.", weights, start, clause(formula))
    return say("Then {}{}.", start, clause(formula))


def with_notation(title: str, statement: Sequence[Text], proof: Sequence[Text]) -> Theorem:
    """The theorem, with the definitions of just what it and its proof speak of."""
    names = {name.partition("(")[0] for name in names_in([*statement, *proof])}
    words = "".join(str(piece) for text in (*statement, *proof) for piece in text).lower()
    notation = [say(_GRID), *(say(text) for kind, text in _LAYERS.items() if LAYERS[kind].lower() in words)]
    notation += [say(_MATRICIZATION)] if "as rows" in words else []
    notation += [
        say(f"We write {{}} for {text}.", Term(name)) for name, text in _MEANINGS.items() if name in names
    ]
    notation += [say(text) for topic, text in _WORDS.items() if topic in words]
    return Theorem(title, notation, joined(statement), proof)
