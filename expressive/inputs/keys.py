"""A network's keys as people write them, turned into the plain values that a description takes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict

import numpy as np

from expressive.checker.description.architectures.layer_list.tables import TABLE_KEYS
from expressive.checker.description.forms import (
    AxisSizes,
    Choice,
    Form,
    FreeText,
    ListOf,
    OperatorText,
    Switch,
    Whole,
)
from expressive.checker.description.keys import EACH_LAYER, KEYS, MAX_CHANNELS, read_keys
from expressive.checker.description.trees import tree_tokens
from expressive.checker.operators.operator import activation as plain_activation
from expressive.errors import ExpressiveError, at, unknown
from expressive.inputs import operators
from expressive.inputs.files import File
from expressive.inputs.values import Symbolic, extents, keyword, listed, switch, whole

Sides = int | str | Sequence[int]  # One number for every axis, or one for each: 8, "32x32" or (32, 32).
Operation = str | Symbolic  # A name, or an expression.


class Keys(TypedDict, total=False):
    """The keys of a network, for editors. `help(Network)` says what each means.

    A key of the hidden layers takes one value for all of them, or a list with one for each.
    """

    name: str
    kind: str
    cell: str
    patches: Sides
    templates: int | str
    inputs: str
    layers: int | str
    shared: bool
    weight_bits: int | str
    tree: Sequence[object]
    trees: Sequence[object]
    geometry: str
    outputs: int | str
    output_bias: bool
    output_activation: Operation
    heads: int
    positions: bool
    causal: bool
    embedding: int
    edges: Iterable[object] | File
    channels: int | str | Sequence[int]
    pooling: Operation | Sequence[Operation]
    activation: Operation | Sequence[Operation]
    window: Sides | Sequence[Sides]
    kernel: Sides | Sequence[Sides]
    stride: Sides | Sequence[Sides]
    padding: Sides | Sequence[Sides]
    dilation: Sides | Sequence[Sides]
    groups: int | Sequence[int]
    bias: bool | Sequence[bool]
    pool_stride: Sides | Sequence[Sides]
    pool_padding: Sides | Sequence[Sides]
    short_windows: bool | Sequence[bool]
    count_padding: bool | Sequence[bool]
    layer: Sequence[Mapping[str, object]]


def normalize_keys(keys: Mapping[str, object], known: Iterable[str] = KEYS) -> dict[str, object]:
    """The keys that have a value, under their plain spelling."""
    plain: dict[str, object] = {}
    for key, value in keys.items():
        word = key if key in known else keyword(key).replace("-", "_")
        if word not in known:
            raise unknown("key", key, known)
        if word in plain:
            raise ExpressiveError(f"the key {word!r} is given twice. Keep one.")
        if value is not None:
            plain[word] = value
    return plain


def read_loose_keys(keys: Mapping[str, object]) -> dict[str, object]:
    """Some keys, read as a description would read them, though they need not make a network."""
    return read_keys({name: plain_key(name, value) for name, value in keys.items() if name != "edges"})


def plain_key(name: str, value: object) -> object:
    """One key's value. Whatever is still wrong with it, the description will name."""
    with at(name):
        if name in _STRUCTURES:
            return _STRUCTURES[name](value)
        entries = listed(value) if name in EACH_LAYER else None
        if entries is None:
            return plain_value(KEYS[name].form, value)
        return [plain_value(KEYS[name].form, entry) for entry in entries]


def plain_value(form: Form, value: object) -> object:
    match form:
        case Whole(least, most):
            return whole(value, least, most or MAX_CHANNELS)
        case Switch():
            return switch(value)
        case Choice():
            return keyword(value) if keyword(value) in form.words else value
        case AxisSizes():
            return _size(form, value)
        case OperatorText(operator):
            return (operators.activation if operator is plain_activation else operators.pooling)(value).name
        case ListOf(entry) if isinstance(value, list | tuple):
            return [plain_value(entry, each) for each in value]
        case ListOf(FreeText()):  # A layer's name may hold a comma, so it is not split.
            return [value]
        case ListOf(entry):
            entries = listed(value)
            return [plain_value(entry, each) for each in ([value] if entries is None else entries)]
    return value


def _size(form: AxisSizes, value: object) -> int | str:
    word = keyword(value)
    if word in form.words:
        return word
    if word == "valid" and "same" in form.words:
        return 0
    if form.words and word.isalpha():
        words = [*form.words, "valid"] if "same" in form.words else form.words
        raise unknown("size", value, [*words, "or a number"])
    sizes = extents(value, form.least, form.most)
    return sizes[0] if len(sizes) == 1 else "x".join(map(str, sizes))


def _tree(value: object) -> object:
    """Nested lists of integers are left as they are. Anything else is written as their text."""
    tree = value.tolist() if isinstance(value, np.ndarray) else value
    tokens = list(tree_tokens(tree))
    is_plain = all(type(token) is int or _is_bracket(token) for token in tokens)
    return tree if is_plain else " ".join(map(_tree_text, tokens))


def _tree_text(token: object) -> str:
    if isinstance(token, np.ndarray) and token.ndim:
        return " ".join(map(_tree_text, tree_tokens(token.tolist())))
    return str(token if _is_bracket(token) else whole(token, -(2**62), 2**62))


def _is_bracket(token: object) -> bool:
    return isinstance(token, str) and token in ("[", "]")


def _trees(value: object) -> object:
    trees = _from_json(value)
    return [_tree(tree) for tree in trees] if isinstance(trees, list | tuple) else value


def _tables(value: object) -> object:
    tables = _from_json(value)
    if not isinstance(tables, list | tuple) or not all(isinstance(table, Mapping) for table in tables):
        return value
    return [_table(index, table) for index, table in enumerate(tables)]


def _table(index: int, table: Mapping[str, object]) -> dict[str, object]:
    with at(f"table {index}"):
        plain = normalize_keys(table, TABLE_KEYS)
        for name, value in plain.items():
            with at(name):
                plain[name] = plain_value(TABLE_KEYS[name], value)
    return plain


def _from_json(value: object) -> object:
    """A flag gives a list as JSON text."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


_STRUCTURES = {
    "kind": lambda value: keyword(value) or value,
    "tree": _tree,
    "trees": _trees,
    "layer": _tables,
}
