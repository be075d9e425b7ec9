"""Generates `wavetank/records.py`, the reports' classes, from their JSON schema."""

import json
import keyword
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

PROJECT_DIRECTORY = Path(__file__).resolve().parent.parent
SCALAR_TYPES = {
    "boolean": "bool",
    "integer": "int",
    "null": "None",
    "number": "float",
    "string": "str",
}
HEADER = '''"""The objects in wavetank's reports. Generated from docs/report.schema.json."""

from __future__ import annotations

from typing import Any

from ._record import Record
'''


class Generator:
    def __init__(self, definitions: dict[str, Schema]) -> None:
        self.definitions = definitions

    def resolve_reference(self, schema: Schema) -> tuple[str, Schema]:
        name = schema["$ref"].rpartition("/")[2]
        return name, self.definitions[name]

    def list_fields(self, schema: Schema) -> dict[str, list[str]]:
        """Maps each property to its types. A union's are optional unless every variant has them."""
        fields = self.list_fields(self.resolve_reference(schema)[1]) if "$ref" in schema else {}
        for name, value in schema.get("properties", {}).items():
            fields[name] = self.list_types(value)
            # `Record` returns an empty list for an absent array.
            if name not in schema.get("required", []) and value.get("type") != "array":
                fields[name].append("None")
        variants = [self.list_fields(variant) for variant in list_variants(schema)]
        for name in dict.fromkeys(name for variant in variants for name in variant):
            fields[name] = [item for variant in variants for item in variant.get(name, ["None"])]
        return fields

    def list_types(self, schema: Schema | bool) -> list[str]:
        if isinstance(schema, bool):
            return ["Any"]
        if "$ref" in schema:
            name, definition = self.resolve_reference(schema)
            is_record = bool(self.list_fields(definition))
            return [format_class_name(name)] if is_record else self.list_types(definition)
        if variants := list_variants(schema):
            return [item for variant in variants for item in self.list_types(variant)]
        if "const" in schema:
            return [type(schema["const"]).__name__]
        kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        return [self.format_type(kind, schema) for kind in kinds]

    def format_type(self, kind: str, schema: Schema) -> str:
        if kind == "array":
            return f"list[{format_union(self.list_types(schema.get('items', True)))}]"
        if kind == "object":
            value_types = self.list_types(schema.get("additionalProperties", True))
            return f"dict[str, {format_union(value_types)}]"
        return SCALAR_TYPES[kind]

    def generate_module(self) -> str:
        lines = [HEADER]
        for name, schema in self.definitions.items():
            if not (fields := self.list_fields(schema)):
                continue
            lines.append(f"\nclass {format_class_name(name)}(Record):")
            if "description" in schema:
                lines.append(f"    {schema['description']!r}\n")
            for field, types in fields.items():
                if not keyword.iskeyword(field):
                    lines.append(f"    {field}: {format_union(types)}")
                    if (
                        description := schema.get("properties", {})
                        .get(field, {})
                        .get("description")
                    ):
                        lines.append(f"    {description!r}")
            lines.append("")
        return "\n".join(lines)


def list_variants(schema: Schema) -> list[Schema]:
    return [*schema.get("anyOf", []), *schema.get("oneOf", [])]


def format_class_name(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def format_union(types: list[str]) -> str:
    return " | ".join(sorted(dict.fromkeys(types), key=lambda name: name == "None"))


def write_records() -> None:
    schema = json.loads((PROJECT_DIRECTORY.parent / "docs/report.schema.json").read_bytes())
    source = Generator(schema["$defs"]).generate_module()
    (PROJECT_DIRECTORY / "wavetank/records.py").write_text(source, encoding="utf-8")


if __name__ == "__main__":
    write_records()
