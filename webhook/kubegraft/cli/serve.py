"""`kubegraft serve`."""

import re
from pathlib import Path
from typing import Any

import click

from kubegraft.cli.flags.authorization import AuthorizationFlags, authorization_flags
from kubegraft.cli.flags.cluster import connection_flags, installation_flags
from kubegraft.cli.flags.declaring import Duration, flag, switch
from kubegraft.cluster.options import Installation

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)


def _api_prefix(_context: click.Context, _option: click.Parameter, text: str) -> str:
    if not re.fullmatch(r"[\w./-]*", text):
        raise click.BadParameter("write a path such as /api")
    return f"/{text.strip('/')}".rstrip("/")


def _origins(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> tuple[re.Pattern[str], ...]:
    try:
        return tuple(_origin(entry.strip()) for text in texts for entry in text.split(",") if entry.strip())
    except re.error as error:
        raise click.BadParameter(f"not an origin, nor a regular expression: {error}") from None


def _origin(entry: str) -> re.Pattern[str]:
    """A pattern must match the whole host, or `example.com` would let `example.com.evil.test` in."""
    if re.fullmatch(r"(\w+://)?[\w.-]+(:\d+)?/?", entry):
        entry = re.escape(entry.rstrip("/"))
    # kube-apiserver's patterns may start at `//`, and end at the colon before the port.
    return re.compile(rf"(?:\w+:(?://)?)?(?:{'.*' if entry == '*' else entry})(?:(?<=:)\d+)?\Z")


@click.command()
@flag(
    "--policies",
    type=_FILE_OR_FOLDER,
    multiple=True,
    help="A file or folder of policies, read again when it changes. Repeatable.",
)
@flag(
    "--crd",
    "crds",
    type=_FILE_OR_FOLDER,
    multiple=True,
    help="CustomResourceDefinitions, for the schemas of custom kinds. Repeatable.",
)
@switch(
    "--annotate", default=False, help="Name the policies that change an object in kubegraft.io/patched-by."
)
@flag("--address", default="127.0.0.1", metavar="IP", help="Listen on this address.")
@flag(
    "--secure-port",
    type=click.IntRange(1, 65535),
    default=8443,
    metavar="PORT",
    help="The port for reviews, over TLS.",
)
@flag(
    "--read-only-port",
    type=click.IntRange(0, 65535),
    default=8080,
    metavar="PORT",
    help="The plain port for health and metrics; 0 turns it off.",
)
@flag(
    "--public-address-override",
    metavar="HOST",
    help="The name in a self-made certificate and in the registered URL, if not --address.",
)
@flag("--tls-cert-file", type=_FILE, help="The serving certificate, in PEM. Without it, one is made.")
@flag("--tls-private-key-file", type=_FILE, help="The private key of --tls-cert-file.")
@flag(
    "--cert-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the self-made key pair here, as tls.crt and tls.key. Clients trust tls.crt.",
)
@flag("--client-ca-file", type=_FILE, help="Require credentials, and take certificates from these CAs.")
@flag("--token-auth-file", type=_FILE, help="Require credentials, and take the tokens in this CSV file.")
@switch("--anonymous-reviews", default=False, help="Take reviews without credentials even so.")
@authorization_flags
@flag("--api-prefix", default="/api", metavar="PATH", callback=_api_prefix, help="The path of the API.")
@switch("--enable-logs-support", default=True, help="Keep recent decisions for /api/v1/decisions.")
@flag(
    "--decisions-socket",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Give the decisions to whoever can open this Unix socket.",
)
@flag(
    "--decisions-port",
    type=click.IntRange(0, 65535),
    default="0",
    metavar="PORT",
    help="Give them to whoever can reach this port on 127.0.0.1; 0 turns it off.",
)
@flag("--event-ttl", type=Duration(), default="48h", help="How long to keep a decision.")
@flag(
    "--cors-allowed-origins",
    multiple=True,
    metavar="ORIGINS",
    callback=_origins,
    help="Origins, or regular expressions for them, whose pages may call the API. Separate them by commas.",
)
@connection_flags
@installation_flags
@flag(
    "--shutdown-delay-duration",
    "shutdown_delay",
    type=Duration(),
    default="0s",
    help="After SIGTERM, go on taking new connections for this long, while not ready.",
)
@flag(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"]),
    default="info",
    help="debug adds a line for every review.",
)
@switch("--dry-run", default=False, help="Check the flags and the files, and exit.")
@flag("--tls-secret-dir", type=click.Path(path_type=Path), hidden=True)
def serve(
    authorization: AuthorizationFlags,
    installation: Installation,
    dry_run: bool,
    tls_secret_dir: Path | None,
    **flags: Any,
) -> None:
    """Run the admission webhook.

    \b
    Examples:
      kubegraft serve --policies policies/ --cert-dir certs/
      kubegraft serve --authorization-mode ABAC \\
        --authorization-policy-file abac.jsonl

    Each flag is also read from the environment: --secure-port from KUBEGRAFT_SECURE_PORT.
    """
    from kubegraft.server import process
    from kubegraft.server.settings import Settings

    settings = Settings(
        authorizer=authorization.authorizer(own_namespace=installation.namespace, own_user=installation.user),
        guards=authorization.guards(),
        authorization_policy_file=authorization.policy_file,
        installation=installation,
        **flags,
    )
    if dry_run:
        from kubegraft.server.dry_run import check

        check(settings, tls_secret_dir)
        click.echo("the settings are good")
    else:
        process.serve(settings)
