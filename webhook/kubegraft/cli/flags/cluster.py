"""The flags that choose a cluster, and those that name kubegraft's own objects in it."""

from datetime import timedelta

import click

from kubegraft.cli.flags.declaring import Duration, flag, flag_set, switch
from kubegraft.cluster.options import ClusterConfig, Installation, server_url

_SHORTEST_LIFETIME = timedelta(seconds=30)


def _lifetime(_context: click.Context, _option: click.Parameter, lifetime: timedelta) -> timedelta:
    if lifetime < _SHORTEST_LIFETIME:
        raise click.BadParameter("write a time of 30s or more, such as 90d")
    return lifetime


#: Passes a command `connection`, which is None if none of these flags was given.
connection_flags = flag_set(
    "connection",
    lambda **flags: ClusterConfig(**flags) if any(flags.values()) else None,
    switch("--in-cluster", default=False, help="Use the cluster that this Pod runs in."),
    flag("--kubeconfig", metavar="FILE", help="Use the cluster in this kubeconfig."),
    flag("--context", metavar="NAME", help="Use this context of the kubeconfig."),
    flag(
        "--server",
        metavar="HOST[:PORT]|URL",
        callback=lambda _context, _option, text: text and server_url(text),
        help="Use the API server at this address; https unless a URL says otherwise.",
    ),
)

installation_flags = flag_set(
    "installation",
    Installation,
    flag(
        "--own-namespace",
        "namespace",
        default="",
        metavar="NAME",
        help="The namespace of kubegraft's Service, Secret and Leases.",
    ),
    flag(
        "--service-account",
        default="",
        metavar="NAME",
        help="The ServiceAccount that kubegraft runs as, which the authorization mode never refuses.",
    ),
    flag(
        "--service",
        default="",
        metavar="NAME",
        help="The Service in front of the replicas. Without it, webhooks are registered by URL.",
    ),
    flag(
        "--webhook-configuration",
        default="",
        metavar="NAME",
        help="Keep the rules and caBundle of the chart's webhook configurations of this name.",
    ),
    flag(
        "--tls-secret",
        default="",
        metavar="NAME",
        help="Serve the key pair in this Secret, which all replicas share.",
    ),
    switch(
        "--issue-certificate",
        default=True,
        help="Fill and renew that Secret. With false, someone else does.",
    ),
    flag(
        "--certificate-lifetime",
        default="365d",
        type=Duration(),
        callback=_lifetime,
        help="How long an issued certificate lasts. It is renewed after two thirds of that.",
    ),
    flag(
        "--exclude-namespace",
        "excluded_namespaces",
        multiple=True,
        metavar="NAME",
        help="A namespace that the webhook configurations skip, so that a policy which names it "
        "gets a warning. Repeatable.",
    ),
    flag("--pod-name", default="", hidden=True),
    flag("--pod-uid", default="", hidden=True),
    flag("--revision", default="", hidden=True),
)
