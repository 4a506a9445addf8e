import json

import pytest

from tests.harness.objects import pod


@pytest.fixture(scope="module")
def shop(control_plane):
    control_plane.create_namespace("shop")
    binding = ["rolebinding", "editors", "--clusterrole=cluster-admin", "--user=dev", "--user=guest"]
    control_plane.kubectl("create", *binding, "--namespace=shop")
    return control_plane


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_kubectl_apply_is_patched_guarded_and_authorized(shop, webhook, version):
    manifest = pod(version, namespace="shop")
    privileged = pod("privileged", namespace="shop")
    privileged["spec"]["containers"][0]["securityContext"] = {"privileged": True}

    with webhook.registered(shop, "/mutate", "/validate", "/authorize", admissionReviewVersions=[version]):
        by_guest = shop.kubectl("apply", "-f-", input=manifest, user="guest", check=False)
        guarded = shop.kubectl("apply", "-f-", input=privileged, user="dev", check=False)
        stored = json.loads(shop.kubectl("apply", "-f-", "-ojson", input=manifest, user="dev").stdout)
        again = shop.kubectl("apply", "-f-", input=manifest, user="dev")

    assert 'User "guest" cannot create resource "pods"' in by_guest.stderr
    assert "privileged containers are not allowed" in guarded.stderr
    assert stored["metadata"]["labels"] == {"team": "shop"}
    assert again.stdout == f"pod/{version} unchanged\n"
