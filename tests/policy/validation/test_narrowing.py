"""Rules about looked-up lists: an index gives the verdict of a walk, and no message shows what was found."""

import random

import pytest

from kubegraft.admission.decision import Snapshot, decide
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.policy_set import PolicySet
from kubegraft.policy.stores import Store
from tests.harness.objects import manifest, policy
from tests.harness.reviews import request
from tests.policy.writing import load, value

OURS = "{$from: 'object.spec.rules[*].host'}"
HOSTS = "each: object.spec.rules"
SAME = "{spec: {rules: [{host: {$from: item.host}}]}}"
UNIQUE = [
    f"{HOSTS}, at: lookups.others, forbid: [{SAME}]",
    f"{HOSTS}, at: lookups.others, require: {{$not: [{SAME}]}}",
    f"{HOSTS}, at: lookups.others, require: {{$every: {{$not: {SAME}}}}}",
    f"{HOSTS}, at: 'lookups.others[*].spec.rules[*]', forbid: [{{host: {{$from: item.host}}}}]",
    f"{HOSTS}, require: {{host: {{$notIn: {{$from: 'lookups.others[*].spec.rules[*].host'}}}}}}",
    f"at: lookups.others, forbid: [{{spec: {{rules: [{{host: {{$in: {OURS}}}}}]}}}}]",
    f"at: lookups.others, require: {{$every: {{spec: {{rules: {{$every: {{host: {{$notIn: {OURS}}}}}}}}}}}}}",
    f"each: lookups.others, forbid: {{spec: {{rules: [{{host: {{$in: {OURS}}}}}]}}}}",
    f"{HOSTS}, at: lookups.others, "
    "forbid: [{spec: {ingressClassName: a, rules: [{host: {$from: item.host}}]}}]",
    f"{HOSTS}, at: lookups.others, "
    f"forbid: [{{$anyOf: [{SAME}, {{spec: {{tls: [{{hosts: [{{$from: item.host}}]}}]}}}}]}}]",
]
OTHERS = [
    f"{HOSTS}, at: lookups.others, require: [{SAME}]",
    f"{HOSTS}, at: lookups.others, require: {{$every: {SAME}}}",
    f"{HOSTS}, at: lookups.others, forbid: [{{$not: {SAME}}}]",
    f"{HOSTS}, at: lookups.others, forbid: {{$allOf: [[{SAME}], {{$count: {{$min: 3}}}}]}}",
    f"{HOSTS}, at: lookups.others, forbid: [{{$anyOf: [{SAME}, {{spec: {{tls: {{$exists: true}}}}}}]}}]",
    f"{HOSTS}, at: lookups.others, "
    "forbid: [{spec: {rules: [{host: {$from: item.host, $else: ''}}]}}]",
]


def ingress(name, *hosts, namespace="shop", **spec):
    spec = {"ingressClassName": "a", "rules": [{"host": host} if host else {} for host in hosts], **spec}
    return manifest("networking.k8s.io/v1", "Ingress", name, namespace=namespace, spec=spec)


def snapshot_of(rule, lookups="{others: {kind: Ingress, namespace: '*'}}"):
    written = policy("p", "Ingress", "ValidationPolicy", lookups=value(lookups), rules=[value(f"{{{rule}}}")])
    return Snapshot(PolicySet(load(written)))


def decided(snapshot, obj, others, **options):
    return decide(request(obj, **options), snapshot, StaticLookup(others, assume_namespaces=True))


@pytest.mark.parametrize("rule", UNIQUE)
def test_a_uniqueness_rule_reads_only_the_object_with_that_host_and_does_not_name_it(rule, monkeypatch):
    read, get = set(), Store.get
    monkeypatch.setattr(Store, "get", lambda store, key: read.add(key) or get(store, key))
    snapshot = snapshot_of(rule)
    others = [ingress(f"s3cret-{n}", f"h{n}", "s3cret", namespace="s3cret") for n in range(20)]
    assert decided(snapshot, ingress("new", "free"), others).allowed
    refusal = decided(snapshot, ingress("new", "free", "h7"), others)
    assert (refusal.code, read) == (403, {("s3cret", "s3cret-7")})
    assert "s3cret" not in repr(refusal.findings)
    assert "h7" not in refusal.message


@pytest.mark.parametrize("rule", UNIQUE)
def test_an_update_may_keep_a_duplicate_but_not_add_one(rule):
    snapshot, old = snapshot_of(rule), ingress("web", "a", "own")
    others = [old, ingress("other", "a", "b")]
    assert decided(snapshot, ingress("web", "own", "a", "c"), others, old=old).allowed
    assert not decided(snapshot, ingress("web", "a", "b"), others, old=old).allowed


@pytest.mark.parametrize("rule", UNIQUE + OTHERS)
def test_the_index_and_the_kept_fields_give_the_verdict_of_a_walk_over_whole_objects(rule):
    generator, snapshot, whole = random.Random(17), snapshot_of(rule), snapshot_of(rule)
    (lookup,) = whole.policies.policies[0].match.lookups.values()
    lookup.query = lookup.query._replace(fields=frozenset([()]), indexes=frozenset())

    def some_ingress(name):
        hosts = generator.choices(["a", "b", "c", "d", None], k=generator.randrange(3))
        tls = {"tls": [{"hosts": [generator.choice("abcd")]}]} if generator.random() < 0.2 else {}
        return ingress(name, *hosts, ingressClassName=generator.choice("ab"), **tls)

    verdicts = set()
    for _ in range(60):
        obj, others = some_ingress("i0"), [some_ingress(f"i{n}") for n in range(generator.randrange(6))]
        verdicts.add(verdict := decided(snapshot, obj, others).code)
        assert verdict == decided(whole, obj, others).code, (obj, others)
    assert verdicts == {200, 403}


def test_looked_up_values_are_compared_as_stored():
    rule = "at: lookups.pods, forbid: [{spec: {hostNetwork: false, overhead: {cpu: 0.5}}}]"
    other = manifest("v1", "Pod", "db", namespace="shop", spec={"overhead": {"cpu": "500m"}})
    assert not decided(snapshot_of(rule, "{pods: {kind: Pod}}"), ingress("web"), [other]).allowed


@pytest.mark.parametrize(
    ("rule", "spec"),
    [
        (UNIQUE[0], {"spec": {"rules": [{"host": "a"}]}}),
        (UNIQUE[7], {"spec": {"rules": [{"host": "a"}]}}),
        ("at: lookups.others, require: {$count: {$max: 3}}", {}),
    ],
)
def test_only_the_fields_that_a_pattern_reads_are_kept(rule, spec):
    (compiled,) = snapshot_of(rule).policies.policies
    store = StaticLookup([ingress("web", "a")], assume_namespaces=True).store(compiled.queries["others"])
    assert store.get(("shop", "web")) == {"metadata": {"name": "web", "namespace": "shop"}} | spec
