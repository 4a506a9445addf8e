"""PolicyTest documents: their format, and the files that they name."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from msgspec import UNSET, Meta, UnsetType

from kubegraft import manifests
from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.request import Operation
from kubegraft.manifests import Document
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.exemptions.exemption import Exemption, parse_time
from kubegraft.policy.loading import TEST_KIND, compile_policies, objects_among
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.model_errors import validate
from kubegraft.policy.models import GROUP, ApiVersion, Model, otherwise
from kubegraft.policy.policy_set import PolicySet
from kubegraft.simulation.requests import DEFAULT_USER

UNCHANGED = "unchanged"
REFUSED = "refused"


class Missing(Exception):
    """A case names a file or a policy that does not exist, which fails that case."""


_ObjectOrFile: Any = Annotated[
    Annotated[str, Meta(min_length=1)] | Annotated[JsonObject, Meta(min_length=1)],
    otherwise("must be an object, or the name of a file that holds one"),
]


class _Time(float):
    def __new__(cls, written: object) -> Self:
        return super().__new__(cls, parse_time(str(written)))


class Case(Model):
    name: str
    object: _ObjectOrFile
    old_object: _ObjectOrFile = None
    operation: Operation | None = None
    subresource: str = ""
    body: JsonObject = {}
    namespace: str = "default"
    user: str = DEFAULT_USER
    groups: list[str] = []
    expect: _ObjectOrFile = None
    by: str = ""
    message: str = ""
    warnings: list[str] | None = None
    exempt: list[str] | None = None
    now: _Time | UnsetType = UNSET

    def __post_init__(self) -> None:
        if (self.by or self.message) and self.expect != REFUSED:
            raise ValueError("`by` and `message` go with `expect: refused`")
        if self.body and not self.subresource:
            raise ValueError("`body` goes with `subresource`")


class _SuiteFile(Model):
    api_version: ApiVersion
    kind: Literal["PolicyTest"]
    metadata: JsonObject = {}
    policies: list[str] = []
    cluster: list[_ObjectOrFile] = []
    now: _Time | UnsetType = UNSET
    cases: Annotated[list[Case], Meta(min_length=1)]


class Suite:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.folder = Path(document.source).parent
        if repeated := list(document.repeated_keys()):  # two cases that run together
            raise InputError(repeated)
        self._file = validate(_SuiteFile, document.value, Diagnostics(document))
        self.cases = self._file.cases

    @cached_property
    def cluster(self) -> list[Document]:
        parts = (self.document.part("cluster", index) for index in range(len(self._file.cluster)))
        return [document for part in parts for document in self._objects(part)]

    @cached_property
    def existing(self) -> list[JsonObject]:
        """The objects beside the policies, less the cases' own files, and then those of `cluster`."""
        named = (name for case in self.cases for name in (case.object, case.old_object, case.expect))
        own = {(self.folder / name).resolve() for name in named if isinstance(name, str)}
        beside = [
            each for each in objects_among(self._policy_documents) if Path(each.source).resolve() not in own
        ]
        return [each.value for each in (*beside, *self.cluster)]

    @cached_property
    def _policy_documents(self) -> list[Document]:
        paths = [self._existing(name) for name in self._file.policies]
        return manifests.read_paths(paths or [self.folder], recursive=bool(paths))

    @cached_property
    def policies(self) -> PolicySet:
        lookup = StaticLookup(self.existing, assume_namespaces=True)
        if not (policies := compile_policies(self._policy_documents, lookup)):
            place = ", ".join(str(self.folder / name) for name in self._file.policies or [""])
            raise Missing(f"there is no policy in {place}; name the files under `policies`")
        return PolicySet(policies)

    def policies_for(self, case: Case) -> PolicySet:
        """With the Exemptions as they are at the case's `now`, if it has one."""
        if (now := self._file.now if case.now is UNSET else case.now) is UNSET:
            return self.policies
        return PolicySet(
            each.as_of(now) if isinstance(each, Exemption) else each for each in self.policies.policies
        )

    def object(self, index: int, key: str) -> Document:
        """What a case gives under `key`, in place or in a file."""
        part = self.document.part("cases", index, key)
        try:
            objects = self._objects(part)
        except Missing as error:
            if key != "expect":
                raise
            raise Missing(f"{error}; `expect` is a file, an object, `{UNCHANGED}` or `{REFUSED}`") from None
        if len(objects) != 1:
            raise InputError(self.document.problem(f"needs one object, not {len(objects)}", *part.path))
        return objects[0]

    def _objects(self, part: Document) -> list[Document]:
        in_file = isinstance(part.value, str)
        return manifests.checked_objects(
            manifests.read_paths([self._existing(part.value)]) if in_file else [part]
        )

    def _existing(self, name: str) -> Path:
        if not (path := self.folder / name).exists():
            raise Missing(f"{path} does not exist")
        return path


def find_suites(paths: Sequence[str]) -> list[Suite]:
    documents = manifests.read_paths(paths)
    return [Suite(document) for document in documents if _is_suite(document.value)]


def _is_suite(value: JsonObject) -> bool:
    """A misspelt or missing `kind` must be an error, or its cases would silently never run."""
    return value.get("kind") == TEST_KIND or (
        "cases" in value and str(value.get("apiVersion", GROUP)).startswith(GROUP)
    )
