"""The certificate's JSON Schema, made from the types that the checker's reader follows.

`python -m expressive.analysis.schema` prints it. It fixes shapes only: the checker decides validity.
"""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from inspect import cleandoc
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

from expressive.checker.certificate import FORMAT, VERSION
from expressive.checker.description.description import Description
from expressive.checker.description.keys import KEYS
from expressive.checker.exact import Count, Json, Number
from expressive.checker.graph.weights import Numbers, Weights
from expressive.checker.proof import Facts, Statement
from expressive.checker.rules.table import RULES
from expressive.checker.statements.table import STATEMENTS
from expressive.checker.wiring.nodes import Indices

Schema = dict[str, Json]


def _named(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _list_of(entry: Json) -> Schema:
    return {"type": "array", "items": entry}


def _tuple_of(*entries: Json) -> Schema:
    return {"type": "array", "prefixItems": entries, "minItems": len(entries), "maxItems": len(entries)}


def _object_of(properties: Mapping[str, Json], optional: tuple[str, ...] = ()) -> Schema:
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


_PLAIN: dict[object, Schema] = {
    int: {"type": "integer"},
    bool: {"type": "boolean"},
    str: {"type": "string"},
    NoneType: {"type": "null"},
    Count: {"type": "string", "pattern": "^[0-9]+$"},
    Number: _named("Number"),
    Indices: {"type": "array"},
    Numbers: {"type": "array"},
    Description: _named("Network"),
    Weights: _named("Weights"),
    Facts: _named("Facts"),
    Statement: _named("Statement"),
}
_INDEX: Schema = {"type": ["integer", "null"]}
_FACTS = {"network": _named("Network"), "evidence": _list_of(_named("Evidence"))}
_BY_HAND: dict[str, Json] = {
    "Number": {"type": ["integer", "string"], "pattern": "^-?[0-9]+(/[1-9][0-9]*)?$"},
    "Network": {
        "type": "object",
        "propertyNames": {"enum": list(KEYS)},
        "required": ["patches", "templates"],
    },
    "Matrix": {
        "anyOf": [
            _list_of(_list_of(_named("Number"))),
            _object_of(
                {"fill": _named("Number"), "set": _list_of(_tuple_of(_INDEX, _INDEX, _named("Number")))}
            ),
        ]
    },
    "Repeated": _object_of({"repeat": {"type": "integer"}, "matrix": _named("Matrix")}),
    "Weights": _object_of(
        {
            "layers": _list_of(_list_of({"anyOf": [_named("Matrix"), _named("Repeated")]})),
            "output": {"anyOf": [_list_of(_named("Number")), _named("Matrix")]},
            "F": _named("Matrix"),
        },
        optional=("F",),
    ),
    "Facts": _object_of(_FACTS),
}


def certificate_schema() -> Schema:
    definitions = dict(_BY_HAND)
    definitions["Evidence"] = {"anyOf": [_schema(rule, definitions) for rule in RULES.values()]}
    definitions["Statement"] = {"anyOf": [_schema(kind, definitions) for kind in STATEMENTS.values()]}
    header: dict[str, Json] = {"format": {"const": FORMAT}, "version": {"const": VERSION}}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "description": f"A certificate of expressive, version {VERSION}.",
        **_object_of({**header, **_FACTS, "statement": _named("Statement")}),
        "$defs": definitions,
    }


def _schema(hint: object, definitions: dict[str, Json]) -> Schema:
    """The schema of a type. Each dataclass that it uses is added to the definitions."""
    if hint in _PLAIN:
        return _PLAIN[hint]
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin in (Union, UnionType):
        return {"anyOf": [_schema(choice, definitions) for choice in arguments]}
    if origin is tuple and arguments[-1] is Ellipsis:
        return _list_of(_schema(arguments[0], definitions))
    if origin is tuple:
        return _tuple_of(*(_schema(entry, definitions) for entry in arguments))
    assert isinstance(hint, type)
    hints = get_type_hints(hint, include_extras=True)
    if not is_dataclass(hint):  # A named tuple is written as a list.
        return _tuple_of(*(_schema(entry, definitions) for entry in hints.values()))
    if hint.__name__ not in definitions:
        definitions[hint.__name__] = None  # A type may hold itself.
        properties: Schema = {
            tag: {"const": vars(hint)[tag]} for tag in ("rule", "kind") if tag in vars(hint)
        }
        properties |= {field.name: _schema(hints[field.name], definitions) for field in fields(hint)}
        described = " ".join(cleandoc(hint.__doc__ or "").split())
        definitions[hint.__name__] = {"description": described, **_object_of(properties)}
    return _named(hint.__name__)


if __name__ == "__main__":
    print(json.dumps(certificate_schema(), indent=1))
