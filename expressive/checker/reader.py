"""The one reader of evidence and statements. It is derived from their type annotations.

    int                      a JSON integer
    Count                    a decimal string, since it may be too long for a JSON number
    Number                   an integer, or a string such as "-3/7"
    bool, None, Literal      the same in JSON
    Indices, Numbers         nested lists, as an array
    a tuple or NamedTuple    a list
    a dataclass              an object. Where several may stand, its `rule` or its `kind` says which it is
    Description              a network's keys
    Facts                    {"network": ..., "evidence": [...]}, whose rules run as it is read
    Weights                  a weights file, for the network that was named last

The reader fixes only types. A rule checks ranges and sizes, since a search does not come through here.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cache, partial
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from .description.description import Description
from .errors import ExpressiveError, at, quoted, unknown
from .exact import Count, Number, read_number
from .graph.graph import Graph, build
from .graph.weights import Numbers, Weights, read_numbers, read_weights
from .meter import spend
from .proof import Evidence, Facts, Statement, derive
from .wiring.nodes import Indices

MAX_INTEGER = 2**53


@dataclass(frozen=True)
class Context:
    """The rules and statements by name, the network that was named last, and the rules that were met."""

    rules: Mapping[str, type[Evidence]]
    statements: Mapping[str, type[Statement]]
    graph: Graph | None = None
    used: set[str] = field(default_factory=set)


Reader = Callable[[object, Context], object]


def read_facts(data: object, context: Context) -> Facts:
    """Build the network, read its evidence, and run the rules."""
    table = _table(data, ("network", "evidence"))
    with at("network"):
        graph = build(_read_description(table["network"], context))
    with at("evidence"):
        evidence = [_read_evidence(item, replace(context, graph=graph)) for item in _list(table["evidence"])]
    return derive(graph, *evidence)


def read_statement(data: object, context: Context) -> Statement:
    statement = _read_one_of(context.statements, "kind", data, context)
    assert isinstance(statement, Statement)
    return statement


def _read_evidence(data: object, context: Context) -> Evidence:
    evidence = _read_one_of(context.rules, "rule", data, context)
    assert isinstance(evidence, Evidence)
    context.used.add(evidence.rule)
    return evidence


@cache
def reader_for(hint: object) -> Reader:
    """The function that reads JSON data as this type."""
    if hint in _PLAIN_READERS:
        return _PLAIN_READERS[hint]
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return partial(_read_literal, arguments)
    if origin in (Union, UnionType):
        return _union_reader(arguments)
    if origin is tuple and arguments[-1] is Ellipsis:
        return partial(_read_list, reader_for(arguments[0]))
    if origin is tuple:
        return partial(_read_tuple, tuple(map(reader_for, arguments)))
    if isinstance(hint, type) and issubclass(hint, tuple):
        return partial(_read_named_tuple, hint)
    if isinstance(hint, type) and is_dataclass(hint):
        return partial(_read_dataclass, hint)
    raise TypeError(f"evidence cannot have a field of the type {hint}")


@cache
def _field_readers(cls: type) -> dict[str, Reader]:
    hints = get_type_hints(cls, include_extras=True)
    names = [each.name for each in fields(cls)] if is_dataclass(cls) else hints
    return {name: reader_for(hints[name]) for name in names}


def _union_reader(choices: tuple[object, ...]) -> Reader:
    """Dataclasses that have a `kind` are told apart by it. Anything else is the first choice that fits."""
    kinds: dict[str, type] = {}
    readers: list[Reader] = []
    for choice in choices:
        if isinstance(choice, type) and is_dataclass(choice) and isinstance(vars(choice).get("kind"), str):
            kinds[vars(choice)["kind"]] = choice
        elif choice is not NoneType:
            readers.append(reader_for(choice))
    if kinds:
        readers.append(partial(_read_one_of, kinds, "kind"))

    def read(data: object, context: Context) -> object:
        if data is None and NoneType in choices:
            return None
        for reader in readers[:-1]:
            try:
                return reader(data, context)
            except ExpressiveError:
                continue
        return readers[-1](data, context)

    return read


def _read_one_of(classes: Mapping[str, type], tag: str, data: object, context: Context) -> object:
    if not isinstance(data, dict) or not isinstance(data.get(tag), str):
        raise ExpressiveError(f"expected an object with a {tag}, found {quoted(data)}.")
    if data[tag] not in classes:
        raise unknown(tag, data[tag], classes)
    with at(data[tag]):
        return _read_dataclass(classes[data[tag]], {key: data[key] for key in data if key != tag}, context)


def _read_dataclass(cls: type, data: object, context: Context) -> object:
    readers = _field_readers(cls)
    table, values = _table(data, tuple(readers)), {}
    for name, reader in readers.items():
        with at(name):
            values[name] = value = reader(table[name], context)
        if isinstance(value, Facts | Description):  # Any later weights are that network's.
            context = replace(context, graph=value.graph if isinstance(value, Facts) else build(value))
    return cls(**values)


def _read_named_tuple(cls: type, data: object, context: Context) -> object:
    return cls(*_read_tuple(tuple(_field_readers(cls).values()), data, context))


def _read_tuple(readers: tuple[Reader, ...], data: object, context: Context) -> tuple[object, ...]:
    entries = _list(data)
    if len(entries) != len(readers):
        raise ExpressiveError(f"expected a list of {len(readers)} entries, found {quoted(data)}.")
    return tuple([reader(entry, context) for reader, entry in zip(readers, entries)])


def _read_list(reader: Reader, data: object, context: Context) -> tuple[object, ...]:
    return tuple([reader(entry, context) for entry in _list(data)])


def _read_literal(choices: tuple[object, ...], data: object, context: Context) -> object:
    if not any(type(data) is type(choice) and data == choice for choice in choices):
        raise ExpressiveError(f"expected one of {', '.join(map(repr, choices))}, found {quoted(data)}.")
    return data


def _read_integer(data: object, context: Context) -> int:
    if type(data) is not int or abs(data) > MAX_INTEGER:
        raise ExpressiveError(f"expected an integer, found {quoted(data)}.")
    return data


def _read_count(data: object, context: Context) -> int:
    if not (isinstance(data, str) and data.isdigit()):
        raise ExpressiveError(f"expected a decimal string, found {quoted(data)}.")
    return int(read_number(data))


def _read_text(data: object, context: Context) -> str:
    if not isinstance(data, str):
        raise ExpressiveError(f"expected text, found {quoted(data)}.")
    return data


def _read_indices(data: object, context: Context) -> Indices:
    array = np.array(_list(data))
    spend(array.size)
    if array.size and array.dtype != np.int64:
        raise ExpressiveError(f"expected an array of integers, found {quoted(data)}.")
    return array.astype(np.int64, copy=False)


def _read_numbers(data: object, context: Context) -> Numbers:
    array = np.array(_list(data), dtype=object)
    spend(3 * array.size)
    return read_numbers(array.ravel().tolist(), "an entry", read_number, array.shape)


def _read_description(data: object, context: Context) -> Description:
    if not isinstance(data, dict):
        raise ExpressiveError(f"expected a network's keys, found {quoted(data)}.")
    return Description(**data)


def _read_weights(data: object, context: Context) -> Weights:
    assert context.graph is not None, "a network is named before any weights"
    return read_weights(data, context.graph)


def _list(data: object) -> list[object]:
    if not isinstance(data, list):
        raise ExpressiveError(f"expected a list, found {quoted(data)}.")
    return data


def _table(data: object, names: tuple[str, ...]) -> dict[str, object]:
    if not isinstance(data, dict) or data.keys() != set(names):
        raise ExpressiveError(f"expected an object with the fields {', '.join(names)}, found {quoted(data)}.")
    return data


_PLAIN_READERS: dict[object, Reader] = {
    int: _read_integer,
    Count: _read_count,
    Number: lambda data, context: read_number(data),
    bool: partial(_read_literal, (True, False)),
    str: _read_text,
    Indices: _read_indices,
    Numbers: _read_numbers,
    Description: _read_description,
    Weights: _read_weights,
    Facts: read_facts,
    Statement: read_statement,
}
