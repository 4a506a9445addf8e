"""`kubegraft decisions`: what all the replicas have decided lately."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import click
import msgspec

from kubegraft import manifests
from kubegraft.admission import wording
from kubegraft.cli.flags.cluster import connection_flags
from kubegraft.cli.flags.declaring import Duration
from kubegraft.cli.flags.from_cluster import own_namespace_flag
from kubegraft.cli.output import note, print_data, printable
from kubegraft.cluster.options import ClusterConfig
from kubegraft.core.errors import InputError
from kubegraft.core.findings import Mode, Outcome

if TYPE_CHECKING:
    from kubegraft.cluster.replica_decisions import Record

_FORBIDDEN = "forbidden: decisions are for those who may port-forward or exec into kubegraft's Pods"
_COLOURS = {"refused": "red", "failed": "red", "patched": "green", "exempt": "cyan", "held": "cyan"}
_HEADER = ("AGE", "NAMESPACE", "OPERATION", "OBJECT", "USER", "RESULT", "POLICIES")


@click.command()
@click.option("--since", type=Duration(), help="Only those newer than this, such as 30m or 1h.")
@click.option("-n", "--namespace", metavar="NAME", help="Only those in this namespace.")
@click.option("-A", "--all-namespaces", is_flag=True, expose_value=False, help="The default.")
@click.option("--policy", metavar="NAME", help="Only those in which this policy or Exemption had a part.")
@click.option("--refused", is_flag=True, help="Only refusals.")
@click.option(
    "-o",
    "--output",
    type=click.Choice(["table", "wide", "json"]),
    default="table",
    show_default=True,
    help="wide adds the replica and the reasons.",
)
@own_namespace_flag
@connection_flags
def decisions(
    since: timedelta | None,
    namespace: str | None,
    policy: str | None,
    refused: bool,
    output: str,
    own_namespace: str,
    connection: ClusterConfig | None,
) -> None:
    """List what all the replicas have decided lately, oldest first.

    It needs kubectl, and the right to port-forward or exec into kubegraft's Pods. Exits with 2 if a replica
    cannot be read, after listing the others' decisions.

    \b
    Examples:
      kubegraft decisions --since 1h --refused -o wide
      kubegraft decisions -n shop --policy baseline -o json
    """
    from kubegraft.cluster.client import ApiError
    from kubegraft.cluster.installed import Installed, connected
    from kubegraft.cluster.replica_decisions import Failure, fetch

    with connected(connection) as client:
        try:
            installed = Installed.find(client, own_namespace)
            pods = installed.pods() if installed else []
        except ApiError as error:
            raise InputError(f"{_FORBIDDEN}: {error}" if error.code == 403 else str(error)) from None
    if not pods:
        raise InputError(f"kubegraft has no Pod in {client.server}; see `helm list -A`")
    answers = dict(fetch(pods, connection or ClusterConfig()))
    failures = {name: each for name, each in answers.items() if isinstance(each, Failure)}
    denials = [each.reason for each in failures.values() if each.is_forbidden]
    if denials and len(failures) == len(answers):
        raise InputError(f"{_FORBIDDEN}: {denials[0]}")

    now = datetime.now(UTC)
    records = []
    for name, kept in answers.items():
        if isinstance(kept, Failure):
            note("error", f"the decisions of replica {name} are missing: {kept.reason}", err=True)
            continue
        if since and (start := kept.since["refusals" if refused else "all"]) > now - since:
            note(
                "note",
                f"the list of replica {name} is complete only for the last {_age(now - start)}",
                err=True,
            )
        records += [
            msgspec.structs.replace(each, replica=name)
            for each in kept.items
            if (since is None or each.time >= now - since)
            and namespace in (None, each.namespace)
            and not (refused and each.allowed)
            and (not policy or any(policy in (it.name, it.exemption) for it in each.findings))
        ]
    records.sort(key=lambda each: each.time)
    if output == "json":
        missing = [{"replica": name, "reason": each.reason} for name, each in failures.items()]
        document = msgspec.json.encode({"items": records, "unreachable": missing})
        print_data(manifests.to_json(msgspec.json.decode(document)))
    elif records:
        _print_table(records, now, wide=output == "wide")
    elif len(failures) < len(answers):
        click.echo("No decisions found.", err=True)
    click.get_current_context().exit(2 if failures else 0)


def _print_table(records: list["Record"], now: datetime, *, wide: bool) -> None:
    rows = [(*_HEADER, "REPLICA"), *((*map(printable, _cells(each, now)), each.replica) for each in records)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row, record in zip(rows, [None, *records], strict=True):
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        if record:
            cells[5] = click.style(cells[5], fg=_COLOURS.get(row[5].split()[0]))
        click.echo("   ".join(cells if wide else cells[:-1]).rstrip())
        for finding in record.findings if record and wide else ():
            for sentence in wording.sentences(finding):
                note("", sentence, indent=2)


def _cells(record: "Record", now: datetime) -> Iterator[str]:
    yield from (_age(now - record.time), record.namespace or "-", record.operation)
    owner, _, name = record.workload.partition("/")
    what = f"{record.kind.lower()}/{record.object_name}".rstrip("/")
    what = f"pod of {owner.lower()}/{name}" if owner else what
    yield f"{what} ({record.subresource})" if record.subresource else what
    yield record.user
    yield _result(record) + " (dry run)" * record.dry_run
    names = (each.name + ("" if each.mode is Mode.ENFORCE else f"({each.mode})") for each in record.findings)
    yield ",".join(dict.fromkeys(filter(None, names))) or "-"


def _result(record: "Record") -> str:
    if not record.allowed:
        return "failed" if record.code >= 500 else "refused"
    outcomes = {each.outcome for each in record.findings if each.mode is Mode.ENFORCE}
    return next(
        (each for each in (Outcome.PATCHED, Outcome.EXEMPT, Outcome.HELD) if each in outcomes), "allowed"
    )


def _age(age: timedelta) -> str:
    seconds = max(0, int(age.total_seconds()))
    return next(
        (f"{seconds // size}{unit}" for unit, size in (("h", 3600), ("m", 60)) if seconds >= 2 * size),
        f"{seconds}s",
    )
