"""The answer to a review, and error bodies in the form that kubectl and the Kubernetes clients print."""

from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import msgspec

JSON = "application/json"


def answer(body: bytes) -> WSGIApplication:
    """A Flask view may return a WSGI app. A `Response` would take longer than an ABAC decision."""

    def respond(_environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
        start_response("200 OK", [("Content-Type", JSON), ("Content-Length", str(len(body)))])
        return [body]

    return respond


def failure(code: int, message: str) -> bytes:
    reason = HTTPStatus(code).phrase.replace(" ", "")
    status = {"status": "Failure", "message": message, "reason": reason, "code": code}
    return msgspec.json.encode({"apiVersion": "v1", "kind": "Status", **status})
