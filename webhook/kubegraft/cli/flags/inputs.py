"""The flags that name manifests, policies, CRDs and a user."""

from collections.abc import Callable
from typing import TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., object])

# The manifest reader checks that these exist, and words the error.
FILE_OR_FOLDER = click.Path(allow_dash=True, readable=False)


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


def policies_flag(command: Command) -> Command:
    return click.option(
        "--policies",
        "policy_paths",
        type=FILE_OR_FOLDER,
        multiple=True,
        help="A file of policies, or a folder with its subfolders. Repeatable.",
    )(command)


def crd_flag(command: Command) -> Command:
    return click.option(
        "--crd",
        "crd_paths",
        type=FILE_OR_FOLDER,
        multiple=True,
        help="CustomResourceDefinitions, for the schemas of custom kinds. Repeatable.",
    )(command)


def identity_flags(command: Command) -> Command:
    group_help = "A group of that user. Repeatable."
    command = click.option("--as-group", "groups", multiple=True, metavar="GROUP", help=group_help)(command)
    return click.option("--as", "user", metavar="USER", help="The user who writes the objects.")(command)
