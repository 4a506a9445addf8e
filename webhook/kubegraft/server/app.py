"""The Flask apps: one for the secure port, and one for the read-only port."""

import functools
import importlib.util
import logging
import platform
from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

import flask
import prometheus_client
from flask.ctx import AppContext
from flask.sessions import NullSession, SessionInterface
from werkzeug.exceptions import BadRequest, HTTPException, InternalServerError, ServiceUnavailable
from werkzeug.routing import MapAdapter

from kubegraft import __version__
from kubegraft.cluster.path_keys import PathKeys, without_keys
from kubegraft.core.errors import InputError
from kubegraft.policy.base import Stage
from kubegraft.server import api, credentials, responses, reviews
from kubegraft.server.runtime import Runtime

logger = logging.getLogger(__name__)

_SELF_CHECK = "kubegraft.self_check"  # a key of the WSGI environment, which no client can set
# Each attribute that is read through the proxy costs three calls.
_current_request: Callable[[], flask.Request] = flask.request._get_current_object  # type: ignore[attr-defined]


def create(runtime: Runtime) -> tuple[flask.Flask, flask.Flask]:
    """The secure port's app, and the read-only port's."""
    app, read_only = _App(), _App()
    settings = runtime.settings
    reviews_need_credentials = settings.requires_credentials and not settings.anonymous_reviews
    reviews_need_a_key = not (settings.requires_credentials or settings.anonymous_reviews)

    def review(stage: Stage | None, key: str = "") -> WSGIApplication:
        environ = _current_request().environ
        if reviews_need_credentials and _SELF_CHECK not in environ:
            credentials.authenticate(runtime)
        body = environ["wsgi.input"].read()
        if stage is None:
            return responses.answer(reviews.answer_probe(body))
        if runtime.cluster:
            if reviews_need_a_key:
                _require_key(runtime.cluster.path_keys, key)
            if stage is not Stage.AUTHORIZE:  # the authorization mode needs nothing from the cluster
                runtime.require_sync()
        return responses.answer(reviews.answer(stage, body, runtime))

    for stage in (*Stage, None):
        name = stage or "probe"
        app.add_url_rule(f"/{name}", name, functools.partial(review, stage), methods=["POST"])
    for stage in Stage:
        app.add_url_rule(f"/{stage}/<key>", stage, methods=["POST"])

    health = _health(runtime, app)

    @health.before_request
    def admit_caller() -> None:
        if settings.requires_credentials:
            credentials.authenticate(runtime)

    app.register_blueprint(health)
    app.register_blueprint(api.blueprint(runtime), url_prefix=settings.api_prefix)
    read_only.register_blueprint(_health(runtime, app))
    return app, read_only


def _require_key(keys: PathKeys | None, key: str) -> None:
    if keys and not keys.accepts(key):
        # The API server tries again: it may have seen a new path a moment before this replica.
        raise ServiceUnavailable("send reviews to the path in the webhook configuration", retry_after=1)


def _health(runtime: Runtime, reviewer: flask.Flask) -> flask.Blueprint:
    health = flask.Blueprint("health", __name__)

    @health.get("/healthz")
    def healthz() -> flask.Response:
        return flask.Response("ok", mimetype="text/plain")

    @health.get("/readyz")
    def readyz() -> flask.Response:
        if runtime.is_stopping:
            raise ServiceUnavailable("shutting down")
        runtime.require_sync()
        check = reviewer.test_client().post("/probe", data=reviews.SAMPLE, environ_base={_SELF_CHECK: True})
        if check.status_code != 200:
            raise ServiceUnavailable("kubegraft cannot answer a review; its log has the cause")
        return healthz()

    @health.get("/metrics")
    def metrics() -> flask.Response:
        content_type = prometheus_client.CONTENT_TYPE_PLAIN_0_0_4
        return flask.Response(prometheus_client.generate_latest(), content_type=content_type)

    @health.get("/version")
    def version() -> dict[str, str | bool]:
        return {"version": __version__, "python": platform.python_version(), "compiled": is_compiled()}

    return health


def is_compiled() -> bool:
    """Whether scripts/compile.py has put its library in this copy of the package, as it has in the image."""
    return importlib.util.find_spec("kubegraft.compiled__mypyc") is not None


class _NoSessions(SessionInterface):
    _shared = NullSession()

    def open_session(self, app: flask.Flask, request: flask.Request) -> NullSession:
        return self._shared


class _Request(flask.Request):
    """A review needs only the method, so Werkzeug reads the rest when something first asks for it."""

    def __init__(self, environ: WSGIEnvironment) -> None:
        self.environ = environ
        self.method = environ["REQUEST_METHOD"].upper()

    def __getattr__(self, name: str) -> Any:
        super().__init__(self.environ, populate_request=False)
        return self.__getattribute__(name)

    def close(self) -> None:
        """No view takes uploaded files, which are all there is to close."""


class _App(flask.Flask):
    """Flask with errors in JSON. The overrides save a review most of the 85 µs that Flask would take."""

    request_class = _Request
    session_interface = _NoSessions()
    app_ctx_globals_class = object  # type: ignore[assignment]  # no `g`: requests share the app's context

    def __init__(self) -> None:
        super().__init__("kubegraft.server", static_folder=None)
        self.url_map.merge_slashes = False
        self._bind = functools.lru_cache(maxsize=16)(self._adapter_for)
        self.register_error_handler(Exception, _error_response)

    def create_url_adapter(self, request: flask.Request | None) -> MapAdapter | None:
        """No route depends on the host, so one adapter serves every request for a path and method."""
        return self._bind(request.method, request.environ["PATH_INFO"]) if request else None

    def _adapter_for(self, method: str, wsgi_path: str) -> MapAdapter:
        path = flask.Request({"PATH_INFO": wsgi_path}).path
        adapter = self.url_map.bind("", default_method=method, path_info=path)
        adapter.match = functools.cache(adapter.match)  # type: ignore[method-assign]
        return adapter

    def full_dispatch_request(self, *ctx: AppContext) -> Any:  # Flask passes `ctx` from 3.2 on
        """Only blueprints have hooks, and a review's view returns a WSGI app, which needs no conversion."""
        if _current_request().blueprint:
            return super().full_dispatch_request(*ctx)
        try:
            return self.dispatch_request(*ctx)
        except Exception as error:
            return _error_response(error)

    def ensure_sync(self, func: Any) -> Any:
        return func  # no view is async

    def do_teardown_request(self, *ctx: AppContext) -> None:  # type: ignore[override]
        """There are no teardown hooks."""

    do_teardown_appcontext = do_teardown_request  # type: ignore[assignment]


def _error_response(error: Exception) -> flask.Response:
    where = {"path": without_keys(flask.request.path)}
    if isinstance(error, InputError):
        logger.info("malformed request", extra=where)  # not why, since that may quote the body
        error = BadRequest(str(error))
    elif not isinstance(error, HTTPException):
        logger.error("could not serve a request", exc_info=error, extra=where)
        error = InternalServerError()
    code = error.code or InternalServerError.code
    if code in (401, 403):
        logger.info("refused a caller", extra={**where, "code": code})
    body = responses.failure(code, error.description or error.name)
    return flask.Response(body, code, error.get_headers(), content_type=responses.JSON)
