import contextlib
import json
import threading

import pytest

from kubegraft.cluster import client as client_module
from kubegraft.cluster.client import ApiError, Client, NotFound, Unreachable
from kubegraft.cluster.lookup import ClusterLookup, InformerLookup
from kubegraft.cluster.options import ClusterConfig, Installation, server_url
from kubegraft.core.errors import InputError
from kubegraft.kube.request import GroupVersionKind
from kubegraft.patch import schema_for
from kubegraft.policy.lookup import LookupFailed
from tests.cluster.objects import config_map, namespace
from tests.harness.processes import free_port, wait_until
from tests.harness.reviews import request


def connected(**connection):
    return contextlib.closing(Client(ClusterConfig(**connection)))


@pytest.fixture
def client(installed):
    with connected(kubeconfig=str(installed.kubeconfig)) as client:
        yield client


@pytest.mark.parametrize(
    ("address", "url"),
    [
        ("api.test", "https://api.test"),
        ("api.test:6443/", "https://api.test:6443"),
        ("[::1]:6443", "https://[::1]:6443"),
        ("http://127.0.0.1:8001", "http://127.0.0.1:8001"),
        ("https://proxy.test/clusters/a/", "https://proxy.test/clusters/a"),
    ],
)
def test_a_server_is_a_host_or_a_url(address, url):
    assert server_url(address) == url


@pytest.mark.parametrize(
    "address",
    ["api.test/path", "api.test:port", "ftp://api.test", "https://", "a b", "me:pw@api.test", "::1"],
)
def test_any_other_server_is_refused(address):
    with pytest.raises(InputError, match="--server"):
        server_url(address)


def test_contradictory_flags_are_refused():
    with pytest.raises(InputError, match="leave out --kubeconfig"):
        ClusterConfig(in_cluster=True, context="other")
    with pytest.raises(InputError, match="need --own-namespace"):
        Installation(tls_secret="tls")


@pytest.mark.parametrize("content", [None, b"", b"[", b"- token", b"token: secret", b"\xff\xfe\x00"])
def test_a_bad_kubeconfig_is_named_and_not_quoted(tmp_path, content):
    if content is not None:
        (tmp_path / "config").write_bytes(content)
    with pytest.raises(InputError, match=f"^{tmp_path}/config: ") as raised:
        Client(ClusterConfig(kubeconfig=str(tmp_path / "config")))
    assert "secret" not in str(raised.value)


def test_in_cluster_outside_a_pod_says_so(monkeypatch):
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    with pytest.raises(InputError, match="only in a Pod"):
        Client(ClusterConfig(in_cluster=True))


def test_context_and_server_override_the_kubeconfig(installed, tmp_path, monkeypatch):
    config = json.loads(installed.kubeconfig.read_text()) | {"current-context": "gone"}
    config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{free_port()}"
    (tmp_path / "config").write_text(json.dumps(config))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    with connected(context="local") as client, pytest.raises(Unreachable):
        client.get("/version")
    with connected(context="local", server=installed.plane.url) as client:
        assert client.get("/api/v1/namespaces/default")["kind"] == "Namespace"


def test_a_server_with_an_unknown_certificate_is_not_trusted(installed, tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    with connected(server=installed.plane.url) as client, pytest.raises(Unreachable, match="certificate"):
        client.get("/version")


def test_a_list_goes_through_every_page(client, monkeypatch):
    whole = [each["metadata"]["name"] for each in client.items("/api/v1/namespaces")]
    monkeypatch.setattr(client_module, "_PAGE_SIZE", 2)
    assert len(list(client.pages("/api/v1/namespaces"))) > 1
    assert [each["metadata"]["name"] for each in client.items("/api/v1/namespaces")] == whole
    with pytest.raises(NotFound):
        client.get("/api/v1/namespaces/absent")


@pytest.mark.parametrize(
    "path",
    [
        "/api/v1/secrets",
        "/api/v1/namespaces/kubegraft/secrets",
        "/api/v1/namespaces/kube-system/secrets/any",
        "/api/v1/pods",
        "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/other",
    ],
)
def test_the_charts_account_may_read_no_more_than_it_needs(client, path):
    with pytest.raises(ApiError, match="forbidden"):
        client.get(path)


def test_a_forbidden_parent_names_the_remedy(client):
    with pytest.raises(LookupFailed, match=r"may not read configmaps: .* rbac\.extraRules"):
        ClusterLookup(client).parent(request(config_map()))


def test_a_namespace_has_only_the_metadata_that_a_policy_can_use(installed, client):
    slim = {
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": "slim", "annotations": {"a": "b"}},
    }
    installed.plane.kubectl("apply", "-f-", input=slim)
    metadata = ClusterLookup(client).namespace("slim")["metadata"]
    assert sorted(metadata) == [
        "annotations",
        "creationTimestamp",
        "labels",
        "name",
        "resourceVersion",
        "uid",
    ]
    assert metadata["annotations"] == {"a": "b"}


def test_a_namespace_is_read_afresh_while_its_watch_lags(installed, client, monkeypatch):
    installed.apply(namespace("relabelled", team="old"))
    lookup, held, may_go_on = InformerLookup(client), threading.Event(), threading.Event()
    lookup.namespaces.start()
    try:
        wait_until(lambda: lookup.namespaces.is_current, "the watch")
        assert lookup.namespace("relabelled") is lookup.namespaces.objects["relabelled"]
        monkeypatch.setattr(lookup.namespaces, "_on_change", lambda: (held.set(), may_go_on.wait()))
        installed.apply(namespace("unrelated"))
        held.wait(30)
        installed.apply(namespace("relabelled", team="new"))
        wait_until(lambda: not lookup.namespaces.is_current, "the event to arrive")
        assert lookup.namespace("relabelled")["metadata"]["labels"]["team"] == "new"
    finally:
        may_go_on.set()
        lookup.namespaces.stop()


def test_schemas_come_from_the_clusters_own_openapi(client):
    lookup = ClusterLookup(client)
    schema = lookup.schema(GroupVersionKind.parse("apps/v1", "Deployment"))
    assert schema is not schema_for("apps/v1", "Deployment")
    containers = schema.child("spec").child("template").child("spec").child("containers")
    assert (containers.merge_keys, containers.custom) == (("name",), False)
    assert containers.items.child("resources").child("limits").values.type == "quantity"
    assert lookup.schema(GroupVersionKind.parse("kubegraft.io/v1alpha1", "PatchPolicy")).custom
    assert lookup.schema(GroupVersionKind.parse("absent.test/v1", "Thing")) is None
    assert lookup.resources("absent.test") == lookup.resources("..") == []
