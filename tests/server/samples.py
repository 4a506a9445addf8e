"""Files and raw requests that the server tests share."""

import json
import socket
import ssl
from http.client import HTTPResponse

from tests.harness import objects
from tests.harness.objects import pod
from tests.harness.reviews import patched, review


def policy(name, kind="PatchPolicy", **spec):
    """As the text of a file."""
    return json.dumps(objects.policy(name, kind=kind, **spec), indent=1) + "\n"


def label_policy(key, value, **spec):
    return policy(key, steps=[{"ensure": {"metadata": {"labels": {key: value}}}}], **spec)


def labels_given(webhook):
    return patched(pod(), webhook.answer("/mutate", review(pod())))["metadata"].get("labels", {})


def connect(webhook, timeout=30):
    plain = socket.create_connection(("127.0.0.1", webhook.port), timeout)
    return ssl.create_default_context(cafile=webhook.ca_file).wrap_socket(plain, server_hostname="127.0.0.1")


def raw_post(body, path="/mutate", headers=""):
    return f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n{headers}\r\n".encode() + body


def raw_review(obj=None):
    return raw_post(json.dumps(review(obj or pod())).encode())


def read_reply(connection):
    """The response, with its parsed body as `.json`."""
    with HTTPResponse(connection) as response:
        response.begin()
        response.json = json.loads(response.read())
    return response
