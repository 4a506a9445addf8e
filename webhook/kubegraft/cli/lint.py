"""`kubegraft lint`: the load checks, and warnings for known traps."""

import contextlib

import click

from kubegraft import manifests
from kubegraft.cli.flags.inputs import FILE_OR_FOLDER, crd_flag, no_policy_in, read_stdin_once
from kubegraft.cli.output import counted, note
from kubegraft.core.errors import InputError, Problem
from kubegraft.manifests.inputs import crds_at_hand
from kubegraft.policy.linting.traps import find_traps
from kubegraft.policy.loading import compile_policies, compile_policy, is_meant_as_policy
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.no_effect import no_effect_problems


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=FILE_OR_FOLDER)
@crd_flag
def lint(paths: tuple[str, ...], crd_paths: tuple[str, ...]) -> None:
    """Check policies for mistakes and known traps.

    An error is what the server would refuse to load. A warning is a policy that loads, but probably does not
    do what was meant. Exits with 1 for either.

    \b
    Examples:
      kubegraft lint policies/
      kubegraft lint policies/ --crd crds/
      kubectl get patchpolicies -o yaml | kubegraft lint -
    """
    read_stdin_once(*paths, *crd_paths)
    documents = manifests.read_paths(paths)
    if not (meant := [document for document in documents if is_meant_as_policy(document)]):
        raise no_policy_in(paths)
    lookup = StaticLookup(crds_at_hand(documents, crd_paths), assume_namespaces=True)

    errors: list[Problem] = []
    try:
        policies = compile_policies(meant, lookup)
    except InputError as error:
        errors, policies = error.problems, []
        for document in meant:  # one broken policy must not hide the warnings of the others
            with contextlib.suppress(InputError):
                policies.append(compile_policy(document, lookup))
    errors = [*errors, *(problem for policy in policies for problem in no_effect_problems(policy))]
    warnings = [*find_traps(policies, lookup), *(key for each in meant for key in each.repeated_keys())]

    findings = [*(("error", problem) for problem in errors), *(("warning", problem) for problem in warnings)]
    for label, problem in sorted(findings, key=lambda finding: (finding[1].source, finding[1].line or 0)):
        note(label, problem)
    verdict = (
        f"{counted(len(errors), 'error')}, {counted(len(warnings), 'warning')}" if findings else "no problems"
    )
    click.echo(f"{counted(len(meant), 'policy', 'policies')}: {verdict}")
    click.get_current_context().exit(1 if findings else 0)
