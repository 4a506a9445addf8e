"""The flags that name manifests, policies, CRDs and a user, and the checks on their paths."""

from collections.abc import Sequence

import click

from kubegraft import manifests
from kubegraft.cli.flags.declaring import Command
from kubegraft.core.errors import InputError, Problem

# The manifest reader checks that these exist, and words the error.
FILE_OR_FOLDER = click.Path(allow_dash=True, readable=False)
#: The chart's default `excludeNamespaces`.
SKIPPED_NAMESPACES = ("kube-system", "kube-node-lease")


def filename_flags(command: Command) -> Command:
    command = click.option("-R", "--recursive", is_flag=True, help="Read the subfolders of -f too.")(command)
    return click.option(
        "-f",
        "--filename",
        "filenames",
        type=FILE_OR_FOLDER,
        multiple=True,
        required=True,
        help="A YAML or JSON file, a folder of them, or - for standard input. Repeatable.",
    )(command)


policies_flag = click.option(
    "--policies",
    "policy_paths",
    type=FILE_OR_FOLDER,
    multiple=True,
    help="A file of policies, or a folder with its subfolders. Repeatable.",
)
crd_flag = click.option(
    "--crd",
    "crd_paths",
    type=FILE_OR_FOLDER,
    multiple=True,
    help="CustomResourceDefinitions, for the schemas of custom kinds. Repeatable.",
)


def identity_flags(command: Command) -> Command:
    group_help = "A group of that user. Repeatable."
    command = click.option("--as-group", "groups", multiple=True, metavar="GROUP", help=group_help)(command)
    return click.option("--as", "user", metavar="USER", help="The user who writes the objects.")(command)


def read_stdin_once(*paths: str | None) -> None:
    if paths.count(manifests.STDIN) > 1:
        raise click.UsageError("standard input (-) can be read only once")


def no_policy_in(paths: Sequence[str]) -> InputError:
    """Finding none is an error, since every object would then seem to pass."""
    from kubegraft.policy.registry import NO_POLICY  # `patch` starts without the policy layer

    return InputError(Problem(NO_POLICY, ", ".join(map(manifests.source_name, paths))))
