"""Sends generated updates to a real API server, which calls the policies as its webhook.

Each object is stored twice: once under an earlier `default`, and once as written. An update that the plain
twin takes must also be taken with the policies in force. Some of the changes that are held back as immutable
are sent again with no locks, to see whether the API server agrees.
"""

import base64
import itertools
import json
import random
import re
from collections import Counter
from unittest import mock

import msgspec

from kubegraft.cluster.client import resource_path
from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import dig
from kubegraft.kube.request import Request
from kubegraft.patch import PatchError, apply, diff, merge_patch
from kubegraft.policy.mutation import evaluator
from kubegraft.policy.policy_set import PolicySet
from tests.kube.pairs.generator import KINDS, NAMESPACE, Generator, fields_in, shared
from tests.kube.pairs.sweep import LOOKUP, Sweep, with_deletes
from tests.policy.writing import load, policy
from tests.simulation.recorder import USER, recording

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_UPDATES_OF_EACH = 12


class UpdateSweep:
    def __init__(self, control_plane):
        Sweep(control_plane)  # makes the namespace and the classes that objects name
        self._plane, self._policies, self._findings = control_plane, PolicySet(), []
        self.counts = Counter()
        #: What went wrong, each with the shortest example.
        self.faults = {}
        #: The paths that were held back, though the API server would have taken the change.
        self.mutable = Counter()
        self.fields, self.covered = set(), set()

    def run(self, seed, pairs, kinds=KINDS):
        self._chance, pods = random.Random(seed), None
        self._names = (f"u{seed}-{number}" for number in itertools.count())
        with recording(self._plane, self._respond):
            for kind in kinds:
                count = pairs * KINDS[kind][0] // sum(KINDS[each][0] for each in kinds)
                self._kind = generator = Generator(kind, self._chance, self._accepts)
                self._path = resource_path(
                    generator.resource.api_version, generator.resource.plural, NAMESPACE
                )
                generator.grow(count // 3 + 10, pods if generator.pod_spec else None)
                pods = generator if kind == "Pod" else pods
                self.fields |= generator.all_fields()
                goal = self.counts["valid update pairs"] + count
                while self.counts["valid update pairs"] < goal:
                    for manifest, paths in itertools.islice(generator.objects(), 0, 5, 2):
                        self._try_object(manifest, paths)

    def report(self):
        return "\n".join(
            [
                *(f"{count:7} {what}" for what, count in self.counts.items()),
                f"{len(self.fields & self.covered):7} of {len(self.fields)} fields were in a valid pair",
                f"held back, though mutable: {'; '.join(sorted(self.mutable))}",
                *(f"\n{fault}\n  {example}" for fault, example in self.faults.items()),
            ]
        )

    def _try_object(self, manifest, paths):
        generator, chance = self._kind, self._chance
        self._is_server_side = chance.random() < 0.5
        earlier = generator.a_piece()
        try:
            stored, twin = (self._create(manifest, steps) for steps in ([{"default": earlier.value}], []))
        except InputError:
            return
        if twin and stored and not self._update(twin, manifest, []):
            for _ in range(_UPDATES_OF_EACH):
                change = self._near(chance.choice([earlier.path, earlier.path, *paths]))
                wanted = generator.merged(manifest, change.value) if chance.random() < 0.8 else manifest
                if wanted is not manifest and self._update(twin, wanted, []):
                    self.counts["updates that are refused anyway"] += 1
                    wanted = manifest
                self._try_policies(stored, wanted, earlier, change)
        for each in filter(None, (twin, stored)):
            path = f"{self._path}/{each['metadata']['name']}"
            self._plane.api("DELETE", path, {"gracePeriodSeconds": 0, "propagationPolicy": "Background"})

    def _try_policies(self, stored, wanted, earlier, change):
        generator, chance = self._kind, self._chance
        piece = generator.a_deletion() if chance.random() < 0.1 else None
        piece = piece or chance.choice(
            [self._near(earlier.path), self._near(change.path), chance.choice(generator.pieces)]
        )
        fragment = with_deletes(piece.value)
        verb = "ensure" if fragment != piece.value else chance.choice(["ensure", "default"])
        steps = [{verb: fragment}, {"default": earlier.value}]
        try:
            refusal = self._update(stored, wanted, steps)
        except InputError:
            return
        self.counts["valid update pairs"] += 1
        self.covered |= fields_in(wanted, generator.schema) | fields_in(piece.value, generator.schema)
        outcomes = {finding.outcome: finding for finding in self._findings}
        self.counts.update(f"with the outcome {each}" for each in outcomes)
        if "give way" in refusal and verb == "ensure":
            return
        if dig(stored, "spec", "clusterIP") == "None" and "may not be set to 'None'" in refusal:
            return  # a Service that was made headless stays so
        if "already allocated" in refusal or self._changes_what_is_fixed(
            stored, refusal, wanted, earlier, change
        ):
            self.counts["refused for another Service's port, or for the owner's own change"] += 1
            return
        if "LabelKeys" in str(wanted) and "labels" in str(earlier.value) and "only additions" in refusal:
            # Kubernetes writes these labels into a Pod's selectors, so that it cannot be applied again.
            refusal = "" if self._update(stored, wanted, []) == refusal else refusal
        # A later webhook may add the volume.
        if refusal and not ("volumeMounts" in str(steps) and "Not found" in refusal):
            how = "server" if self._is_server_side else "client"
            example = "\n  ".join(map(json.dumps, [steps, f"{how}-side", wanted["spec"], stored["spec"]]))
            fault = f"{generator.kind} refused: {refusal}"
            self.counts["faults"] += 1
            self.faults[fault] = min(example, self.faults.get(fault, example), key=len)
        elif "immutable" in getattr(held := outcomes.get("held"), "message", "") and chance.random() < 0.3:
            with mock.patch.object(evaluator, "locks_for", return_value=[]):
                is_immutable = bool(self._update(stored, wanted, steps))
            self.counts["held back, and immutable" if is_immutable else "held back, though mutable"] += 1
            if not is_immutable:
                self.mutable.update(
                    generator.kind + re.sub(r"/\d+", "/*", each) for each in held.changed_paths
                )

    def _changes_what_is_fixed(self, stored, refusal, wanted, earlier, change):
        """The owner asks for another value than the default that is stored, in a field that cannot change."""
        merged, pieces = self._kind.merged, (earlier.value, change.value)
        return (
            re.search("is immutable|may not change|previous value|only additions", refusal)
            and merged(*pieces) != merged(*reversed(pieces))
            and self._update(stored, wanted, []) == refusal
        )

    def _near(self, path):
        """Of a few pieces, the one whose field has the most to do with this one."""
        some = self._chance.choices(self._kind.pieces, k=self._chance.choice([1, 10, 60]))
        return max(some, key=lambda piece: shared(piece.path, path))

    def _create(self, manifest, steps):
        named = merge_patch(manifest, {"metadata": {"name": (name := next(self._names))}})
        if self._is_server_side:
            response = self._send("PATCH", f"/{name}?fieldManager=owner", named, steps)
        else:
            annotated = merge_patch(named, {"metadata": {"annotations": {_LAST_APPLIED: json.dumps(named)}}})
            response = self._send("POST", "", annotated, steps)
        return response.json() if response.ok else None

    def _update(self, stored, manifest, steps):
        """As `kubectl apply` would. Gives the refusal, if there is one."""
        name = stored["metadata"]["name"]
        named = merge_patch(manifest, {"metadata": {"name": name}})
        if self._is_server_side:
            response = self._send("PATCH", f"/{name}?fieldManager=owner&dryRun=All", named, steps)
        else:
            try:
                response = self._send("PUT", f"/{name}?dryRun=All", apply(stored, named), steps)
            except PatchError as error:
                return str(error)
        if response.ok:
            return ""
        status = response.json()
        [cause, *_] = dig(status, "details", "causes") or [status]
        return f"{cause.get('field', '')}: {cause['message'].partition(chr(10))[0][-130:]}"

    def _send(self, method, suffix, body, steps):
        kinds = [f"{self._kind.resource.api_version}/{self._kind.kind}"]
        self._policies, self._findings = PolicySet(load(policy(*steps, kinds=kinds)) if steps else ()), []
        content_type = "application/apply-patch+yaml" if method == "PATCH" else "application/json"
        caller = {"user": USER, "headers": {"Impersonate-Group": "system:masters"}} if steps else {}
        return self._plane.api(method, self._path + suffix, body, content_type=content_type, **caller)

    def _respond(self, sent):
        request = msgspec.convert(sent, Request)
        obj, self._findings = self._policies.mutate(request, LOOKUP)
        if failure := next((each for each in self._findings if each.refuses), None):
            return {"allowed": False, "status": {"code": 500, "message": failure.message}}
        patch = base64.b64encode(json.dumps(diff(request.object, obj)).encode()).decode()
        return {"allowed": True, "patchType": "JSONPatch", "patch": patch}

    def _accepts(self, obj):
        response = self._plane.api("POST", f"{self._path}?dryRun=All", obj)
        return response.json() if response.ok else None
