"""`kubegraft explain`: why a live object is not as it was written."""

from typing import TYPE_CHECKING

import click

from kubegraft import manifests
from kubegraft.admission import wording
from kubegraft.cli.flags.cluster import connection_flags
from kubegraft.cli.flags.inputs import policies_flag
from kubegraft.cli.output import heading, note, print_data, print_diff
from kubegraft.cluster.options import ClusterConfig
from kubegraft.core.errors import InputError
from kubegraft.core.findings import Finding, Mode, Outcome
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.type_names import find_resource
from kubegraft.patch import pointer
from kubegraft.policy.loading import compile_policy

if TYPE_CHECKING:
    from kubegraft.explain.explanation import Explanation

_LABELS = {
    Outcome.HELD: "held back",
    Outcome.EXEMPT: "exempt",
    Outcome.REFUSED: "violated",
    Outcome.PATCHED: "not applied",
}


@click.command()
@click.argument("words", metavar="TYPE/NAME", nargs=-1, required=True)
@click.option("-n", "--namespace", metavar="NAME", help="The object's namespace.  [default: the context's]")
@click.option(
    "-o",
    "--output",
    type=click.Choice(["diff", "json"]),
    default="diff",
    show_default=True,
    help="The format.",
)
@policies_flag
@connection_flags
def explain(
    words: tuple[str, ...],
    namespace: str | None,
    output: str,
    policy_paths: tuple[str, ...],
    connection: ClusterConfig | None,
) -> None:
    """Show how a live object differs from what was written, and why.

    Each change has its policy beside it. Below come what is held back, exempt or violated, and the policies
    that have changed since. A workload is followed to its newest Pod. It only reads. --policies is for a
    server that has policies in files.

    \b
    Examples:
      kubegraft explain pod/web-7d4b9c-x2k8f -n shop
      kubegraft explain deploy web -n shop -o json
    """
    from kubegraft.cluster import installed
    from kubegraft.cluster.client import resource_path
    from kubegraft.cluster.lookup import ClusterLookup
    from kubegraft.explain.explanation import Explainer

    type_name, _, name = "/".join(words).partition("/")
    if not name or "/" in name:
        raise click.UsageError("name one object, such as pod/web or deployment web")
    from_files = manifests.read_paths(policy_paths)
    with installed.connected(connection) as client:
        lookup = ClusterLookup(client)
        if not (resource := find_resource(type_name, installed.served_resources(client, lookup))):
            raise InputError(f'the server has no resource type "{type_name}"; see `kubectl api-resources`')
        namespace = (namespace or client.namespace) if resource.namespaced else ""
        live = client.get(resource_path(resource.api_version, resource.plural, namespace, name))
        policies = []
        for document in installed.policy_documents(client, from_files):
            try:
                policies.append(compile_policy(document, lookup))
            except InputError as error:
                if document.source:
                    raise
                note("warning", f"a stored policy does not load, and is left out: {error}", err=True)
        explanations = list(Explainer(client, lookup, policies).explain(live))
    if output == "json":
        print_data(manifests.to_json({"items": list(map(_as_json, explanations))}))
        return
    for index, each in enumerate(explanations):
        click.echo("\n" * bool(index), nl=False)
        _print(each)


def _print(explanation: "Explanation") -> None:
    heading(explanation.identity, f"against {explanation.written.source}")
    print_diff(explanation.lines)
    if not explanation.lines:
        note("", "no difference", indent=2)
    if explanation.patched_by:
        note("patched by", ", ".join(explanation.patched_by), indent=2)
    for finding in explanation.findings:
        for sentence in _sentences(finding):
            note(_LABELS.get(finding.outcome, "warning"), sentence, indent=2)
    for name, when in explanation.changed_since.items():
        what = f"was edited at {when}" if when else "is no longer in the cluster"
        note("changed since", f'PatchPolicy "{name}" {what}', indent=2)
    for text in explanation.notes:
        note("note", text, indent=2)


def _sentences(finding: Finding) -> list[str]:
    if finding.is_applied:
        return [f"{wording.sentence(finding)} of a new one"]
    mode = "" if finding.mode is Mode.ENFORCE else f" ({finding.mode})"
    return [each + mode for each in wording.sentences(finding)]


def _as_json(explanation: "Explanation") -> JsonObject:
    changes = [
        {
            "path": pointer.join(map(str, line.path)),
            "sign": line.sign,
            "text": line.text.strip(),
            "by": line.author,
        }
        for line in explanation.lines
        if line.sign != " "
    ]
    findings = [
        {"kind": it.source.value, "policy": it.name, "mode": it.mode.value, "outcome": it.outcome.value}
        | {"exemption": it.exemption, "messages": _sentences(it)}
        for it in explanation.findings
    ]
    changed = [{"policy": name, "editedAt": when or None} for name, when in explanation.changed_since.items()]
    return explanation.identity._asdict() | {
        "comparedWith": explanation.written.source,
        "patchedBy": explanation.patched_by,
        "changes": changes,
        "findings": findings,
        "changedSince": changed,
        "notes": explanation.notes,
    }
