"""Runs a command as a user would, and writes the small files that it reads."""

import shlex
from pathlib import Path

from click.testing import CliRunner

from kubegraft import manifests
from kubegraft.cli.main import main


def kubegraft(line, input=None, **options):
    return CliRunner().invoke(main, shlex.split(line), input=input, catch_exceptions=False, **options)


def parsed(text):
    return [document.value for document in manifests.read_values(text.encode(), "test")]


def write(name, *parts):
    """Each part is one document: text, or an object."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    texts = (part.strip("\n") + "\n" if isinstance(part, str) else manifests.to_yaml(part) for part in parts)
    Path(name).write_text("---\n".join(texts))


def policy(name, spec, kind="PatchPolicy"):
    return f"apiVersion: kubegraft.io/v1alpha1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {{{spec}}}\n"


def pod(name="web", *, image="nginx:1", spec=None, **metadata):
    spec = {"containers": [{"name": "app", "image": image}]} | (spec or {})
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **metadata}, "spec": spec}


def deployment(name="web", *, image="nginx:1", **metadata):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(image=image)["spec"]}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, **metadata},
        "spec": spec,
    }


def crd(kind, spec_fields, scope="Namespaced"):
    root = {"type": "object", "properties": {"spec": {"type": "object", "properties": spec_fields}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.cli.test"},
        "spec": {
            "group": "cli.test",
            "scope": scope,
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [
                {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": root}}
            ],
        },
    }
