import pytest

from kubegraft.patch import (
    Conflict,
    PatchError,
    Schema,
    apply,
    create_apply_patch,
    create_three_way_patch,
    replace,
)
from kubegraft.patch.last_applied import LAST_APPLIED
from tests.patch.histories import WIDGET_CRD

SET_BY_SERVER = {
    "namespace": "shop",
    "uid": "u",
    "resourceVersion": "7",
    "creationTimestamp": "2020-01-02T03:04:05Z",
}


def service(metadata=None, **fields):
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"} | (metadata or {})} | fields


LIVE = service(SET_BY_SERVER | {"labels": {"a": "b"}}, spec={"type": "NodePort"}, status={"loadBalancer": {}})


def test_replace_takes_the_manifest_but_keeps_status_and_what_the_server_set():
    manifest = service({"creationTimestamp": None}, spec={}, status={"made": "up"})
    assert replace(LIVE, manifest) == service(SET_BY_SERVER, spec={}, status=LIVE["status"])


def test_apply_keeps_status_and_what_the_server_set():
    applied = apply(LIVE, service({"creationTimestamp": None}, status={"made": "up"}))
    del applied["metadata"]["annotations"][LAST_APPLIED]
    assert applied == LIVE | {"metadata": LIVE["metadata"] | {"annotations": {}}}


def test_apply_stores_no_nulls():
    manifest = service(spec={"selector": None, "ports": [{"port": 80, "name": None}]})
    assert apply(None, manifest)["spec"] == {"ports": [{"port": 80}]}
    assert apply(service(spec={"ports": []}), manifest)["spec"] == {"ports": [{"port": 80}]}


@pytest.mark.parametrize("update", [apply, replace])
@pytest.mark.parametrize(
    ("manifest", "error", "field"),
    [
        (service({"resourceVersion": "6"}), Conflict, "metadata.resourceVersion"),
        (service({"uid": "other"}), Conflict, "metadata.uid"),
        (service({"name": "other"}), PatchError, "metadata.name"),
        (service({"namespace": "other"}), PatchError, "metadata.namespace"),
        (service(kind="Pod"), PatchError, "kind"),
    ],
)
def test_a_manifest_for_another_object_or_version_is_refused(update, manifest, error, field):
    with pytest.raises(PatchError) as caught:
        update(LIVE, manifest)
    assert (type(caught.value), caught.value.field) == (error, field)


@pytest.mark.parametrize(
    ("live", "manifest", "message"),
    [
        (service({"annotations": {LAST_APPLIED: "{"}}), service(), "is not a JSON object; remove it"),
        (service(), service({"annotations": {"debug": True}}), "debug: is a boolean; put it in quotes"),
    ],
)
def test_unreadable_annotations_are_refused(live, manifest, message):
    with pytest.raises(PatchError, match=message):
        apply(live, manifest)


def test_a_custom_resource_is_applied_by_merge_patch_even_with_its_schema():
    widget = {"apiVersion": "patch.test/v1", "kind": "Widget", "metadata": {"name": "w"}}
    patch_type, patch = create_apply_patch(
        widget, widget | {"size": 2**64 + 1}, Schema.from_crd(WIDGET_CRD, "v1")
    )
    assert (patch_type, patch["size"]) == ("merge", 2**64 + 1)


def ports(*items):
    return service(spec={"ports": list(items)})


@pytest.mark.parametrize("kind", ["Service", "Custom"])
@pytest.mark.parametrize(
    ("modified", "current", "field"),
    [
        ({"type": "b"}, {"type": "c"}, "spec.type"),
        ({"type": "a"}, {"type": "c"}, "spec.type"),
        ({}, {"type": "c"}, "spec.type"),
        ({"type": "b"}, {"type": "b"}, None),
        ({"type": "b"}, {"type": "a", "clusterIP": "c"}, None),
    ],
)
def test_without_overwrite_another_writers_change_is_a_conflict(kind, modified, current, field):
    versions = [service(kind=kind, spec=spec) for spec in ({"type": "a"}, modified, current)]
    if field is None:
        assert create_three_way_patch(*versions, overwrite=False) == create_three_way_patch(*versions)
    else:
        with pytest.raises(Conflict, match=f"^{field}: someone else"):
            create_three_way_patch(*versions, overwrite=False)


def test_list_items_conflict_only_with_the_item_of_the_same_key():
    original = ports({"port": 1}, {"port": 2})
    modified = ports({"port": 1, "name": "ours"}, {"port": 2})
    create_three_way_patch(original, modified, ports({"port": 1}, {"port": 2, "name": "x"}), overwrite=False)
    with pytest.raises(Conflict, match=r"^spec.ports\[0\].name"):
        create_three_way_patch(
            original, modified, ports({"port": 1, "name": "x"}, {"port": 2}), overwrite=False
        )
