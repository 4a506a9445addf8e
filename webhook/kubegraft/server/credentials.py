"""Who is calling the secure port."""

from typing import Any

import flask
from werkzeug.exceptions import Unauthorized

from kubegraft.authz.tokens import Tokens
from kubegraft.kube.identities import authenticated_user
from kubegraft.kube.request import UserInfo
from kubegraft.server.http.connection import PEER_CERTIFICATE
from kubegraft.server.runtime import Runtime


def authenticate(runtime: Runtime) -> UserInfo:
    """Tries the client certificate and then the bearer token, as kube-apiserver does."""
    if not runtime.settings.requires_credentials:
        raise Unauthorized("this path needs credentials: start with --token-auth-file or --client-ca-file")
    environ = flask.request.environ
    user = _certificate_user(environ.get(PEER_CERTIFICATE)) or _token_user(environ, runtime.tokens)
    if user is None:
        raise Unauthorized("send a valid bearer token or client certificate")
    return user


def _certificate_user(certificate: dict[str, Any] | None) -> UserInfo | None:
    """The user that a client certificate names. OpenSSL has already verified the certificate."""
    attributes = [attribute for part in (certificate or {}).get("subject", ()) for attribute in part]
    name = dict(attributes).get("commonName")
    groups = [value for key, value in attributes if key == "organizationName"]
    return authenticated_user(name, groups) if name else None


def _token_user(environ: dict[str, Any], tokens: Tokens | None) -> UserInfo | None:
    scheme, _, token = environ.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
    return tokens.authenticate(token) if tokens and scheme.lower() == "bearer" else None
