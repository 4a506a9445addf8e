import os
import signal
import ssl
import threading
from datetime import timedelta

import pytest

from kubegraft.kube import certificates
from tests.harness.objects import abac_line, pod
from tests.harness.processes import wait_until
from tests.harness.reviews import review
from tests.harness.webhook import Webhook
from tests.server.samples import label_policy, labels_given

DAY = timedelta(days=1)
AUTHORITY = certificates.make_authority("test", DAY)


def contents(version):
    """Each file says which version it is, in a way that `versions_in_force` can see from outside."""
    key_pair = certificates.issue_serving(AUTHORITY, ["127.0.0.1", f"v{version}"], DAY)
    return {
        "policy.yaml": label_policy("version", f"v{version}").encode(),
        "abac.jsonl": abac_line(user=f"v{version}", namespace="*", resource="*").encode(),
        "tokens.csv": f'token-v{version},caller,1,"first,second"\n'.encode(),
        "tls.crt": key_pair.certificate,
        "tls.key": key_pair.key,
    }


def versions_in_force(webhook):
    def only(holds):
        [version] = filter(holds, ("v1", "v2"))
        return version

    served = ssl.get_server_certificate(("127.0.0.1", webhook.port))
    return {
        "policies": labels_given(webhook)["version"],
        "abac": only(lambda user: webhook.answer("/authorize", review(pod(), user=user))["allowed"]),
        "tokens": only(
            lambda v: webhook.call("GET", "/healthz", headers={"Authorization": f"Bearer token-{v}"})
        ),
        "tls": only(lambda version: b"\x82\x02" + version.encode() in ssl.PEM_cert_to_DER_cert(served)),
    }


SOURCES = ("policies", "abac", "tokens", "tls")


@pytest.fixture
def served(tmp_path):
    write(tmp_path, contents(1) | {"ca.crt": AUTHORITY.certificate})
    flags = {
        "policies": "policy.yaml",
        "authorization-policy-file": "abac.jsonl",
        "token-auth-file": "tokens.csv",
        "tls-cert-file": "tls.crt",
        "tls-private-key-file": "tls.key",
    }
    arguments = [f"--{flag}={tmp_path / name}" for flag, name in flags.items()]
    with Webhook(
        *arguments, "--authorization-mode=ABAC", "--anonymous-reviews", ca_file=tmp_path / "ca.crt"
    ) as webhook:
        yield webhook


def write(folder, files):
    for name, data in files.items():
        if data is None:
            (folder / name).unlink()
        else:
            (folder / name).write_bytes(data)


def change(webhook, folder, files, result):
    def counts():
        return [webhook.metric("kubegraft_reloads_total", source=source, result=result) for source in SOURCES]

    before = counts()
    write(folder, files)
    wait_until(lambda: all(map(float.__gt__, counts(), before)), f"every reload to have {result}")


def test_the_last_good_files_stay_until_good_ones_follow(served, tmp_path):
    new = contents(2)
    half_written = {name: data[: len(data) * 3 // 4] for name, data in new.items()}
    for broken in (half_written, dict.fromkeys(new, b""), dict.fromkeys(new)):
        change(served, tmp_path, broken, "failed")
        assert versions_in_force(served) == dict.fromkeys(SOURCES, "v1")
        assert served.metric("kubegraft_reload_failing") == len(SOURCES)
    complaints = [entry["source"] for entry in served.log_entries() if entry["level"] == "error"]
    assert sorted(complaints) == sorted(SOURCES * 3)

    change(served, tmp_path, new, "ok")
    assert versions_in_force(served) == dict.fromkeys(SOURCES, "v2")
    assert served.metric("kubegraft_reload_failing") == 0


def test_a_new_worker_goes_on_from_the_last_good_files_and_not_the_first(served, tmp_path):
    new = contents(2)
    change(served, tmp_path, new, "ok")
    write(tmp_path, dict.fromkeys(new, b"{"))
    os.kill(served.worker_pid, signal.SIGKILL)
    assert versions_in_force(served) == dict.fromkeys(SOURCES, "v2")


def test_a_certificate_is_not_served_until_its_own_key_is_there(served, tmp_path):
    new = contents(2)
    write(tmp_path, {"tls.crt": new["tls.crt"]})
    wait_until(lambda: served.metric("kubegraft_reload_failing", source="tls"), "the mismatch to be seen")
    assert versions_in_force(served)["tls"] == "v1"
    write(tmp_path, {"tls.key": new["tls.key"]})
    wait_until(lambda: versions_in_force(served)["tls"] == "v2", "the new certificate")


def test_a_policy_is_removed_by_deleting_its_file_from_a_folder_or_commenting_it_out(tmp_path):
    for name in ("first", "second"):
        (tmp_path / f"{name}.yaml").write_text(label_policy(name, "set"))
    with Webhook(f"--policies={tmp_path}") as webhook:
        assert labels_given(webhook) == {"first": "set", "second": "set"}
        (tmp_path / "first.yaml").unlink()
        wait_until(lambda: labels_given(webhook) == {"second": "set"}, "the first policy to go")
        (tmp_path / "second.yaml").write_text("# none for now\n")
        wait_until(lambda: labels_given(webhook) == {}, "the second policy to go")
        assert webhook.metric("kubegraft_policy_outcomes_total") == 0


def test_no_request_sees_a_mixture_while_a_mounted_folder_is_swapped(tmp_path):
    names = [f"p{index}" for index in range(20)]

    def mount(version):
        (tmp_path / f"..{version}").mkdir()
        for name in names:
            (tmp_path / f"..{version}" / f"{name}.yaml").write_text(label_policy(name, version))
        (tmp_path / "..next").symlink_to(f"..{version}")
        (tmp_path / "..next").replace(tmp_path / "..data")

    mount("old")
    for name in names:
        (tmp_path / f"{name}.yaml").symlink_to(f"..data/{name}.yaml")
    seen = set()
    with Webhook(f"--policies={tmp_path}") as webhook:
        swap = threading.Timer(0.1, mount, ["new"])
        seen.add(tuple(labels_given(webhook).values()))
        swap.start()
        wait_until(lambda: seen.add(tuple(labels_given(webhook).values())) or len(seen) > 1, "the swap")
    assert seen == {("old",) * 20, ("new",) * 20}
