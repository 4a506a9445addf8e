"""`make demo`: a real `kubectl apply`, patched and gated by kubegraft on a throwaway control plane."""

import argparse
import contextlib
import json
import shlex
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

from tests.harness.control_plane import ControlPlane
from tests.harness.processes import wait_until
from tests.harness.tools import tool
from tests.harness.webhook import KUBEGRAFT, Webhook

CRDS = Path(__file__).parents[1] / "charts" / "kubegraft" / "crds"
POLICY = """\
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: baseline}
spec:
  match: {kinds: [Pod]}
  steps:
    - ensure:
        spec:
          tolerations: [{key: spot, operator: Exists}]
    - each: containers
      default:
        resources: {requests: {cpu: 100m}}
    - images: [{from: docker.io, to: mirror.example.com/hub}]
"""
RULES = """\
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: limits}
spec:
  match: {kinds: [Pod]}
  rules:
    - each: containers
      require: {resources: {limits: {memory: {$optional: {$max: 2Gi}}}}}
    - forbid: {spec: {hostNetwork: true}}
"""
ABAC_LINE = {
    "apiVersion": "abac.authorization.kubernetes.io/v1beta1",
    "kind": "Policy",
    "spec": {"user": "dev", "namespace": "default", "resource": "*", "apiGroup": "*"},
}
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: "nginx:1.27"}]
"""
GREEDY = DEPLOYMENT.replace("web", "batch").replace(
    '"nginx:1.27"}]',
    """redis, resources: {limits: {memory: 8Gi}}}]
      hostNetwork: true""",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", action="store_true", help="keep running until Ctrl-C")
    keep = parser.parse_args().keep
    sys.stdout.reconfigure(line_buffering=True)
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, interrupt_once)

    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        stack.callback(print, "\nStopped everything, and removed its files.")
        print("Starting etcd, kube-apiserver and kubegraft on 127.0.0.1 ...")
        plane = stack.enter_context(ControlPlane(controllers=True))
        plane.kubectl("apply", "--server-side", "-f", CRDS)
        users = ["--user=dev", "--user=guest"]
        plane.kubectl("create", "clusterrolebinding", "demo", "--clusterrole=cluster-admin", *users)
        folder = plane.directory / "demo"
        webhook = stack.enter_context(Webhook(*write_files(folder), f"--kubeconfig={plane.kubeconfig}"))
        stack.enter_context(webhook.registered(plane, "/mutate", "/validate", "/authorize"))
        show(plane, folder)
        if keep:
            invite(plane, folder)
            while True:
                signal.pause()


def interrupt_once(*_):
    """A second Ctrl-C must not cut the cleaning short."""
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, signal.SIG_IGN)
    raise KeyboardInterrupt


def write_files(folder):
    """Returns the flags that name them."""
    (folder / "policies").mkdir(parents=True)
    (folder / "policies" / "baseline.yaml").write_text(f"{POLICY}---\n{RULES}")
    (folder / "abac.jsonl").write_text(json.dumps(ABAC_LINE) + "\n")
    for name, text in {
        "web": DEPLOYMENT,
        "batch": GREEDY,
        "other": DEPLOYMENT.replace("web", "other"),
    }.items():
        (folder / f"{name}.yaml").write_text(text)
    return [
        f"--policies={folder / 'policies'}",
        "--authorization-mode=ABAC",
        f"--authorization-policy-file={folder / 'abac.jsonl'}",
    ]


def show(plane, folder):
    def apply(file, user):
        print(f"\n$ kubectl apply -f {file} --as {user}")
        result = plane.kubectl("apply", "-f", folder / file, user=user, check=False)
        print((result.stdout + result.stderr).replace(f"{folder}/", "").strip())
        return result

    def indented(text):
        return "\n\n" + textwrap.indent(text.rstrip(), "    ")

    print("\n1. kubegraft has these policies:" + indented(f"{POLICY}---\n{RULES}"))
    print("\n2. The user `dev` applies this Deployment:" + indented(DEPLOYMENT))
    if apply("web.yaml", "dev").returncode:
        sys.exit("That should have been admitted.")
    pod = wait_until(lambda: plane.kubectl("get", "pods", "--output=name").stdout.strip(), "its Pod", 120)
    print(f"\n3. Its Pod was mended on the way in:\n\n$ kubegraft explain {pod} --policies policies/")
    explain = [KUBEGRAFT, "explain", pod, f"--policies={folder / 'policies'}"]
    subprocess.run(explain, env=plane.environment, check=True)
    print("\n4. Another Deployment asks for 8Gi and the host's network:")
    if apply("batch.yaml", "dev").returncode == 0:
        sys.exit("That should have been refused.")
    print("\n5. RBAC lets `guest` write too, but kubegraft's ABAC file names only `dev`:")
    if apply("other.yaml", "guest").returncode == 0:
        sys.exit("That should have been refused.")


def invite(plane, folder):
    print(
        f"""
It stays up until Ctrl-C. There is no node, so Pods stay Pending. In another terminal:

    export KUBECONFIG={shlex.quote(str(plane.kubeconfig))}
    export PATH={shlex.quote(str(Path(tool("kubectl")).parent))}:"$PATH"
    kubectl create deployment shop --image redis --as dev
    kubectl get pods -o yaml

Add policies with `kubectl apply -f examples/NAME/policy.yaml`, or edit these:

    {folder / "policies"}/
    {folder / "abac.jsonl"}"""
    )


if __name__ == "__main__":
    main()
