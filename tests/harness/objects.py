"""The one short way to write each object that tests need."""

import json

from kubegraft.policy.models import API_VERSION

IMAGE = "nginx:1.27"
ABAC_HEADER = {"apiVersion": "abac.authorization.kubernetes.io/v1beta1", "kind": "Policy"}
OPEN_SCHEMA = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def manifest(api_version, kind, name="web", *, spec=None, **metadata):
    head = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **metadata}}
    return head if spec is None else head | {"spec": spec}


def pod(name="web", *, image=IMAGE, spec=None, **metadata):
    """With one container, `web`, unless `spec` has others."""
    spec = {"containers": [{"name": "web", "image": image}]} | (spec or {})
    return manifest("v1", "Pod", name, spec=spec, **metadata)


def deployment(name="web", *, image=IMAGE, pod_spec=None, spec=None, **metadata):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(image=image, spec=pod_spec)["spec"]}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template} | (spec or {})
    return manifest("apps/v1", "Deployment", name, spec=spec, **metadata)


def crd(group, kind, spec_fields=None, *, scope="Namespaced", **version):
    """Without the schemas of its `spec`'s fields, it takes anything. `version` adds to its one version."""
    plural, root = f"{kind.lower()}s", OPEN_SCHEMA
    if spec_fields is not None:
        root = {"type": "object", "properties": {"spec": {"type": "object", "properties": spec_fields}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": root}} | version
    spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [version]}
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec)


def policy(name, match="Pod", kind="PatchPolicy", **spec):
    """`match` may be just a kind."""
    match = {"kinds": [match]} if isinstance(match, str) else match
    return manifest(API_VERSION, kind, name, spec={"match": match, **spec})


def policy_yaml(name, spec, kind="PatchPolicy"):
    """`spec` is YAML on one line, without its braces."""
    return f"apiVersion: {API_VERSION}\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {{{spec}}}\n"


def abac_line(**spec):
    return json.dumps(ABAC_HEADER | {"spec": spec}) + "\n"
