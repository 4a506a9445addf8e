"""`kubegraft completion`: as `kubectl completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {shell.name: shell for shell in (BashComplete, ZshComplete, FishComplete)}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands in a shell.

    \b
    Examples:
      source <(kubegraft completion bash)    # in ~/.bashrc
      source <(kubegraft completion zsh)     # in ~/.zshrc
      kubegraft completion fish | source     # in ~/.config/fish/config.fish
    """
    click.echo(_SHELLS[shell](context.find_root().command, {}, "kubegraft", "_KUBEGRAFT_COMPLETE").source())
