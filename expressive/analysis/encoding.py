"""Results, statements and evidence as JSON, led by their type annotations."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from fractions import Fraction
from functools import cache
from typing import get_args, get_type_hints

import numpy as np

from expressive.checker.exact import Count, Described, Json, digits, written
from expressive.checker.proof import Facts
from expressive.checker.sizes.terms import Term
from expressive.search.closed_form import sympy_text

TAGS = ("rule", "kind")


@cache
def _shown_fields(cls: type) -> dict[str, bool]:
    """Whether each field that JSON shows holds counts. A field with `repr=False` is left out."""
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: _holds_counts(hints[field.name]) for field in fields(cls) if field.repr}


def _holds_counts(hint: object) -> bool:
    return hint == Count or any(map(_holds_counts, get_args(hint)))


def encode(value: object, counts: bool = False) -> Json:
    """Plain JSON data. Integers under a `Count` annotation, and any past 2**53, become decimal strings."""
    if value is None or isinstance(value, str | bool | float):
        return value
    if isinstance(value, int | Fraction):
        return digits(value) if counts else written(value)
    if isinstance(value, Described):
        return value.describe()
    if isinstance(value, Facts):
        return {"network": value.graph.net.describe(), "evidence": encode(value.evidence)}
    if type(value).__module__.startswith("sympy."):
        return str(value)
    if isinstance(value, Term):
        return sympy_text(value)
    if isinstance(value, np.ndarray | np.generic):
        listed: Json = value.tolist()
        are_short_integers = value.dtype.kind == "i" and np.all(np.abs(value.astype(float)) < 2**53)
        return listed if are_short_integers and not counts else encode(listed, counts)
    if is_dataclass(value):
        return encode_fields(value)
    if isinstance(value, Mapping):
        return {str(encode(key)): encode(entry, counts) for key, entry in value.items()}
    assert isinstance(value, Iterable), f"{type(value).__name__} has no JSON form"
    return [encode(entry, counts) for entry in value]


def encode_fields(value: object) -> dict[str, Json]:
    """A dataclass: first its `rule` or its `kind`, then its fields, and then any closed form that it has."""
    cls: type = type(value)
    data: dict[str, Json] = {tag: name for tag in TAGS if isinstance(name := getattr(cls, tag, None), str)}
    data |= {name: encode(getattr(value, name), counts) for name, counts in _shown_fields(cls).items()}
    if hasattr(value, "closed_form"):
        form = value.closed_form
        data["formula"] = encode(form.value if form else None)
        data["conditions"] = encode(form.conditions if form else ())
    return data
