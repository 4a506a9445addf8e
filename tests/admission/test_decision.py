import json

import msgspec
import pytest

from kubegraft import manifests
from kubegraft.admission.decision import Snapshot, decide
from kubegraft.authz.authorizer import AuthorizationMode, Authorizer
from kubegraft.authz.guards import Guards
from kubegraft.core.findings import Mode
from kubegraft.policy.base import Stage
from kubegraft.policy.loading import compile_policies
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.policy_set import PolicySet
from tests.harness.objects import pod
from tests.harness.reviews import request
from tests.server.samples import label_policy, policy

LOOKUP = StaticLookup(assume_namespaces=True)
FAILING_STEPS = [{"json": [{"op": "add", "path": "/spec/containers/7/image", "value": "redis"}]}]


def snapshot_of(*policies, **others):
    documents = manifests.read("".join(policies).encode(), "test")
    return Snapshot(PolicySet(compile_policies(documents, LOOKUP)), **others)


def deny(enforcement):
    return Authorizer(mode=AuthorizationMode.ALWAYS_DENY, enforcement=enforcement)


@pytest.mark.parametrize(
    ("in_force", "code", "message", "warning"),
    [
        (
            snapshot_of(label_policy("a", "b", mode="Warn")),
            200,
            "",
            'PatchPolicy "a" would change /metadata/labels',
        ),
        (snapshot_of(label_policy("a", "b", mode="Audit")), 200, "", ""),
        (snapshot_of(policy("p", steps=FAILING_STEPS)), 500, 'PatchPolicy "p" failed: ', ""),
        (snapshot_of(policy("p", steps=FAILING_STEPS, mode="Warn")), 200, "", 'PatchPolicy "p" would fail: '),
        (snapshot_of(policy("p", steps=FAILING_STEPS, mode="Audit")), 200, "", ""),
        (
            snapshot_of(policy("p", steps=FAILING_STEPS, failurePolicy="Ignore")),
            200,
            "",
            'PatchPolicy "p" failed and',
        ),
        (
            snapshot_of(policy("p", "AccessPolicy", message="No.")),
            403,
            'AccessPolicy "p" refuses this: No.',
            "",
        ),
        (
            snapshot_of(policy("p", "AccessPolicy", mode="Warn")),
            200,
            "",
            'AccessPolicy "p" would refuse this',
        ),
        (snapshot_of(authorizer=deny(Mode.ENFORCE)), 403, 'User "dev" cannot create', ""),
        (snapshot_of(authorizer=deny(Mode.WARN)), 200, "", 'AlwaysDeny would refuse this: User "dev"'),
        (snapshot_of(authorizer=deny(Mode.AUDIT)), 200, "", ""),
        (
            snapshot_of(label_policy("a", "b"), authorizer=deny(Mode.ENFORCE)),
            403,
            'User "dev" cannot create',
            "",
        ),
    ],
)
def test_only_enforce_refuses_and_only_audit_is_silent(in_force, code, message, warning):
    decision = decide(request(pod()), in_force, LOOKUP)
    assert (decision.code, decision.patch, decision.object) == (code, [], pod())
    assert decision.findings
    assert decision.message.startswith(message)
    assert bool(decision.message) == bool(message)
    assert [text.startswith(warning) for text in decision.warnings] == [True] * bool(warning)


def test_the_checks_see_the_patched_object():
    privileged = policy(
        "p", steps=[{"each": "containers", "ensure": {"securityContext": {"privileged": True}}}]
    )
    assert decide(request(pod()), snapshot_of(privileged), LOOKUP, [Stage.MUTATE]).allowed
    assert "--allow-privileged" in decide(request(pod()), snapshot_of(privileged), LOOKUP).message


def test_no_policy_applies_to_a_policy_but_its_own_mistakes_refuse_it():
    everything = {"kinds": ["*"]}
    in_force = snapshot_of(
        label_policy("a", "b", match=everything), policy("p", "AccessPolicy", match=everything)
    )
    good = decide(request(json.loads(label_policy("c", "d"))), in_force, LOOKUP)
    assert (good.allowed, good.patch) == (True, [])
    bad = decide(request(json.loads(label_policy("c", "d", exlude=[]))), in_force, LOOKUP)
    assert bad.code == 422
    assert "exlude" in bad.message


def test_a_policy_with_a_trap_is_admitted_with_a_warning_when_its_spec_changes():
    trapped = json.loads(label_policy("c", "d", exclude=[{}]))
    created = decide(request(trapped), snapshot_of(), LOOKUP)
    assert created.allowed
    assert [warning.split(": ")[:2] for warning in created.warnings] == [
        [trapped["metadata"]["name"], "spec.exclude[0]"]
    ]
    assert decide(request(trapped, old=trapped), snapshot_of(), LOOKUP).warnings == []


def test_an_error_in_a_check_is_a_refusal_that_does_not_quote_it():
    class Broken(Guards):
        def review(self, request, read):
            raise KeyError("a secret value")

    decision = decide(request(pod()), snapshot_of(guards=Broken()), LOOKUP)
    assert (decision.code, "KeyError" in decision.message, "secret" in decision.message) == (500, True, False)


def test_a_warning_is_one_short_line_so_that_the_api_server_passes_it_on():
    wordy = policy("p", "AccessPolicy", mode="Warn", message="First line.\nSecond line." + " More." * 60)
    [warning] = decide(request(pod()), snapshot_of(wordy), LOOKUP).warnings
    assert "First line. Second line." in warning
    assert len(warning) == 256


def namesakes(in_a_file, stored):
    """As the server holds them. A stored policy's document names no file."""
    documents = [*manifests.read(in_a_file.encode(), "file.yaml"), *manifests.read(stored.encode(), "")]
    return Snapshot(PolicySet(compile_policies([each], LOOKUP)[0] for each in documents))


@pytest.mark.parametrize("modes", [("Audit", "Enforce"), ("Enforce", "Audit"), ("Warn", "Enforce")])
@pytest.mark.parametrize(
    ("kind", "spec", "code"), [("AccessPolicy", {}, 403), ("PatchPolicy", {"steps": FAILING_STEPS}, 500)]
)
def test_a_policy_on_trial_does_not_switch_off_its_enforced_namesake(kind, spec, code, modes):
    head = {"apiVersion": "kubegraft.io/v1alpha1", "kind": kind, "metadata": {"name": "no-latest"}}
    texts = [
        json.dumps(head | {"spec": {"mode": mode, "match": {"kinds": ["Pod"]}} | spec}) for mode in modes
    ]
    assert decide(request(pod()), namesakes(*texts), LOOKUP).code == code


def test_a_trial_is_not_credited_with_its_namesakes_patch():
    snapshot = namesakes(label_policy("a", "trial", mode="Audit"), label_policy("a", "kept"))
    decision = decide(request(pod()), snapshot, LOOKUP)
    assert decision.object["metadata"]["labels"]["a"] == "kept"
    assert [finding.mode for finding in decision.findings] == [Mode.ENFORCE]


def test_namesakes_both_patch_and_the_annotation_does_not_tell_them_apart():
    texts = [policy("p", steps=[{"ensure": {"metadata": {"labels": {key: "x"}}}}]) for key in "ab"]
    decision = decide(request(pod()), namesakes(*texts), LOOKUP)
    assert {"a", "b"} <= decision.object["metadata"]["labels"].keys()
    assert [list(each) for each in msgspec.to_builtins(decision.findings)] == [
        ["author", "name", "mode", "outcome", "changes"]
    ] * 2
