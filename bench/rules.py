"""The rules that the measures of validation share, and objects that keep them and break them."""

import copy
import functools
import re
from pathlib import Path

import yaml

from bench import workload
from bench.workload import SERIAL
from kubegraft.core.fieldpaths import follow, with_value
from kubegraft.patch import schema_for, strategic_merge
from tests.harness.control_plane import ControlPlane
from tests.simulation.recorder import recording

CHECKS = Path(__file__).with_name("checks")
_RESTRICTED = """allowPrivilegeEscalation appArmorProfile capabilities_restricted hostNamespaces hostPorts
    hostProbesAndHostLifecycle privileged procMount restrictedVolumes runAsNonRoot runAsUser seLinuxOptions
    seccompProfile_restricted sysctls windowsHostProcess"""


def flags(*files):
    return [f"--policies={CHECKS / file}.yaml" for file in files]


def names(*files):
    """Of the rules in those files. `restricted` stands for its checks."""
    policies = [each for file in files for each in yaml.safe_load_all((CHECKS / f"{file}.yaml").read_text())]
    found = {each["metadata"]["name"] for each in policies}
    return found - {"restricted"} | set(_RESTRICTED.split() if "restricted" in found else ())


def violations_in(message):
    """Each as a rule or check, and the container that breaks it, if one does."""
    return {
        (check or rule, name)
        for rule, check, text in re.findall(r"^ *([\w-]+)(?: \((\w+)\))?: (.*)", message, re.MULTILINE)
        for name in ", ".join(re.findall(r"containers? ([\w, -]+):", text)).split(", ")
    }


def passing_pod():
    pod = workload.small_pod()
    pod["spec"]["securityContext"] = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    for container in pod["spec"]["containers"]:
        container["securityContext"] = container.get("securityContext", {}) | {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
        }
        container.setdefault("resources", {"requests": {"cpu": "100m"}, "limits": {"memory": "128Mi"}})
        container.setdefault("readinessProbe", {"tcpSocket": {"port": 9102}})
    return pod


def offending_pods(pod=None):
    pod, patches = pod or passing_pod(), yaml.safe_load((CHECKS / "offences.yaml").read_text())
    return [strategic_merge(pod, patch, schema_for("v1", "Pod")) for patch in patches]


def offending_reviews(review):
    """For a Pod's review, or a Deployment's."""
    is_pod = review["request"]["kind"]["kind"] == "Pod"
    path = ("request", "object") if is_pod else ("request", "object", "spec", "template")
    return [with_value(review, path, pod) for pod in offending_pods(*follow(review, path))]


@functools.cache
def reviews():
    """As a real API server sends them: the passing Pod, the ten jobs' Pod, which fails, and a Deployment."""
    pod, (deployment,) = passing_pod(), workload.deployments(1)
    template = {
        "metadata": {key: pod["metadata"][key] for key in ("labels", "annotations")},
        "spec": pod["spec"],
    }
    deployment["metadata"]["name"] = f"checkout-{SERIAL}"
    deployment["spec"] = {"selector": {"matchLabels": pod["metadata"]["labels"]}, "template": template}
    with ControlPlane() as plane, recording(plane) as sent:
        plane.create_namespace("shop")
        requests = [
            sent("POST", "/api/v1/namespaces/shop/pods", each) for each in (pod, workload.small_pod())
        ]
        requests.append(sent("POST", "/apis/apps/v1/namespaces/shop/deployments", deployment))
    return [*map(_for_validation, requests)]


def _for_validation(request):
    """A validating webhook is called later than the recorder, once the object has its name."""
    request = copy.deepcopy(request)
    metadata = request["object"]["metadata"]
    request["name"] = metadata.setdefault("name", f"checkout-{SERIAL}-b7x2k")
    request["uid"] = SERIAL + request["uid"][len(SERIAL) :]
    return {"kind": "AdmissionReview", "apiVersion": "admission.k8s.io/v1", "request": request}
