"""The users and groups that Kubernetes itself names, and the groups that it adds to a user."""

import re
from collections.abc import Iterable

from kubegraft.kube.request import UserInfo

AUTHENTICATED = "system:authenticated"
UNAUTHENTICATED = "system:unauthenticated"
ANONYMOUS = "system:anonymous"

CONTROLLER_MANAGER = "system:kube-controller-manager"
GARBAGE_COLLECTOR = "system:serviceaccount:kube-system:generic-garbage-collector"
NODES = "system:nodes"
CONTROL_PLANE_USERS = frozenset(
    {
        CONTROLLER_MANAGER,
        "system:kube-scheduler",
        "system:cloud-controller-manager",
        "k3s-cloud-controller-manager",
        "system:k3s-controller",
        "rke2-cloud-controller-manager",
        "system:rke2-controller",
    }
)
#: EKS names its own components so.
CONTROL_PLANE_PREFIX = "eks:"
CONTROL_PLANE_GROUPS = frozenset({NODES, "system:serviceaccounts:kube-system"})


class ControlPlaneUser(UserInfo):
    """One whom the settings count as the control plane, such as a second scheduler."""


def is_control_plane(user: UserInfo) -> bool:
    return (
        isinstance(user, ControlPlaneUser)
        or user.username in CONTROL_PLANE_USERS
        or user.username.startswith(CONTROL_PLANE_PREFIX)
        or not CONTROL_PLANE_GROUPS.isdisjoint(user.groups)
    )


def controller_account(controller: str) -> str:
    """The user as whom a built-in controller, such as `deployment`, writes."""
    return f"system:serviceaccount:kube-system:{controller}-controller"


def authenticated_user(name: str, groups: list[str], uid: str = "") -> UserInfo:
    """Adds `system:authenticated` as kube-apiserver does."""
    if name != ANONYMOUS and not {AUTHENTICATED, UNAUTHENTICATED} & set(groups):
        groups = [*groups, AUTHENTICATED]
    return UserInfo(username=name, uid=uid, groups=groups)


def impersonated_user(name: str, groups: Iterable[str]) -> UserInfo:
    """The user that `kubectl --as NAME --as-group GROUP` becomes."""
    groups = list(groups)
    if not groups and (account := re.fullmatch("system:serviceaccount:([^:]+):[^:]+", name)):
        groups = ["system:serviceaccounts", f"system:serviceaccounts:{account[1]}"]
    if name == ANONYMOUS and UNAUTHENTICATED not in groups:
        groups.append(UNAUTHENTICATED)
    return authenticated_user(name, groups)
