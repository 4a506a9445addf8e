"""The chart on a bare control plane, with local processes in place of its Pods."""

import base64
import contextlib
import itertools
import os
import re
import signal

from kubegraft.cluster.client import APPLY_PATCH, resource_path
from kubegraft.cluster.registration import PLURALS, Configuration
from kubegraft.cluster.status import ready_condition
from kubegraft.cluster.webhook_rules import POLICY_CHECK_ENTRY
from kubegraft.policy.registry import KINDS
from tests.harness.helm import CHART, helm
from tests.harness.processes import wait_until
from tests.harness.webhook import Webhook

SECRET = "/api/v1/namespaces/kubegraft/secrets/kubegraft-tls"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kubegraft/leases"
MUTATING, VALIDATING = (f"/apis/admissionregistration.k8s.io/v1/{plural}/kubegraft" for plural in PLURALS)

_FOR_PODS_ONLY = re.compile(
    r"serve|--(in-cluster|service|address|secure-port|read-only-port|shutdown-delay-duration)(=.*)?"
)


def path_of(obj, *, named=True):
    plural = KINDS[obj["kind"]].plural if obj["kind"] in KINDS else f"{obj['kind'].lower()}s"
    metadata = obj["metadata"]
    return resource_path(obj["apiVersion"], plural, metadata.get("namespace", ""), metadata["name"] * named)


@contextlib.contextmanager
def paused(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


class Api:
    def __init__(self, plane):
        self.plane = plane

    def get(self, path):
        return self.write("GET", path, None)

    def write(self, method, path, body, **options):
        reply = self.plane.api(method, path, body, **options)
        assert reply.ok, reply.text
        return reply.json()

    def apply(self, obj):
        return self.write(
            "PATCH", f"{path_of(obj)}?fieldManager=test&force=true", obj, content_type=APPLY_PATCH
        )

    def delete(self, obj):
        self.write("DELETE", path_of(obj), None)

    def enforce(self, *policies):
        for policy in policies:
            self.apply(policy)
        for policy in policies:
            self.wait_for(policy, "InForce")

    def condition(self, policy):
        return ready_condition(self.get(path_of(policy)))

    def wait_for(self, policy, reason):
        wait_until(lambda: self.condition(policy).get("reason") == reason, f"the reason {reason}", 30)
        return self.condition(policy)

    def create(self, obj, *, dry_run=True, **options):
        return self.plane.api("POST", path_of(obj, named=False) + "?dryRun=All" * dry_run, obj, **options)

    def labels_given_to(self, obj):
        reply = self.create(obj)
        assert reply.ok, reply.text
        return reply.json()["metadata"].get("labels", {})


class Release(Api):
    def __init__(self, plane, values=None):
        super().__init__(plane)
        self._numbers = itertools.count()
        install = ["install", "kubegraft", CHART, "--namespace=kubegraft", "--create-namespace", "--no-hooks"]
        helm(*install, values=values, environment=plane.environment)
        plane.create_service_account("kubegraft")
        token = self.write("POST", "/api/v1/namespaces/kubegraft/serviceaccounts/kubegraft/token", {})
        # So every test also shows that the chart's RBAC is enough.
        self.kubeconfig = plane.write_kubeconfig("kubegraft", token["status"]["token"])
        deployment = self.get("/apis/apps/v1/namespaces/kubegraft/deployments/kubegraft")
        arguments = deployment["spec"]["template"]["spec"]["containers"][0]["args"]
        self.flags = [
            f"--kubeconfig={self.kubeconfig}",
            *(a for a in arguments if not _FOR_PODS_ONLY.fullmatch(a)),
        ]

    @contextlib.contextmanager
    def replica(self, *flags, **options):
        """It is ended at once and its Lease deleted, as when a Pod is deleted by force."""
        name = f"replica-{next(self._numbers)}"
        try:
            with Webhook(
                *self.flags, f"--pod-name={name}", *flags, ca_file="in the Secret", **options
            ) as webhook:
                yield webhook
        finally:
            self.plane.api("DELETE", f"{LEASES}/{name}")

    def ca_bundle(self):
        return base64.b64decode(self.get(MUTATING)["webhooks"][0]["clientConfig"].get("caBundle", ""))

    def configurations(self):
        return [
            Configuration(*each) for each in zip(PLURALS, map(self.get, (MUTATING, VALIDATING)), strict=True)
        ]

    def rules(self):
        """By entry, as `group/version/resource OPERATIONS`. Entries with none are left out."""
        return {
            entry["name"].removesuffix(".kubegraft.io"): [
                f"{rule['apiGroups'][0]}/{','.join(rule['apiVersions'])}/{rule['resources'][0]} "
                + ",".join(rule["operations"])
                for rule in entry["rules"]
            ]
            for configuration in self.configurations()
            for entry in configuration.obj["webhooks"]
            if entry.get("rules")
        }

    def wait_until_idle(self):
        wait_until(lambda: list(self.rules()) == ["policies.validate"], "the rules to be taken out", 30)

    def delete_policies(self):
        for plural in (kind.plural for kind in KINDS.values()):
            self.write("DELETE", f"/apis/kubegraft.io/v1alpha1/{plural}", None)

    def store_unchecked(self, policy):
        """As if it had been applied while every replica was down."""
        index = [entry["name"] for entry in self.get(VALIDATING)["webhooks"]].index(POLICY_CHECK_ENTRY)

        def select(selector):
            patch = [{"op": "add", "path": f"/webhooks/{index}/objectSelector", "value": selector}]
            self.write("PATCH", VALIDATING, patch, content_type="application/json-patch+json")
            wait_until(lambda: self.configurations()[1].is_proven, "the API server to take up the change")

        select({"matchLabels": {"never": "true"}})
        try:
            self.apply(policy)
        finally:
            select({})
