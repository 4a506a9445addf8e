"""Applies generated fragments to generated objects, and asks a real API server about each result.

Each pair is also merged with the constraints off. If the two results differ, the API server must refuse
that one: so it confirms each constraint, and shows that the pairs can find something.
"""

import json
import random
from collections import Counter
from unittest import mock

import requests

from kubegraft.cluster.client import resource_path
from kubegraft.core.errors import InputError
from kubegraft.core.fieldpaths import spell, with_value
from kubegraft.core.jsonvalues import dig
from kubegraft.kube.constraints import catalog
from kubegraft.kube.workloads import pod_spec_path
from kubegraft.policy.mutation import conflicts, steps
from kubegraft.policy.policy_set import PolicySet
from tests.harness import reviews
from tests.kube.pairs.generator import KINDS, NAMESPACE, Generator, fields_in, resource_of
from tests.policy.writing import LOOKUP, load, policy
from tests.simulation.recorder import recording

_CLASSES = {
    "/apis/scheduling.k8s.io/v1/priorityclasses": [
        {"metadata": {"name": "pairs"}, "value": 5},
        {"metadata": {"name": "pairs-never"}, "value": 7, "preemptionPolicy": "Never"},
    ],
    "/apis/node.k8s.io/v1/runtimeclasses": [
        {"metadata": {"name": "pairs"}, "handler": "a"},
        {"metadata": {"name": "pairs-overhead"}, "handler": "b", "overhead": {"podFixed": {"cpu": "100m"}}},
    ],
    "/api/v1/namespaces": [{"metadata": {"name": NAMESPACE}}],
    f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts": [
        {"metadata": {"name": it}} for it in ("default", "pairs")
    ],
}
# This API server accepts some of these conflicts, but the object would not do what the fragment says, or its
# Pods would be refused once they had the label.
_ACCEPTED_BUT_WRONG = {"one storage class", "a claim is in the core group", "a label key is matched once"}


class Sweep:
    def __init__(self, control_plane):
        self._plane = control_plane
        self.counts = Counter()
        #: By constraint: the results that it changed, and that the API server would have refused.
        self.confirmed = Counter()
        #: What went wrong, each with the shortest example.
        self.faults = {}
        self.fields, self.covered = set(), set()
        for path, objects in _CLASSES.items():
            for obj in objects:
                assert control_plane.api("POST", path, obj).status_code in (201, 409)

    def run(self, seed, pairs, kinds=KINDS):
        chance, pods, made = random.Random(seed), None, {}
        counts = {kind: pairs * KINDS[kind][0] // sum(KINDS[each][0] for each in kinds) for kind in kinds}
        for kind, count in counts.items():
            generator = Generator(kind, chance, self._stored)
            generator.grow(count // 2, pods if generator.pod_spec else None)
            pods, made[generator] = generator if kind == "Pod" else pods, []
            while len(made[generator]) < count // 8 + 4:
                made[generator] += generator.objects()
            self.fields |= generator.all_fields()
        with recording(self._plane) as sent:
            for objects in made.values():
                objects[:] = [(received(sent, obj), paths) for obj, paths in objects]
        for generator, objects in made.items():
            self._try_fragments(generator, objects, counts[generator.kind])

    def report(self):
        unconfirmed = sorted({each.name for each in catalog.ALL} - self.confirmed.keys())
        covered = self.fields & self.covered
        return "\n".join(
            [
                *(f"{count:7} {what}" for what, count in self.counts.items()),
                f"{len(covered):7} of {len(self.fields)} fields were in a valid pair",
                f"not covered: {' '.join(sorted(self.fields - covered))}",
                f"not confirmed: {'; '.join(unconfirmed)}",
                *(f"\n{fault}\n  {example}" for fault, example in self.faults.items()),
            ]
        )

    def _try_fragments(self, generator, objects, count):
        chance, done = generator.random, set()
        untried = chance.sample(generator.pieces, len(generator.pieces))
        while len(done) < count:
            roll = chance.random()
            if roll < 0.1:
                piece = generator.a_deletion()
            elif roll < 0.2 and generator.additions:
                piece = chance.choice(generator.additions)
            else:
                piece = untried.pop() if untried and roll < 0.5 else generator.a_piece()
            if piece is None:
                continue
            step, fragment = _as_step(piece, chance)
            verbs = ["ensure"] if "$delete" in str(fragment) else ["ensure", "default"]
            policies = {verb: Policies(generator.plain, step | {verb: fragment}) for verb in verbs}
            if policies["ensure"].real is None:
                self.counts["fragments that do not load"] += 1
                continue
            near = max(
                chance.choices(objects, k=8), key=lambda it: max(_shared(piece.path, each) for each in it[1])
            )
            full = max(chance.choices(objects, k=4), key=lambda it: len(it[1]))
            some = (obj for obj, _ in chance.choices(objects, k=25))
            clashing = next(
                (obj for obj in some if policies["ensure"].apply(obj)[1]), chance.choice(objects)[0]
            )
            for obj in (near[0], full[0], clashing):
                if (pair := (id(obj), str(step), str(fragment))) not in done and len(done) < count:
                    done.add(pair)
                    self.counts["valid pairs"] += 1
                    self.covered |= fields_in(obj, generator.schema) | fields_in(
                        piece.value, generator.schema
                    )
                    for verb in verbs:
                        self.check(obj, verb, policies[verb])

    def check(self, obj, verb, policies):
        """Notes any fault, and gives the result."""
        result, ended = policies.apply(obj)
        outcomes = {finding.outcome: finding.message for finding in result.findings}
        example = f"{json.dumps(policies.step)}\n  on {obj['kind']} {json.dumps(_brief(obj))}"
        if ended:
            self._confirm(verb, policies.unconstrained(obj), result, ended, example)
        if "failed" in outcomes:
            self.counts["failed in the policy's name"] += 1
            if verb == "default" or "give way" not in outcomes["failed"]:
                self._note(f"{verb} failed: {outcomes['failed']}", example)
        elif result.object is not obj:
            self.counts["results sent"] += 1
            refusal = self.refusal(result.object)
            # A later webhook may add the volume.
            if refusal and not (
                verb == "ensure" and "volumeMounts" in str(policies.step) and "Not found" in refusal
            ):
                self._note(f"{verb} refused: {refusal}", example)
            if (
                policies.real.mutate(again := reviews.request(result.object), LOOKUP).object
                is not again.object
            ):
                self._note(f"{verb} is no fixpoint: {sorted(ended)}", example)
        return result

    def _confirm(self, verb, plain, result, ended, example):
        outcomes = {finding.outcome for finding in result.findings}
        if plain.object == result.object and "failed" not in outcomes:
            return
        if verb == "default" and "held" not in outcomes:
            self._note(f"left out in silence: {sorted(ended)}", example)
        if "resizePolicy" in example.partition("\n")[0] and "only a sidecar keeps running" in ended:
            return  # 1.34 accepts it, though a plain init container is never resized
        if (
            "a limit fits the pods" in ended
            and "initContainers" in example
            and not self.refusal(plain.object)
        ):
            return  # it accepts a limit that an init container could never reach
        if self.refusal(plain.object):
            self.counts["results that needed a constraint"] += 1
            self.confirmed.update(ended)
        elif ended & _ACCEPTED_BUT_WRONG or self._makes_invalid_pods(plain.object):
            self.confirmed.update(ended)
        else:
            self._note(f"needless: {sorted(ended)}", example)

    def _makes_invalid_pods(self, workload):
        """A template is checked less strictly than the Pods that are made from it."""
        if len(path := pod_spec_path(workload) or ()) < 2:
            return False
        template = dig(workload, *path[:-1])
        metadata = template.get("metadata", {}) | {"name": "x"}
        return not self._stored(template | {"apiVersion": "v1", "kind": "Pod", "metadata": metadata})

    def _send(self, obj):
        try:
            return self._plane.api("POST", _path(obj), obj).json()
        except requests.ConnectionError:  # some invalid Jobs make the API server's handler panic
            return {"kind": "Status", "message": "no answer"}

    def _stored(self, obj):
        return None if (answer := self._send(obj))["kind"] == "Status" else answer

    def refusal(self, obj):
        if (answer := self._send(obj))["kind"] != "Status":
            return ""
        [cause, *_] = dig(answer, "details", "causes") or [answer]
        return f"{cause.get('field', '')}: {cause['message'][-160:]}"

    def _note(self, fault, example):
        self.counts["faults"] += 1
        self.faults[fault] = min(example, self.faults.get(fault, example), key=len)


class Policies:
    def __init__(self, obj, step):
        self.step, self._plain = step, None
        self._policy = policy(step, kinds=[f"{obj['apiVersion']}/{obj['kind']}"])
        try:
            self.real = PolicySet(load(self._policy))
        except InputError:
            self.real = None

    def apply(self, obj):
        """The result, and the names of the constraints that had a part in it."""
        ended, end = set(), conflicts._Resolution._end

        def noting(resolution, found, edits):
            ended.add(found.constraint.name)
            return end(resolution, found, edits)

        with mock.patch.object(conflicts._Resolution, "_end", noting):
            return self.real.mutate(reviews.request(obj), LOOKUP), ended

    def unconstrained(self, obj):
        self._plain = self._plain or PolicySet(load(self._policy))
        with mock.patch.object(steps, "without_conflicts", lambda edit, *_, **__: edit):
            return self._plain.mutate(reviews.request(obj), LOOKUP)


def _as_step(piece, chance):
    """With `each` now and then, if the piece has a single list of one item."""
    fragment, path = with_deletes(piece.value), ()
    inner = fragment
    while isinstance(inner, dict) and len(inner) == 1:
        [(key, inner)] = inner.items()
        path += (key,)
    is_one_item = isinstance(inner, list) and len(inner) == 1 and isinstance(inner[0], dict)
    if not is_one_item or chance.random() < 0.5:
        return {}, fragment
    if path[-1] == "containers":
        return {"each": "containers"}, {k: v for k, v in inner[0].items() if k not in ("name", "image")}
    field = piece.path[len(path) + 1 :][:1]
    if (
        not field
        or field[0] not in inner[0]
        or field[0] in ("name", "metadata")
        or path[-1] == "initContainers"
    ):
        return {}, fragment
    return {"each": spell("object", path)}, {field[0]: inner[0][field[0]]}


def _path(obj):
    resource = resource_of(obj["kind"])
    return f"{resource_path(resource.api_version, resource.plural, NAMESPACE)}?dryRun=All"


def received(sent, obj):
    """As a webhook gets it."""
    return with_value(sent("POST", _path(obj), obj)["object"], ("metadata", "managedFields"), None)


def _shared(one, other):
    return next(
        (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other))
    )


def with_deletes(value):
    if isinstance(value, list):
        return list(map(with_deletes, value))
    if isinstance(value, dict):
        return {key: with_deletes(member) for key, member in value.items()}
    return {"$delete": True} if value is None else value


def _brief(obj):
    return {"metadata": obj["metadata"], "spec": obj["spec"]}
