"""The certificate's JSON Schema, which Pydantic reads off the types of statements and evidence.

`python -m expressive.analysis.schema` prints it. It fixes shapes only: the checker decides validity.
"""

import json
from dataclasses import fields
from importlib import import_module
from inspect import cleandoc
from pkgutil import walk_packages
from typing import Annotated, Any, NotRequired

import numpy as np
from pydantic import ConfigDict, TypeAdapter, WithJsonSchema
from pydantic.json_schema import GenerateJsonSchema
from typing_extensions import TypedDict

from expressive.analysis.encoding import TAGS
from expressive.analysis.result import FORMAT, Proof, Statement
from expressive.checker import VERSION
from expressive.inputs import weights
from expressive.inputs.keys import KEYS
from expressive.inputs.network import Network
from expressive.search.bounds import Evidence

Schema = dict[str, Any]

_NUMBER = {"type": ["integer", "string"], "pattern": "^-?[0-9]+(/[1-9][0-9]*)?$"}
_NETWORK = {"type": "object", "propertyNames": {"enum": list(KEYS)}, "required": ["patches", "templates"]}
_OPAQUE: dict[type, Schema] = {Network: _NETWORK, np.ndarray: {"type": "array"}}
_Index = Annotated[Any, WithJsonSchema({"type": ["integer", "null"]})]


class CompactMatrix(TypedDict):
    """Full of `fill`, then overwritten by each [out, in, value] in turn. A null index means all."""

    fill: int
    set: list[tuple[_Index, _Index, int]]


class RepeatedMatrix(TypedDict):
    repeat: Annotated[Any, WithJsonSchema({"type": "integer"})]
    matrix: list[list[int]] | CompactMatrix


class WrittenWeights(TypedDict):
    """A weights file, as docs/networks.md describes it."""

    layers: list[list[list[list[int]] | CompactMatrix | RepeatedMatrix]]
    output: list[int] | list[list[int]] | CompactMatrix
    F: NotRequired[list[list[int]] | CompactMatrix]


class AsEncoded(GenerateJsonSchema):
    """Where `encoding.encode` writes a type in another way than Pydantic would."""

    def int_schema(self, schema: Any) -> Schema:
        return dict(_NUMBER)

    fraction_schema = int_schema

    def is_instance_schema(self, schema: Any) -> Schema:
        return dict(_OPAQUE[schema["cls"]])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    def dataclass_schema(self, schema: Any) -> Schema:
        cls = schema["cls"]
        if cls in (Evidence, Statement, weights.Weights):
            return {"title": cls.__name__}  # `certificate_schema` fills these in.
        shown = {field.name for field in fields(cls) if field.repr}
        properties = {
            tag: {"const": getattr(cls, tag)} for tag in TAGS if isinstance(getattr(cls, tag, 0), str)
        }
        properties |= {
            field["name"]: self.generate_inner(field["schema"])
            for field in schema["schema"]["fields"]
            if field["name"] in shown
        }
        described = {"description": " ".join(cleandoc(cls.__doc__).split()), "type": "object"}
        return described | {
            "properties": properties,
            "required": [*properties],
            "additionalProperties": False,
        }


def _subclasses(cls: type) -> list[type]:
    children: list[type] = cls.__subclasses__()
    found = [kind for child in children for kind in (child, *_subclasses(child))]
    return sorted(found, key=lambda kind: (kind.__module__, kind.__name__))


def certificate_schema() -> Schema:
    for package in ("theorems", "analysis", "claims"):
        for module in walk_packages(
            import_module(f"expressive.{package}").__path__, f"expressive.{package}."
        ):
            import_module(module.name)
    choices: dict[type, list[type]] = {
        Evidence: _subclasses(Evidence),
        Statement: _subclasses(Statement),
        weights.Weights: [WrittenWeights],
    }
    types = [Proof, *choices, *(kind for kinds in choices.values() for kind in kinds)]
    every_type: Any = tuple[*types]  # type: ignore[valid-type]
    adapter = TypeAdapter(every_type, config=ConfigDict(arbitrary_types_allowed=True))
    schema = adapter.json_schema(schema_generator=AsEncoded)
    references, definitions = dict(zip(types, schema["prefixItems"])), schema["$defs"]
    for cls, kinds in choices.items():
        definitions[cls.__name__] = {"anyOf": [references[kind] for kind in kinds]}
    proof: Schema = definitions.pop("Proof")
    header = {"format": {"const": FORMAT}, "version": {"const": VERSION}}
    return proof | {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "description": f"A certificate of expressive, version {VERSION}.",
        "properties": header | proof["properties"],
        "required": [*header, *proof["required"]],
        "$defs": definitions,
    }


if __name__ == "__main__":
    print(json.dumps(certificate_schema(), indent=1))
