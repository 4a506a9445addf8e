import os
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.objects import pod
from tests.harness.processes import free_port, wait_until
from tests.harness.reviews import patched, review
from tests.harness.webhook import KUBEGRAFT, Webhook
from tests.server.samples import connect, label_policy, raw_review, read_reply

MISSPELT = """\
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: p}
spec:
  match: {kinds: [Pod]}
  steps:
    - ensrue: {}
"""


def failed_start(folder, *flags):
    command = [KUBEGRAFT, "serve", f"--secure-port={free_port()}", "--read-only-port=0", *flags]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert "Traceback" not in result.stderr
    return result.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--policies=bad.yaml", "bad.yaml:7"),
        ("--policies=absent.yaml", "absent.yaml"),
        ("--policies=./pod.yaml", "pod.yaml: holds no PatchPolicy"),
        ("--authorization-mode=RBAC", "AlwaysAllow"),
        ("--authorization_mode=ABAC", "needs --authorization-policy-file"),
        ("--authorization-policy-file=bad.yaml", "only with --authorization-mode=ABAC"),
        ("--authorization-mode=ABAC --authorization-policy-file=bad.yaml", "bad.yaml:1"),
        ("--token-auth-file=bad.yaml", "bad.yaml:1"),
        ("--client-ca-file=bad.yaml", "bad.yaml: is not a whole list of PEM certificates"),
        ("--tls-cert-file=bad.yaml", "both --tls-cert-file and --tls-private-key-file"),
        ("--tls-cert-file=bad.yaml --tls-private-key-file=bad.yaml", "bad.yaml: is not a whole PEM"),
        ("--kubeconfig=bad.yaml", "bad.yaml"),
        ("--event-ttl=soon", "write a time such as"),
        ("--cors-allowed-origins=(", "regular expression"),
    ],
)
def test_a_mistake_stops_the_start_and_is_named(tmp_path, flags, message):
    (tmp_path / "bad.yaml").write_text(MISSPELT)
    (tmp_path / "pod.yaml").write_text("{apiVersion: v1, kind: Pod}")
    assert message in failed_start(tmp_path, *flags.split())


def test_a_busy_port_stops_the_start(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--secure-port" in failed_start(tmp_path, f"--secure-port={taken.getsockname()[1]}")


def test_flags_are_read_from_the_environment():
    with Webhook(environment={"KUBEGRAFT_AUTHORIZATION_MODE": "AlwaysDeny"}) as webhook:
        assert "Everything is forbidden." in webhook.answer("/authorize", review(pod()))["status"]["message"]


def test_sigterm_under_keep_alive_load_fails_no_call():
    answered = []

    def call_until_told_to_close(connection):
        with connection:
            while True:
                connection.sendall(raw_review())
                reply = read_reply(connection)
                answered.append(reply.status)
                if reply.headers["Connection"] == "close":
                    return

    with Webhook() as webhook, ThreadPoolExecutor(8) as clients, connect(webhook) as halfway:
        calls = [clients.submit(call_until_told_to_close, connect(webhook)) for _ in range(8)]
        halfway.sendall(raw_review()[:-1])
        wait_until(lambda: len(answered) > 100, "some load")
        webhook.process.popen.terminate()
        for call in calls:
            call.result()
        halfway.sendall(b"}")
        assert read_reply(halfway).status == 200
        halfway.close()
        assert webhook.process.popen.wait(30) == 0
    assert set(answered) == {200}


def test_during_the_shutdown_delay_it_is_not_ready_but_still_answers():
    with Webhook("--shutdown-delay-duration=1m") as webhook:
        webhook.process.popen.terminate()
        wait_until(lambda: webhook.get("/readyz").status_code == 503, "readiness to end")
        assert webhook.answer("/mutate", review(pod()))["allowed"]


def test_a_worker_killed_under_load_is_replaced_and_only_its_own_calls_fail(tmp_path):
    (tmp_path / "policy.yaml").write_text(label_policy("team", "shop"))
    results, enough = [], threading.Event()

    def call(webhook):
        while not enough.is_set():
            try:
                results.append(patched(pod(), webhook.answer("/mutate", review(pod()))))
            except OSError:
                results.append("cut off")

    with Webhook(f"--policies={tmp_path}") as webhook, ThreadPoolExecutor(4) as clients:
        calls = [clients.submit(call, webhook) for _ in range(4)]
        try:
            wait_until(lambda: len(results) > 10, "some load")
            os.kill(webhook.worker_pid, signal.SIGKILL)
            before = len(results)
            wait_until(lambda: len(results) > before + 30, "the new worker")
        finally:
            enough.set()
        for each in calls:
            each.result()
    assert results.count("cut off") <= 4
    assert results.count("cut off") + results.count(pod(labels={"team": "shop"})) == len(results)


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf\r\n"])
def test_an_empty_policy_file_stops_the_start(tmp_path, content):
    (tmp_path / "empty.yaml").write_bytes(content)
    assert "empty.yaml: is empty" in failed_start(tmp_path, f"--policies={tmp_path}/empty.yaml")
