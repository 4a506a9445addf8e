"""A mutating webhook that notes what a real API server sends it, and by default refuses the request."""

import base64
import contextlib
import http.server
import json
import ssl
import threading

from tests.harness.processes import wait_until

CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
USER = "recorded"


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        self.server.requests.append(request)
        body = json.dumps(
            review | {"response": {"uid": request["uid"], **self.server.respond(request)}}
        ).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def recording(control_plane, respond=lambda request: {"allowed": False}):
    """Gives `sent(method, path, body)`, which returns the webhook's request for that call."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(control_plane.directory / "serving.crt", control_plane.directory / "serving.key")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.requests, server.respond = [], respond
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def call(method, path, body):
        server.requests.clear()
        return control_plane.api(
            method, path, body, user=USER, headers={"Impersonate-Group": "system:masters"}
        )

    def sent(method, path, body=None):
        response = call(method, path, body)
        assert server.requests, response.text
        return server.requests[0]

    def is_called():
        call("POST", "/api/v1/namespaces/default/configmaps?dryRun=All", {"metadata": {"name": "probe"}})
        return bool(server.requests)

    webhook = {
        "name": "recorder.kubegraft.io",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {
            "url": f"https://127.0.0.1:{server.server_port}",
            "caBundle": base64.b64encode((control_plane.directory / "ca.crt").read_bytes()).decode(),
        },
        "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*/*"], "operations": ["*"]}],
        "matchConditions": [{"name": "ours", "expression": f"request.userInfo.username == '{USER}'"}],
    }
    configuration = {"metadata": {"name": "recorder"}, "webhooks": [webhook]}
    control_plane.api("POST", CONFIGURATIONS, configuration).raise_for_status()
    try:
        wait_until(is_called, "the API server to call the recorder")
        yield sent
    finally:
        control_plane.api("DELETE", f"{CONFIGURATIONS}/recorder")
        server.shutdown()
        server.server_close()
