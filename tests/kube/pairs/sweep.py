"""Applies generated fragments to generated objects, and asks a real API server about each result.

Each pair is also merged with the constraints off. If the two results differ, the API server must refuse
that one: so it confirms each constraint, and shows that the pairs can find something.
"""

import functools
import json
import random
from collections import Counter
from pathlib import Path
from unittest import mock

import requests

from kubegraft import manifests
from kubegraft.cluster.client import resource_path
from kubegraft.core.errors import InputError
from kubegraft.core.fieldpaths import EVERY, follow, spell, with_value
from kubegraft.core.jsonvalues import dig
from kubegraft.kube.constraints import catalog
from kubegraft.kube.workloads import pod_spec_path
from kubegraft.patch import merge_patch
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.mutation import conflicts, steps
from kubegraft.policy.policy_set import PolicySet
from tests.harness import reviews
from tests.kube.pairs.generator import KINDS, NAMESPACE, Generator, fields_in, resource_of, shared
from tests.policy.writing import load, policy
from tests.simulation.recorder import recording

# What built-in admission reads.
_GIVEN = [each.value for each in manifests.read_paths([Path(__file__).with_name("cluster.yaml")])]
LOOKUP = StaticLookup(_GIVEN, assume_namespaces=True)
# This API server accepts some of these conflicts, but the object would not do what the fragment says, or its
# Pods would be refused once they had the label.
_ACCEPTED_BUT_WRONG = {
    "one storage class",
    "a claim is in the core group",
    "only a claim is in the core group",
    "a label key is matched once",
}


class Sweep:
    def __init__(self, control_plane):
        self._plane = control_plane
        self.counts = Counter()
        #: By constraint: the results that it changed, and that the API server would have refused.
        self.confirmed = Counter()
        #: What went wrong, each with the shortest example.
        self.faults = {}
        self.fields, self.covered = set(), set()
        self._answer = functools.lru_cache(maxsize=256)(self._ask)
        for obj in _GIVEN:
            assert control_plane.api("POST", _path(obj), obj).status_code in (201, 409)

    def run(self, seed, pairs, *, every_field=False):
        chance, pods, made = random.Random(seed), None, {}
        counts = {kind: pairs * KINDS[kind][0] // sum(each[0] for each in KINDS.values()) for kind in KINDS}
        for kind, count in counts.items():
            generator = Generator(kind, chance, self._stored)
            generator.grow(count // 2, pods if generator.pod_spec else None)
            if every_field:
                generator.reach(generator.all_fields() - self.fields)
            pods, made[generator] = generator if kind == "Pod" else pods, []
            while len(made[generator]) < count // 8 + 4:
                made[generator] += generator.objects()
            self.fields |= generator.all_fields()
        with recording(self._plane) as self._sent:
            for generator, objects in made.items():
                objects = [(received(self._sent, obj), paths) for obj, paths in objects]
                self._try_fragments(generator, objects, counts[generator.kind])
                for piece in generator.pieces if every_field else ():
                    if not fields_in(piece.value, generator.schema) <= self.covered:
                        self._try_piece(generator, piece, objects, set())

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
            if piece is not None:
                self._try_piece(generator, piece, objects, done)

    def _try_piece(self, generator, piece, objects, done):
        chance = generator.random
        step, fragment = _as_step(piece, chance)
        verbs = ["ensure"] if "$delete" in str(fragment) else ["ensure", "default"]
        policies = {verb: Policies(generator.plain, step | {verb: fragment}) for verb in verbs}
        if policies["ensure"].real is None:
            self.counts["fragments that do not load"] += 1
            return
        near = max(chance.choices(objects, k=8), key=lambda it: max(shared(piece.path, at) for at in it[1]))
        full = max(chance.choices(objects, k=4), key=lambda it: len(it[1]))
        some = (obj for obj, _ in chance.choices(objects, k=25))
        clashing = next((obj for obj in some if policies["ensure"].apply(obj)[1]), chance.choice(objects)[0])
        for obj in (near[0], full[0], clashing, received(self._sent, generator.a_neighbour(piece))):
            if (pair := hash(str((obj, step, fragment)))) not in done:
                done.add(pair)
                self.counts["valid pairs"] += 1
                self.covered |= fields_in(obj, generator.schema) | fields_in(piece.value, generator.schema)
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
            if not ended and not self.refusal(policies.merged(obj).object):
                self._note(f"needless: {outcomes['failed']}", example)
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
        elif "failed" in outcomes or self._spec(plain.object) != self._spec(result.object):
            self._note(f"needless: {sorted(ended)}", example)

    def _spec(self, obj):
        """What is stored of it. The API server drops an incomplete `dataSource` by itself."""
        stored = self._stored(obj) or {}
        return stored.get("spec"), dig(stored, "metadata", "annotations"), obj["metadata"]

    def _makes_invalid_pods(self, workload):
        """A template is checked less strictly than what it makes. A runtime class replaces tolerations."""
        if dig(workload, "spec", "runtimeClassName") == "pairs-zone-b":
            return not self._stored(with_value(workload, ("spec", "runtimeClassName"), None))
        if len(path := pod_spec_path(workload) or ()) < 2:
            return False
        made = [("PersistentVolumeClaim", each) for each in workload["spec"].get("volumeClaimTemplates", ())]
        return not all(
            self._stored(merge_patch(each, {"apiVersion": "v1", "kind": kind, "metadata": {"name": "x"}}))
            for kind, each in [("Pod", dig(workload, *path[:-1])), *made]
        )

    def _send(self, obj):
        return self._answer(f"{_path(obj)}?dryRun=All", json.dumps(obj))

    def _ask(self, path, text):
        try:
            return self._plane.api("POST", path, json.loads(text)).json()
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
        self.step = step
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
        with mock.patch.object(steps, "without_conflicts", lambda edit, *_, **__: edit):
            return PolicySet(load(self._policy)).mutate(reviews.request(obj), LOOKUP)

    def merged(self, obj):
        """With no thought for built-in admission either."""
        with mock.patch.object(steps, "readmitting", lambda edit, *_, **__: edit):
            return self.unconstrained(obj)


def _as_step(piece, chance):
    """With `each` now and then, over a list on the way to the piece's last field."""
    fragment = with_deletes(piece.value)
    lists = [depth for depth, step in enumerate(piece.path[:-1]) if step is EVERY]
    if not lists or chance.random() < 0.5:
        return {}, fragment
    *path, _, field = piece.path[: chance.choice(lists) + 2]
    item = follow(fragment, [0 if step is EVERY else step for step in (*path, EVERY)])[0]
    if not isinstance(item, dict) or field not in item or field in ("name", "metadata"):
        return {}, fragment
    if path[-1] == "containers":
        return {"each": "containers"}, {k: v for k, v in item.items() if k not in ("name", "image")}
    return {"each": spell("object", path)}, {field: item[field]}


def _path(obj):
    resource = resource_of(obj["kind"])
    return resource_path(resource.api_version, resource.plural, NAMESPACE if resource.namespaced else "")


def received(sent, obj):
    """As a webhook gets it."""
    request = sent("POST", f"{_path(obj)}?dryRun=All", obj)
    return with_value(request["object"], ("metadata", "managedFields"), None)


def with_deletes(value):
    if isinstance(value, list):
        return list(map(with_deletes, value))
    if isinstance(value, dict):
        return {key: with_deletes(member) for key, member in value.items()}
    return {"$delete": True} if value is None else value


def _brief(obj):
    return {"metadata": obj["metadata"], "spec": obj["spec"]}
