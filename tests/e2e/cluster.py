"""A real cluster with nodes, driven only through kubectl and helm."""

import json
import os
import subprocess
import threading

from tests.cluster.objects import pod
from tests.harness.helm import CHART, helm
from tests.harness.processes import wait_until
from tests.harness.tools import tool

WORKLOADS = "kubegraft-e2e"
CONFIGURATIONS = "mutatingwebhookconfigurations,validatingwebhookconfigurations"
OWN_PODS = ("pods", "--namespace=kubegraft", "--selector=app.kubernetes.io/component=webhook")


def run(*command, **options):
    """For docker, kind and git."""
    result = subprocess.run(list(map(str, command)), capture_output=True, timeout=600, **options)
    assert not result.returncode, f"{command}: {result.stderr.decode()}"
    return result.stdout


class Cluster:
    def __init__(self, kubeconfig, image):
        self.image = image
        self._environment = os.environ | {"KUBECONFIG": kubeconfig}

    def kubectl(self, *arguments, input=None, check=True):
        objects = input if isinstance(input, list) else [input]
        result = subprocess.run(
            [tool("kubectl"), *arguments],
            input=input and "\n".join(map(json.dumps, objects)),
            capture_output=True,
            text=True,
            timeout=300,
            env=self._environment,
        )
        assert not (check and result.returncode), f"kubectl {' '.join(arguments)}: {result.stderr}"
        return result

    def get(self, *arguments):
        found = json.loads(self.kubectl("get", *arguments, "--output=json").stdout)
        return found.get("items", found)

    def enforce(self, *policies):
        self.kubectl("apply", "-f-", input=list(policies))
        self.kubectl("wait", "--for=condition=Ready", "--timeout=60s", "-f-", input=list(policies))

    def helm(self, *arguments, version="4", **options):
        return helm(
            *arguments, "--namespace=kubegraft", version=version, environment=self._environment, **options
        )

    def deploy(self, values=None, *flags, chart=CHART, image=None, **options):
        repository, _, tag = (image or self.image).rpartition(":")
        values = {"image": {"repository": repository, "tag": tag}, **(values or {})}
        return self.helm(
            "upgrade",
            "--install",
            "kubegraft",
            chart,
            "--wait",
            "--timeout=150s",
            *flags,
            values=values,
            **options,
        )

    def review_path(self, kind="mutating"):
        entry = self.get(f"{kind}webhookconfiguration/kubegraft")["webhooks"][0]
        return entry["clientConfig"]["service"]["path"]

    def replicas(self):
        return {each["metadata"]["name"]: each for each in self.get(*OWN_PODS)}

    def wait_for_replicas(self, count=2, *, other_than=()):
        """Until just that many are left, all ready."""

        def are_ready():
            pods = self.replicas()
            ready = [
                name
                for name, each in pods.items()
                if any(status["ready"] for status in each["status"].get("containerStatuses", ()))
            ]
            return len(pods) == len(ready) == count and not set(pods) & set(other_than)

        wait_until(are_ready, f"{count} ready replicas", 180)

    def clear(self):
        self.kubectl("delete", CONFIGURATIONS, "kubegraft", "--ignore-not-found")
        self.helm("uninstall", "kubegraft", "--ignore-not-found", "--wait")
        self.kubectl("delete", "--ignore-not-found", "-f", str(CHART / "crds"))
        self.wait_for_replicas(0)  # or the next test would count those that are still stopping


class Load:
    """Creates Pods with kubectl for as long as the block runs. Every one must come back with `label`."""

    def __init__(self, cluster, label, **container):
        self._cluster, self._label, self._container = cluster, label, container
        self._done = threading.Event()
        self._threads = [threading.Thread(target=self._run) for _ in range(2)]
        self._patched, self._faults = [], []

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, error, *_):
        self._done.set()
        for thread in self._threads:
            thread.join()
        print(f"{len(self._patched)} Pods were patched")
        if not error:
            assert self._faults == []
            assert len(self._patched) >= 50

    def _run(self):
        pods = [pod(f"load-{number}", WORKLOADS, **self._container) for number in range(10)]
        output = f'--output=jsonpath={{.metadata.labels.{self._label}}}{{"\\n"}}'
        while not self._done.is_set():
            create = ("create", "--dry-run=server", "--validate=false", output, "-f-")
            result = self._cluster.kubectl(*create, input=pods, check=False)
            labels = result.stdout.split()
            self._patched += labels
            if result.returncode or len(labels) != len(pods):
                self._faults.append(result.stderr or "a Pod was not patched")
