"""The fields of a Kyverno policy that are understood. Some are known only to change no result."""

from typing import Any, Literal, TypeAlias

from kubegraft.kube.request import Operation
from kubegraft.policy.models import Model

FailurePolicy: TypeAlias = Literal["Fail", "Ignore"]
Action: TypeAlias = Literal["Audit", "Enforce", "audit", "enforce"]


class Resources(Model):
    kinds: list[str] = []
    name: str = ""
    names: list[str] = []
    namespaces: list[str] = []
    annotations: dict[str, str] = {}
    selector: dict[str, Any] | None = None
    namespace_selector: dict[str, Any] | None = None
    operations: list[Operation] = []


class Subject(Model):
    kind: Literal["User", "Group", "ServiceAccount"]
    name: str
    namespace: str = ""
    api_group: Any = None


class Filter(Model):
    resources: Resources | None = None
    subjects: list[Subject] = []
    roles: list[str] = []
    cluster_roles: list[str] = []


class Filters(Filter):
    any_: list[Filter] = []
    all_: list[Filter] = []


class Condition(Model):
    key: Any = None
    operator: str
    value: Any = None
    message: Any = None


class Conditions(Model):
    any_: list[Condition] | None = None
    all_: list[Condition] = []


class Variable(Model):
    value: Any = None  # a constant, or text with variables
    jmes_path: str = ""
    default: Any = None  # stands in for a null


class ConfigMap(Model):
    name: str
    namespace: str = "default"


class ApiCall(Model):
    url_path: str
    method: Literal["GET"] = "GET"
    jmes_path: str = ""
    default: Any = None


class Deny(Model):
    conditions: Any = None  # like preconditions


class Checks(Model):
    pattern: Any = None
    any_pattern: list[Any] | None = None
    deny: Deny | None = None
    foreach: list["CheckLoop"] = []


class CheckLoop(Checks):
    list_: str
    element_scope: bool | None = None
    context: list[dict[str, Any]] = []
    preconditions: Any = None


class Control(Model):
    """A Pod Security control that is left out."""

    control_name: str
    images: list[str] = []


class PodSecurity(Model):
    level: Literal["baseline", "restricted"]
    version: str = "latest"
    exclude: list[Control] = []


class Override(Model):
    action: Action
    namespaces: list[str] = []
    namespace_selector: dict[str, Any] | None = None


class Validate(Checks):
    message: str = ""
    pod_security: PodSecurity | None = None
    failure_action: Action | None = None
    failure_action_overrides: list[Override] = []
    allow_existing_violations: bool = True


class Excepted(Model):
    policy_name: str
    rule_names: list[str]


class ExceptionSpec(Model):
    exceptions: list[Excepted]
    match: Filters
    conditions: Any = None
    pod_security: list[Control] = []
    background: Any = None


class Patches(Model):
    patch_strategic_merge: dict[str, Any] | None = None
    patches_json6902: str = ""


class Loop(Patches):
    list_: str
    order: Literal["Ascending", "Descending"] = "Ascending"
    context: list[dict[str, Any]] = []
    preconditions: Any = None  # as in a rule
    foreach: list["Loop"] = []


class Mutate(Patches):
    foreach: list[Loop] = []
    targets: list[Any] = []
    mutate_existing_on_policy_update: Any = None


class Rule(Model):
    name: str
    match: Filters
    exclude: Filters | None = None
    context: list[dict[str, Any]] = []
    preconditions: Any = None  # Conditions, or a list of those that must all hold
    mutate: Mutate | None = None
    validate_: Validate | None = None
    skip_background_requests: Any = None
    report_properties: Any = None


class WebhookConfiguration(Model):
    failure_policy: FailurePolicy | None = None
    timeout_seconds: Any = None


class Spec(Model):
    rules: list[dict[str, Any]]
    admission: Literal[True] = True
    apply_rules: Literal["All", "One"] = "All"
    failure_policy: FailurePolicy = "Fail"
    webhook_configuration: WebhookConfiguration | None = None
    background: Any = None
    emit_warning: bool = False
    generate_existing: Any = None
    generate_existing_on_policy_update: Any = None
    mutate_existing_on_policy_update: Any = None
    schema_validation: Any = None
    use_server_side_apply: Any = None
    validation_failure_action: Action = "Audit"
    validation_failure_action_overrides: list[Override] = []
    webhook_timeout_seconds: Any = None
