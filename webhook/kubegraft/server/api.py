"""The paths under `--api-prefix`, for people and dashboards."""

from collections.abc import Iterator

import flask
import flask_cors
import msgspec
from werkzeug.exceptions import Forbidden, GatewayTimeout, NotFound, RequestEntityTooLarge

from kubegraft import manifests
from kubegraft.admission.decision import Decision, decide
from kubegraft.admission.review import parse_review
from kubegraft.core import deadline
from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.manifests import Document
from kubegraft.server import credentials, limits, responses
from kubegraft.server.runtime import Runtime
from kubegraft.simulation.writes import Simulator, Write


def blueprint(runtime: Runtime) -> flask.Blueprint:
    api = flask.Blueprint("api", __name__)
    if origins := runtime.settings.cors_allowed_origins:
        flask_cors.CORS(api, origins=list(origins), always_send=False, methods=["GET", "POST"])

    @api.before_request
    def admit_caller() -> None:
        request = flask.request
        if request.method == "OPTIONS":  # a browser's preflight carries no credentials
            return
        user = credentials.authenticate(runtime)
        if not runtime.snapshot.authorizer.allows_path(user, request.method, request.path):
            raise Forbidden(f'User "{user.username}" cannot {request.method.lower()} path "{request.path}"')

    @api.post("/v1/preview")
    def preview() -> flask.Response:
        runtime.require_sync()
        body = flask.request.input_stream.read()
        if len(body) > limits.MAX_PREVIEW:
            raise RequestEntityTooLarge(f"the body is over the limit of {limits.MAX_PREVIEW >> 20} MiB")
        deadline.leave_event_loop()
        try:
            results = list(_preview(manifests.read(body, "body"), runtime))
        except deadline.OutOfTime:
            raise GatewayTimeout("the preview took too long; send fewer objects at a time") from None
        if not results:
            raise InputError("the body holds no object; send manifests or an AdmissionReview")
        return _json(results[0] if len(results) == 1 else {"items": results})

    @api.get("/v1/decisions")
    def decisions() -> flask.Response:
        if runtime.decisions is None:
            raise NotFound("no decisions are kept, because of --enable-logs-support=false")
        limit = flask.request.args.get("limit")
        if limit is not None and not (limit.isdecimal() and len(limit) < 10):
            raise InputError("limit must be a whole number")
        return _json({"items": runtime.decisions.newest(int(limit) if limit else None)})

    return api


def _preview(documents: list[Document], runtime: Runtime) -> Iterator[JsonObject]:
    namespace = flask.request.args.get("namespace", "default")
    reviews = {each for each in documents if each.value.get("kind") == "AdmissionReview"}
    objects = manifests.checked_objects([each for each in documents if each not in reviews])
    user = credentials.authenticate(runtime)
    writes = Simulator(runtime.snapshot, runtime.lookup, user, namespace).apply(objects)
    for document in documents:
        deadline.check()
        if document in reviews:
            request = parse_review(msgspec.json.encode(document.value)).request
            decision = decide(request, runtime.snapshot, runtime.lookup)
            yield _result(decision, decision.object)
        else:
            yield _write_result(next(writes))


def _write_result(write: Write) -> JsonObject:
    """A workload counts as refused if its Pod would be, as it does for `kubegraft preview`."""
    result, *created = (_result(each.decision, each.object) for each in write.simulations)
    if refusal := write.refusal:
        result |= {"allowed": False, "code": refusal.decision.code, "message": refusal.decision.message}
    return result | {"created": created}


def _result(decision: Decision, obj: JsonObject | None) -> JsonObject:
    return {"allowed": decision.allowed, **msgspec.structs.asdict(decision), "object": obj}


def _json(value: JsonObject) -> flask.Response:
    return flask.Response(msgspec.json.encode(value), content_type=responses.JSON)
