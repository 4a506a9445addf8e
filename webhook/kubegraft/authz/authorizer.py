"""The authorization mode, and who is exempt from it at admission."""

from enum import StrEnum
from typing import NamedTuple

import msgspec

from kubegraft.authz.abac import AbacPolicy
from kubegraft.authz.abac_lines import Line
from kubegraft.authz.actions import Action, access_review_action, admission_action
from kubegraft.core.findings import Finding, Mode, Outcome, Source
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.identities import (
    CONTROL_PLANE_GROUPS,
    CONTROL_PLANE_USERS,
    ControlPlaneUser,
    is_control_plane,
)
from kubegraft.kube.request import Request, UserInfo

EXEMPT_USERS = CONTROL_PLANE_USERS | {"system:apiserver", "system:kube-proxy"}
ADMIN_GROUPS = frozenset({"system:masters", "kubeadm:cluster-admins"})
EXEMPT_GROUPS = ADMIN_GROUPS | CONTROL_PLANE_GROUPS | {"system:bootstrappers"}
# (API group, resource). Creating one of these asks a question and stores nothing.
EXEMPT_RESOURCES = frozenset(
    {
        ("authentication.k8s.io", "selfsubjectreviews"),
        ("authentication.k8s.io", "tokenreviews"),
        ("authorization.k8s.io", "localsubjectaccessreviews"),
        ("authorization.k8s.io", "selfsubjectaccessreviews"),
        ("authorization.k8s.io", "selfsubjectrulesreviews"),
        ("authorization.k8s.io", "subjectaccessreviews"),
    }
)


class AuthorizationMode(StrEnum):
    ALWAYS_ALLOW = "AlwaysAllow"
    ALWAYS_DENY = "AlwaysDeny"
    ABAC = "ABAC"


class Answer(NamedTuple):
    allowed: bool
    line: Line | None = None  # the ABAC line that allows it


class Authorizer(msgspec.Struct, frozen=True, kw_only=True):
    mode: AuthorizationMode | None = None  # None: not set, so it refuses nothing and grants nothing
    abac: AbacPolicy | None = None
    enforcement: Mode = Mode.ENFORCE
    exempt_users: frozenset[str] = frozenset()  # beside the built-in ones
    exempt_groups: frozenset[str] = frozenset()
    control_plane_users: frozenset[str] = frozenset()  # beside the built-in ones
    control_plane_groups: frozenset[str] = frozenset()
    own_namespace: str = ""

    @property
    def can_refuse(self) -> bool:
        return self.mode is not None and self.mode != AuthorizationMode.ALWAYS_ALLOW

    def identified(self, request: Request) -> Request:
        """The request, with its user marked if the settings count them as the control plane."""
        if not self._adds_to_control_plane(request.user_info):
            return request
        user = ControlPlaneUser(**msgspec.structs.asdict(request.user_info))
        return msgspec.structs.replace(request, user_info=user)

    def _adds_to_control_plane(self, user: UserInfo) -> bool:
        return user.username in self.control_plane_users or not self.control_plane_groups.isdisjoint(
            user.groups
        )

    def answer(self, action: Action) -> Answer:
        """What the mode itself says, before exemptions and enforcement."""
        if self.mode == AuthorizationMode.ABAC and self.abac:
            line = self.abac.granting_line(action.user, action.verb, action.target)
            return Answer(line is not None, line)
        return Answer(not self.can_refuse)

    def review(self, request: Request) -> Finding | None:
        """A refusal, or None if the request may go on."""
        if not self.can_refuse:
            return None
        action = admission_action(request)
        if self.exempts(action) or self.answer(action).allowed:
            return None
        message = self.why_not(action)
        return Finding(Source.AUTHORIZATION_MODE, str(self.mode), self.enforcement, Outcome.REFUSED, message)

    def answer_access_review(self, review: JsonObject) -> JsonObject:
        """Allows, or has no opinion. Being exempt at admission grants nothing here."""
        action = access_review_action(review)
        allowed, line = self.answer(action)
        if self.mode is None:
            allowed, reason = False, "kubegraft has no --authorization-mode, and so no opinion"
        elif line:
            reason = f"allowed by line {line.number} of the ABAC policy"
        else:
            reason = f"allowed by {self.mode}" if allowed else self.why_not(action)
        status = {"allowed": allowed, "reason": reason}
        return {"apiVersion": review["apiVersion"], "kind": review["kind"], "status": status}

    def allows_path(self, user: UserInfo, verb: str, path: str) -> bool:
        """For kubegraft's own API. `verb` is the HTTP method."""
        return self.answer(Action(user, verb.lower(), path)).allowed

    def exempts(self, action: Action) -> bool:
        """Whether admission lets this pass whatever the mode says."""
        user, target = action.user, action.target
        if isinstance(target, str):
            return False
        return (
            user.username in EXEMPT_USERS
            or is_control_plane(user)
            or self._adds_to_control_plane(user)
            or user.username in self.exempt_users
            or not EXEMPT_GROUPS.isdisjoint(user.groups)
            or not self.exempt_groups.isdisjoint(user.groups)
            or (target.api_group, target.resource) in EXEMPT_RESOURCES
            or (target.namespace == self.own_namespace != "")
        )

    def why_not(self, action: Action) -> str:
        refusal = f'User "{action.user.username}" cannot {action}'
        if self.mode == AuthorizationMode.ABAC:
            return f"{refusal}: no line of the ABAC policy allows it."
        return f"{refusal}: Everything is forbidden."
