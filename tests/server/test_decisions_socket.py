import subprocess
import sys
from socket import create_connection

import msgspec

from kubegraft.cluster.replica_decisions import _READ_SOCKET, Kept
from tests.harness.objects import pod
from tests.harness.processes import free_port
from tests.harness.reviews import review
from tests.harness.webhook import Webhook


def test_the_socket_and_the_port_give_what_the_command_reads(tmp_path):
    path, port, sent = tmp_path / "s", free_port(), review(pod())
    flags = [f"--decisions-socket={path}", f"--decisions-port={port}", "--authorization-mode=AlwaysDeny"]
    with Webhook(*flags) as webhook:
        webhook.answer("/authorize", sent)
        by_exec = subprocess.check_output([sys.executable, "-ISc", _READ_SOCKET, path])
        with create_connection(("127.0.0.1", port)) as client, client.makefile("rb") as file:
            assert file.readline() == by_exec
    [record] = msgspec.json.decode(by_exec, type=Kept).items
    assert (record.uid, record.allowed) == (sent["request"]["uid"], False)
    assert [each.name for each in record.findings] == ["AlwaysDeny"]
    assert path.stat().st_mode & 0o777 == 0o600
