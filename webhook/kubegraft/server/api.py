"""The paths under `--api-prefix`, for people and dashboards."""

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
from kubegraft.patch import PatchError
from kubegraft.policy.lookup import LookupFailed
from kubegraft.server import credentials, limits, responses
from kubegraft.server.runtime import Runtime
from kubegraft.simulation.stages import simulate


def blueprint(runtime: Runtime) -> flask.Blueprint:
    api = flask.Blueprint("api", __name__)
    if origins := runtime.settings.cors_allowed_origins:
        flask_cors.CORS(api, origins=list(origins), always_send=False, methods=["GET", "POST"])

    @api.before_request
    def admit_caller() -> None:
        request = flask.request
        if request.method == "OPTIONS":  # a browser's preflight carries no credentials
            return
        user = flask.g.user = credentials.authenticate(runtime)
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
            results = [_preview(document, runtime) for document in manifests.read(body, "body")]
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


def _preview(document: Document, runtime: Runtime) -> JsonObject:
    deadline.check()
    if document.value.get("kind") == "AdmissionReview":
        request = parse_review(msgspec.json.encode(document.value)).request
        decision = decide(request, runtime.snapshot, runtime.lookup)
        return _result(decision, decision.object)
    [obj] = [each.value for each in manifests.checked_objects([document])]
    namespace = flask.request.args.get("namespace", "default")
    try:
        simulation = simulate(obj, runtime.snapshot, runtime.lookup, user=flask.g.user, namespace=namespace)
    except (PatchError, LookupFailed) as error:
        raise InputError(document.problem(str(error))) from None
    return _result(simulation.decision, simulation.object)


def _result(decision: Decision, obj: JsonObject | None) -> JsonObject:
    return {"allowed": decision.allowed, **msgspec.structs.asdict(decision), "object": obj}


def _json(value: JsonObject) -> flask.Response:
    return flask.Response(msgspec.json.encode(value), content_type=responses.JSON)
