"""Seeded objects and patches, drawn from the schemas. Few names are used, so that they often collide."""

import functools
import random

from kubegraft.patch import pointer, schema_for

KINDS = [
    ("v1", "Pod"),
    ("v1", "Service"),
    ("v1", "ServiceAccount"),
    ("v1", "ConfigMap"),
    ("v1", "Node"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "ControllerRevision"),
    ("batch/v1", "CronJob"),
    ("policy/v1", "PodDisruptionBudget"),
    ("networking.k8s.io/v1", "Ingress"),
    ("certificates.k8s.io/v1", "CertificateSigningRequest"),
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
    ("storage.k8s.io/v1", "CSINode"),
]

_WORDS = ["a", "b", "c", "d", "e"]
_NUMBERS = [53, 80, 443, 8080, 9]
_ODD_SCALARS = [
    "",
    "a",
    "1",
    "x/y~z",
    "<é&\u2028>",
    0,
    1,
    80,
    -7,
    2**53 + 1,
    2**63 - 1,
    0.5,
    1e-7,
    True,
    False,
]
_ODD_KEYS = ["unknown", "a", "x/y~z", "", "-", "0", "$other", "name"]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self._oddness = self.random.choice([0, 0.01, 0.03, 0.1])

    def object(self, api_version, kind):
        schema = schema_for(api_version, kind)
        obj = self._map(schema, self._oddness / 3)
        metadata = self._map(schema.fields["metadata"], 0)  # kubectl will not read an ill-typed one
        return obj | {"apiVersion": api_version, "kind": kind, "metadata": metadata | {"name": "it"}}

    def strategic_patch(self, obj):
        return self._map_patch(obj, schema_for(obj["apiVersion"], obj["kind"]), top=True)

    def list_and_patch(self, field, schema):
        """A map with one list, and a patch for it: small, so that hundreds fit in one run of kubectl."""
        live = [self._item(schema, 0) for _ in range(self.random.randrange(8))]
        patch = {field: self._list_patch(live, schema)} if self._chance(0.9) else {}
        return {field: live}, patch | self._list_directives(field, live, patch, schema)

    def merge_patch(self, live):
        patch = {key: self.anything() for key in self._some(_ODD_KEYS, 0.1)}
        for key in self._some(list(live), 0.5):
            if isinstance(live[key], dict) and self._chance(0.8):
                patch[key] = self.merge_patch(live[key])
            elif key not in ("apiVersion", "kind") or self._chance(0.1):
                patch[key] = self.anything()
        return patch

    def json_patch(self, obj):
        paths = list(_paths(obj))
        return [self._operation(paths) for _ in range(self.random.choice([1, 1, 2, 3]))]

    def anything(self, depth=2):
        shape = self.random.choice(
            ["scalar", "null", "map", "list"] if depth else ["scalar", "scalar", "null"]
        )
        if shape == "map":
            return {key: self.anything(depth - 1) for key in self._some(_ODD_KEYS, 0.2)}
        if shape == "list":
            return [self.anything(depth - 1) for _ in range(self.random.randrange(3))]
        return self.random.choice(_ODD_SCALARS) if shape == "scalar" else None

    def _chance(self, probability):
        return self.random.random() < probability

    def _some(self, choices, probability):
        return [choice for choice in choices if self._chance(probability)]

    def _value(self, schema, oddness):
        if schema is None or schema.type is None or self._chance(oddness):
            return self.anything()
        if schema.format == "date-time":
            return "2020-01-02T03:04:05Z"
        if schema.type == "object":
            return self._map(schema, oddness)
        if schema.type == "array":
            return self._list(schema, oddness)
        return self.random.choice({"integer": _NUMBERS, "boolean": [True, False]}.get(schema.type, _WORDS))

    def _map(self, schema, oddness):
        keys = self._keys(schema, likely=0.55) + self._some(["unknown"], oddness * 3)
        return {key: self._value(schema.child(key), oddness) for key in keys}

    def _keys(self, schema, likely):
        """Mostly the fields that lead to a patch strategy, since those have the most to go wrong."""
        names = [name for name in schema.fields if name != "managedFields"] or _WORDS[:3]
        rarely = min(0.4, 1.5 / len(names))
        return [
            name for name in names if self._chance(likely if _has_strategy(schema.child(name)) else rarely)
        ]

    def _list(self, schema, oddness):
        size = self.random.choice(
            [0, 1, 2, 2, 3] if _has_strategy(schema.items) else [0, 1, 2, 3, 3, 4, 5, 6]
        )
        items = [self._item(schema, oddness) for _ in range(size)]
        if self._chance(0.3):
            return items
        return list({repr(_identity(item, schema)): item for item in items}.values())

    def _item(self, schema, oddness):
        item = self._value(schema.items, oddness / 3)
        if isinstance(item, dict) and not self._chance(oddness / 3):
            item |= {key: self._value(schema.items.child(key), oddness / 3) for key in schema.merge_keys}
        return item

    def _patch(self, live, schema):
        if self._chance(0.06):
            return None
        if schema is None or self._chance(self._oddness):
            return self.merge_patch(live) if isinstance(live, dict) else self.anything()
        if schema.type == "object":
            return self._map_patch(live if isinstance(live, dict) else {}, schema)
        if schema.type == "array":
            return self._list_patch(live if isinstance(live, list) else [], schema)
        return self._value(schema, self._oddness)

    def _map_patch(self, live, schema, top=False):
        keys = self._keys(schema, likely=0.15)
        keys += [key for key in live if self._chance(0.65 if _has_strategy(schema.child(key)) else 0.3)]
        keys = [key for key in keys if key not in ("apiVersion", "kind") or self._chance(self._oddness)]
        patch = {key: self._patch(live.get(key), schema.child(key)) for key in keys}
        for key in dict.fromkeys([*keys, *live]):
            field = schema.child(key)
            if (field and field.type == "array") or self._chance(self._oddness / 4):
                patch |= self._list_directives(key, live.get(key), patch, field)
        if self._chance(0.01 if top else 0.04):
            patch["$patch"] = self._directive()
        if self._chance(0.3 if "retainKeys" in schema.patch_strategy else 0.03):
            needed = [key for key in patch if not key.startswith("$") and not self._chance(self._oddness)]
            patch["$retainKeys"] = self._odd_or([*needed, *self._some(list(live), 0.7), *schema.required[:1]])
        if self._chance(self._oddness / 10):
            patch[self.random.choice(["$setElementOrder", "$deleteFromPrimitiveLists/a", "$other"])] = []
        return patch

    def _list_patch(self, live, schema):
        if not schema.merge_keys:
            return self._list(schema, self._oddness) + self._some([{"$patch": "replace"}], self._oddness)
        patch = [self._item(schema, self._oddness) for _ in range(self.random.choice([0, 0, 1, 1, 2]))]
        for item in self._some([item for item in live if isinstance(item, dict)], 0.5) + self._some(
            patch, 0.2
        ):
            if not isinstance(item, dict):
                continue
            identity = _identity(item, schema)
            if self._chance(0.3):
                patch.append(identity | {"$patch": self._odd_or("delete")})
            else:
                change = self._map_patch(item, schema.items) | identity
                if "$retainKeys" in change and isinstance(change["$retainKeys"], list):
                    change["$retainKeys"] += list(identity)
                patch.append(change)
        patch += [{"$patch": self._odd_or("replace")} for _ in self._some([1], 0.05)]
        self.random.shuffle(patch)
        return patch

    def _list_directives(self, key, live, fields, schema):
        live, patch = (items if isinstance(items, list) else [] for items in (live, fields.get(key)))
        merges = schema is not None and "merge" in schema.patch_strategy
        scalars = not any(isinstance(item, dict) for item in live + patch)
        directives = {}
        if self._chance(0.35 if (live or patch) and (merges or scalars) else self._oddness):
            kept = [item for item in patch if not (isinstance(item, dict) and "$patch" in item)]
            order = [_identity(item, schema) for item in kept]
            for item in self._some(live, 0.6):
                order.insert(self.random.randint(0, len(order)), _identity(item, schema))
            if self._chance(self._oddness):
                self.random.shuffle(order)
            directives[f"$setElementOrder/{key}"] = [] if self._chance(0.05) else self._odd_or(order)
        # Without an order directive, kubectl deletes and merges the same list in a random order.
        if (directives or key not in fields) and self._chance(0.3 if scalars and live else self._oddness):
            directives[f"$deleteFromPrimitiveList/{key}"] = self._odd_or(self._some(live + _WORDS[:1], 0.4))
        return directives

    def _directive(self):
        return self._odd_or(self.random.choice(["replace", "delete"]))

    def _odd_or(self, usual):
        return self.random.choice([self.anything(), "merge"]) if self._chance(self._oddness) else usual

    def _operation(self, paths):
        path, value = self._path(paths)
        verb = self.random.choice(["add", "remove", "replace", "move", "copy", "test"])
        operation = {"op": self._odd_or(verb), "path": self._odd_or(path)}
        if verb in ("move", "copy"):
            operation["from"] = self._odd_or(self._path(paths)[0])
        elif not self._chance(0.1):
            operation["value"] = value if verb == "test" and self._chance(0.8) else self.anything()
        return operation

    def _path(self, paths):
        steps, value = self.random.choice(paths)
        if steps and self._chance(0.3):
            in_list = isinstance(steps[-1], int)
            ends = ["-", "-1", "-2", "-0", "00", "+1", "1", "2", "7", "1e0", " 0"] if in_list else _ODD_KEYS
            steps, value = (*steps[:-1], self.random.choice(ends)), None
        elif self._chance(0.1):
            steps, value = (*steps, self.random.choice(_ODD_KEYS)), None
        return "".join(self._some(["x"], self._oddness)) + pointer.join(steps), value


def _identity(item, schema):
    if schema is not None and schema.merge_keys and isinstance(item, dict):
        return {key: item[key] for key in schema.merge_keys if key in item}
    return item


@functools.cache
def _has_strategy(schema):
    if schema is None:
        return False
    return bool(schema.patch_strategy) or any(map(_has_strategy, [schema.items, *schema.fields.values()]))


def _paths(value, steps=()):
    yield steps, value
    if isinstance(value, dict | list):
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _paths(member, (*steps, step))
