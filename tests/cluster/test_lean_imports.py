import subprocess
import sys

PROGRAM = """
import sys
import kubegraft.cluster.manager
from kubegraft.cluster.lean_imports import kubernetes_module

kubernetes_module("config.incluster_config")
print(sorted({"oauthlib", "requests", "websocket", "kubernetes.client.api"} & sys.modules.keys()))

import kubernetes
print(kubernetes.client.Configuration.__name__, kubernetes.config.load_kube_config.__name__)
"""


def test_a_pod_imports_only_the_transport_and_leaves_the_package_whole():
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert result.stdout.splitlines() == ["[]", "Configuration load_kube_config"], result.stderr
