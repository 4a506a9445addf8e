"""`kubegraft wait`, which the chart runs after an install and as its test."""

from time import monotonic

import click

from kubegraft.cli.flags.cluster import connection_flags, installation_flags
from kubegraft.cluster.options import ClusterConfig, Installation


@click.command()
@click.argument("policies", nargs=-1, metavar="[KIND/NAME]...")
@click.option("--timeout", type=click.IntRange(1), default=240, show_default=True, help="In seconds.")
@connection_flags
@installation_flags
def wait(
    policies: tuple[str, ...], timeout: int, connection: ClusterConfig | None, installation: Installation
) -> None:
    """Wait until a release's settings and policies are in force.

    The chart runs this, with the flags of its replicas.
    """
    from kubegraft.cluster import waiting
    from kubegraft.cluster.client import Client
    from kubegraft.policy.registry import KINDS

    if not installation.webhook_configuration:
        raise click.UsageError("name the release with --own-namespace and --webhook-configuration")
    named = [(kind, name) for kind, _, name in (policy.partition("/") for policy in policies)]
    if not all(kind in KINDS and name for kind, name in named):
        raise click.UsageError("name each policy as " + " or ".join(f"{kind}/NAME" for kind in KINDS))

    gives_up_at, shown = monotonic() + timeout, ""
    try:
        for obstacle in waiting.obstacles(Client(connection or ClusterConfig()), installation, named):
            if monotonic() > gives_up_at:
                raise click.ClickException(f"gave up after {timeout} s: {obstacle}")
            if obstacle != shown:
                click.echo(f"waiting: {obstacle}")
                shown = obstacle
    except waiting.InvalidPolicy as error:
        raise click.ClickException(str(error)) from None
    click.echo("kubegraft is in force")
