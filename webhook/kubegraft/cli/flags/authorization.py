"""The authorization flags that `serve`, `preview`, `scan` and `can-i` share."""

import ipaddress
from pathlib import Path

import click
import msgspec

from kubegraft.authz.abac import parse_abac
from kubegraft.authz.authorizer import AuthorizationMode, Authorizer
from kubegraft.authz.guards import Guards, Network
from kubegraft.cli.flags.declaring import flag, flag_set, switch
from kubegraft.core.errors import InputError, file_error
from kubegraft.core.findings import Mode


class AuthorizationFlags(msgspec.Struct, frozen=True):
    mode: AuthorizationMode | None
    policy_file: Path | None
    enforcement: Mode
    exempt_users: tuple[str, ...]
    exempt_groups: tuple[str, ...]
    control_plane_users: tuple[str, ...]
    control_plane_groups: tuple[str, ...]
    allow_privileged: bool
    portal_nets: tuple[Network, ...]

    def __post_init__(self) -> None:
        if self.mode == AuthorizationMode.ABAC and not self.policy_file:
            raise InputError("--authorization-mode=ABAC needs --authorization-policy-file")
        if self.mode != AuthorizationMode.ABAC and self.policy_file:
            raise InputError("--authorization-policy-file is read only with --authorization-mode=ABAC")

    def authorizer(self, *, own_namespace: str = "", own_user: str = "") -> Authorizer:
        """Reads the policy file."""
        abac = None
        if self.policy_file:
            try:
                abac = parse_abac(self.policy_file.read_bytes(), str(self.policy_file))
            except OSError as error:
                raise file_error(error, self.policy_file) from None
        return Authorizer(
            mode=self.mode,
            abac=abac,
            enforcement=self.enforcement,
            exempt_users=frozenset((*self.exempt_users, own_user)) - {""},
            exempt_groups=frozenset(self.exempt_groups) - {""},
            control_plane_users=frozenset(self.control_plane_users) - {""},
            control_plane_groups=frozenset(self.control_plane_groups) - {""},
            own_namespace=own_namespace,
        )

    def guards(self) -> Guards:
        return Guards(allow_privileged=self.allow_privileged, portal_nets=self.portal_nets)


class _Name(click.ParamType[str]):
    name = "text"
    envvar_list_splitter = ","  # a name may hold spaces


def _networks(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> tuple[Network, ...]:
    cidrs = " ".join(texts).replace(",", " ").split()
    try:
        if all("/" in cidr for cidr in cidrs):
            return tuple(ipaddress.ip_network(cidr, strict=False) for cidr in cidrs)
    except ValueError:
        pass
    raise click.BadParameter(f"write a range such as 10.96.0.0/12 or fd00::/108, not {','.join(cidrs)}")


authorization_flags = flag_set(
    "authorization",
    AuthorizationFlags,
    flag(
        "--authorization-mode",
        "mode",
        type=click.Choice([mode.value for mode in AuthorizationMode]),
        callback=lambda _context, _option, text: text and AuthorizationMode(text),
        help="Who may write. Left out, it is AlwaysAllow at admission and grants nothing as an authorizer.",
    ),
    flag(
        "--authorization-policy-file",
        "policy_file",
        type=click.Path(dir_okay=False, path_type=Path),
        help="kube-apiserver's ABAC file: one JSON policy a line.",
    ),
    flag(
        "--authorization-enforcement",
        "enforcement",
        type=click.Choice([mode.value for mode in Mode]),
        callback=lambda _context, _option, text: Mode(text),
        default=Mode.ENFORCE.value,
        help="Warn and Audit admit what the mode would refuse, and report it.",
    ),
    flag(
        "--exempt-user",
        "exempt_users",
        type=_Name(),
        multiple=True,
        metavar="USER",
        help="A user whom the mode never refuses at admission. Repeatable.",
    ),
    flag(
        "--exempt-group",
        "exempt_groups",
        type=_Name(),
        multiple=True,
        metavar="GROUP",
        help="A group whose members the mode never refuses at admission. Repeatable.",
    ),
    flag(
        "--control-plane-user",
        "control_plane_users",
        type=_Name(),
        multiple=True,
        metavar="USER",
        help="A user who counts as the control plane, such as a second scheduler. Repeatable.",
    ),
    flag(
        "--control-plane-group",
        "control_plane_groups",
        type=_Name(),
        multiple=True,
        metavar="GROUP",
        help="A group whose members count as the control plane. Repeatable.",
    ),
    switch(
        "--allow-privileged",
        default=False,
        help="With false, refuse a container that becomes privileged.",
    ),
    flag(
        "--portal-net",
        "portal_nets",
        multiple=True,
        callback=_networks,
        metavar="CIDR",
        help="Refuse a Service with a cluster IP outside this range, or an external IP inside it. "
        "Give one for each IP family.",
    ),
)
