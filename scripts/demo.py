"""`make demo`: a real `kubectl apply`, patched and gated by kubegraft on a throwaway control plane."""

import argparse
import contextlib
import json
import shlex
import signal
import sys
import textwrap
from pathlib import Path

from tests.harness.control_plane import ControlPlane
from tests.harness.tools import tool
from tests.harness.webhook import Webhook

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
ABAC_LINE = {
    "apiVersion": "abac.authorization.kubernetes.io/v1beta1",
    "kind": "Policy",
    "spec": {"user": "dev", "namespace": "default", "resource": "*", "apiGroup": "*"},
}
POD = """\
apiVersion: v1
kind: Pod
metadata: {name: NAME}
spec:
  containers: [{name: web, image: "nginx:1.27"}]
"""
SUMMARY = """\
image:       {.spec.containers[0].image}
cpu request: {.spec.containers[0].resources.requests.cpu}
tolerations: {.spec.tolerations[*].key}
"""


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
        plane = stack.enter_context(ControlPlane(controllers=keep))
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
    (folder / "policies" / "baseline.yaml").write_text(POLICY)
    (folder / "abac.jsonl").write_text(json.dumps(ABAC_LINE) + "\n")
    for name in ("web", "web2"):
        (folder / f"{name}.yaml").write_text(POD.replace("NAME", name))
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

    print(f"\n1. kubegraft has this policy:\n\n{textwrap.indent(POLICY, '    ')}")
    print(
        f"2. The user `dev` applies this Pod:\n\n{textwrap.indent(POD.replace('NAME', 'web'), '    ')}",
        end="",
    )
    if apply("web.yaml", "dev").returncode:
        sys.exit("That should have been admitted.")
    stored = plane.kubectl("get", "pod", "web", f"--output=jsonpath={SUMMARY}").stdout
    print(f"\nThe API server stored it patched:\n\n{textwrap.indent(stored, '    ')}")
    print("3. RBAC lets `guest` create Pods too, but kubegraft's ABAC file names only `dev`:")
    if apply("web2.yaml", "guest").returncode == 0:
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
