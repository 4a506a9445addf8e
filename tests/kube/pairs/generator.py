"""Objects and fragments made at random from the schema, of which a real API server keeps the valid ones.

A piece is a partial object that is valid on the plain object of its kind. Each starts as one field, and may
grow by fields near it. An object is several pieces together, and a fragment is one. Nothing here knows of
`kube.constraints`.
"""

import functools
import itertools
import operator
from pathlib import Path
from typing import NamedTuple

from kubegraft import manifests
from kubegraft.core.fieldpaths import EVERY
from kubegraft.kube.workloads import POD_SPEC_OF
from kubegraft.patch import PatchError, merge_patch, schema_for, strategic_merge
from kubegraft.patch.resources import builtin_resources

NAMESPACE = "pairs"
WORDS = manifests.read_paths([Path(__file__).with_name("vocabulary.yaml")])[0].value

_CONTAINERS = {"containers": [{"name": "web", "image": "nginx:1.27"}]}
_LABELS = {"labels": {"app": "a"}}
_TEMPLATE = {"template": {"metadata": _LABELS, "spec": _CONTAINERS}}
_SELECTING = _TEMPLATE | {"selector": {"matchLabels": {"app": "a"}}}
_JOB = {"template": {"metadata": _LABELS, "spec": _CONTAINERS | {"restartPolicy": "Never"}}}
_CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}

# By kind: its share of the pairs, and the spec of its plain object.
KINDS = {
    "Pod": (40, _CONTAINERS),
    "Deployment": (8, _SELECTING),
    "StatefulSet": (6, _SELECTING),
    "DaemonSet": (4, _SELECTING),
    "ReplicaSet": (2, _SELECTING),
    "ReplicationController": (2, _TEMPLATE),
    "Job": (10, _JOB),
    "CronJob": (5, {"schedule": "@daily", "jobTemplate": {"spec": _JOB}}),
    "Service": (14, {"selector": {"app": "a"}, "ports": [{"port": 80}]}),
    "Ingress": (4, {"defaultBackend": {"service": {"name": "a", "port": {"number": 80}}}}),
    "PersistentVolumeClaim": (5, _CLAIM),
}
# Only written cases use these.
_OTHER_KINDS = {
    "HorizontalPodAutoscaler": {
        "maxReplicas": 3,
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"},
    },
    "PodDisruptionBudget": {"minAvailable": 1},
}
_WEIGHTS = {
    "spec": 6,
    "containers": 14,
    "initContainers": 4,
    "securityContext": 5,
    "resources": 3,
    "volumes": 3,
    "annotations": 6,
    "ports": 3,
    "template": 2,
    "jobTemplate": 8,
}
_METADATA = ("annotations", "finalizers", "labels", "ownerReferences")
# A new object cannot have these.
_NOT_WRITTEN = ("apiVersion", "kind", "status", "ephemeralContainers")
# Required by validation, though not by the schema.
_ALSO_REQUIRED = {
    "Container": ("image",),
    "ExecAction": ("command",),
    "FCVolumeSource": ("targetWWNs", "lun"),
    "IngressBackend": ("service",),
    "IngressServiceBackend": ("port",),
    "HTTPIngressPath": ("path",),
    "NodeSelectorRequirement": ("values",),
    "LabelSelectorRequirement": ("values",),
    "PodAffinityTerm": ("labelSelector",),
    "ImageVolumeSource": ("reference",),
    "PodCertificateProjection": ("credentialBundlePath",),
    "ScaleIOVolumeSource": ("volumeName",),
    "SecretVolumeSource": ("secretName",),
    "StorageOSVolumeSource": ("volumeName",),
    "Toleration": ("key",),
}
_ONE_OF = {
    "ClusterTrustBundleProjection": ("name", "signerName"),
    "Probe": ("exec", "grpc", "httpGet", "tcpSocket"),
    "DownwardAPIVolumeFile": ("fieldRef", "resourceFieldRef"),
    "EnvFromSource": ("configMapRef", "secretRef"),
    "PodResourceClaim": ("resourceClaimName", "resourceClaimTemplateName"),
    "ServiceBackendPort": ("name", "number"),
    "PodFailurePolicyRule": ("onExitCodes", "onPodConditions"),
}
_KEYS = ("name", "mountPath", "containerPort", "port", "topologyKey")
_OF_TYPE = {
    "boolean": [True, False],
    "integer": [1, 2, 5],
    "string": ["a", "b"],
    "quantity": ["1Gi", "2Gi"],
    "int-or-string": [1, "a"],
}


class Piece(NamedTuple):
    value: dict
    #: The last field that it was given, which tells what lies near it.
    path: tuple


@functools.cache
def resource_of(kind):
    return next(it for it in builtin_resources() if it.kind == kind and it.preferred)


def plain(kind):
    metadata = {"name": "x", "namespace": NAMESPACE}
    return {
        "apiVersion": resource_of(kind).api_version,
        "kind": kind,
        "metadata": metadata,
        "spec": _OTHER_KINDS.get(kind) or KINDS[kind][1],
    }


def nested(path, value):
    return functools.reduce(lambda inner, key: {key: inner}, reversed(path), value)


def shared(one, other):
    """How many steps two paths have in common."""
    return sum(itertools.accumulate(map(operator.eq, one, other), operator.and_))


def _leaves(schema, path=()):
    if schema.items:
        yield from _leaves(schema.items, (*path, EVERY))
    elif not schema.fields:
        yield path
    for name, field in schema.fields.items():
        is_metadata = schema.short_name == "ObjectMeta"
        is_written = name in _METADATA if is_metadata else name not in _NOT_WRITTEN or len(path) > 3
        if is_written and name != "ephemeralContainers" and name != "status":
            yield from _leaves(field, (*path, name))


def fields_in(value, schema, empty=(None,)):
    """The fields of the schema that a value uses, as `Definition.field`."""
    if isinstance(value, list):
        return {field for item in value for field in fields_in(item, schema.items, empty)}
    found = set()
    for key, member in value.items() if isinstance(value, dict) and schema else ():
        if key in schema.fields and member not in empty:
            found |= {f"{schema.short_name}.{key}", *fields_in(member, schema.fields[key], empty)}
    return found


def _aligned(value, other):
    """The first item of each list gets the keys of its like in `other`, so that the two will merge."""
    if isinstance(value, dict) and isinstance(other, dict):
        return {key: _aligned(member, other.get(key)) for key, member in value.items()}
    if all(isinstance(it, list) and it and isinstance(it[0], dict) for it in (value, other)):
        keys = {key: other[0][key] for key in _KEYS if key in value[0] and key in other[0]}
        return [_aligned(value[0], other[0]) | keys, *value[1:]]
    return value


class Generator:
    """For one kind. `accepts` gives an object as the API server would store it, or None."""

    def __init__(self, kind, random, accepts):
        self.kind, self.random, self._accepts = kind, random, accepts
        self.resource = resource_of(kind)
        self.schema = schema_for(self.resource.api_version, kind)
        self.plain = plain(kind)
        self.pod_spec = POD_SPEC_OF.get((self.resource.group, self.resource.plural))
        self.leaves = list(_leaves(self.schema))
        self.pieces = []
        self._tried = set()
        self._by_path = {}
        self._written = []
        #: Fields that are valid on some piece, though maybe not on the plain object.
        self.additions = []

    def all_fields(self):
        return {field for path in self.leaves for field in self._fields_on(path)}

    def _fields_on(self, path):
        schema, fields = self.schema, []
        for step in path:
            fields += [] if step is EVERY else [f"{schema.short_name}.{step}"]
            schema = schema.items if step is EVERY else schema.fields[step]
        return fields

    def grow(self, attempts, borrowed=None):
        """`borrowed` is the generator of Pods, for a workload's template."""
        for piece in self._written_out():
            self._written += [piece] if self._keep(piece) else []
        own = [path for path in self.leaves if not (borrowed and path[: len(self.pod_spec)] == self.pod_spec)]
        # Once for each field of a type, wherever the type is used.
        untried = list(
            {self._fields_on(path)[-1]: path for path in self.random.sample(own, len(own))}.values()
        )
        for _ in range(attempts):
            chance = self.random.random()
            if chance < 0.2 and borrowed:
                piece, prefix = borrowed.a_piece(), self.pod_spec[:-1]
                self._keep(Piece(nested(prefix, piece.value), prefix + piece.path))
            elif chance < 0.55 and untried:
                self._keep(self._field(untried.pop()))
            elif chance < 0.8 or not self.pieces:
                self._keep(self._field(self._below((), own)))
            else:
                base = self.a_piece()
                addition = self._field(self._near(base.path))
                if self._keep(Piece(self.merged(base.value, addition.value), addition.path)):
                    self.additions.append(addition)

    def reach(self, fields):
        """Tries until each of these fields is in a piece. Some need a piece of `together` beside them."""
        missing = set(fields).difference(*(fields_in(piece.value, self.schema) for piece in self.pieces))
        for path in self.random.sample(self.leaves, len(self.leaves)):
            for attempt in range(8):
                if missing.isdisjoint(self._fields_on(path)):
                    break
                value = self._field(path).value
                if attempt % 2 and self._written:
                    base = self._closest(path, self._written).value
                    value = self.merged(base, _aligned(value, base))
                if self._keep(Piece(value, path)):
                    missing -= fields_in(value, self.schema)

    def a_neighbour(self, piece):
        """A small object with other fields, or other values, in the very items that the piece has."""
        obj = self.plain
        for _ in range(3):
            if self.random.random() < 0.5:
                other = self._closest(piece.path, self.random.choices(self.pieces, k=60))
            else:
                other = self._field(self._near(piece.path, least=len(piece.path) - 3))
            if self._is_stored_whole(value := _aligned(other.value, piece.value), obj):
                obj = self.merged(obj, value)
        return obj

    def objects(self):
        """Ever fuller ones, each with the paths of its pieces. A full one meets a fragment in many places."""
        obj, paths = self.plain | {"metadata": self.plain["metadata"] | self._a_name()}, []
        for count in (1, 2, 2, 3, 3, 3, 3, 3, 3):
            pieces = [self.a_piece(), *(self.random.choice(self.pieces) for _ in range(count // 3))]
            pieces += [self.a_piece() for _ in range(count - len(pieces))]
            grown = functools.reduce(self.merged, (piece.value for piece in pieces), obj)
            if self._accepts(grown):
                obj, paths = grown, paths + [piece.path for piece in pieces]
                yield obj, paths

    def a_piece(self):
        """A map's fields have like chances, however much lies below them. Written ones have more."""
        if self._written and self.random.random() < 0.25:
            return self.random.choice(self._written)
        return self.random.choice(self._by_path[self._below((), self._by_path)])

    def a_deletion(self):
        """A piece that deletes a field which some other piece sets. None if the plain object needs it."""
        path, value = [], self.a_piece().value
        while isinstance(value, dict) and value and (len(path) < 2 or self.random.random() < 0.8):
            path.append(self.random.choice(list(value)))
            value = value[path[-1]]
            if path[-1] in ("containers", "initContainers") and self.random.random() < 0.9:
                return self._deletion_in_container(path, value[0])
        return self._if_valid(Piece(nested(path, None), tuple(path)))

    def merged(self, base, piece):
        """As kubectl would patch it."""
        try:
            return strategic_merge(base, piece, self.schema)
        except PatchError:
            return base

    def _deletion_in_container(self, to_list, container):
        path, value = [], container
        while (
            isinstance(value, dict) and value.keys() - {"name"} and (not path or self.random.random() < 0.7)
        ):
            path.append(self.random.choice(sorted(value.keys() - {"name"})))
            value = value[path[-1]]
        if not path or path == ["image"]:
            return None
        item = {"name": container["name"], "image": "a"} | nested(path, None)
        return self._if_valid(Piece(nested(to_list, [item]), (*to_list, EVERY, *path)))

    def _if_valid(self, piece):
        return piece if self._accepts(self.merged(self.plain, piece.value)) else None

    def _is_stored_whole(self, value, base):
        """Not if the API server drops one of its fields, as it does behind a feature gate."""
        stored = self._accepts(self.merged(base, value))
        given = fields_in(value, self.schema, empty=(None, False, "", []))
        return stored and given <= fields_in(stored, self.schema)

    def _keep(self, piece):
        if (text := str(piece.value)) in self._tried:
            return False
        self._tried.add(text)
        if not self._is_stored_whole(piece.value, self.plain):
            return False
        self.pieces.append(piece)
        self._by_path.setdefault(piece.path, []).append(piece)
        return True

    def _below(self, start, paths):
        """One of the paths, by a random walk down from `start`."""
        paths = [path for path in paths if path[: len(start)] == start]
        depth = len(start)
        while steps := [*dict.fromkeys(path[depth] for path in paths if len(path) > depth)]:
            # Far more can go wrong in these than in their neighbours.
            step = self.random.choices(steps, [_WEIGHTS.get(it, 1) for it in steps])[0]
            paths = [path for path in paths if path[depth : depth + 1] == (step,)]
            depth += 1
        return paths[0]

    def _a_name(self):
        return {"name": self.random.choice(["x"] * 8 + ["x.y", "x" * 52])}

    def _written_out(self):
        is_cron = self.kind == "CronJob"
        for spec in WORDS["together"].get("Job" if is_cron else self.kind, ()):
            prefix = ("spec", "jobTemplate", "spec") if is_cron else ("spec",)
            path, value = prefix, spec
            while value and isinstance(value, dict | list):
                key = self.random.choice(list(value)) if isinstance(value, dict) else 0
                path, value = (*path, key or EVERY), value[key]
            yield Piece(nested(prefix, spec), path)

    def _closest(self, path, pieces):
        return max(pieces, key=lambda it: shared(path, it.path) + 2 * self.random.random())

    def _near(self, path, least=1):
        start = path[: self.random.randint(max(min(len(path), 2) - 1, least), max(len(path) - 1, 1))]
        return self._below(start if any(it[: len(start)] == start for it in self.leaves) else (), self.leaves)

    def _field(self, path):
        return Piece(self._value(self.schema, path, "", "", is_new=False), path)

    def _value(self, schema, path, owner, field, *, is_new):
        """Sets the field at `path`, and all that the new maps on the way require."""
        choose = self.random.choice
        if schema.items:
            count = 1 if schema.items.fields else choose([1, 1, 2])
            items = [self._value(schema.items, path[1:], owner, field, is_new=True) for _ in range(count)]
            return items if schema.items.fields else list(dict.fromkeys(items))
        if schema.values:
            keys = WORDS["maps"].get(owner) or WORDS["maps"].get(field) or WORDS["maps"]["other"]
            return {key: choose(keys[key]) for key in self.random.choices(list(keys), k=choose([1, 1, 2]))}
        if not schema.fields:
            words = WORDS["values"].get(f"{owner}.{field}") or schema.enum or WORDS["values"].get(field)
            return choose(words or _OF_TYPE[schema.type])
        name = schema.short_name
        if name == "PersistentVolumeClaimSpec" and is_new:
            return merge_patch(_CLAIM, self._value(schema, path, owner, field, is_new=False) if path else {})
        wanted = [*path[:1]]
        if is_new or field not in ("", "spec", "template", "jobTemplate", "selector"):
            wanted += [*schema.required, *_ALSO_REQUIRED.get(name, ())]
            wanted += ["name"] if "name" in schema.fields and name not in (*_ONE_OF, "ObjectMeta") else []
            wanted += ["metadata", "spec"] if name == "PersistentVolumeClaim" else []
            if name in _ONE_OF and set(wanted).isdisjoint(_ONE_OF[name]):
                wanted.append(choose(_ONE_OF[name]))
            if name == "IngressBackend" and "resource" in wanted:
                wanted.remove("service")
        value = {
            key: self._value(
                schema.fields[key], path[1:] if key in path[:1] else (), name, key, is_new=is_new
            )
            for key in dict.fromkeys(wanted)
        }
        return (
            value | {"name": choose("ab")}
            if owner == "PersistentVolumeClaim" and field == "metadata" and is_new
            else value
        )
