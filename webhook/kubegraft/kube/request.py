"""The `request` of an AdmissionReview, which is the same in v1 and v1beta1."""

from typing import Literal, TypeAlias, get_args

import msgspec

from kubegraft.core.jsonvalues import JsonObject

Operation: TypeAlias = Literal["CREATE", "UPDATE", "DELETE", "CONNECT"]
OPERATIONS: tuple[Operation, ...] = get_args(Operation)


class GroupVersionKind(msgspec.Struct, frozen=True, kw_only=True):
    group: str = ""
    version: str
    kind: str

    @classmethod
    def parse(cls, api_version: str, kind: str) -> "GroupVersionKind":
        group, _, version = api_version.rpartition("/")
        return cls(group=group, version=version, kind=kind)

    @classmethod
    def of(cls, obj: JsonObject) -> "GroupVersionKind":
        return cls.parse(obj["apiVersion"], obj["kind"])

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version


class GroupVersionResource(msgspec.Struct, frozen=True, kw_only=True):
    group: str = ""
    version: str
    resource: str


class UserInfo(msgspec.Struct, kw_only=True, omit_defaults=True):
    username: str = ""
    uid: str = ""
    groups: list[str] = []
    extra: dict[str, list[str] | None] = {}


class Request(msgspec.Struct, kw_only=True, rename="camel", omit_defaults=True):
    """`kind` and `resource` describe `object`; the `request_` fields, what the client asked for."""

    uid: str
    kind: GroupVersionKind
    resource: GroupVersionResource
    sub_resource: str = ""
    request_kind: GroupVersionKind | None = None
    request_resource: GroupVersionResource | None = None
    request_sub_resource: str = ""
    name: str = ""
    namespace: str = ""
    operation: Operation
    user_info: UserInfo = msgspec.field(default_factory=UserInfo)
    object: JsonObject | None = None
    old_object: JsonObject | None = None
    dry_run: bool = False
    options: JsonObject | None = None
