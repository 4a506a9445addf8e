"""The `kubegraft` command, which is also `kubectl graft`."""

import gc
import importlib
import os
import re
import sys
from typing import Any

import click
from click.shell_completion import CompletionItem

from kubegraft import __version__
from kubegraft.core.errors import InputError

# The summaries are repeated here so that `--help` and completion import no command.
COMMANDS = {
    "preview": "Show what the policies would do to manifests.",
    "lint": "Check policies for mistakes and known traps.",
    "test": "Run the test cases of policies.",
    "scan": "List the live objects that the policies would change or refuse.",
    "explain": "Show how a live object differs from what was written, and why.",
    "decisions": "List what all the replicas have decided lately, oldest first.",
    "can-i": "Ask whether a user may do something.",
    "import": "Convert Kyverno policies and Gatekeeper mutators.",
    "patch": "Patch objects in files, as `kubectl patch --local` does.",
    "serve": "Run the admission webhook.",
    "completion": "Print the script that completes commands in a shell.",
}
_CHART_COMMANDS = ("wait",)


class _LazyGroup(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """The entry point. Hunting for cycles, on import and at exit, would slow a short run by a sixth."""
        if sys.argv[1:2] != ["serve"]:
            gc.set_threshold(200_000)
        if sys.argv[0].endswith("kubectl-graft"):
            kwargs.setdefault("prog_name", "kubectl graft")
        try:
            return self.main(*args, **kwargs)
        finally:
            gc.freeze()

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """kubectl reads `-n=shop` as `-n shop`, where click would take the `=` for part of the value."""
        words = (arg.split("=", 1) if re.match("-[A-Za-z]=", arg) else [arg] for arg in args)
        return super().parse_args(ctx, [word for each in words for word in each])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (*COMMANDS, *_CHART_COMMANDS):
            return None
        name = "import_" if cmd_name == "import" else cmd_name.replace("-", "_")
        command: click.Command = getattr(importlib.import_module(f"kubegraft.cli.{name}"), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [name for name in COMMANDS if name.startswith(incomplete)]
        flags = click.Command.shell_complete(self, ctx, incomplete)
        return [CompletionItem(name, help=COMMANDS[name]) for name in names] + flags

    def invoke(self, ctx: click.Context) -> Any:
        if os.environ.get("NO_COLOR"):
            ctx.color = False
        try:
            return super().invoke(ctx)
        except InputError as error:
            from kubegraft.cli.output import note

            for problem in error.problems:
                note("error", problem, err=True)
            ctx.exit(2)


@click.group(
    cls=_LazyGroup,
    commands=[click.Command(name) for name in COMMANDS],  # never run: click suggests these names for a typo
    context_settings={
        "help_option_names": ["-h", "--help"],
        "token_normalize_func": lambda flag: flag.replace("_", "-"),  # kube-apiserver's old spelling
    },
)
@click.version_option(__version__, message="kubegraft %(version)s")
def main() -> None:
    """Kubernetes admission control in the language of `kubectl patch`.

    \b
    Examples:
      helm template shop ./chart | kubegraft preview -f - --policies policies/
      kubegraft lint policies/ && kubegraft test policies/
      kubegraft scan --policies policies/

    Exits with 0, with 1 for a refusal, a finding or a failed test, and with 2 for bad input.
    """
