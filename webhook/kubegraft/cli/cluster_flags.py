"""The flags that choose a cluster, and those that name kubegraft's own objects in it."""

import dataclasses
import functools
import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, TypeAlias

import click

from kubegraft.cluster.options import Connection, Installation, server_url

_Command: TypeAlias = Callable[..., Any]
_Decorator: TypeAlias = Callable[[_Command], _Command]

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_SHORTEST_LIFETIME = timedelta(seconds=30)


def _option(flag: str, name: str, **settings: Any) -> _Decorator:
    envvar = "KUBEGRAFT_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, f"cluster_{name}", envvar=envvar, **settings)


def _lifetime(_context: click.Context, _option: click.Parameter, text: str) -> timedelta:
    if parts := re.fullmatch(r"(\d{1,6})([smhd])", text):
        lifetime = timedelta(seconds=int(parts[1]) * _SECONDS[parts[2]])
        if lifetime >= _SHORTEST_LIFETIME:
            return lifetime
    raise click.BadParameter("write a time of 30s or more, such as 90d or 2160h")


_CONNECTION = (
    _option("--in-cluster", "in_cluster", is_flag=True, help="Use the cluster that this Pod runs in."),
    _option("--kubeconfig", "kubeconfig", metavar="FILE", help="Use the cluster in this kubeconfig."),
    _option("--context", "context", metavar="NAME", help="Use this context of the kubeconfig."),
    _option(
        "--server",
        "server",
        metavar="HOST[:PORT]|URL",
        callback=lambda _context, _option, text: text and server_url(text),
        help="Use the API server at this address; https unless a URL says otherwise.",
    ),
)

_INSTALLATION = (
    _option(
        "--own-namespace",
        "namespace",
        default="",
        metavar="NAME",
        help="The namespace of kubegraft's Service, Secret and Leases.",
    ),
    _option(
        "--service-account",
        "service_account",
        default="",
        metavar="NAME",
        help="The ServiceAccount that kubegraft runs as, which the authorization mode never refuses.",
    ),
    _option(
        "--service",
        "service",
        default="",
        metavar="NAME",
        help="The Service in front of the replicas. Without it, webhooks are registered by URL.",
    ),
    _option(
        "--webhook-configuration",
        "webhook_configuration",
        default="",
        metavar="NAME",
        help="Keep the rules and caBundle of the chart's webhook configurations of this name.",
    ),
    _option(
        "--tls-secret",
        "tls_secret",
        default="",
        metavar="NAME",
        help="Serve the key pair in this Secret, which all replicas share.",
    ),
    _option(
        "--issue-certificate",
        "issue_certificate",
        type=bool,
        default=True,
        show_default=True,
        metavar="true|false",
        help="Fill and renew that Secret. With false, someone else does.",
    ),
    _option(
        "--certificate-lifetime",
        "certificate_lifetime",
        default="365d",
        show_default=True,
        metavar="TIME",
        callback=_lifetime,
        help="How long an issued certificate lasts. It is renewed after two thirds of that.",
    ),
    _option(
        "--exclude-namespace",
        "excluded_namespaces",
        multiple=True,
        metavar="NAME",
        help="A namespace that the webhook configurations skip, so that a policy which names it "
        "gets a warning. Repeatable.",
    ),
    _option("--pod-name", "pod_name", default="", hidden=True),
    _option("--pod-uid", "pod_uid", default="", hidden=True),
    _option("--revision", "revision", default="", hidden=True),
)


def connection_flags(command: _Command) -> _Command:
    """Adds the flags to a command, and passes them to it as `connection`: None if none was given."""

    @functools.wraps(command)
    def run(*arguments: Any, **options: Any) -> Any:
        flags = _take(options, Connection)
        return command(*arguments, connection=Connection(**flags) if any(flags.values()) else None, **options)

    return _decorate(run, _CONNECTION)


def installation_flags(command: _Command) -> _Command:
    """Adds the flags to a command, and passes them to it as `installation`."""

    @functools.wraps(command)
    def run(*arguments: Any, **options: Any) -> Any:
        installation = Installation(**_take(options, Installation))
        return command(*arguments, installation=installation, **options)

    return _decorate(run, _INSTALLATION)


def _take(options: dict[str, Any], target: type[Connection | Installation]) -> dict[str, Any]:
    return {field.name: options.pop(f"cluster_{field.name}") for field in dataclasses.fields(target)}


def _decorate(command: _Command, options: Sequence[_Decorator]) -> _Command:
    for option in reversed(options):
        command = option(command)
    return command
