"""Seeded ABAC files and questions, from a vocabulary so small that near misses are common."""

import json

from tests.harness.objects import ABAC_HEADER

_V0 = "abac.authorization.kubernetes.io/v0"

USERS = ["ann", "Ann", "bob", "bo*", "zoë", "ops", "system:serviceaccount:shop:ci", "system:anonymous"]
GROUPS = ["ops", "dev", "dev*", "ann", "on call", "system:unauthenticated"]
NAMESPACES = ["", "shop", "shop-2", "sh*", "bank"]
API_GROUPS = ["", "apps", "events.k8s.io", "*.k8s.io"]
RESOURCES = ["", "pods", "Pods", "pods/exec", "pod*", "deployments", "namespaces", "events"]
PATTERNS = ["*", "**", "/", "/*", "/api", "/api*", "/api/*", "/api/**", "/*/v1", "/logs/a*", "/version"]
PATHS = ["", "/", "/api", "/apis", "/api/", "/api/v1", "/*/v1", "/logs/a", "/logs/b", "/version", "/version/"]
VERBS = ["get", "list", "watch", "GET", "head", "create", "update", "delete", "post", "impersonate", "*", ""]


def policy_file(random, size):
    lines = []
    while len(lines) < size:
        fields = _subject(random)
        _maybe(random, fields, 0.5, "readonly", [True, True, False, None])
        _maybe(random, fields, 0.8, "namespace", [*NAMESPACES, "*", "*"])
        _maybe(random, fields, 0.9, "resource", [*RESOURCES, "*", "*", "*"])
        if random.random() < 0.75:
            _maybe(random, fields, 0.6, "apiGroup", [*API_GROUPS, "*", "*"])
            _maybe(random, fields, 0.4, "nonResourcePath", PATTERNS)
            fields = ABAC_HEADER | {"spec": fields}
        elif not any(fields.values()):
            continue
        elif random.random() < 0.2:
            fields |= random.choice(
                [{"kind": "Policy"}, ABAC_HEADER | {"apiVersion": _V0}, {"apiVersion": _V0}]
            )
        lines.append(json.dumps(fields, ensure_ascii=random.random() < 0.5))
        if random.random() < 0.1:
            lines.append(random.choice(["", "  ", '# {"user": "*"}', "\t# note"]))
    return random.choice(["\n", "\r\n"]).join(lines).encode()


def question(random):
    """The `spec` of a SubjectAccessReview."""
    groups = random.sample([*GROUPS, "*"], random.randrange(4))
    if random.random() < 0.7:
        groups.append("system:authenticated")
    spec = {"user": random.choice([*USERS, "*", "nobody", ""]), "groups": groups or ["none"]}
    verb = random.choice(VERBS)
    if random.random() < 0.3:
        return spec | {"nonResourceAttributes": {"verb": verb, "path": random.choice(PATHS)}}
    attributes = {
        "verb": verb,
        "namespace": random.choice([*NAMESPACES, "*"]),
        "group": random.choice([*API_GROUPS, "*"]),
        "resource": random.choice([*RESOURCES, "*"]),
    }
    _maybe(random, attributes, 0.3, "subresource", ["exec", "status"])
    _maybe(random, attributes, 0.3, "name", ["web", "shop"])
    return spec | {"resourceAttributes": attributes}


def _subject(random):
    user, group = random.choice(USERS), random.choice(GROUPS)
    if random.random() < 0.92:
        return random.choice([{"user": user}, {"group": group}, {"user": user, "group": group}])
    authenticated = "system:authenticated"
    return random.choice(
        [
            {},
            {"user": "*"},
            {"group": "*"},
            {"user": "*", "group": "*"},
            {"user": "*", "group": authenticated},
            {"group": authenticated},
            {"user": user, "group": authenticated},
            {"user": "", "group": group},
            {"user": user, "group": None},
        ]
    )


def _maybe(random, fields, chance, name, values):
    if random.random() < chance:
        fields[name] = random.choice(values)
