"""Writes the chart's CRDs, and the lists that its templates share with the server.

Run it with `make crds`.

The CRDs describe and do not judge. They require nothing and prune nothing, nulls included, so that a mistake
reaches kubegraft, whose message names the remedy.
"""

import json
from pathlib import Path

from kubegraft import manifests
from kubegraft.authz.authorizer import ADMIN_GROUPS, EXEMPT_GROUPS, EXEMPT_USERS
from kubegraft.kube.identities import CONTROL_PLANE_PREFIX
from kubegraft.policy.models import API_VERSION, GROUP
from kubegraft.policy.registry import KINDS
from scripts import model_schemas

FOLDER = Path(__file__).parents[1] / "charts" / "kubegraft" / "crds"
LISTS = FOLDER.parent / "templates" / "_generated.tpl"

_HEADER = "# Made by `make crds`. Do not edit.\n"
_KEEP_UNKNOWN = {"x-kubernetes-preserve-unknown-fields": True}
# Stored, so that `kubectl get` can show them.
_DEFAULTED = ("mode", "priority")

_CONDITION = {
    "type": "object",
    "required": ["type", "status"],
    "properties": {
        "type": {"type": "string", "description": "Ready, or Stalled for a policy that does not load."},
        "status": {"type": "string", "description": "True or False."},
        "reason": {
            "type": "string",
            "description": "InForce, Pending, Invalid, LookupFailed, Unreachable or NotRegistered.",
        },
        "message": {"type": "string", "description": "What is wrong, if anything."},
        "observedGeneration": {"type": "integer", "description": "The generation that this is about."},
        "lastTransitionTime": {
            "type": "string",
            "format": "date-time",
            "description": "When status changed.",
        },
    },
}
_STATUS = {
    "type": "object",
    "description": "Written by kubegraft.",
    # Helm 4 and Flux take an object with no status to be ready.
    "default": {"conditions": [{"type": "Ready", "status": "False", "reason": "Pending"}]},
    "properties": {
        "observedGeneration": {
            "type": "integer",
            "description": "The latest generation that came into force.",
        },
        "lastGoodSpec": {
            "type": "string",
            "description": "That spec as JSON. It stays in force while a later one does not load.",
        },
        "conditions": {
            "type": "array",
            "description": "Ready means that every replica enforces this spec, and is being called.",
            "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": ["type"],
            "items": _CONDITION,
        },
    },
}


def files():
    return {f"{kind.plural}.yaml": _HEADER + manifests.to_yaml(_crd(name)) for name, kind in KINDS.items()}


def lists():
    """Named templates, each of which gives a JSON list."""
    plurals = [kind.plural for kind in KINDS.values()]
    named = {
        "controlPlaneUsers": sorted(EXEMPT_USERS),
        "controlPlaneGroups": sorted(EXEMPT_GROUPS - ADMIN_GROUPS),
        "controlPlanePrefixes": [CONTROL_PLANE_PREFIX],
        "policyKinds": list(KINDS),
        "adminGroups": sorted(ADMIN_GROUPS),
        "policyResources": plurals,
        "policyStatuses": [f"{plural}/status" for plural in plurals],
    }
    return "{{/* Made by `make crds`. Do not edit. */}}\n" + "".join(
        '{{- define "kubegraft.' + name + '" }}' + json.dumps(items) + "{{ end }}\n"
        for name, items in named.items()
    )


def _crd(kind):
    definitions = model_schemas.definitions()
    schema = definitions[KINDS[kind].code().model.__name__]
    spec = _structural(schema["properties"]["spec"], definitions)
    fields = _resolved(schema["properties"]["spec"], definitions)["properties"]
    defaulted = [name for name in _DEFAULTED if name in fields]
    for name in defaulted:
        spec["properties"][name]["default"] = fields[name]["default"]
    ready = '.status.conditions[?(@.type=="Ready")]'
    columns = [
        *(
            {"name": name.title(), "type": spec["properties"][name]["type"], "jsonPath": f".spec.{name}"}
            for name in defaulted
        ),
        {"name": "Expires", "type": "string", "jsonPath": ".spec.expires"}
        if "expires" in spec["properties"]
        else {"name": "Kinds", "type": "string", "jsonPath": ".spec.match.kinds"},
        {"name": "Ready", "type": "string", "jsonPath": f"{ready}.status"},
        {"name": "Reason", "type": "string", "jsonPath": f"{ready}.reason"},
        {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        {"name": "Message", "type": "string", "jsonPath": f"{ready}.message", "priority": 1},
    ]
    root = {
        "type": "object",
        "description": schema["description"],
        "properties": {"spec": spec, "status": _STATUS},
    }
    version = {
        "name": API_VERSION.partition("/")[2],
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": columns,
        "schema": {"openAPIV3Schema": root},
    }
    names = {
        "kind": kind,
        "plural": KINDS[kind].plural,
        "singular": kind.lower(),
        "shortNames": [KINDS[kind].short_name],
        "categories": ["kubegraft"],
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.{GROUP}"},
        "spec": {"group": GROUP, "scope": "Cluster", "names": names, "versions": [version]},
    }


def _resolved(node, definitions):
    return definitions[node["$ref"].rpartition("/")[2]] | node if "$ref" in node else node


def _structural(node, definitions):
    """One node of a JSON Schema, in the form that a CRD takes."""
    node = _resolved(node, definitions)
    described = " ".join(node.get("description", "").split())
    if "enum" in node:
        described = f"{described} One of {', '.join(node['enum'])}.".strip()
    result = {"nullable": True} | ({"description": described} if described else {})
    match node.get("type"):
        case "object" if isinstance(values := node.get("additionalProperties"), dict) and "$ref" in values:
            return result | {"type": "object", "additionalProperties": _structural(values, definitions)}
        case "object":
            fields = {
                name: _structural(field, definitions) for name, field in node.get("properties", {}).items()
            }
            return result | {"type": "object"} | _KEEP_UNKNOWN | ({"properties": fields} if fields else {})
        case "array":
            return result | {"type": "array", "items": _structural(node["items"], definitions)}
        case None:
            return result | _KEEP_UNKNOWN
        case scalar:
            return result | {"type": scalar}


if __name__ == "__main__":
    LISTS.write_text(lists())
    for name, text in files().items():
        (FOLDER / name).write_text(text)
