import pytest

from kubegraft.core.errors import InputError
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.stores import Store
from tests.harness.objects import manifest
from tests.harness.reviews import request
from tests.policy.access import samples as access
from tests.policy.writing import load, mutate, patched, pod, policy, resource, value, widget

WIDGETS = ["example.com/Widget"]


def config_map(name, namespace, labels=None, **data):
    return manifest("v1", "ConfigMap", name, namespace=namespace, labels=labels or {}) | {"data": data}


def selecting(api_version, kind, name, spec):
    return manifest(api_version, kind, name, namespace="default", spec=value(spec))


def ingress(name, namespace, *hosts):
    rules = [{"host": host} for host in hosts]
    return manifest("networking.k8s.io/v1", "Ingress", name, namespace=namespace, spec={"rules": rules})


def cluster(*objects):
    return StaticLookup(objects, assume_namespaces=True)


CLUSTER = cluster(
    config_map("teams", "platform", default="red", other="blue"),
    config_map("teams", "default", {"tier": "a"}, default="own"),
    config_map("more", "default", {"tier": "b"}),
    manifest("v1", "Namespace", "shop"),
    selecting("v1", "Service", "db", "{ports: [{port: 5432}]}"),
)


def found(lookup, path, objects=CLUSTER, **given):
    step = {"merge": {"spec": {"out": {"$from": f"lookups.it{path}"}}}}
    written = policy(step, kinds=WIDGETS, lookups={"it": value(lookup)})
    return patched(widget(given), written, lookup=objects)["spec"].get("out")


@pytest.mark.parametrize(
    ("lookup", "path", "result"),
    [
        ("{kind: ConfigMap, namespace: platform, name: teams}", ".data[request.namespace]", "red"),
        ("{kind: ConfigMap, name: teams}", ".data.default", "own"),
        ("{kind: ConfigMap, name: absent}", "", None),
        ("{kind: ConfigMap}", "[*].metadata.name", ["more", "teams"]),
        ("{kind: ConfigMap}", "[1].data.default", "own"),
        ("{kind: ConfigMap, namespace: empty}", "", []),
        ("{kind: ConfigMap, namespace: '*'}", "[*].data.default", ["own", "red"]),
        ("{kind: ConfigMap, labelSelector: {matchLabels: {tier: b}}}", "[*].metadata.name", ["more"]),
        ("{kind: Namespace, name: shop}", ".metadata.labels[*]", ["shop"]),
        ("{kind: Service, name: db}", ".spec.ports[0].protocol", "TCP"),
    ],
)
def test_what_a_look_up_finds(lookup, path, result):
    assert found(lookup, path) == result


@pytest.mark.parametrize(
    ("name", "result"),
    [("teams", "own"), *((name, None) for name in ("platform/teams", "../platform/teams", "*", "", None))],
)
def test_a_computed_name_selects_one_name_in_the_declared_namespace(name, result):
    assert found("{kind: ConfigMap, name: {$from: object.spec.name}}", ".data.default", name=name) == result


def test_a_request_in_no_namespace_finds_nothing_in_its_own():
    step = "ensure: {metadata: {labels: {first: {$from: 'lookups.it[0].metadata.name', $else: none}}}}"
    written = policy(step, kinds=["Node"], lookups="{it: {kind: ConfigMap}}")
    assert patched(resource("v1", "Node"), written, lookup=CLUSTER)["metadata"]["labels"] == {"first": "none"}


def test_a_name_may_come_from_the_item_and_from_another_look_up():
    lookups = """
        index: {kind: ConfigMap, name: {$from: item.name}}
        target: {kind: ConfigMap, name: {$from: lookups.index.data.next}}
    """
    written = policy(
        "{each: containers, ensure: {image: {$from: lookups.target.data.image}}}", lookups=lookups
    )
    objects = cluster(config_map("b", "default", next="c"), config_map("c", "default", image="found"))
    result = patched(pod("containers: [{name: a, image: x}, {name: b, image: x}]"), written, lookup=objects)
    assert [each["image"] for each in result["spec"]["containers"]] == ["x", "found"]


def test_a_step_runs_again_when_the_name_of_its_look_up_has_changed():
    written = policy(
        "ensure: {metadata: {annotations: {out: {$from: lookups.it.data.default}}}}",
        "ensure: {metadata: {labels: {late: teams}}}",
        lookups="{it: {kind: ConfigMap, name: {$from: object.metadata.labels.late}}}",
    )
    assert patched(pod(), written, lookup=CLUSTER)["metadata"]["annotations"] == {"out": "own"}


@pytest.mark.parametrize(
    ("kind", "spec", "selects"),
    [
        ("v1/Service", "{selector: {app: web}}", True),
        ("v1/Service", "{selector: {app: web, tier: db}}", False),
        ("v1/Service", "{selector: {}}", False),
        ("policy/v1/PodDisruptionBudget", "{selector: {matchLabels: {app: web}}}", True),
        ("policy/v1/PodDisruptionBudget", "{selector: {matchLabels: {app: db}}}", False),
        (
            "policy/v1/PodDisruptionBudget",
            "{selector: {matchExpressions: [{key: app, operator: Exists}]}}",
            True,
        ),
        (
            "policy/v1/PodDisruptionBudget",
            "{selector: {matchExpressions: [{key: x, operator: Exists}]}}",
            False,
        ),
        ("policy/v1/PodDisruptionBudget", "{selector: {}}", True),
        ("policy/v1/PodDisruptionBudget", "{minAvailable: 1}", False),
        ("networking.k8s.io/v1/NetworkPolicy", "{podSelector: {}}", True),
        ("networking.k8s.io/v1/NetworkPolicy", "{podSelector: {matchLabels: {app: db}}}", False),
    ],
)
def test_selects_keeps_the_objects_whose_own_selector_matches(kind, spec, selects):
    objects = cluster(selecting(*kind.rsplit("/", 1), "it", spec))
    lookup = {"kind": kind, "selects": "object.spec.labels"}
    assert found(lookup, "[0].metadata.name", objects, labels={"app": "web"}) == ("it" if selects else None)


THEIRS, OURS = "'lookups.others[*].spec.rules[*].host'", "'object.spec.rules[*].host'"
INGRESSES = cluster(ingress("web", "shop", "a"), *(ingress(f"i{n}", "blog", f"h{n}") for n in range(50)))


@pytest.mark.parametrize(("path", "values"), [(THEIRS, OURS), (OURS, THEIRS)])
@pytest.mark.parametrize(
    ("applied", "outcome"),
    [
        (ingress("new", "shop", "free"), "passes"),
        (ingress("new", "shop", "free", "h7"), "refused"),
        (ingress("web", "shop", "a"), "passes"),
        (ingress("web", "blog", "a"), "refused"),
    ],
)
def test_a_value_is_sought_by_an_index_among_all_but_the_request_s_own_object(
    path, values, applied, outcome, monkeypatch
):
    read, get = [], Store.get
    monkeypatch.setattr(Store, "get", lambda store, key: read.append(key) or get(store, key))
    spec = f"""lookups: {{others: {{kind: Ingress, namespace: '*'}}}},
        match: {{kinds: [Ingress], where: [{{path: {path}, operator: In, values: {{$from: {values}}}}}]}}"""
    assert access.outcome(spec, request(applied), INGRESSES) == outcome
    assert len(set(read)) <= 1


def test_only_the_fields_that_are_read_are_kept():
    step = """{where: [{path: lookups.it, operator: Exists}],
        ensure: {metadata: {labels: {a: {$from: lookups.it.data.other}}}}}"""
    (compiled,) = load(policy(step, lookups="{it: {kind: ConfigMap, namespace: platform, name: teams}}"))
    assert CLUSTER.store(compiled.queries["it"]).get(("platform", "teams")) == {
        "metadata": {"name": "teams", "namespace": "platform"},
        "data": {"other": "blue"},
    }


@pytest.mark.parametrize(
    "step",
    [
        "ensure: {metadata: {labels: {a: {$from: lookups.it.data.text}}}}",
        "ensure: {spec: {priority: {$from: lookups.it.data.text, $as: integer}}}",
        "ensure: {spec: {tolerations: {$from: lookups.it.data.json, $as: json}}}",
        "strategic: {spec: {containers: [{name: web, ports: {$from: lookups.it.data.json, $as: json}}]}}",
        "json: [{op: replace, path: /spec/hostname, value: {$from: lookups.it.data.text}}]",
        """{ensure: {spec: {hostname: a}},
            where: [{path: request.name, operator: Matches, values: {$from: lookups.it.data.text}}]}""",
        """{ensure: {spec: {hostname: a}},
            where: [{path: request.name, operator: Gt, values: {$from: lookups.it.data.text}}]}""",
    ],
)
def test_a_failure_does_not_show_a_looked_up_value(step):
    objects = cluster(config_map("it", "default", text="(s3cret", json='["s3cret"]'))
    findings = mutate(
        pod(), policy(step, lookups="{it: {kind: ConfigMap, name: it}}"), lookup=objects
    ).findings
    assert [each.outcome for each in findings] in (["failed"], ["patched"])
    assert "s3cret" not in repr(findings)


@pytest.mark.parametrize(
    ("lookup", "path", "message"),
    [
        *(
            (f"{{kind: {kind}}}", "it", "Secrets cannot be")
            for kind in ("Secret", "v1/Secret", "core/Secret")
        ),
        ("{kind: '*'}", "it", "must be one kind"),
        ("{kind: v1/*}", "it", "must be one kind"),
        ("{kind: TokenReview}", "it", "cannot be watched"),
        (
            "{kind: ConfigMap, url: 'https://example.com'}",
            "it",
            "it.url: is not a known field; use one of kind",
        ),
        ("{kind: ConfigMap, name: a}", "ot.data.a", "there is no look-up `ot`"),
        ("{kind: ConfigMap, name: a}", "it.date.a", "did you mean `data`"),
        ("{kind: ConfigMap}", "it.data.a", "did you mean `lookups.it[*].data.a`"),
        ("{kind: ConfigMap, name: a}", "it.data", "must be a string, but this `$from` is a map"),
        ("{kind: ConfigMap, name: a, namespace: '*'}", "it", "cannot be `*` beside `name`"),
        ("{kind: ConfigMap, namespace: 'team-*'}", "it", "must be one namespace's name"),
        ("{kind: ConfigMap, namespace: ''}", "it", "must be one namespace's name"),
        ("{kind: Node, namespace: a}", "it", "is in no namespace"),
        ("{kind: ConfigMap, name: [a]}", "it", "must be an object's name"),
        ("{kind: ConfigMap, name: a, labelSelector: {}}", "it", "cannot stand beside `name`"),
        ("{kind: ConfigMap, name: {$from: lookups.it.data.a}}", "it.data.a", "would need itself"),
        ("{kind: ConfigMap, name: {$from: item.name}}", "it.data.a", "exists only with `each`"),
        ("{kind: ConfigMap, name: {$from: object.metadata.nam}}", "it.data.a", "did you mean `name`"),
        ("{kind: ConfigMap, selects: object.metadata.labels}", "it", "has no `spec.selector`"),
        ("{kind: Service, selects: object.metadata.name}", "it", "must lead to a map of labels"),
    ],
)
def test_mistakes_are_found_at_load(lookup, path, message):
    step = {"ensure": {"spec": {"hostname": {"$from": f"lookups.{path}"}}}}
    with pytest.raises(InputError) as raised:
        load(policy(step, lookups={"it": value(lookup)}))
    assert message in str(raised.value)
