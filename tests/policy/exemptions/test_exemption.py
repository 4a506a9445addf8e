"""What an Exemption lets through, for every kind of policy."""

import re
import time

import pytest

from kubegraft.admission import wording
from kubegraft.admission.decision import Snapshot, decide
from kubegraft.core.errors import InputError
from kubegraft.patch import merge_patch
from kubegraft.policy.exemptions.exemption import Exemption, parse_time
from kubegraft.policy.linting.traps import find_traps
from kubegraft.policy.lookup import LookupFailed, StaticLookup
from kubegraft.policy.policy_set import PolicySet
from kubegraft.simulation.requests import for_subresource
from tests.harness import objects
from tests.harness.objects import pod
from tests.harness.reviews import request
from tests.policy.exemptions.samples import ACTS, LATEST, POLICIES, decided, exemption, outcome
from tests.policy.validation.judging import rules
from tests.policy.writing import LOOKUP, load, policy

OFFENDER = pod(image=LATEST, labels={"legacy": "yes"})
BY_LABEL = "{objectSelector: {matchLabels: {legacy: 'yes'}}}"
every_kind = pytest.mark.parametrize("kind", POLICIES)
refusing_kinds = pytest.mark.parametrize("kind", [kind for kind in POLICIES if ACTS[kind] == "refused"])


def edited(obj, **metadata):
    return merge_patch(obj, {"metadata": metadata})


@every_kind
@pytest.mark.parametrize(
    ("match", "is_exempt"),
    [
        ("{namespaces: [def*]}", True),
        ("{namespaces: [shop]}", False),
        ("{namespaces: [default], names: [db]}", False),
        ("{users: [dev]}", True),
        ("{groups: [ops]}", False),
        ("{kinds: [Pod]}", True),
        ("{kinds: [Service]}", False),
        ("{operations: [UPDATE]}", False),
        (BY_LABEL, True),
        ("{namespaceSelector: {matchLabels: {env: test}}}", False),
        ("{where: [{path: 'containers[*].name', operator: In, values: [web]}]}", True),
        ("{workloads: [Deployment/web]}", False),
    ],
)
def test_match_is_an_entry_of_exclude(kind, match, is_exempt):
    assert outcome(request(OFFENDER), POLICIES[kind], exemption(match)) == (
        "exempt" if is_exempt else ACTS[kind]
    )


@every_kind
@pytest.mark.parametrize("mode", ["Enforce", "Warn", "Audit"])
def test_what_is_let_through_is_recorded_and_the_client_hears_nothing(kind, mode):
    decision = decided(request(OFFENDER), merge_patch(POLICIES[kind], {"spec": {"mode": mode}}), exemption())
    [finding] = decision.reports
    assert (decision.allowed, decision.patch, decision.warnings) == (True, [], [])
    assert (finding.source, finding.name, finding.mode, finding.exemption) == (kind, "p", mode, "e")
    assert re.match(f'{kind} "p" is waived (for Pod "web" )?by Exemption "e": ', wording.sentence(finding))
    assert ("workingDir" if kind == "PatchPolicy" else "image") in finding.message


@every_kind
def test_an_object_that_needs_no_exemption_leaves_no_record(kind):
    assert outcome(request(pod()), POLICIES[kind], exemption()) == "passes"


@every_kind
def test_it_is_for_the_named_kind_and_policy_only(kind):
    others = [each for each in POLICIES if each != kind]
    assert outcome(request(OFFENDER), POLICIES[kind], exemption(BY_LABEL, *others)) == ACTS[kind]
    assert outcome(request(OFFENDER), edited(POLICIES[kind], name="q"), exemption()) == ACTS[kind]


@every_kind
def test_it_ends_at_expires_with_nothing_reloaded(kind, monkeypatch):
    expires, midnight = "2027-02-01T01:00:00+01:00", parse_time("2027-02-01T00:00:00Z")
    snapshot = Snapshot(PolicySet(load(POLICIES[kind], exemption(expires=expires))))
    for seconds, expected in ((-1, "exempt"), (0, ACTS[kind])):
        monkeypatch.setattr(time, "time", lambda at=midnight + seconds: at)
        assert [each.outcome for each in decide(request(OFFENDER), snapshot, LOOKUP).findings] == [expected]


@pytest.mark.parametrize(
    ("workload", "expected"), [("Deployment/web", "patched"), ("Deployment/web*", "exempt")]
)
def test_a_prefix_under_generate_name_is_not_a_workloads_name(workload, expected):
    labelling = policy("ensure: {metadata: {labels: {team: shop}}}", kinds=["Deployment"])
    unnamed = edited(objects.deployment(), name=None, generateName="web")
    assert outcome(request(unnamed), labelling, exemption({"workloads": [workload]})) == expected


def test_a_workload_is_refused_if_its_pod_is_exempt_from_being_mended():
    mending = policy("{each: containers, ensure: {image: 'nginx:1'}}")
    policies, attempt = (mending, POLICIES["ValidationPolicy"]), request(objects.deployment(image=LATEST))
    assert outcome(attempt, *policies) == "passes"
    assert outcome(attempt, *policies, exemption("{workloads: [Deployment/web]}", "PatchPolicy")) == "refused"


def test_a_validation_policy_can_require_an_end_date():
    rules = [{"require": {"spec": {"expires": {"$exists": True}}}}]
    ending = objects.policy("ends", "kubegraft.io/Exemption", "ValidationPolicy", rules=rules)
    assert outcome(request(exemption(), namespace=""), ending) == "refused"
    assert outcome(request(exemption(expires="2999-01-01T00:00:00Z"), namespace=""), ending) == "passes"


def test_other_patch_policies_still_run():
    other = policy("ensure: {metadata: {labels: {team: shop}}}", name="q")
    decision = decided(request(OFFENDER), POLICIES["PatchPolicy"], other, exemption())
    assert decision.object == edited(OFFENDER, labels={"team": "shop"})


@refusing_kinds
@pytest.mark.parametrize("subresource", ["", "status"])
@pytest.mark.parametrize(
    "match",
    [BY_LABEL, "{where: [{path: object.metadata.labels.legacy, operator: Exists}]}"],
)
def test_an_update_that_leaves_the_exemption_is_judged_as_new(kind, match, subresource):
    def update(new):
        attempt = request(new, old=OFFENDER, subresource=subresource)
        return outcome(attempt, POLICIES[kind], exemption(match))

    unlabelled = edited(OFFENDER, labels={"legacy": None})
    assert update(unlabelled) == "refused"
    assert update(edited(OFFENDER, labels={"more": "labels"})) == "passes"
    if not subresource:
        assert update(unlabelled | {"spec": pod()["spec"]}) == "passes"


@refusing_kinds
def test_an_object_may_move_from_one_exemption_to_another(kind):
    second = exemption("{objectSelector: {matchLabels: {legacy: still}}}", name="f")
    attempt = request(edited(OFFENDER, labels={"legacy": "still"}), old=OFFENDER)
    assert decided(attempt, POLICIES[kind], exemption(BY_LABEL), second).allowed


@refusing_kinds
def test_what_an_expired_exemption_admitted_can_still_be_updated(kind):
    attempt = request(edited(OFFENDER, labels={"legacy": None}), old=OFFENDER)
    assert outcome(attempt, POLICIES[kind], exemption(BY_LABEL, expires="2020-01-01T00:00:00Z")) == "passes"


def test_no_change_excuses_itself_from_an_access_policy():
    attempt = request(OFFENDER, old=pod())
    assert outcome(attempt, POLICIES["AccessPolicy"], exemption(BY_LABEL)) == "refused"


@pytest.mark.parametrize(("labels", "expected"), [({"legacy": "yes"}, "exempt"), ({}, "refused")])
@pytest.mark.parametrize(
    ("match", "subresource"), [({"subresources": ["exec"]}, "exec"), ({"operations": ["DELETE"]}, "eviction")]
)
def test_it_covers_requests_that_do_not_carry_the_object(match, subresource, labels, expected):
    stored = pod(namespace="default", labels=labels)
    attempt = for_subresource(request(stored), subresource, {})
    refusing = objects.policy("p", {"kinds": ["Pod"], **match}, "AccessPolicy")
    lookup = StaticLookup([stored], assume_namespaces=True)
    assert outcome(attempt, refusing, exemption(BY_LABEL), lookup=lookup) == expected


@every_kind
@pytest.mark.parametrize(
    "match",
    [
        "{namespaces: [team-%d]}",
        "{namespaces: [default], workloads: [Deployment/app-%d]}",
        "{namespaces: [default], objectSelector: {matchLabels: {app: app-%d}}}",
    ],
)
def test_a_request_is_held_against_few_of_many_exemptions(kind, match, monkeypatch):
    many = [exemption(match % number, kind, name=f"e{number}") for number in range(30)]
    snapshot, tested = Snapshot(PolicySet(load(POLICIES[kind], *many, exemption(BY_LABEL)))), set()
    monkeypatch.setattr(Exemption, "has_expired", property(tested.add))
    assert decide(request(OFFENDER), snapshot, LOOKUP).allowed
    assert {each.name for each in tested} == {"e"}


WHO_MAY = objects.policy(
    "who",
    {"kinds": ["kubegraft.io/Exemption"], "operations": ["CREATE", "UPDATE", "DELETE"]},
    "AccessPolicy",
    allow={"groups": ["security"]},
)


def test_an_access_policy_says_who_may_write_exemptions():
    def code(obj, *policies, **details):
        return decided(request(obj, namespace="", **details), *policies).code

    old, wider = exemption(), exemption("{namespaces: [default, shop]}")
    assert code(old, WHO_MAY) == code(wider, WHO_MAY, old=old) == 403
    assert code(old, WHO_MAY, groups=["security"]) == 200
    assert code(exemption("{}"), WHO_MAY, groups=["security"]) == 422
    assert code(old, objects.policy("everything", "*", "AccessPolicy")) == 200

    going = edited(old, deletionTimestamp="2027-01-01T00:00:00Z", finalizers=["foregroundDeletion"])
    assert code(old, WHO_MAY, operation="DELETE") == code(WHO_MAY, WHO_MAY, operation="DELETE") == 200
    assert code(edited(going, finalizers=None), WHO_MAY, old=going) == 200
    assert code(going | {"spec": wider["spec"]}, WHO_MAY, old=going) == 403


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"reason": None}, "spec.reason: is required"),
        ({"reason": " "}, "spec.reason: is empty"),
        ({"policies": []}, "spec.policies: is empty"),
        ({"policies": [{"kind": "Accesspolicy", "name": "p"}]}, "did you mean `AccessPolicy`"),
        ({"policies": [{"kind": "PatchPolicy", "name": "p", "rules": ["a"]}]}, "only a ValidationPolicy has"),
        ({"policies": [{"kind": "PatchPolicy", "name": "p"}], "containers": ["a"]}, "narrows only a Valid"),
        ({"match": {"namespaces": None}}, "spec.match: would exempt everything"),
        ({"match": {"namespaces": ["shop", "*"], "kinds": ["*"]}}, "would exempt everything"),
        ({"match": {"namespaces": None, "objectSelector": {}}}, "would exempt everything"),
        ({"match": {"workloads": ["billing"]}}, "workloads[0]: is not KIND/NAME"),
        ({"match": {"workloads": ["deployment/billing"]}}, "did you mean `Deployment`"),
        ({"match": {"workload": ["Job/a"]}}, "did you mean `workloads`"),
        ({"expires": "2027-02-01"}, "spec.expires: is not a time with its zone"),
        ({"expires": "next week"}, "spec.expires: is not a time with its zone"),
    ],
)
def test_a_mistake_does_not_load(spec, message):
    with pytest.raises(InputError) as refusal:
        load(merge_patch(exemption(), {"spec": spec}))
    assert message in str(refusal.value)


@pytest.mark.parametrize(("name", "warnings"), [("baseline", 0), ("baselin", 1), ("kept-elsewhere", 0)])
def test_lint_warns_of_a_misspelt_policy(name, warnings):
    named = exemption(policies=[{"kind": "AccessPolicy", "name": name}])
    found = find_traps(load(edited(POLICIES["AccessPolicy"], name="baseline"), named), LOOKUP)
    assert [each.message for each in found] == [f'there is no AccessPolicy "{name}"'] * warnings


def test_lint_warns_of_a_missing_rule_and_of_containers_that_narrow_nothing():
    references = [
        {"kind": "ValidationPolicy", "name": "p", "rules": ["tags"]},
        {"kind": "PatchPolicy", "name": "p"},
    ]
    found = find_traps(load(*POLICIES.values(), exemption(policies=references, containers=["web"])), LOOKUP)
    assert [each.message[:60] for each in found] == [
        "`containers` does not narrow this policy, so the whole objec",
        'ValidationPolicy "p" has no rule "tags"; did you mean `tag`?',
    ]


def test_applying_one_that_has_expired_warns():
    [warning] = decided(request(exemption(expires="2020-01-01T00:00:00Z"), namespace="")).warnings
    assert "spec.expires: has passed" in warning


@pytest.mark.parametrize(
    ("reference", "spec", "expected"),
    [
        ({}, {}, "exempt"),
        ({"rules": ["team"]}, {}, "exempt"),
        ({"rules": ["other"]}, {}, "failed"),
        ({}, {"containers": ["web"]}, "failed"),
        ({}, {"match": {"namespaces": ["other"]}}, "failed"),
    ],
)
def test_a_rule_whose_look_up_fails_refuses_only_where_it_is_not_waived(reference, spec, expected):
    rule = "{name: team, at: lookups.teams, require: {$exists: true}}"
    judging = rules(rule, lookups="teams: {kind: ConfigMap, name: teams}")
    references = [{"kind": "ValidationPolicy", "name": "p"} | reference]
    exempting = merge_patch(exemption(policies=references), {"spec": spec})
    assert outcome(request(pod()), judging, exempting, lookup=Unserved(assume_namespaces=True)) == expected


@pytest.mark.parametrize("kind", POLICIES)
def test_a_match_whose_look_up_fails_does_not_refuse_what_is_exempt(kind):
    match = {"where": [{"path": "lookups.teams", "operator": "Exists"}]}
    lookups = {"teams": {"kind": "ConfigMap", "name": "teams"}}
    failing = merge_patch(POLICIES[kind], {"spec": {"match": match, "lookups": lookups}})
    sent, lookup = request(pod(image=LATEST)), Unserved(assume_namespaces=True)
    assert not decided(sent, failing, lookup=lookup).allowed
    assert decided(sent, failing, exemption(), lookup=lookup).allowed


class Unserved(StaticLookup):
    def store(self, query):
        raise LookupFailed("not served")


@pytest.mark.parametrize(("container", "expected"), [("web", "exempt"), ("other", "refused")])
def test_an_apparmor_annotation_belongs_to_its_container(container, expected):
    unconfined = pod(annotations={"container.apparmor.security.beta.kubernetes.io/web": "unconfined"})
    judging = rules("podSecurity: {level: baseline}")
    assert outcome(request(unconfined), judging, exemption(containers=[container])) == expected
