"""Activations and poolings as people write them: in any letter case, and under other names."""

import re

from expressive.checker.operators import operator
from expressive.checker.operators.operator import ACTIVATIONS, POOLINGS, SMOOTH, Operator
from expressive.errors import ExpressiveError, quoted, unknown
from expressive.inputs.values import Symbolic, keyword

_SPELLINGS = {
    "avg": "average",
    "mean": "average",
    "prod": "product",
    "maximum": "max",
    "identity": "linear",
    "swish": "silu",
    "logistic": "sigmoid",
}
_IRRATIONAL = r"softmax|log-?sum-?exp|lse"


def activation(value: object) -> Operator:
    """An activation by name, or as an expression in `z`: text, or SymPy's."""
    text = _text(value)
    if keyword(text) == "none":
        return ACTIVATIONS["linear"]
    if call := re.fullmatch(r"([a-z_-]+) ?(?:\((.*)\))?", text):  # Such as gelu, tanh(z) or elu(0.5).
        name, arguments = _SPELLINGS.get(call[1], call[1].replace("-", "_")), (call[2] or "").replace(" ", "")
        if name in SMOOTH:
            return operator.activation(name if arguments in ("", "z") else f"{name}({arguments})")
    choices = [*ACTIVATIONS, *SMOOTH, "or an expression such as max(z, z/10)"]
    return operator.activation(_name_or_expression(value, "activation", choices))


def pooling(value: object) -> Operator:
    """A pooling by name, or as an expression in `a` and `b`: text, or SymPy's."""
    choices = [*POOLINGS, "or an expression such as min(a, b)"]
    return operator.pooling(_name_or_expression(value, "pooling", choices))


def _name_or_expression(value: object, what: str, choices: list[str]) -> str:
    text = _text(value)
    word = _SPELLINGS.get(keyword(text), keyword(text))
    if word in choices:
        return word
    if re.fullmatch(_IRRATIONAL, word):
        raise ExpressiveError(
            f"{quoted(value)} has irrational values, so its ranks cannot be computed exactly. "
            "Give a polynomial or piecewise-linear expression."
        )
    if re.fullmatch(r"|[a-z]{2}[a-z\d-]*", word):  # Nothing, or a word that is no variable.
        raise unknown(what, value, choices)
    return text


def _text(value: object) -> str:
    """In lower case, so that SymPy's Max(z, 0) is ours. A value that is no expression gives no text."""
    return " ".join(str(value).lower().split()) if isinstance(value, str | Symbolic) else ""
