"""Writes the JSON Schema that gives editors completion in policy files. Run it with `make policy-schema`."""

import json
from pathlib import Path

from kubegraft.policy.registry import KINDS
from scripts.model_schemas import definitions

FILE = Path(__file__).parents[1] / "docs" / "policy.schema.json"


def text():
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "kubegraft policy",
        "type": "object",
        "required": ["kind"],
        "properties": {"kind": {"enum": list(KINDS)}},
        # Chosen by kind, so that an editor reports the faults against one model only.
        "allOf": [
            {
                "if": {"properties": {"kind": {"const": name}}},
                "then": {"$ref": f"#/$defs/{kind.code().model.__name__}"},
            }
            for name, kind in KINDS.items()
        ],
    }
    return json.dumps(schema | {"$defs": definitions()}, indent=2) + "\n"


if __name__ == "__main__":
    FILE.write_text(text())
