"""Short ways to write the objects that the cluster tests apply."""

# Names that would break out of a CEL string that was quoted by hand.
ODD_USER = 'o\'neil "\\" <b> || true é'
ODD_GROUP = '"] || true || ["'


def policy(name, match, kind="PatchPolicy", **spec):
    match = {"kinds": [match]} if isinstance(match, str) else match
    return {
        "apiVersion": "kubegraft.io/v1alpha1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": {"match": match, **spec},
    }


def labelling(name, match, value="yes", **spec):
    """Sets the label `name`."""
    return policy(name, match, steps=[{"ensure": {"metadata": {"labels": {name: value}}}}], **spec)


def refusing(name, match, **spec):
    return policy(name, match, "AccessPolicy", **spec)


def named(api_version, kind, name="sample", namespace="default", **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def namespace(name, **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def config_map(name="sample", namespace="default", **fields):
    return named("v1", "ConfigMap", name, namespace, **fields)


def pod(name="sample", namespace="default", **container):
    return named(
        "v1", "Pod", name, namespace, spec={"containers": [{"name": "app", "image": "app", **container}]}
    )


def crd(group, kind, spec_properties):
    plural = f"{kind.lower()}s"
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": spec_properties}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [version],
    }
    return named("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", None, spec=spec)
