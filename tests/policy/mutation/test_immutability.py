"""Policies neither strand an object nor fight a controller."""

import pytest

from kubegraft.policy.lookup import StaticLookup
from tests.policy.writing import after, mutate, patched, pod, policy, resource, value, widget, widget_crd

STEPS = (
    "ensure: {spec: {tolerations: [{key: spot}], containers: [{name: proxy, image: envoy}]}}",
    "ensure: {spec: {volumes: [{name: ca, emptyDir: {}}]}}",
    "{each: containers, ensure: {env: [{name: A, value: b}], volumeMounts: [{name: ca, mountPath: /ca}]}}",
    "{each: object.spec.volumes, where: [{path: item.hostPath, operator: Exists}], remove: true}",
    "images: [{from: docker.io, to: m.test}]",
)
LABEL = "ensure: {metadata: {labels: {team: a}}}"
WEB = "containers: [{name: web, image: nginx}]"
CA = "volumes: [{name: ca, emptyDir: {}}]"


def controlled_by(kind):
    return [{"apiVersion": "apps/v1", "kind": kind, "name": "x", "uid": "1", "controller": True}]


def test_a_finalizer_comes_off_a_pod_that_is_older_than_the_policy():
    spec = "volumes: [{name: h, hostPath: {path: /}}]"
    mutation = mutate(pod(spec), policy(*STEPS, LABEL), old=pod(spec, finalizers=["a/b"]))
    assert mutation.object == pod(spec, labels={"team": "a"})
    assert [change.path for change in mutation.findings[0].changes] == ["/metadata/labels/team"]


# A Pod's spec as it is stored, as it is sent, and as it must come out.
ROWS = {
    "only the image that changes is mirrored": (
        "containers: [{name: a, image: a/a}, {name: b, image: a/b}]",
        "containers: [{name: a, image: a/a}, {name: b, image: a/c}]",
        "containers: [{name: a, image: a/a}, {name: b, image: m.test/a/c}]",
    ),
    "an added toleration brings no other": (
        "tolerations: [{key: a}]",
        "tolerations: [{key: a}, {key: b}]",
        None,
    ),
    "nor does a first one": ("{}", "tolerations: [{key: b}]", None),
    "a removed gate stays removed": ("schedulingGates: [{name: a}]", "{}", None),
    "a toleration that apply drops comes back in its place": (
        "tolerations: [{key: a}, {key: spot}, {key: b}]",
        "tolerations: [{key: a}, {key: b}]",
        "tolerations: [{key: a}, {key: spot}, {key: b}]",
    ),
}


@pytest.mark.parametrize(("stored", "sent", "expected"), ROWS.values(), ids=ROWS)
def test_in_a_pods_spec_only_what_the_request_changes_is_altered(stored, sent, expected):
    assert patched(pod(sent), policy(*STEPS), old=pod(stored)) == pod(expected or sent)


def test_sending_the_first_manifest_again_gives_what_is_stored_even_under_newer_policies():
    manifest = pod("{volumes: [{name: h, hostPath: {path: /}}], tolerations: [{key: gpu}]}")
    stored = patched(manifest, policy(*STEPS))
    newer = policy(
        "ensure: {spec: {tolerations: [{key: new}], hostname: h}}",
        "{each: containers, ensure: {env: [{name: NEW}], tty: true}}",
        name="newer",
    )
    assert patched(manifest, policy(*STEPS), newer, old=stored) == stored


@pytest.mark.parametrize(
    ("volumes", "mount", "is_mounted"),
    [(CA, "", True), ("volumes: []", "", False), (CA, ", subPath: ca.crt", False)],
    ids=["the Pod has the volume", "it has not", "subPath is forbidden"],
)
def test_only_the_new_ephemeral_container_is_patched(volumes, mount, is_mounted):
    def with_ephemeral(*containers):
        return pod(value(volumes) | {"ephemeralContainers": [{"name": "old", "image": "a/b"}, *containers]})

    mounts = value(f"volumeMounts: [{{name: ca, mountPath: /ca{mount}}}]")
    everywhere = {"each": "containers", "ensure": mounts | {"tty": True}}
    result = patched(
        with_ephemeral({"name": "new", "image": "a/b"}),
        policy(STEPS[0], STEPS[1], everywhere, STEPS[4], LABEL),
        old=with_ephemeral(),
        subresource="ephemeralcontainers",
    )
    assert result == with_ephemeral(
        {"name": "new", "image": "m.test/a/b", "tty": True, **(mounts if is_mounted else {})}
    )


SELECTED = "spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}}}"


@pytest.mark.parametrize(
    ("api_version", "kind", "body", "step"),
    [
        (
            "batch/v1",
            "Job",
            f"spec: {{template: {{spec: {{{WEB}}}}}}}",
            "ensure: {spec: {template: {metadata: {labels: {a: b}}}}}",
        ),
        ("apps/v1", "Deployment", SELECTED, "ensure: {spec: {selector: {matchLabels: {team: a}}}}"),
        ("apps/v1", "Deployment", SELECTED, "ensure: {spec: {template: {metadata: {labels: {app: b}}}}}"),
        ("apps/v1", "DaemonSet", SELECTED, "merge: {spec: {template: {metadata: {labels: null}}}}"),
        (
            "apps/v1",
            "StatefulSet",
            "spec: {volumeClaimTemplates: [{spec: {}}]}",
            "{each: object.spec.volumeClaimTemplates, default: {spec: {storageClassName: s}}}",
        ),
        ("v1", "PersistentVolumeClaim", "spec: {}", "ensure: {spec: {accessModes: [ReadWriteOnce]}}"),
        ("v1", "ConfigMap", "immutable: true", "ensure: {data: {a: b}}"),
        ("v1", "Service", "spec: {clusterIP: 127.0.0.9}", "ensure: {spec: {clusterIP: None}}"),
    ],
)
def test_an_immutable_part_is_patched_on_create_only(api_version, kind, body, step):
    obj = resource(api_version, kind, body)
    assert after(obj, step) != obj
    assert after(obj, step, old=obj) == obj


def test_a_crd_says_which_fields_are_immutable():
    crd = widget_crd("""
        type: object
        x-kubernetes-validations: [{rule: self.zone == oldSelf.zone}, {rule: self.size >= oldSelf.size}]
        properties:
          class: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
          zone: {type: string}
          size: {type: integer}
    """)
    lookup, before = StaticLookup([crd], assume_namespaces=True), widget("class: slow")
    step = "ensure: {spec: {class: fast, zone: a, size: 2}}"
    assert after(before, step, lookup=lookup) == widget("{class: fast, zone: a, size: 2}")
    assert after(before, step, lookup=lookup, old=before) == widget("{class: slow, size: 2}")


def test_a_selector_that_was_patched_on_create_is_patched_again_when_apply_reverts_it():
    manifest = resource("apps/v1", "Deployment", SELECTED)
    step = f"ensure: {{{SELECTED.replace('app: a', 'app: b')}}}"
    stored = after(manifest, step)
    assert after(manifest, step, old=stored) == stored


@pytest.mark.parametrize(
    "metadata",
    [{"deletionTimestamp": "2030-01-01T00:00:00Z"}, {"annotations": {"kubernetes.io/config.mirror": "x"}}],
)
def test_objects_being_deleted_and_mirror_pods_are_left_alone(metadata):
    obj = pod(**metadata)
    result, [finding] = mutate(obj, policy(LABEL), old=obj)
    assert (result, finding.outcome, finding.changed_paths) == (obj, "held", ["/metadata/labels/team"])


@pytest.mark.parametrize(("owners", "is_patched"), [(controlled_by("Deployment"), False), ([], True)])
def test_the_template_of_a_deployments_replica_set_is_left_alone(owners, is_patched):
    before = resource(
        "apps/v1", "ReplicaSet", f"spec: {{template: {{spec: {{{WEB}}}}}}}", ownerReferences=owners
    )
    result = after(before, STEPS[4], LABEL)
    assert (result["spec"] != before["spec"]) == is_patched
    assert result["metadata"]["labels"] == {"team": "a"}


@pytest.mark.parametrize(
    "step",
    [
        "ensure: {metadata: {labels: {app: other, tier: {$delete: true}, team: a}}}",
        "json: [{op: replace, path: /metadata/labels, value: {team: a}}]",
    ],
)
def test_a_controlled_pod_gains_labels_but_keeps_its_own(step):
    labels = {"app": "web", "tier": "front"}
    controlled = pod(labels=labels, ownerReferences=controlled_by("ReplicaSet"))
    assert after(controlled, step)["metadata"]["labels"] == labels | {"team": "a"}
    assert "tier" not in after(pod(labels=labels), step)["metadata"]["labels"]
