"""The symbolic side: decompositions and operators."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from expressive.api.inputs import on_grid, weighted
from expressive.api.question import Topic, question
from expressive.checker.operators.operator import default_activation
from expressive.errors import ExpressiveError, at
from expressive.inputs import operators

if TYPE_CHECKING:
    from expressive.analysis.decomposition import Decomposition
    from expressive.analysis.operator import OperatorLaws


def _latex(result: "Decomposition") -> str:
    if result.expression:
        raise ExpressiveError("--latex prints only the decomposition. Leave out --entry and --score.")
    return result.latex


@question(
    Topic.OVERVIEW,
    "show --patches 4 --templates 2 --channels 2 --pooling max --entry 0,1,1,0",
    entry="Also write this entry: a template for each patch.",
    score="Also write the score in the functions f_d.",
    latex="Print only the formulas, as LaTeX.",
    printed=lambda result, latex, as_json, **flags: _latex(result) if latex and not as_json else result,
)
def decompose(
    net: Any = None,
    weights: Any = None,
    *,
    entry: Any = None,
    score: bool = False,
    output: int = 0,
    **keys: Any,
) -> "Decomposition":
    """Show the network's tree and its tensor decomposition.

    The result also gives entries, tensors and matricizations.

    `entry` (a template for each patch) and `score` add that expression to what is shown.

    >>> shallow = decompose(patches=2, templates=2, channels=1, pooling="product")
    >>> shallow.entry([0, 1])
    v_0*w_0_0_0_0*w_0_1_0_1
    >>> shallow.grid_tensor({"layers": [[[[1, 2]], [[3, 4]]]], "output": [1]}).tolist()
    [[3, 4], [6, 8]]
    """
    from expressive.analysis import decomposition

    result = decomposition.decompose(*weighted(*on_grid(net, keys)[1:], weights, output))
    lines = (
        [] if entry is None else [f"A[{entry}] = {result.entry(entry)}".replace("[[", "[").replace("]]", "]")]
    )
    lines += [f"h(x) = {result.score()}"] if score else []
    return replace(result, expression="\n\n".join(lines) or None)


@question(
    Topic.OVERVIEW,
    'operator --pooling max --activation "max(z, z/10)"',
    pooling="A name, or an expression in a and b.",
    activation="A name, or an expression in z. Default: linear for product, else relu.",
)
def operator(pooling: str, activation: str | None = None) -> "OperatorLaws":
    """Decide whether an activation s with a pooling P is associative and commutative.

    The operator is g(a, b) = P(s(a), s(b)). A law that fails comes with numbers that break it.

    As in a network, the activation is linear for product pooling and else ReLU, unless it is given.

    >>> operator("max", "max(z, z/10)").associative
    False
    """
    from expressive.analysis.operator import operator_laws

    with at("pooling"):
        pool = operators.pooling(pooling)
    with at("activation"):
        given = default_activation([pool]) if activation is None else operators.activation(activation)
    return operator_laws(given, pool)
