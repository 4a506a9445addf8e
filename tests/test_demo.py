import os
import re
import signal
import subprocess
import sys

import psutil

from tests.harness.docs import ROOT
from tests.harness.processes import Process
from tests.harness.tools import tool


def test_the_demo_patches_refuses_stays_up_on_request_and_cleans_up_on_ctrl_c(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [sys.executable, "-m", "scripts.demo", "--keep"]
    demo = Process(command, tmp_path / "output", cwd=ROOT, env=os.environ | {"TMPDIR": str(scratch)})
    try:
        kubeconfig = demo.wait_until(lambda: re.search(r"KUBECONFIG=(\S+)", demo.log), timeout=300)[1]
        pods = [
            tool("kubectl"),
            f"--kubeconfig={kubeconfig}",
            f"--cache-dir={tmp_path}",
            "get",
            "pods",
            "-oname",
        ]
        assert re.fullmatch(r"pod/web-\S+\n", subprocess.check_output(pods, text=True))
        started = psutil.Process(demo.popen.pid).children(recursive=True)
        assert {"etcd", "kube-apiserver"} <= {process.name() for process in started}
    finally:
        demo.stop(grace=60, how=signal.SIGINT)

    assert "mirror.example.com/hub/library/nginx:1.27" in demo.log
    assert re.search(r"- +image: nginx:1.27 +# baseline", demo.log)
    assert "# not by" not in demo.log
    assert re.search(
        r'ValidationPolicy "limits" refuses Deployment "batch":\n.*2Gi.*\n.*hostNetwork', demo.log
    )
    assert 'User "guest" cannot create resource "deployments"' in demo.log
    assert demo.popen.returncode == 0, demo.log
    assert [process for process in started if process.is_running()] == []
    assert list(scratch.iterdir()) == []
