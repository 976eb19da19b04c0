"""Activations and poolings, and the properties that theorems ask of them.

An activation s(z) may be
    identity, fixes_positives (s(z) = z for z >= 0), kills_negatives (s(z) = 0 for z <= 0),
    homogeneous (s(cz) = c s(z) for c >= 0), affine, monotone.
A smooth one has irrational values, and none of those. It may be
    analytic (real analytic everywhere), tends_to_relu (s(tz)/t, as t grows),
    tends_to_step (s(tz) has different limits for z < 0 and z > 0, as t grows),
    tends_to_linear ((s(tz) - s(0))/t tends to a positive multiple of z, as t shrinks), keeps_zero (s(0) = 0),
    mixes_channels (a channel's value depends on its neighbours).
A pooling P(a, b) may be
    product (ab), maximum, minimum, additive (a + b), multilinear (affine in each argument),
    selects (always a or b), monotone, commutative, associative.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, get_args

from expressive.errors import ExpressiveError, quoted, unknown
from expressive.inputs.expression import Smooth, Term, compute, is_polynomial, parse
from expressive.inputs.values import Number, exact, keyword

Law = Literal["product", "maximum", "minimum", "additive"]


@dataclass(frozen=True)
class Operator:
    """An activation in `z`, or a pooling in `a` and `b` that a window applies from left to right.

    An `averaged` pooling is the sum, divided afterwards by the size of the window.
    """

    name: str
    term: Term
    properties: frozenset[str]
    averaged: bool = False

    def has(self, *properties: str) -> bool:
        return self.properties.issuperset(properties)

    @property
    def law(self) -> Law | None:
        """Which of the four familiar poolings this is, if any."""
        return next((law for law in get_args(Law) if self.has(law)), None)

    @property
    def corners(self) -> list[Number]:
        """A pooling's values at (0, 0), (0, 1), (1, 0) and (1, 1), which determine a multilinear one."""
        return [compute(self.term, {"a": a, "b": b}) for a in (0, 1) for b in (0, 1)]

    @property
    def polynomial(self) -> bool:
        return is_polynomial(self.term)

    @property
    def smooth(self) -> bool:
        """Whether its values are irrational, so that no exact arithmetic can run it."""
        return isinstance(self.term, Smooth)


def _declared(name: str, term: Term, properties: str, averaged: bool = False) -> tuple[str, Operator]:
    return name, Operator(name, term, frozenset(properties.split()), averaged)


# The tests derive these properties again with z3. Declaring them keeps z3 off the usual path.
_ADDITIVE = "additive multilinear monotone commutative associative"
ACTIVATIONS = dict(
    [
        _declared("linear", "z", "identity fixes_positives homogeneous affine monotone"),
        _declared("relu", ("max", "z", 0), "fixes_positives kills_negatives homogeneous monotone"),
    ]
)
POOLINGS = dict(
    [
        _declared("product", ("mul", "a", "b"), "product multilinear commutative associative"),
        _declared("max", ("max", "a", "b"), "maximum selects monotone commutative associative"),
        _declared("average", ("add", "a", "b"), _ADDITIVE, averaged=True),
        _declared("sum", ("add", "a", "b"), _ADDITIVE),
        # Its windows hold one position, so the term is never applied.
        _declared("none", ("add", "a", "b"), _ADDITIVE),
    ]
)

# Each smooth activation's properties, and its parameters with their defaults, which are those of ONNX.
_GATED = "analytic tends_to_relu tends_to_linear keeps_zero"
SMOOTH: dict[str, tuple[str, dict[str, str]]] = {
    "gelu": (_GATED, {}),
    "gelu_tanh": (_GATED, {}),
    "silu": (_GATED, {}),
    "softplus": ("analytic tends_to_relu tends_to_linear", {}),
    "elu": ("tends_to_relu keeps_zero", {"alpha": "1"}),
    "sigmoid": ("analytic tends_to_step tends_to_linear", {}),
    "tanh": ("analytic tends_to_step tends_to_linear keeps_zero", {}),
    "lrn": (
        "analytic tends_to_linear keeps_zero mixes_channels",
        {"size": "5", "alpha": "0.0001", "beta": "0.75", "bias": "1"},
    ),
}

_SPELLINGS = {"avg": "average", "mean": "average", "prod": "product", "maximum": "max", "identity": "linear"}
_SMOOTH_SPELLINGS = {"swish": "silu", "logistic": "sigmoid"}
_INEXACT = r"softmax|log-?sum-?exp|lse"


def activation(value: object) -> Operator:
    """An activation by name, or as an expression in `z`."""
    if keyword(value) == "none":
        return ACTIVATIONS["linear"]
    call = (
        re.fullmatch(r"\s*([a-z_-]+)\s*(?:\((.*)\))?\s*", value.lower()) if isinstance(value, str) else None
    )
    if call and (name := _SMOOTH_SPELLINGS.get(call[1], call[1].replace("-", "_"))) in SMOOTH:
        return _smooth(name, "".join((call[2] or "").split()))
    return _operator(value, "activation", ACTIVATIONS, ("z",))


def output_activation(value: object) -> Operator:
    """An activation of each score by itself, so that one score can be taken alone."""
    operator = activation(value)
    if operator.has("mixes_channels"):
        raise ExpressiveError(f"{operator.name} would mix the scores. Make it a hidden layer's activation.")
    return operator


def _smooth(name: str, arguments: str) -> Operator:
    """Such as gelu, gelu(z), elu(0.5) or lrn(5, 0.0001, 0.75, 1)."""
    properties, defaults = SMOOTH[name]
    given = [] if arguments in ("", "z") else arguments.split(",")
    plain = all(re.fullmatch(r"[\d.]{1,30}(e[+-]?\d\d?|/\d{1,30})?", text, re.ASCII) for text in given)
    if not plain or len(given) not in (0, len(defaults)):
        call = f", or as {name}({', '.join(defaults)}) with numbers that are not negative" if defaults else ""
        raise ExpressiveError(f"write {name} by itself{call}. It cannot be part of an expression.")
    parameters = tuple(map(exact, given or defaults.values()))
    if name == "lrn" and not (isinstance(parameters[0], int) and parameters[0] and parameters[3]):
        raise ExpressiveError("lrn needs a whole size of at least 1, and a bias above 0.")
    written = f"{name}({', '.join(given)})" if given else name
    return Operator(written, Smooth(name, parameters), frozenset(properties.split()))


def default_activation(poolings: list[Operator]) -> Operator:
    """Linear for product pooling, and else ReLU."""
    product = {pooling.has("product") for pooling in poolings if pooling.name != "none"} == {True}
    return ACTIVATIONS["linear" if product else "relu"]


def pooling(value: object) -> Operator:
    """A pooling by name, or as an expression in `a` and `b`."""
    return _operator(value, "pooling", POOLINGS, ("a", "b"))


def _operator(value: object, what: str, named: dict[str, Operator], variables: tuple[str, ...]) -> Operator:
    word = _SPELLINGS.get(keyword(value), keyword(value))
    if word in named:
        return named[word]
    if re.fullmatch(_INEXACT, word):
        raise ExpressiveError(
            f"{quoted(value)} has irrational values, so its ranks cannot be computed exactly. "
            "Give a polynomial or piecewise-linear expression."
        )
    if not isinstance(value, str) or re.fullmatch(r"|[a-z]{2}[a-z\d-]*", word):
        example = "max(z, z/10)" if what == "activation" else "min(a, b)"
        names = [*named, *(SMOOTH if what == "activation" else ())]
        raise unknown(what, value, [*names, f"or an expression such as {example}"])
    return _custom(" ".join(value.lower().split()), variables)


@lru_cache(maxsize=256)
def _custom(text: str, variables: tuple[str, ...]) -> Operator:
    term = parse(text, variables)
    from expressive.inputs.laws import derive

    return Operator(text, term, derive(term, len(variables)))
