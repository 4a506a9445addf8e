"""`kubegraft import`: Kyverno's rules and exceptions and Gatekeeper's mutators, as policies."""

import re
from collections import Counter

import click

from kubegraft import manifests
from kubegraft.cli.flags.inputs import FILE_OR_FOLDER, crd_flag, read_stdin_once
from kubegraft.cli.output import counted, note, print_data
from kubegraft.convert.conversion import by_reason, convert, rules_converted
from kubegraft.convert.layout import as_yaml
from kubegraft.core.errors import InputError, Problem
from kubegraft.manifests.inputs import crds_at_hand


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=FILE_OR_FOLDER)
@crd_flag
def import_(paths: tuple[str, ...], crd_paths: tuple[str, ...]) -> None:
    """Convert Kyverno policies and Gatekeeper mutators.

    Prints PatchPolicies, ValidationPolicies and Exemptions. A rule that cannot be converted exactly is left
    out, and named with the reason on standard error; the command then exits with 1.

    \b
    Examples:
      kubegraft import kyverno/ > policies.yaml
      kubectl get cpol,pol,polex -A -o yaml | kubegraft import -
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
    kinds = Counter(each.policy["kind"] for each in imported)
    written = ", ".join(counted(count, kind, re.sub("y$", "ie", kind) + "s") for kind, count in kinds.items())
    summary = f"{counted(rules_converted(imported), 'rule')} converted" + (
        f" into {written}" if written else ""
    )
    note("", summary + (f"; {len(left_out)} left out:" if left_out else ""), err=True)
    for reason, count in by_reason(left_out):
        note("", f"{count:4}  {reason}", err=True)
    if left_out:
        click.get_current_context().exit(1)
