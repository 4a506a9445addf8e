"""Writes the JSON Schema that gives editors completion in policy files. Run it with `make policy-schema`."""

import json
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from kubegraft.policy.registry import KINDS

FILE = Path(__file__).parents[1] / "docs" / "policy.schema.json"


class _ForEditors(GenerateJsonSchema):
    def nullable_schema(self, schema):
        """An optional field is left out, so offering null would only be noise."""
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema):
        return False

    def default_schema(self, schema):
        generated = super().default_schema(schema)
        return {key: value for key, value in generated.items() if (key, value) != ("default", None)}


def text():
    keys = {name: (kind.model, "validation") for name, kind in KINDS.items()}
    references, definitions = models_json_schema(list(keys.values()), schema_generator=_ForEditors)
    schema = {
        "$schema": _ForEditors.schema_dialect,
        "title": "kubegraft policy",
        "type": "object",
        "required": ["kind"],
        "properties": {"kind": {"enum": list(KINDS)}},
        # Chosen by kind, so that an editor reports the faults against one model only.
        "allOf": [
            {"if": {"properties": {"kind": {"const": kind}}}, "then": references[key]}
            for kind, key in keys.items()
        ],
    }
    return json.dumps(schema | definitions, indent=2) + "\n"


if __name__ == "__main__":
    FILE.write_text(text())
