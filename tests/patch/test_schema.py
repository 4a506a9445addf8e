import pytest

from kubegraft.patch import PatchError, Schema, bundle, schema_for
from kubegraft.patch.resources import ApiResource, builtin_resources
from scripts import generate_schemas
from tests.harness.processes import wait_until
from tests.harness.tools import KUBERNETES_VERSION
from tests.patch.histories import WIDGET_CRD


def descend(schema, path):
    for step in path.split("."):
        schema = schema.items if step == "*" else schema.child(step)
    return schema


@pytest.mark.parametrize(
    ("path", "attribute", "expected"),
    [
        ("spec.containers", "merge_keys", ("name",)),
        ("spec.containers.*", "name", "io.k8s.api.core.v1.Container"),
        ("spec.containers.*", "required", ("name",)),
        ("spec.containers.*.ports", "merge_keys", ("containerPort",)),
        ("spec.containers.*.ports", "list_map_keys", ("containerPort", "protocol")),
        ("spec.containers.*.ports.*.protocol", "default", "TCP"),
        ("spec.containers.*.resources.limits.cpu", "type", "quantity"),
        ("spec.containers.*.livenessProbe.httpGet.port", "type", "int-or-string"),
        ("spec.restartPolicy", "enum", ("Always", "Never", "OnFailure")),
        ("spec.volumes", "patch_strategy", ("merge", "retainKeys")),
        ("spec.tolerations", "patch_strategy", ()),
        ("spec", "preserves_unknown_fields", False),
        ("metadata.managedFields.*.fieldsV1", "preserves_unknown_fields", True),
    ],
)
def test_a_built_in_schema_knows(path, attribute, expected):
    assert getattr(descend(schema_for("v1", "Pod"), path), attribute) == expected


def test_every_built_in_resource_has_a_schema_and_one_preferred_version():
    resources = builtin_resources()
    assert all(schema_for(resource.api_version, resource.kind) for resource in resources)
    preferred = [(resource.group, resource.plural) for resource in resources if resource.preferred]
    assert sorted(preferred) == sorted({(resource.group, resource.plural) for resource in resources})
    assert schema_for("x.io/v1", "Pod") is None


@pytest.mark.skipif(KUBERNETES_VERSION != "1.34", reason="the bundle comes from another version")
def test_the_bundle_holds_what_the_api_server_publishes(control_plane):
    published = control_plane.api("GET", "/openapi/v3/apis/apps/v1").json()["components"]["schemas"]
    assert len(published) > 100
    for name, definition in published.items():
        assert bundle.lookup("definitions", name) == generate_schemas.compact_schema(definition)


def test_a_published_document_tells_built_in_from_custom(control_plane):
    control_plane.kubectl("apply", "-f-", input=WIDGET_CRD)
    path = "/openapi/v3/apis/patch.test/v1"
    wait_until(lambda: control_plane.api("GET", path).ok, "the CRD's schema")
    widget = Schema.from_openapi(control_plane.api("GET", path).json(), "test.patch.v1.Widget")
    pod = Schema.from_openapi(control_plane.api("GET", "/openapi/v3/api/v1").json(), "io.k8s.api.core.v1.Pod")

    assert (widget.custom, pod.custom) == (True, False)
    assert descend(pod, "spec.containers.*.ports").merge_keys == ("containerPort",)
    served = ApiResource.from_discovery([control_plane.api("GET", "/apis/patch.test/v1").json()])
    assert [each._replace(verbs=tuple(sorted(each.verbs))) for each in served] == ApiResource.from_crd(
        WIDGET_CRD
    )


def test_validation_rules_are_read():
    node = {"x-kubernetes-validations": [{"rule": "self == oldSelf", "message": "is immutable"}, {}]}
    schema = Schema.from_openapi({"components": {"schemas": {"a": node}}}, "a")
    assert schema.validation_rules == ("self == oldSelf",)


def test_a_crds_versions_come_in_kubernetes_order():
    names = ["v1alpha1", "other", "v1", "v2beta1", "v10", "v2beta2"]
    crd = {"spec": WIDGET_CRD["spec"] | {"versions": [{"name": name} for name in names]}}
    resources = ApiResource.from_crd(crd)
    assert [each.version for each in resources] == ["v10", "v1", "v2beta2", "v2beta1", "v1alpha1", "other"]
    assert [each.version for each in resources if each.preferred] == ["v10"]


@pytest.mark.parametrize(
    ("read", "message"),
    [
        (lambda: Schema.from_crd(WIDGET_CRD, "v2"), "spec.versions: .* has no version 'v2'"),
        (lambda: Schema.from_crd({"spec": []}, "v1"), "spec.versions: is missing"),
        (lambda: Schema.from_openapi({"definitions": {}}, "a"), "give an OpenAPI v3 document"),
        (lambda: Schema.from_openapi({"components": {"schemas": {}}}, "a"), "has no such schema"),
        (lambda: ApiResource.from_crd({"spec": {"names": 1}}), "spec: a CustomResourceDefinition needs"),
    ],
)
def test_a_document_without_the_schema_is_refused(read, message):
    with pytest.raises(PatchError, match=message):
        read()
