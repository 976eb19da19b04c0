"""Numbers, lists and descriptions in a sentence. Nothing is left out without saying so."""

from collections.abc import Iterable
from decimal import Decimal
from hashlib import sha256
from itertools import groupby
from typing import Any

from .formulas import Formula
from .reader import Number, require

OPERATOR_KEYS = {"activation": "z", "output_activation": "z", "pooling": "ab"}
KEYWORDS = {
    *("conv", "rnn", "attention", "gnn", "grid", "real", "square", "mirror", "dilated", "recurrent"),
    *("same", "full", "global", "none", "input", "sum", "product", "max", "concat"),
}
LONGEST_LIST = 400  # In characters.


def spell(value: Number) -> str:
    """A number in full or, past 30 digits, its first digits and how many it has."""
    if value.denominator > 1:
        return f"{spell(value.numerator)}/{spell(value.denominator)}"
    text = str(Decimal(int(value)))
    return text if len(text) <= 30 else f"{text[:4]}... ({len(text.lstrip('-'))} digits)"


def between(lower: int, upper: int) -> str:
    return spell(lower) if lower == upper else f"between {spell(lower)} and {spell(upper)}"


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


def whole_or_named(text: str, size: str) -> str:
    """A long list of indices is not cut, since its start may mislead. It is named by a digest instead."""
    return text if len(text) <= LONGEST_LIST else f"listed in the certificate ({size}, digest {digest(text)})"


def describe_rows(rows: Iterable[int]) -> str:
    """Evenly spaced patches are written as 0, 2, ..., 62."""
    patches, runs, start = sorted(rows), [], 0
    while start < len(patches):
        stop = start + 2
        while (
            stop < len(patches) and patches[stop] - patches[stop - 1] == patches[start + 1] - patches[start]
        ):
            stop += 1
        is_run = stop - start > 4
        runs.append(
            f"{patches[start]}, {patches[start + 1]}, ..., {patches[stop - 1]}"
            if is_run
            else str(patches[start])
        )
        start = stop if is_run else start + 1
    return whole_or_named(f"[{', '.join(runs)}]", f"{len(patches)} of them")


def describe_keys(keys: dict[str, Any]) -> str:
    """Every key with its value. Even a key that no layer reads is printed, so none may hold free text."""
    return ", ".join(f"{key} {_value(key, value)}" for key, value in keys.items())


def _value(key: str, value: Any) -> str:
    if isinstance(value, dict):
        require(key == "layer", "only a layer is a table")
        return f"({describe_keys(value)})"
    if isinstance(value, list):
        runs = [(text, len(list(run))) for text, run in groupby(_value(key, entry) for entry in value)]
        listed = ", ".join(f"{text} ({n} times)" if n > 4 else ", ".join([text] * n) for text, n in runs)
        is_wiring = key in ("take", "edges")
        return whole_or_named(f"[{listed}]", f"{len(value)} entries") if is_wiring else f"[{listed}]"
    if isinstance(value, str) and key in OPERATOR_KEYS:
        return Formula(value, OPERATOR_KEYS[key]).words
    is_plain = value is None or isinstance(value, int) or value in KEYWORDS
    require(is_plain, "a setting is neither a number nor a keyword")
    return str(value)
