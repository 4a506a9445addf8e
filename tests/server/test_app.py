"""What the app overrides in Flask changes no answer, and readiness depends on it."""

import functools

import flask
import pytest

from kubegraft.cli.serve import serve
from kubegraft.server import app, process, reviews
from kubegraft.server.restart_state import RestartState
from kubegraft.server.runtime import Runtime

OVERRIDES = [name for name in vars(app._App) if hasattr(flask.Flask, name) and not name.startswith("_")]
CALLS = [
    ("POST", "/mutate", reviews.SAMPLE),
    ("POST", "/validate", b"{"),
    ("GET", "/mutate", b""),
    ("POST", "/mutate/", reviews.SAMPLE),
    ("POST", "/elsewhere", b""),
    ("POST", "//mutate", reviews.SAMPLE),
    ("POST", "/mut\xc3\xa4te\xff", b""),
    ("GET", "/readyz", b""),
    ("GET", "/api/v1/decisions", b""),
]


@pytest.fixture
def runtime(monkeypatch):
    settings = []
    monkeypatch.setattr(process, "serve", settings.append)
    serve.main([], standalone_mode=False)
    state = RestartState()
    with state._file:
        yield Runtime(*settings, state)


def replies(runtime):
    client = app.create(runtime)[0].test_client()
    sent = [
        client.open(method=method, data=body, environ_overrides={"PATH_INFO": path})
        for method, path, body in CALLS
    ]
    return [(each.status_code, each.content_type, each.data) for each in sent]


@pytest.mark.parametrize("override", OVERRIDES)
def test_an_override_answers_as_flask_does(runtime, monkeypatch, override):
    ours = replies(runtime)
    assert [code for code, _, _ in ours] == [200, 400, 405, 404, 404, 200, 404, 200, 401]
    monkeypatch.delattr(app._App, override)
    assert replies(runtime) == ours


def test_the_overrides_take_the_context_as_first_argument(runtime, monkeypatch):
    """Flask 3.2 passes it to the request methods. Here the installed Flask is made to do the same."""
    secure, _ = app.create(runtime)
    context, dispatch = secure.app_context(), flask.Flask.dispatch_request
    monkeypatch.setattr(flask.Flask, "dispatch_request", lambda self, ctx: dispatch(self))
    for name in ("full_dispatch_request", "do_teardown_request", "do_teardown_appcontext"):
        monkeypatch.setattr(secure, name, functools.partial(getattr(secure, name), context))
    answer = secure.test_client().post("/mutate", data=reviews.SAMPLE)
    assert (answer.status_code, answer.json["response"]["allowed"]) == (200, True)


def test_a_request_has_what_flask_would_give_it(runtime):
    secure, _ = app.create(runtime)
    for name in ("method", "path", "args", "url", "headers", "remote_addr", "query_string"):
        with secure.test_request_context("/caf%C3%A9?limit=1", headers={"Origin": "here"}) as context:
            assert getattr(context.request, name) == getattr(flask.Request(context.request.environ), name)
            assert not hasattr(context.request, "unheard_of")


def test_no_hook_is_registered_that_an_override_would_skip(runtime):
    for each in app.create(runtime):
        assert not each.teardown_appcontext_funcs
        assert not any(each.teardown_request_funcs.values())
        assert not each.before_request_funcs[None]
        assert not each.after_request_funcs[None]


def test_a_replica_that_cannot_answer_a_review_is_not_ready(runtime, monkeypatch):
    secure, read_only = app.create(runtime)
    assert read_only.test_client().get("/readyz").status_code == 200
    monkeypatch.setattr(secure, "dispatch_request", lambda needs_an_argument: None)
    assert secure.test_client().post("/mutate", data=reviews.SAMPLE).status_code == 500
    assert read_only.test_client().get("/readyz").status_code == 503
