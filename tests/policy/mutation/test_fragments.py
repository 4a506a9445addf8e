"""`ensure` and `default`."""

import pytest

from kubegraft.core.jsonvalues import same
from kubegraft.patch import diff
from tests.policy.writing import after, mutate, patched, pod, policy, resource, value, widget, with_container

SECRET = "valueFrom: {secretKeyRef: {name: s, key: k}}"
UNCHANGED = None

# The verb, its fragment for each container, the container before, and after.
CONTAINER_ROWS = {
    "a new variable goes last": (
        "ensure",
        "env: [{name: URL, value: 'pg://$(HOST)'}]",
        "env: [{name: HOST, value: h}]",
        "env: [{name: HOST, value: h}, {name: URL, value: 'pg://$(HOST)'}]",
    ),
    "a keyed item merges in place": (
        "ensure",
        "env: [{name: C, value: '3'}, {name: A, value: x}]",
        "env: [{name: A, value: '1'}, {name: B}]",
        "env: [{name: A, value: x}, {name: B}, {name: C, value: '3'}]",
    ),
    "every twin is overwritten, since the last one counts": (
        "ensure",
        "env: [{name: A, value: x}]",
        "env: [{name: A, value: '1'}, {name: A, value: '2'}]",
        "env: [{name: A, value: x}, {name: A, value: x}]",
    ),
    "a port with no protocol is TCP": (
        "ensure",
        "ports: [{containerPort: 53, name: dns}]",
        "ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}]",
        "ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP, name: dns}]",
    ),
    "args are replaced whole": ("ensure", "args: [-v, '2']", "args: [-v, '1', -x]", "args: [-v, '2']"),
    "a list of strings gains what it lacks": (
        "ensure",
        "securityContext: {capabilities: {drop: [ALL, KILL]}}",
        "securityContext: {capabilities: {drop: [KILL]}}",
        "securityContext: {capabilities: {drop: [KILL, ALL]}}",
    ),
    "default leaves an unkeyed list": (
        "default",
        "securityContext: {capabilities: {drop: [ALL]}}",
        "securityContext: {capabilities: {drop: [KILL]}}",
        UNCHANGED,
    ),
    "default leaves args": ("default", "args: [a]", "args: [b]", UNCHANGED),
    "default fills an empty list": (
        "default",
        "envFrom: [{prefix: a}]",
        "envFrom: []",
        "envFrom: [{prefix: a}]",
    ),
    "default keeps false and 0": (
        "default",
        "securityContext: {runAsUser: 1000, runAsNonRoot: true, runAsGroup: 1}",
        "securityContext: {runAsUser: 0, runAsNonRoot: false}",
        "securityContext: {runAsUser: 0, runAsNonRoot: false, runAsGroup: 1}",
    ),
    "default fills a keyed item's absent fields": (
        "default",
        "volumeMounts: [{name: own, mountPath: /a, readOnly: true}]",
        "volumeMounts: [{name: own, mountPath: /a}]",
        "volumeMounts: [{name: own, mountPath: /a, readOnly: true}]",
    ),
    "$delete deletes": ("ensure", "workingDir: {$delete: true}", "workingDir: /", "{}"),
    "null deletes": ("ensure", "workingDir: null", "workingDir: /", "{}"),
    "deleting creates no parent": (
        "ensure",
        "securityContext: {privileged: {$delete: true}}",
        "{}",
        UNCHANGED,
    ),
    "default deletes nothing": ("default", "workingDir: {$delete: true}", "workingDir: /", UNCHANGED),
    "default keeps a variable from a Secret": (
        "default",
        "env: [{name: K, value: x}]",
        f"env: [{{name: K, {SECRET}}}]",
        UNCHANGED,
    ),
    "default keeps a literal variable": (
        "default",
        f"env: [{{name: K, {SECRET}}}]",
        "env: [{name: K, value: x}]",
        UNCHANGED,
    ),
    "default keeps an empty variable": (
        "default",
        "env: [{name: K, value: x}]",
        "env: [{name: K}]",
        UNCHANGED,
    ),
    "ensure of value removes valueFrom": (
        "ensure",
        "env: [{name: K, value: x}]",
        f"env: [{{name: K, {SECRET}}}]",
        "env: [{name: K, value: x}]",
    ),
    "so does an empty value": (
        "ensure",
        "env: [{name: K, value: ''}]",
        f"env: [{{name: K, {SECRET}}}]",
        "env: [{name: K}]",
    ),
    "one source of a variable replaces another": (
        "ensure",
        f"env: [{{name: K, {SECRET}}}]",
        "env: [{name: K, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]",
        f"env: [{{name: K, {SECRET}}}]",
    ),
    "ensure replaces a probe's handler": (
        "ensure",
        "livenessProbe: {httpGet: {port: 80}}",
        "livenessProbe: {tcpSocket: {port: 1}, periodSeconds: 3}",
        "livenessProbe: {httpGet: {port: 80}, periodSeconds: 3}",
    ),
    "default keeps a probe's handler": (
        "default",
        "livenessProbe: {httpGet: {port: 80}, periodSeconds: 3}",
        "livenessProbe: {tcpSocket: {port: 1}}",
        "livenessProbe: {tcpSocket: {port: 1}, periodSeconds: 3}",
    ),
    "default leaves a privileged container valid": (
        "default",
        "securityContext: {allowPrivilegeEscalation: false, runAsUser: 1}",
        "securityContext: {privileged: true}",
        "securityContext: {privileged: true, runAsUser: 1}",
    ),
    "privileged: false is no conflict": (
        "default",
        "securityContext: {allowPrivilegeEscalation: false}",
        "securityContext: {privileged: false}",
        "securityContext: {privileged: false, allowPrivilegeEscalation: false}",
    ),
    "ensure takes privilege away": (
        "ensure",
        "securityContext: {allowPrivilegeEscalation: false}",
        "securityContext: {privileged: true, capabilities: {add: [CAP_SYS_ADMIN, KILL]}}",
        "securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [KILL]}}",
    ),
    "a profile's file goes with its type": (
        "ensure",
        "securityContext: {seccompProfile: {type: RuntimeDefault}}",
        "securityContext: {seccompProfile: {type: Localhost, localhostProfile: p}}",
        "securityContext: {seccompProfile: {type: RuntimeDefault}}",
    ),
    "default sets requests and limits together": (
        "default",
        "resources: {requests: {cpu: 100m}, limits: {cpu: 1}}",
        "resources: {}",
        "resources: {requests: {cpu: 100m}, limits: {cpu: 1}}",
    ),
    "default sets no limit below a request": (
        "default",
        "resources: {limits: {memory: 1G, cpu: 1}}",
        "resources: {requests: {memory: 1Gi, cpu: 1000m}}",
        "resources: {requests: {memory: 1Gi, cpu: 1000m}, limits: {cpu: 1}}",
    ),
    "default sets no request where a limit is set": (
        "default",
        "resources: {requests: {cpu: 100m}}",
        "resources: {limits: {cpu: '2'}}",
        UNCHANGED,
    ),
    "an ensured limit takes a larger request down": (
        "ensure",
        "resources: {limits: {memory: 1Gi}}",
        "resources: {requests: {memory: 2Gi}}",
        "resources: {requests: {memory: 1Gi}, limits: {memory: 1Gi}}",
    ),
    "an ensured request takes a smaller limit up": (
        "ensure",
        "resources: {requests: {cpu: 2}}",
        "resources: {limits: {cpu: '1'}}",
        "resources: {requests: {cpu: 2}, limits: {cpu: 2}}",
    ),
    "0.5 is 500m": (
        "ensure",
        "resources: {limits: {cpu: 0.5, memory: 1024Mi}}",
        "resources: {limits: {cpu: 500m, memory: 1Gi}}",
        UNCHANGED,
    ),
    "an omitted false is false": (
        "ensure",
        "{tty: false, workingDir: '', args: [], volumeMounts: [{name: v, mountPath: /a, readOnly: false}]}",
        "volumeMounts: [{name: v, mountPath: /a}]",
        UNCHANGED,
    ),
    "a false that differs from absent is set": (
        "ensure",
        "securityContext: {allowPrivilegeEscalation: false}",
        "securityContext: {}",
        "securityContext: {allowPrivilegeEscalation: false}",
    ),
}


@pytest.mark.parametrize(
    ("verb", "fragment", "before", "expected"), CONTAINER_ROWS.values(), ids=CONTAINER_ROWS
)
def test_in_a_container(verb, fragment, before, expected):
    result = after(with_container(before), {"each": "containers", verb: value(fragment)})
    assert same(result, with_container(expected or before))


TOKEN = """
volumes: [{name: data, emptyDir: {}}, {name: kube-api-access-x1, projected: {sources: []}}]
containers:
  - {name: web, volumeMounts: [{name: kube-api-access-x1, mountPath: /t}, {name: data, mountPath: /d}]}
"""
ADMITTED = "{priorityClassName: low, priority: 1, preemptionPolicy: Never}"

POD_ROWS = {
    "tolerations are added to": (
        "ensure",
        "tolerations: [{key: spot, operator: Exists}]",
        "tolerations: [{key: gpu}]",
        "tolerations: [{key: gpu}, {key: spot, operator: Exists}]",
    ),
    "an item that has all the fields is enough": (
        "ensure",
        "tolerations: [{key: spot, value: ''}]",
        "tolerations: [{key: spot, operator: Equal}]",
        UNCHANGED,
    ),
    "a list with distinct names is keyed by them": (
        "ensure",
        "dnsConfig: {options: [{name: ndots, value: '1'}]}",
        "dnsConfig: {options: [{name: ndots, value: '5'}, {name: edns0}]}",
        "dnsConfig: {options: [{name: ndots, value: '1'}, {name: edns0}]}",
    ),
    "with repeated names it is not": (
        "ensure",
        "dnsConfig: {options: [{name: a, value: '3'}]}",
        "dnsConfig: {options: [{name: a}, {name: a}]}",
        "dnsConfig: {options: [{name: a}, {name: a}, {name: a, value: '3'}]}",
    ),
    "ensure replaces a volume's source": (
        "ensure",
        "volumes: [{name: v, emptyDir: {}}]",
        "volumes: [{name: v, hostPath: {path: /}}]",
        "volumes: [{name: v, emptyDir: {}}]",
    ),
    "default keeps a volume's source": (
        "default",
        "volumes: [{name: v, emptyDir: {}}]",
        "volumes: [{name: v, hostPath: {path: /}}]",
        UNCHANGED,
    ),
    "hostNetwork: false is what absent means": ("ensure", "hostNetwork: false", "{}", UNCHANGED),
    "a new priority class clears what came from the old": (
        "ensure",
        "priorityClassName: high",
        ADMITTED,
        "priorityClassName: high",
    ),
    "so does a first one": ("default", "priorityClassName: high", "priority: 0", "priorityClassName: high"),
    "the same priority class clears nothing": ("ensure", "priorityClassName: low", ADMITTED, UNCHANGED),
    "turning the token off removes its volume": (
        "default",
        "automountServiceAccountToken: false",
        TOKEN,
        """
        automountServiceAccountToken: false
        volumes: [{name: data, emptyDir: {}}]
        containers: [{name: web, volumeMounts: [{name: data, mountPath: /d}]}]
        """,
    ),
    "a new init container gets no probe": (
        "ensure",
        "initContainers: [{name: i, image: i, livenessProbe: {exec: {}}}]",
        "{}",
        "initContainers: [{name: i, image: i}]",
    ),
}


@pytest.mark.parametrize(("verb", "fragment", "before", "expected"), POD_ROWS.values(), ids=POD_ROWS)
def test_in_a_pod(verb, fragment, before, expected):
    assert same(after(pod(before), {verb: {"spec": value(fragment)}}), pod(expected or before))


def test_forbidden_fields_are_left_out_of_init_and_ephemeral_containers():
    before = pod("""
        initContainers: [{name: init}, {name: sidecar, restartPolicy: Always}]
        ephemeralContainers: [{name: debug}]
    """)
    fragment = "{tty: true, resources: {requests: {cpu: 1}}, lifecycle: {preStop: {sleep: {seconds: 1}}}}"
    spec = after(before, f"{{each: containers, default: {fragment}}}")["spec"]
    gained = {
        each["name"]: each.keys() & value(fragment).keys()
        for each in [*spec["containers"], *spec["initContainers"], *spec["ephemeralContainers"]]
    }
    everything = {"tty", "resources", "lifecycle"}
    assert gained == {
        "web": everything,
        "sidecar": everything,
        "init": {"tty", "resources"},
        "debug": {"tty"},
    }


@pytest.mark.parametrize(
    "annotations", [{}, {"annotations": None}, {"annotations": {}}, {"annotations": {"a": "b"}}]
)
def test_an_annotation_is_set_whatever_was_there(annotations):
    before = pod()
    before["metadata"] |= annotations
    result = after(before, "ensure: {metadata: {annotations: {k: v}}}")
    assert result["metadata"]["annotations"] == {**(annotations.get("annotations") or {}), "k": "v"}


def test_keys_are_escaped_in_paths():
    before = pod(annotations={})
    step = "ensure: {metadata: {annotations: {acme.test/owner: x, a~1b: z}}}"
    mutation = mutate(before, policy(step))
    paths = ["/metadata/annotations/acme.test~1owner", "/metadata/annotations/a~01b"]
    assert [change.path for change in mutation.findings[0].changes] == paths
    assert [operation["path"] for operation in diff(before, mutation.object)] == paths


@pytest.mark.parametrize(
    ("step", "paths"),
    [
        (
            "ensure: {spec: {ports: [{port: 53, protocol: UDP, targetPort: 5353}]}}",
            ["/spec/ports/1/targetPort"],
        ),
        ("ensure: {metadata: {labels: {a: b}}}", ["/metadata/labels"]),
    ],
)
def test_ports_are_keyed_by_number_and_protocol(step, paths):
    service = resource(
        "v1", "Service", "spec: {ports: [{port: 53, protocol: TCP}, {port: 53, protocol: UDP}]}"
    )
    assert [operation["path"] for operation in diff(service, after(service, step))] == paths


OTHER_ROWS = {
    "a custom list is keyed by name": (
        widget("steps: [{name: a, image: i}, {name: b}]"),
        "ensure: {spec: {steps: [{name: a, retries: 2}]}}",
        "steps: [{name: a, image: i, retries: 2}, {name: b}]",
    ),
    "1 is not true, and big numbers stay": (
        widget("{quota: 9007199254740993, flag: 1}"),
        "ensure: {spec: {flag: true}}",
        "{quota: 9007199254740993, flag: true}",
    ),
    "an item with more values is another item": (
        widget("terms: [{key: zone, values: [a, b]}]"),
        "ensure: {spec: {terms: [{key: zone, values: [a]}]}}",
        "terms: [{key: zone, values: [a, b]}, {key: zone, values: [a]}]",
    ),
    "a custom resource stores false": (widget("{}"), "ensure: {spec: {paused: false}}", "paused: false"),
    "its empty list is a statement": (widget("hosts: []"), "default: {spec: {hosts: [a]}}", "hosts: []"),
    "its env is known too": (
        widget(f"env: [{{name: K, {SECRET}}}]"),
        "ensure: {spec: {env: [{name: K, value: x}]}}",
        "env: [{name: K, value: x}]",
    ),
    "a custom workload has containers": (
        widget("template: {spec: {containers: [{name: a}]}}"),
        "{each: containers, ensure: {tty: true}}",
        "template: {spec: {containers: [{name: a, tty: true}]}}",
    ),
    "so has a CronJob": (
        resource(
            "batch/v1",
            "CronJob",
            "spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: a}]}}}}}",
        ),
        "{each: containers, ensure: {tty: true}}",
        "jobTemplate: {spec: {template: {spec: {containers: [{name: a, tty: true}]}}}}",
    ),
    "Recreate drops the rolling update": (
        resource(
            "apps/v1", "Deployment", "spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}}"
        ),
        "ensure: {spec: {strategy: {type: Recreate}}}",
        "strategy: {type: Recreate}",
    ),
    "an empty storage class is a choice": (
        resource("v1", "PersistentVolumeClaim", "spec: {}"),
        "default: {spec: {storageClassName: ''}}",
        "storageClassName: ''",
    ),
}


@pytest.mark.parametrize(("before", "step", "spec"), OTHER_ROWS.values(), ids=OTHER_ROWS)
def test_in_other_kinds(before, step, spec):
    assert same(after(before, step), before | {"spec": value(spec)})


def test_subjects_of_the_same_name_are_not_confused():
    ours, theirs = ({"kind": "ServiceAccount", "name": "default", "namespace": name} for name in "ab")
    binding = resource("rbac.authorization.k8s.io/v1", "RoleBinding", {"subjects": [theirs]})
    assert after(binding, {"ensure": {"subjects": [ours]}})["subjects"] == [theirs, ours]


def test_fields_that_the_schema_does_not_know_pass_through():
    before = pod("initContainers: [{name: i, restartPolicy: Always, fromTheFuture: {a: 1}}]")
    result = after(before, "ensure: {metadata: {labels: {a: b}}}")
    assert result["spec"] is before["spec"]


def test_each_kind_takes_the_part_of_a_fragment_that_fits_it():
    both = policy(
        "ensure: {metadata: {labels: {a: b}}, spec: {replicas: 2}}", kinds=["Deployment", "ConfigMap"]
    )
    assert patched(resource("v1", "ConfigMap"), both) == resource("v1", "ConfigMap", labels={"a": "b"})
    assert patched(resource("apps/v1", "Deployment"), both)["spec"] == {"replicas": 2}


def test_a_default_in_string_data_leaves_what_a_secret_has_in_data():
    secret = resource("v1", "Secret", {"data": {"own": "eA=="}})
    result = after(secret, {"default": {"stringData": {"own": "ours", "new": "ours"}}})
    assert (result["data"], result["stringData"]) == ({"own": "eA=="}, {"new": "ours"})
