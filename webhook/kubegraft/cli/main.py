"""The `kubegraft` command, which is also `kubectl graft`."""

import importlib
from typing import Any

import click

from kubegraft import __version__
from kubegraft.errors import InputError

# Name: (module, function, summary). The summaries are here so that `--help` imports no command.
COMMANDS = {
    "preview": ("preview", "preview", "Show what the policies would do to manifests."),
    "lint": ("lint", "lint", "Check policies for mistakes and known traps."),
    "test": ("test", "test", "Run the test cases of policies."),
    "scan": ("scan", "scan", "List the live objects that the policies would change or refuse."),
    "can-i": ("can_i", "can_i", "Ask the authorization mode whether a user may do something."),
    "import": ("import_", "import_", "Convert Kyverno and Gatekeeper mutations to PatchPolicies."),
    "patch": ("patch", "patch", "Patch objects in files, as `kubectl patch --local` does."),
    "serve": ("serve", "serve", "Run the admission webhook."),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, function, _ = COMMANDS[cmd_name]
        command: click.Command = getattr(importlib.import_module(f"kubegraft.cli.{module}"), function)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, _, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            for problem in error.problems:
                click.echo(f"{click.style('error:', fg='red', bold=True)} {problem}", err=True)
            ctx.exit(2)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="kubegraft %(version)s")
def main() -> None:
    """Kubernetes admission control in the language of `kubectl patch`."""
