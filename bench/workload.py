"""The objects and the policies that the measures share."""

import copy
import functools
import json
from pathlib import Path

import yaml

from kubegraft.policy.models import API_VERSION
from tests.harness.control_plane import ControlPlane
from tests.simulation.recorder import recording

JOBS = Path(__file__).with_name("jobs")
#: Wherever this stands in a request, the load generator puts the request's own number.
SERIAL = "99999999"


def small_pod():
    return yaml.safe_load((JOBS / "pod.yaml").read_text())


def large_pod():
    """Large as real Pods get: by env variables, volumes and their mounts."""
    pod = small_pod()
    volumes = [f"settings-{number}" for number in range(40)]
    pod["spec"]["volumes"] += [{"name": name, "configMap": {"name": name}} for name in volumes]
    for container in pod["spec"]["containers"]:
        mounts = [{"name": name, "mountPath": f"/etc/{name}"} for name in volumes]
        container.setdefault("volumeMounts", []).extend(mounts)
        container.setdefault("env", []).extend(
            {"name": f"FEATURE_{number}_ENDPOINT", "value": f"https://feature-{number}.example.com/api/v2"}
            for number in range(185)
        )
    return pod


@functools.cache
def _recorded_requests():
    with ControlPlane() as plane, recording(plane) as sent:
        plane.create_namespace("shop")
        path = "/api/v1/namespaces/shop/pods?fieldManager=kube-controller-manager"
        return {"small": sent("POST", path, small_pod()), "large": sent("POST", path, large_pod())}


def pod_review(size="small"):
    """What a real API server sends for that Pod: with defaults, a token volume and managedFields."""
    request = copy.deepcopy(_recorded_requests()[size])
    request["uid"] = SERIAL + request["uid"][len(SERIAL) :]
    request["userInfo"] = {
        "username": "system:serviceaccount:kube-system:replicaset-controller",
        "groups": ["system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"],
    }
    return {"kind": "AdmissionReview", "apiVersion": "admission.k8s.io/v1", "request": request}


def numbered(value, number):
    return json.loads(json.dumps(value).replace(SERIAL, f"{number:08}"))


def ten_policies(sidecar="sidecar"):
    text = (JOBS / "kubegraft.yaml").read_text().replace("{name: sidecar}", f"{{name: {sidecar}}}")
    return list(yaml.safe_load_all(text))


def label_policy(name, match, value):
    spec = {"match": match, "steps": [{"ensure": {"metadata": {"labels": {"cost-center": value}}}}]}
    return {"apiVersion": API_VERSION, "kind": "PatchPolicy", "metadata": {"name": name}, "spec": spec}


def policies(count, match_team=lambda team: {"namespaces": [team]}):
    """The ten jobs, and then a policy for each of other teams."""
    teams = team_names(count - 10)
    others = [label_policy(team, {"kinds": ["Pod"], **match_team(team)}, team) for team in teams]
    return ten_policies() + others


def team_names(count):
    return [f"team-{number}" for number in range(count)]


def deployments(count):
    pod = small_pod()
    labels = {"app.kubernetes.io/name": f"checkout-{SERIAL}"}
    template = {"metadata": {"labels": labels}, "spec": pod["spec"]}
    deployment = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": f"checkout-{SERIAL}", "namespace": "shop"},
        "spec": {"selector": {"matchLabels": labels}, "template": template},
    }
    return [numbered(deployment, number) for number in range(count)]


def save(path, documents):
    path.write_text(yaml.dump_all(documents, Dumper=yaml.CSafeDumper))
    return path
