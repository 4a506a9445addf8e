"""Error bodies, in the form that kubectl and the Kubernetes clients print."""

from http import HTTPStatus

import msgspec

JSON = "application/json"


def failure(code: int, message: str) -> bytes:
    reason = HTTPStatus(code).phrase.replace(" ", "")
    status = {"status": "Failure", "message": message, "reason": reason, "code": code}
    return msgspec.json.encode({"apiVersion": "v1", "kind": "Status", **status})
