"""Short ways to write the objects that the cluster tests apply."""

from tests.harness.objects import manifest, policy

# Names that would break out of a CEL string that was quoted by hand.
ODD_USER = 'o\'neil "\\" <b> || true é'
ODD_GROUP = '"] || true || ["'


def labelling(name, match, value="yes", **spec):
    """Sets the label `name`."""
    return policy(name, match, steps=[{"ensure": {"metadata": {"labels": {name: value}}}}], **spec)


def refusing(name, match, **spec):
    return policy(name, match, "AccessPolicy", **spec)


def named(api_version, kind, name="sample", namespace="default", **fields):
    return manifest(api_version, kind, name, **({"namespace": namespace} if namespace else {})) | fields


def namespace(name, **labels):
    return manifest("v1", "Namespace", name, labels=labels)


def config_map(name="sample", namespace="default", **fields):
    return named("v1", "ConfigMap", name, namespace, **fields)


def pod(name="sample", namespace="default", **container):
    return named(
        "v1", "Pod", name, namespace, spec={"containers": [{"name": "app", "image": "app", **container}]}
    )
