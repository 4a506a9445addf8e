import subprocess
import sys

PROGRAM = """
import sys
import kubegraft.cluster.manager
from kubegraft.cluster.lean_imports import kubernetes_module

kubernetes_module("config.incluster_config")
reader = kubernetes_module("config.kube_config")
print(sorted({"oauthlib", "pydantic", "requests", "websocket", "kubernetes.client.api"} & sys.modules.keys()))

# All that the refresh of an OIDC token uses.
made = reader.ApiClient(configuration=reader.Configuration()), reader.OAuth2Session(client_id="kubectl")
error = reader.oauthlib.oauth2.rfc6749.errors.InvalidClientIdError

import kubernetes
print(kubernetes.client.Configuration.__name__, kubernetes.config.load_kube_config.__name__)
print(type(made[0]) is kubernetes.client.ApiClient, made[1].client_id, issubclass(error, Exception))
"""


def test_only_the_transport_is_imported_and_the_package_is_left_whole():
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert result.stdout.splitlines() == ["[]", "Configuration load_kube_config", "True kubectl True"], (
        result.stderr
    )
