"""Writes the bundled schemas and discovery data, from a real API server with every API turned on."""

import json
from pathlib import Path

from tests.harness.control_plane import ControlPlane

DATA = Path(__file__).parents[1] / "webhook" / "kubegraft" / "patch" / "data"
EVERY_API = ("--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true")

_KEYWORDS = (
    "type",
    "format",
    "default",
    "enum",
    "required",
    "x-kubernetes-list-type",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-patch-strategy",
    "x-kubernetes-patch-merge-key",
)
_RESOURCE_FIELDS = ("name", "singularName", "shortNames", "kind", "namespaced", "verbs")


def read_tables(plane):
    def get(path):
        response = plane.api("GET", path)
        response.raise_for_status()
        return response.json()

    groups = sorted(get("/apis")["groups"], key=lambda group: group["name"])
    paths = ["/api/v1"] + [
        f"/apis/{entry['groupVersion']}" for group in groups for entry in group["versions"]
    ]
    definitions, discovery = {}, {}
    for path in paths:
        definitions |= get(f"/openapi/v3{path}")["components"]["schemas"]
        discovery[path] = _compact_resource_list(get(path))
    return {
        "definitions": {name: compact_schema(definitions[name]) for name in sorted(definitions)},
        "kinds": dict(sorted(_kinds(definitions))),
        "discovery": discovery,
    }


def render(table):
    return "".join(
        f"{key}\t{json.dumps(value, sort_keys=True, separators=(',', ':'))}\n" for key, value in table.items()
    )


def compact_schema(node):
    compact = {keyword: node[keyword] for keyword in _KEYWORDS if keyword in node}
    if reference := node.get("allOf", [node])[0].get("$ref"):
        compact["$ref"] = reference.rpartition("/")[2]
    if "properties" in node:
        compact["properties"] = {name: compact_schema(child) for name, child in node["properties"].items()}
    for keyword in ("items", "additionalProperties"):
        if keyword in node:
            compact[keyword] = compact_schema(node[keyword])
    return compact


def _compact_resource_list(resource_list):
    resources = sorted(resource_list["resources"], key=lambda resource: resource["name"])
    return {
        "groupVersion": resource_list["groupVersion"],
        "resources": [
            {key: entry[key] for key in _RESOURCE_FIELDS if entry.get(key) not in (None, "")}
            for entry in resources
        ],
    }


def _kinds(definitions):
    for name, definition in definitions.items():
        kinds = definition.get("x-kubernetes-group-version-kind", [])
        # DeleteOptions and WatchEvent are listed under every group, and are not objects.
        if len(kinds) == 1:
            group, version, kind = (kinds[0][part] for part in ("group", "version", "kind"))
            yield f"{group}/{version} {kind}".removeprefix("/"), name


def main():
    with ControlPlane(*EVERY_API) as plane:
        tables = read_tables(plane)
    for name, table in tables.items():
        (DATA / f"{name}.tsv").write_text(render(table))


if __name__ == "__main__":
    main()
