"""The certificate: issued once for all replicas, and changed without a failed call."""

import base64
import contextlib
import ssl
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from kubegraft.kube import certificates
from tests.cluster.objects import config_map, labelling
from tests.cluster.release import SECRET
from tests.harness.processes import wait_until

DAY = timedelta(days=1)


@pytest.fixture
def release(installed):
    store(installed, {})
    yield installed
    installed.delete_policies()
    store(installed, {})


def store(release, files):
    data = {name: base64.b64encode(content).decode() for name, content in files.items()}
    release.write("PUT", SECRET, release.get(SECRET) | {"data": data})


def stored(release, name):
    return base64.b64decode(release.get(SECRET)["data"][name])


def issued(lifetime):
    authority = certificates.make_authority("someone else", lifetime)
    serving = certificates.issue_serving(authority, ["127.0.0.1"], lifetime)
    return {"ca.crt": authority.certificate, "tls.crt": serving.certificate, "tls.key": serving.key}


def served_by(webhook):
    return ssl.get_server_certificate(("127.0.0.1", webhook.port)).encode()


def patch_until_only(release, authority):
    """Every call must succeed until the bundle is down to `authority()`. Gives the bundles that were seen."""
    bundles = set()

    def is_done():
        assert release.labels_given_to(config_map()) == {"team": "yes"}
        bundles.add(bundle := release.ca_bundle())
        return len(bundles) > 1 and bundle == authority()

    wait_until(is_done, "the old authority to be dropped")
    return bundles


def test_replicas_that_start_together_serve_one_certificate(release):
    with contextlib.ExitStack() as stack, ThreadPoolExecutor() as pool:
        replicas = list(pool.map(stack.enter_context, [release.replica() for _ in range(2)]))
        assert {served_by(each) for each in replicas} == {stored(release, "tls.crt")}
        assert release.ca_bundle() == stored(release, "ca.crt")
        assert sorted(release.get(SECRET)["data"]) == ["ca.crt", "tls.crt", "tls.key"]


def test_an_ageing_certificate_is_renewed_with_an_overlap_of_authorities(release):
    with release.replica("--certificate-lifetime=3d") as replica:
        release.enforce(labelling("team", "ConfigMap"))
        old = release.ca_bundle()
        store(release, ageing := issued(DAY - timedelta(seconds=1)))
        bundles = patch_until_only(release, lambda: stored(release, "ca.crt"))

        assert stored(release, "tls.crt") != ageing["tls.crt"]
        assert any(old in bundle and stored(release, "ca.crt") in bundle for bundle in bundles)
        assert served_by(replica) == stored(release, "tls.crt")


def test_a_secret_of_the_users_is_followed_and_never_written(release):
    with release.replica("--issue-certificate=false", wait_for="/healthz") as replica:
        wait_until(lambda: "waiting for them" in replica.process.log, "the empty Secret to be noticed")
        assert replica.get("/readyz").status_code == 503
        store(release, first := issued(DAY))
        release.enforce(labelling("team", "ConfigMap"))

        second = issued(DAY)
        store(release, first | {"tls.crt": second["tls.crt"]})
        wait_until(lambda: replica.process.log.count("waiting for them") == 2, "the wrong key to be noticed")
        assert served_by(replica) == first["tls.crt"]

        del second["ca.crt"]
        store(release, second)
        patch_until_only(release, lambda: second["tls.crt"])
        assert release.labels_given_to(config_map()) == {"team": "yes"}
