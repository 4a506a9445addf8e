"""The Flask apps: one for the secure port, and one for the read-only port."""

import functools
import logging
import platform
from collections.abc import Callable, Iterable
from typing import Any, cast

import flask
import prometheus_client
from werkzeug.exceptions import HTTPException, InternalServerError, ServiceUnavailable
from werkzeug.routing import MapAdapter

from kubegraft import __version__
from kubegraft.core.errors import InputError
from kubegraft.policy.base import Stage
from kubegraft.server import api, credentials, responses, reviews
from kubegraft.server.runtime import Runtime

logger = logging.getLogger(__name__)


def create(runtime: Runtime) -> flask.Flask:
    app = _App()
    settings = runtime.settings
    reviews_need_credentials = settings.requires_credentials and not settings.anonymous_reviews

    def review_body() -> bytes:
        if reviews_need_credentials:
            credentials.authenticate(runtime)
        body: bytes = flask.request.environ["wsgi.input"].read()
        return body

    def review(stage: Stage) -> flask.Response:
        body = review_body()
        if stage is not Stage.AUTHORIZE:  # the mode needs nothing from the cluster
            runtime.require_sync()
        return _Answer(reviews.answer(stage, body, runtime))

    for stage in Stage:
        app.add_url_rule(f"/{stage}", stage, functools.partial(review, stage), methods=["POST"])

    @app.post("/probe")
    def probe() -> flask.Response:
        return _Answer(reviews.answer_probe(review_body()))

    health = _health(runtime)

    @health.before_request
    def admit_caller() -> None:
        if settings.requires_credentials:
            credentials.authenticate(runtime)

    app.register_blueprint(health)
    app.register_blueprint(api.blueprint(runtime), url_prefix=settings.api_prefix)
    return app


def create_read_only(runtime: Runtime) -> flask.Flask:
    app = _App()
    app.register_blueprint(_health(runtime))
    return app


def _health(runtime: Runtime) -> flask.Blueprint:
    health = flask.Blueprint("health", __name__)

    @health.get("/healthz")
    def healthz() -> flask.Response:
        return flask.Response("ok", mimetype="text/plain")

    @health.get("/readyz")
    def readyz() -> flask.Response:
        if runtime.is_stopping:
            raise ServiceUnavailable("shutting down")
        runtime.require_sync()
        return healthz()

    @health.get("/metrics")
    def metrics() -> flask.Response:
        content_type = prometheus_client.CONTENT_TYPE_PLAIN_0_0_4
        return flask.Response(prometheus_client.generate_latest(), content_type=content_type)

    @health.get("/version")
    def version() -> dict[str, str]:
        return {"version": __version__, "python": platform.python_version()}

    return health


class _Answer(flask.Response):
    """200 with a JSON body, and no place for other headers: Werkzeug's cost more than an ABAC decision."""

    def __init__(self, body: bytes) -> None:
        self._body = body

    def __call__(self, environ: dict[str, Any], start_response: Callable[..., object]) -> Iterable[bytes]:
        headers = [("Content-Type", responses.JSON), ("Content-Length", str(len(self._body)))]
        start_response("200 OK", headers)
        return (self._body,)


class _NoSessions(flask.sessions.SessionInterface):
    _shared = flask.sessions.NullSession()

    def open_session(self, app: flask.Flask, request: flask.Request) -> flask.sessions.NullSession:
        return self._shared


class _App(flask.Flask):
    """Flask with errors in JSON, and without what would cost every review time for nothing.

    It has no sessions, host names, async views or teardown hooks. Only blueprints have other hooks.
    """

    session_interface = _NoSessions()

    def __init__(self) -> None:
        super().__init__("kubegraft.server", static_folder=None)
        self.url_map.merge_slashes = False
        self._adapter_for = functools.lru_cache(maxsize=16)(self._new_adapter)
        self.register_error_handler(InputError, _bad_request)
        self.register_error_handler(HTTPException, _http_error)

    def create_url_adapter(self, request: flask.Request | None) -> MapAdapter | None:
        return None if request is None else self._adapter_for(request.path, request.method)

    def _new_adapter(self, path: str, method: str) -> MapAdapter:
        """It searches the routes only once."""
        adapter = MapAdapter(self.url_map, "kubegraft", "/", "", "https", path, method)
        adapter.match = functools.cache(adapter.match)  # type: ignore[method-assign]
        return adapter

    def full_dispatch_request(self) -> flask.Response:
        if flask.request.blueprint:
            return super().full_dispatch_request()
        try:
            return cast(flask.Response, self.dispatch_request())
        except Exception as error:
            return self.finalize_request(self.handle_user_exception(error))

    def ensure_sync(self, func: Callable[..., Any]) -> Callable[..., Any]:
        return func

    def do_teardown_request(self, exc: BaseException | None = None) -> None:
        pass

    def do_teardown_appcontext(self, exc: BaseException | None = None) -> None:
        pass

    def log_exception(self, exc_info: Any) -> None:
        logger.error("could not serve a request", exc_info=exc_info, extra={"path": flask.request.path})


def _bad_request(error: InputError) -> flask.Response:
    # Not why, since that may quote the body.
    logger.info("malformed request", extra={"path": flask.request.path})
    return flask.Response(responses.failure(400, str(error)), 400, content_type=responses.JSON)


def _http_error(error: HTTPException) -> flask.Response:
    code = error.code or InternalServerError.code
    if code in (401, 403):
        logger.info("refused a caller", extra={"path": flask.request.path, "code": code})
    body = responses.failure(code, error.description or error.name)
    return flask.Response(body, code, error.get_headers(), content_type=responses.JSON)
