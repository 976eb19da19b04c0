"""Results, statements and evidence as JSON, led by their type annotations."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from fractions import Fraction
from functools import cache
from typing import Any, get_args, get_type_hints

import numpy as np

from expressive.checker.described import Described
from expressive.checker.exact import Count, digits, written
from expressive.checker.proof import Facts
from expressive.checker.sizes.terms import Term
from expressive.search.closed_form import sympy_text

TAGS = ("rule", "kind")


@cache
def public_fields(cls: type) -> dict[str, Any]:
    """The annotation of each field that JSON shows. A field with `repr=False` is left out."""
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in fields(cls) if field.repr}


@cache
def _is_count(hint: Any) -> bool:
    return hint == Count or any(_is_count(part) for part in get_args(hint) if not isinstance(part, list))


def encode(value: Any, counts: bool = False) -> Any:
    """Plain JSON data. Integers under a `Count` annotation, and any past 2**53, become decimal strings."""
    if value is None or isinstance(value, str | bool | float):
        return value
    if isinstance(value, int | Fraction):
        return digits(value) if counts else written(value)
    if isinstance(value, Described):
        return value.describe()
    if isinstance(value, Facts):
        return {"network": value.graph.net.describe(), "evidence": encode(value.evidence)}
    if hasattr(value, "LEGACY"):
        return value.data
    if type(value).__module__.startswith("sympy."):
        return str(value)
    if isinstance(value, Term):
        return sympy_text(value)
    if isinstance(value, np.ndarray | np.generic):
        is_plain = (
            value.dtype.kind == "i" and not counts and bool(np.all(np.abs(value.astype(float)) < 2**53))
        )
        return value.tolist() if is_plain else encode(value.tolist(), counts)
    if is_dataclass(value):
        cls: Any = type(value)
        tags = {tag: getattr(cls, tag) for tag in TAGS if isinstance(getattr(cls, tag, None), str)}
        shown = {
            name: encode(getattr(value, name), _is_count(hint)) for name, hint in public_fields(cls).items()
        }
        if hasattr(value, "closed_form"):
            form = value.closed_form
            shown |= {
                "formula": encode(form and form.value),
                "conditions": encode(form.conditions if form else ()),
            }
        return tags | shown
    if isinstance(value, Mapping):
        return {str(encode(key)): encode(entry, counts) for key, entry in value.items()}
    return [encode(entry, counts) for entry in value]
