"""`podSecurity` against the API server's own Pod Security admission, and what it says."""

import os
import re
from collections import Counter
from random import Random

import pytest

from kubegraft.admission.decision import Snapshot, decide
from kubegraft.core.errors import InputError
from kubegraft.patch import merge_patch
from kubegraft.policy.policy_set import PolicySet
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.pod_security import VERSIONS
from tests.harness import objects
from tests.harness.reviews import request
from tests.policy.exemptions.samples import decided, exemption
from tests.policy.validation.generated_pods import SYSCTLS, PodMaker
from tests.policy.writing import LOOKUP, load, value

PODS = int(os.environ.get("POD_SECURITY_PODS", "220"))
STANDARDS = [(level, version) for version in VERSIONS for level in ("baseline", "restricted")]
# How the API server words each check.
REASONS = {
    "forbidden AppArmor profiles?": "appArmorProfile",
    "non-default capabilities": "capabilities_baseline",
    "host namespaces": "hostNamespaces",
    "hostPath volumes": "hostPathVolumes",
    "hostPort": "hostPorts",
    "probe or lifecycle host": "hostProbesAndHostLifecycle",
    "privileged": "privileged",
    "procMount": "procMount",
    "seLinuxOptions": "seLinuxOptions",
    "seccompProfile": "seccompProfile_{level}",
    "forbidden sysctls": "sysctls",
    "hostProcess": "windowsHostProcess",
    "allowPrivilegeEscalation != false": "allowPrivilegeEscalation",
    "unrestricted capabilities": "capabilities_restricted",
    "restricted volume types": "restrictedVolumes",
    "runAsNonRoot != true": "runAsNonRoot",
    "runAsUser=0": "runAsUser",
}
# Once these find a wrong value, the API server no longer names the containers that have none. We do.
NAMES_FEWER = ("runAsNonRoot", "seccompProfile_restricted")


def policy(level="restricted", version="latest", kinds=("Pod",), **rule):
    rules = [{"name": "pss", "podSecurity": {"level": level, "version": version}, **rule}]
    return objects.policy("p", {"kinds": list(kinds)}, "ValidationPolicy", rules=rules)


def their_verdict(plane, namespace, level, pod):
    """The Pod as stored, and the containers that each failed check names."""
    path = f"/api/v1/namespaces/{namespace}/pods"
    ephemeral = pod["spec"].pop("ephemeralContainers")
    reply = plane.api("POST", path + "?dryRun=All" * (not ephemeral), pod)
    if ephemeral and reply.ok:
        debugged = merge_patch(reply.json(), {"spec": {"ephemeralContainers": ephemeral}})
        reply = plane.api("PUT", f"{path}/web/ephemeralcontainers?dryRun=All", debugged)
        plane.api("DELETE", f"{path}/web").raise_for_status()
    assert reply.ok, reply.text
    warning = reply.headers.get("Warning", "").replace('\\"', '"').partition("would violate PodSecurity")[2]
    failed = re.findall(r'(?:": |\), )([\w =!-]+) \((.*?)(?=\), [\w =!-]+ \(|\)")', warning)
    assert bool(failed) == bool(warning), warning
    verdict = {}
    for reason, details in failed:
        [check] = [check for words, check in REASONS.items() if re.fullmatch(words, reason)]
        verdict[check.format(level=level)] = set(re.findall(r'"([cie]\d)"', details))
    return reply.json(), verdict


def test_it_agrees_with_pod_security_admission_check_by_check(control_plane):
    seen = Counter()
    for number, (level, version) in enumerate(STANDARDS):
        namespace, label = f"pod-security-{number}", "pod-security.kubernetes.io/warn"
        control_plane.create_namespace(namespace, {label: level, f"{label}-version": version})
        [ours] = PolicySet(load(policy(level, version))).policies
        for seed in range(number, PODS, len(STANDARDS)):
            pod, theirs = their_verdict(control_plane, namespace, level, PodMaker(Random(seed)).pod())
            context = RuleContext(request(pod), LOOKUP)
            [check] = ours.checks(context)
            found = {}
            for each in [] if check.passes(context) else check.violations(context):
                found.setdefault(each.check, set()).update(filter(None, [each.container]))
            assert found.keys() == theirs.keys(), (seed, level, version, pod)
            for name, containers in theirs.items():
                assert found[name] >= containers if name in NAMES_FEWER else found[name] == containers, (
                    seed,
                    name,
                )
            seen.update(list(theirs) or [f"passes {level}"])
    print(dict(seen))
    every = {check.format(level=level) for check in REASONS.values() for level in ("baseline", "restricted")}
    assert seen.keys() == every | {"passes baseline", "passes restricted"}


@pytest.mark.parametrize("version", VERSIONS)
def test_each_version_allows_exactly_what_the_api_server_does(control_plane, version):
    namespace, label = f"pod-security-{version.replace('.', '-')}", "pod-security.kubernetes.io/enforce"
    control_plane.create_namespace(namespace, {label: "baseline", f"{label}-version": version})
    specs = [{"securityContext": {"sysctls": [{"name": name, "value": "1"}]}} for name in SYSCTLS]
    specs += [{"securityContext": {"seLinuxOptions": {"type": "container_engine_t"}}}]
    specs += [value("containers: [{name: a, image: a, startupProbe: {tcpSocket: {host: a, port: 1}}}]")]
    ours = Snapshot(PolicySet(load(policy("baseline", version))))
    for pod in (objects.pod(spec=spec) for spec in specs):
        reply = control_plane.api("POST", f"/api/v1/namespaces/{namespace}/pods?dryRun=All", pod)
        assert reply.status_code == (201 if decide(request(pod), ours, LOOKUP).allowed else 403), pod


WORKLOAD = objects.deployment(
    pod_spec=value("""
        hostPID: true
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        volumes: [{name: logs, hostPath: {path: /var/log}}]
        containers:
          - {name: web, image: a, securityContext: {privileged: true}}
          - {name: agent, image: a, securityContext: {privileged: true, capabilities: {add: [NET_RAW]}}}
    """)
)


def test_a_refusal_names_every_check_and_offender():
    assert decided(request(WORKLOAD), policy("baseline")).message.split("\n") == [
        'ValidationPolicy "p" refuses Deployment "web":',
        "  pss (capabilities_baseline): container agent: securityContext.capabilities.add[0] must be one of "
        "AUDIT_WRITE, CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, MKNOD, NET_BIND_SERVICE, SETFCAP, SETGID "
        "and 3 more",
        "  pss (hostNamespaces): spec.template.spec.hostPID must not be true",
        "  pss (hostPathVolumes): spec.template.spec.volumes logs: hostPath must not be set",
        "  pss (privileged): containers web, agent: securityContext.privileged must not be true",
    ]


@pytest.mark.parametrize(
    ("narrowing", "left"),
    [
        ({"rules": ["pss"]}, []),
        ({"rules": ["privileged", "hostNamespaces"]}, ["capabilities_baseline", "hostPathVolumes"]),
        ({"containers": ["agent"]}, ["hostNamespaces", "hostPathVolumes", "privileged"]),
        ({"containers": ["*"]}, ["hostNamespaces", "hostPathVolumes"]),
    ],
)
def test_an_exemption_names_checks_and_containers(narrowing, left):
    reference = {"kind": "ValidationPolicy", "name": "p", "rules": narrowing.get("rules")}
    exempting = exemption(
        "{workloads: [Deployment/web]}", policies=[reference], containers=narrowing.get("containers")
    )
    decision = decided(request(WORKLOAD), policy("baseline"), exempting)
    assert re.findall(r"pss \((\w+)\)", decision.message) == left
    assert [each.outcome for each in decision.findings] == ["refused"] * bool(left) + ["exempt"]


def test_where_narrows_it():
    where = [{"path": "object.metadata.labels.app", "operator": "In", "values": ["db"]}]
    assert decided(request(WORKLOAD), policy(where=where)).allowed
    assert not decided(request(objects.deployment("db")), policy(where=where)).allowed


def test_it_asks_for_no_status_update():
    [loaded] = load(policy())
    assert {each[2] for each in loaded.extra_requests} == {"", "ephemeralcontainers"}


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (policy("Restricted"), "did you mean `restricted`"),
        (policy(version="v1.24"), "version: is not known; use v1.25 to v1.34, or `latest`"),
        (policy(each="containers"), "takes no `each`"),
        (policy(kinds=["Deployment"]), "put `Pod` in `match.kinds`"),
    ],
)
def test_a_mistake_does_not_load(written, message):
    with pytest.raises(InputError, match=message):
        load(written)
