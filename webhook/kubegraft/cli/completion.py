"""`kubegraft completion`: as `kubectl completion`."""

import sys

import click
from click.shell_completion import BashComplete, FishComplete, ShellComplete, ZshComplete

from kubegraft.cli.main import main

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


def complete_for_kubectl() -> None:
    """kubectl runs this as `kubectl_complete-graft`, with the words after `kubectl graft`."""
    *words, incomplete = sys.argv[1:] or [""]
    items = ShellComplete(main, {}, "kubectl graft", "").get_completions(words, incomplete)
    offered = [item.value for item in items if item.type == "plain"]
    # The last line tells the shell whether to offer file names (0) or not (4).
    click.echo("\n".join([*offered, ":4" if len(offered) == len(items) else ":0"]))
