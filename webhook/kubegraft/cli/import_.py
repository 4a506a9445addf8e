"""`kubegraft import`: Kyverno's mutate rules and Gatekeeper's mutators, as PatchPolicies."""

import click

from kubegraft import manifests
from kubegraft.cli.flags.inputs import FILE_OR_FOLDER, crd_flag, read_stdin_once
from kubegraft.cli.output import counted, note, print_data
from kubegraft.convert.conversion import convert
from kubegraft.convert.layout import as_yaml
from kubegraft.core.errors import InputError, Problem
from kubegraft.manifests.inputs import crds_at_hand


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=FILE_OR_FOLDER)
@crd_flag
def import_(paths: tuple[str, ...], crd_paths: tuple[str, ...]) -> None:
    """Convert Kyverno mutate rules and Gatekeeper mutators.

    Prints PatchPolicies. A rule that cannot be converted exactly is left out, and named with the reason on
    standard error; the command then exits with 1.

    \b
    Examples:
      kubegraft import kyverno/ > policies.yaml
      kubectl get clusterpolicies -o yaml | kubegraft import -
      kubectl get assign,assignmetadata -o yaml | kubegraft import -
    """
    read_stdin_once(*paths, *crd_paths)
    documents = manifests.read_paths(paths)
    imported, left_out = convert(documents, crds_at_hand(documents, crd_paths))
    if not imported and not left_out:
        sources = ", ".join(map(manifests.source_name, paths))
        raise InputError(Problem("holds no Kyverno policy and no Gatekeeper mutator", sources))

    print_data(as_yaml(imported))
    for problem in left_out:
        note("left out", problem, err=True)
    if left_out:
        written = counted(len(imported), "PatchPolicy", "PatchPolicies")
        note("", f"{written} written, {counted(len(left_out), 'rule')} left out", err=True)
        click.get_current_context().exit(1)
