"""Policies that read a secret value and then succeed, refuse or fail, each on an object of its own name."""

import base64

from tests.cluster.objects import named, pod
from tests.harness.objects import policy

MARKER = "hush-4f9c1e"
ENCODED = base64.b64encode(MARKER.encode()).decode()

_ENV = "containers[0].env[0].value"
_ENV_POINTER = "/spec/containers/0/env/0/value"
_BUG = {"path": "containers[0].env[1].value", "operator": "Gt", "values": [1]}


def secret(name):
    return named("v1", "Secret", name, data={"key": ENCODED})


def secret_pod(name):
    obj = pod(
        name,
        image=f"app:{MARKER}",
        args=[f"--key={MARKER}"],
        env=[{"name": "KEY", "value": MARKER}, {"name": "SIZE", "value": f"bug-in-condition {MARKER}"}],
    )
    obj["metadata"] |= {"labels": {"key": MARKER}, "annotations": {"key": MARKER}}
    return obj


def _copy(path, pattern=None, replacement=""):
    return {"$from": path} | ({"$replace": {"pattern": pattern, "with": replacement}} if pattern else {})


def _annotating(value):
    return {"ensure": {"metadata": {"annotations": {"copy": value}}}}


def _in_container(verb, **fields):
    return {verb: {"spec": {"containers": [{"name": "app", **fields}]}}}


# By name: the kind, what comes of it, and the step.
_STEPS = {
    "from": ("Secret", "patched", _annotating(_copy("object.data.key"))),
    "replace": ("Pod", "patched", _annotating(_copy(_ENV, "(.+)", "$1$1"))),
    "images": ("Pod", "patched", {"images": [{"from": "*", "to": "mirror.example.com"}]}),
    "item-key": ("Pod", "patched", _in_container("ensure", env=[{"name": _copy(_ENV), "value": "x"}])),
    "remove": ("Pod", "patched", {"each": "containers[*].env", "remove": True}),
    "wrong-type": ("Pod", None, _annotating("x") | {"where": [_BUG | {"path": _ENV}]}),
    "json-missing": (
        "Secret",
        "failed",
        {"json": [{"op": "replace", "path": "/stringData/a", "value": "eA=="}]},
    ),
    "json-index": (
        "Pod",
        "failed",
        {"json": [{"op": "copy", "from": _ENV_POINTER, "path": "/spec/containers/0/args/9"}]},
    ),
    "not-a-quantity": ("Pod", "failed", _in_container("ensure", resources={"limits": {"cpu": _copy(_ENV)}})),
    "strategic": (
        "Pod",
        "failed",
        _in_container(
            "strategic", **{"$setElementOrder/env": [{"name": "A"}], "env": [{"name": _copy(_ENV)}]}
        ),
    ),
    "unsettled": (
        "Secret",
        "failed",
        {"ensure": {"data": {"key": _copy("object.data.key", "(.+)", "AAAA$1")}}},
    ),
    "bug": ("Pod", "failed", _annotating("x") | {"where": [_BUG]}),
}

# By name: the kind, what comes of it, the conditions, and the fields.
_REFUSALS = {
    "field": ("Secret", "refused", [], ["object.data"]),
    "item": ("Pod", "refused", [], ["containers[*].env[*].value"]),
    "content": (
        "Pod",
        "refused",
        [{"path": "containers[*].image", "operator": "NotIn", "values": ["a"]}],
        [],
    ),
    "access-bug": ("Pod", "failed", [_BUG], []),
}

# By name: the kind, what comes of it, and the rule.
_RULES = {
    "required": ("Secret", "refused", {"require": {"data": {"$entries": {"$every": {"value": "eA=="}}}}}),
    "forbidden": ("Pod", "refused", {"each": "containers", "forbid": {"args": [{"$matches": "--key=.*"}]}}),
    "compared": ("Pod", "refused", {"each": "containers", "require": {"image": {"$in": [_copy(_ENV)]}}}),
    "keyed": ("Pod", "refused", {"at": f"object.metadata.labels[{_ENV}]", "require": "a"}),
    "no-bound": ("Pod", "failed", {"require": {"spec": {"priority": {"$max": _copy(_ENV)}}}}),
    "rule-bug": ("Pod", "failed", {"where": [_BUG], "forbid": {}}),
}

_SETTINGS = {
    "enforce": {},
    "ignore": {"failurePolicy": "Ignore"},
    "warn": {"mode": "Warn"},
    "audit": {"mode": "Audit"},
}
_OBJECTS = {"Pod": secret_pod, "Secret": secret}


def cases():
    """Each is a policy, an object for it, and the outcome, if there is one."""
    for setting, spec in _SETTINGS.items():
        for case, (kind, outcome, step) in _STEPS.items():
            name = f"{case}-{setting}"
            patching = policy(name, {"kinds": [kind], "names": [name]}, steps=[step], **spec)
            is_ignored = (outcome, setting) == ("failed", "ignore")
            yield patching, _OBJECTS[kind](name), "ignored" if is_ignored else outcome
        for case, (kind, outcome, where, fields) in () if setting == "ignore" else _REFUSALS.items():
            name = f"{case}-{setting}"
            match = {"kinds": [kind], "names": [name], "where": where}
            refusing = policy(name, match, "AccessPolicy", **spec, **({"fields": fields} if fields else {}))
            yield refusing, _OBJECTS[kind](name), outcome
        for case, (kind, outcome, rule) in () if setting == "ignore" else _RULES.items():
            name = f"{case}-{setting}"
            judging = policy(
                name, {"kinds": [kind], "names": [name]}, "ValidationPolicy", rules=[rule], **spec
            )
            yield judging, _OBJECTS[kind](name), outcome
