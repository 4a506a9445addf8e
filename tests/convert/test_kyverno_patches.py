"""Each row is a `mutate`, the spec of a Pod, and that spec afterwards."""

import pytest

from tests.convert.sources import after, imported, kyverno
from tests.policy.writing import pod, resource, value, widget

TWO = "containers: [{name: a, image: 'x:latest'}, {name: b, image: 'y:1'}]"
UNCHANGED = None

STRATEGIC = {
    "a map is merged": ("nodeSelector: {a: b}", "nodeSelector: {a: x, c: d}", "nodeSelector: {a: b, c: d}"),
    "a null deletes": ("nodeSelector: {a: null}", "nodeSelector: {a: x, c: d}", "nodeSelector: {c: d}"),
    "a list with no key is replaced": (
        "tolerations: [{key: a}]",
        "tolerations: [{key: b}]",
        "tolerations: [{key: a}]",
    ),
    "a list with a key is merged": (
        "imagePullSecrets: [{name: a}]",
        "imagePullSecrets: [{name: b}]",
        "imagePullSecrets: [{name: b}, {name: a}]",
    ),
    "a new init container runs first": (
        "initContainers: [{name: a, image: a}]",
        "initContainers: [{name: b, image: b}]",
        "initContainers: [{name: a, image: a}, {name: b, image: b}]",
    ),
    "$patch deletes an item": (
        "volumes: [{name: a, $patch: delete}]",
        "volumes: [{name: a}, {name: b}]",
        "volumes: [{name: b}]",
    ),
    "+() fills only what is absent": (
        "securityContext: {+(runAsUser): 1, +(fsGroup): 2}",
        "securityContext: {runAsUser: 0}",
        "securityContext: {runAsUser: 0, fsGroup: 2}",
    ),
    "+() leaves a map that is there whole": (
        "+(nodeSelector): {+(a): b}",
        "nodeSelector: {c: d}",
        UNCHANGED,
    ),
    "+() adds a whole map": ("+(nodeSelector): {+(a): b}", "{}", "nodeSelector: {a: b}"),
    "+() leaves a keyed list that is there": ("+(volumes): [{name: a}]", "volumes: [{name: b}]", UNCHANGED),
    "() picks items": (
        "containers: [{(image): '*:latest', imagePullPolicy: Always}]",
        TWO,
        "containers: [{name: a, image: 'x:latest', imagePullPolicy: Always}, {name: b, image: 'y:1'}]",
    ),
    "a change to the tested field comes last": (
        "containers: [{(image): '*:latest', image: z, +(tty): true}]",
        TWO,
        "containers: [{name: a, image: z, tty: true}, {name: b, image: 'y:1'}]",
    ),
    "() leaves init containers alone": (
        "containers: [{(name): '*', tty: true}]",
        "{initContainers: [{name: i}], containers: [{name: a}]}",
        "{initContainers: [{name: i}], containers: [{name: a, tty: true}]}",
    ),
    "?* needs a name": ("containers: [{(name): '?*', tty: true}]", "containers: [{name: ''}]", UNCHANGED),
    "() creates no list": ("initContainers: [{(name): '*', tty: true}]", "{}", UNCHANGED),
    "() within ()": (
        "containers: [{(name): '?*', env: [{(name): 'A*', value: new}]}]",
        "containers: [{name: a, env: [{name: AB, value: old}, {name: B, value: old}]}, {name: b}]",
        "containers: [{name: a, env: [{name: AB, value: new}, {name: B, value: old}]}, {name: b}]",
    ),
    "merged and replaced lists side by side": (
        "containers: [{(name): '*', env: [{name: A}], securityContext: {capabilities: {drop: [ALL]}}}]",
        "containers: [{name: a, env: [{name: B}], securityContext: {capabilities: {drop: [KILL]}}}]",
        "containers: [{name: a, env: [{name: A}, {name: B}],"
        " securityContext: {capabilities: {drop: [ALL]}}}]",
    ),
    "() with $patch removes what it picks": (
        "containers: [{(image): 'y:*', $patch: delete}]",
        TWO,
        "containers: [{name: a, image: 'x:latest'}]",
    ),
    "<() holds for any item": (
        "{containers: [{<(image): 'y:*'}], hostname: h}",
        TWO,
        f"{{{TWO}, hostname: h}}",
    ),
    "<() holds for none": ("{containers: [{<(image): 'z:*'}], hostname: h}", TWO, UNCHANGED),
    "() outside a list guards the whole patch": (
        "{securityContext: {(runAsUser): 0}, hostname: h}",
        "securityContext: {runAsUser: 1}",
        UNCHANGED,
    ),
    "an escaped variable is text": (
        r"containers: [{(name): '*', args: ['\{{ x }}', '\$(HOME)']}]",
        "containers: [{name: a}]",
        "containers: [{name: a, args: ['{{ x }}', '$(HOME)']}]",
    ),
}


def check(mutate, before, expected):
    assert after(pod(before), kyverno({"mutate": mutate})) == pod(expected or before)


@pytest.mark.parametrize(("patch", "before", "expected"), STRATEGIC.values(), ids=STRATEGIC)
def test_a_strategic_patch(patch, before, expected):
    check({"patchStrategicMerge": {"spec": value(patch)}}, before, expected)


@pytest.mark.parametrize(
    ("anchor", "holds", "fails"),
    [
        ("(hostname): 'a?c* | x'", ["hostname: abcd", "hostname: x"], ["hostname: ac", "{}"]),
        ("(hostname): a.c", ["hostname: a.c"], ["hostname: abc"]),
        ("(hostname): '!a*'", ["hostname: b"], ["hostname: ab", "{}"]),
        ("(hostname): 'a* & !*z'", ["hostname: ab"], ["hostname: az", "hostname: b"]),
        ("(priority): '> 50'", ["priority: 51"], ["priority: 50", "{}"]),
        ("(priority): '<=50'", ["priority: 50"], ["priority: 51", "{}"]),
        ("(priority): 1-3", ["priority: 1", "priority: 3"], ["priority: 0", "priority: 4"]),
        ("(priority): 1!-3", ["priority: 0", "priority: 4"], ["priority: 1", "{}"]),
        ("(hostUsers): 'true'", ["hostUsers: true"], ["hostUsers: false", "{}"]),
        ("overhead: {(cpu): '>=0.5'}", ["overhead: {cpu: 500m}"], ["overhead: {cpu: 499m}", "{}"]),
        ("(nodeSelector): {X(a): null}", ["nodeSelector: {b: c}"], ["nodeSelector: {a: c}", "{}"]),
        ("(nodeSelector): {=(a): b}", ["nodeSelector: {c: d}"], ["nodeSelector: {a: c}"]),
        (
            "(dnsConfig): {^(options): [{name: ndots}]}",
            ["dnsConfig: {options: [{name: a}, {name: ndots}]}"],
            ["dnsConfig: {options: [{name: a}]}", "{}"],
        ),
    ],
)
def test_the_pattern_of_an_anchor(anchor, holds, fails):
    source = kyverno({"mutate": {"patchStrategicMerge": {"spec": value(anchor) | {"subdomain": "s"}}}})
    assert [spec for spec in holds + fails if "subdomain" in after(pod(spec), source)["spec"]] == holds


JSON = {
    "add creates parents": (
        "{op: add, path: /spec/nodeSelector/a~1b, value: c}",
        "{}",
        "nodeSelector: {a/b: c}",
    ),
    "add replaces a map": (
        "{op: add, path: /spec/nodeSelector, value: {a: b}}",
        "nodeSelector: {c: d}",
        "nodeSelector: {a: b}",
    ),
    "add at -1 appends": (
        "{op: add, path: /spec/tolerations/-1, value: {key: a}}",
        "tolerations: [{key: b}]",
        "tolerations: [{key: b}, {key: a}]",
    ),
    "an added variable wins": (
        "{op: add, path: /spec/containers/0/env/-, value: {name: A, value: new}}",
        "containers: [{name: a, env: [{name: A, value: old}]}, {name: b}]",
        "containers: [{name: a, env: [{name: A, value: new}]}, {name: b}]",
    ),
    "add creates the item that it goes through": (
        "{op: add, path: /spec/hostAliases/-1/hostnames/-1, value: h}",
        "{}",
        "hostAliases: [{hostnames: [h]}]",
    ),
    "add goes through the last item": (
        "{op: add, path: /spec/hostAliases/-1/hostnames/-1, value: h}",
        "hostAliases: [{ip: a}, {ip: b}]",
        "hostAliases: [{ip: a}, {ip: b, hostnames: [h]}]",
    ),
    "remove passes over what is absent": ("{op: remove, path: /spec/hostname}", "{}", UNCHANGED),
    "move": ("{op: move, from: /spec/hostname, path: /spec/subdomain}", "hostname: h", "subdomain: h"),
    "a variable without quotes keeps its type": (
        "{op: add, path: /spec/activeDeadlineSeconds, value: {{request.object.spec.priority}} }",
        "priority: 5",
        "{priority: 5, activeDeadlineSeconds: 5}",
    ),
    "a variable in quotes is text": (
        "{op: add, path: /spec/hostname, value: '{{request.object.spec.priority}}'}",
        "priority: 5",
        "{priority: 5, hostname: '5'}",
    ),
}


@pytest.mark.parametrize(("operation", "before", "expected"), JSON.values(), ids=JSON)
def test_a_json_patch(operation, before, expected):
    check({"patchesJson6902": f"- {operation}"}, before, expected)


LOOPS = {
    "preconditions pick elements, and the rest of the patch follows": (
        """
        list: request.object.spec.containers
        preconditions: [{key: "{{element.image}}", operator: Equals, value: "y:*"}]
        patchStrategicMerge:
          spec:
            containers: [{name: "{{element.name}}", image: z}]
            volumes: [{name: v}]
        """,
        TWO,
        "{containers: [{name: a, image: 'x:latest'}, {name: b, image: z}], volumes: [{name: v}]}",
    ),
    "with no element, nothing is patched": (
        """
        list: request.object.spec.initContainers || `[]`
        patchStrategicMerge: {spec: {hostname: h}}
        """,
        TWO,
        UNCHANGED,
    ),
    "joined lists reach only the list that the patch names": (
        """
        list: request.object.spec.[ephemeralContainers, initContainers, containers][]
        patchStrategicMerge:
          spec: {containers: [{(name): "{{element.name}}", resources: {requests: {+(cpu): 1m}}}]}
        """,
        "{initContainers: [{name: i}], containers: [{name: a}]}",
        "{initContainers: [{name: i}], containers: [{name: a, resources: {requests: {cpu: 1m}}}]}",
    ),
    "a filter picks elements": (
        """
        list: request.object.spec.containers[?name != 'a']
        patchStrategicMerge: {spec: {containers: [{name: "{{element.name}}", tty: true}]}}
        """,
        TWO,
        "containers: [{name: a, image: 'x:latest'}, {name: b, image: 'y:1', tty: true}]",
    ),
    "a field of the element is copied, where it is": (
        """
        list: request.object.spec.containers
        context: [{name: asked, variable: {jmesPath: element.resources.requests}}]
        patchStrategicMerge:
          spec:
            containers: [{(name): "{{element.name}}", resources: {limits: {+(memory): "{{asked.memory}}"}}}]
        """,
        "containers: [{name: a, resources: {requests: {memory: 1Gi}}}, {name: b}]",
        "containers: [{name: a, resources: {requests: {memory: 1Gi}, limits: {memory: 1Gi}}}, {name: b}]",
    ),
    "a quantity is compared by its amount": (
        """
        list: request.object.spec.containers
        preconditions: [{key: "{{element.resources.requests.cpu || '0'}}", operator: NotEquals, value: "0"}]
        patchStrategicMerge: {spec: {containers: [{(name): "{{element.name}}", tty: true}]}}
        """,
        "containers: [{name: a, resources: {requests: {cpu: 1m}}},"
        " {name: b, resources: {requests: {cpu: 0m}}}, {name: c}]",
        "containers: [{name: a, resources: {requests: {cpu: 1m}}, tty: true},"
        " {name: b, resources: {requests: {cpu: 0m}}}, {name: c}]",
    ),
    "elementIndex, with any and all": (
        """
        list: request.object.spec.volumes[]
        preconditions:
          all: [{key: "{{element.keys(@)}}", operator: AnyIn, value: emptyDir}]
          any:
            - {key: "{{element.emptyDir.sizeLimit || ''}}", operator: Equals, value: ""}
            - {key: "{{element.emptyDir.sizeLimit || `0`}}", operator: GreaterThan, value: 9Mi}
        patchesJson6902: "- {op: add, path: '/spec/volumes/{{elementIndex}}/emptyDir/sizeLimit', value: 9Mi}"
        """,
        "volumes: [{name: a}, {name: b, emptyDir: {}}, {name: c, emptyDir: {sizeLimit: 1Gi}},"
        " {name: d, emptyDir: {sizeLimit: 1Mi}}]",
        "volumes: [{name: a}, {name: b, emptyDir: {sizeLimit: 9Mi}}, {name: c, emptyDir: {sizeLimit: 9Mi}},"
        " {name: d, emptyDir: {sizeLimit: 1Mi}}]",
    ),
    "removal from the end, in a nested loop": (
        """
        list: request.object.spec.containers
        foreach:
          - list: element.env
            order: Descending
            preconditions: [{key: "{{element.name}}", operator: AnyIn, value: ["X*", Z]}]
            patchesJson6902: |-
              - {op: remove, path: '/spec/containers/{{elementIndex0}}/env/{{elementIndex1}}'}
        """,
        "containers: [{name: a, env: [{name: X1}, {name: Z}, {name: A}]}, {name: b}]",
        "containers: [{name: a, env: [{name: A}]}, {name: b}]",
    ),
    "scalar elements are replaced": (
        """
        list: request.object.spec.hostAliases[]
        foreach:
          - list: element.hostnames
            patchesJson6902: |-
              - op: replace
                path: /spec/hostAliases/{{elementIndex0}}/hostnames/{{elementIndex1}}
                value: {{ replace_all('{{element}}', '.old.com', '.new.com') }}
        """,
        "hostAliases: [{ip: a, hostnames: [a.old.com, a-old.com]}]",
        "hostAliases: [{ip: a, hostnames: [a.new.com, a-old.com]}]",
    ),
}


@pytest.mark.parametrize(("loop", "before", "expected"), LOOPS.values(), ids=LOOPS)
def test_a_loop(loop, before, expected):
    check({"foreach": [value(loop)]}, before, expected)


def test_the_lists_of_a_custom_resource_are_replaced():
    source = kyverno("mutate: {patchStrategicMerge: {spec: {parts: [{name: a}]}}}", ["example.com/v1/Widget"])
    assert after(widget("parts: [{name: b}]"), source) == widget("parts: [{name: a}]")


def test_a_template_gets_a_request_beside_its_limit():
    def deployment(container):
        return resource(
            "apps/v1", "Deployment", f"spec: {{template: {{spec: {{containers: [{container}]}}}}}}"
        )

    patch = {"spec": deployment("{(name): '*', resources: {requests: {+(cpu): 1m}}}")["spec"]}
    source = kyverno({"mutate": {"patchStrategicMerge": patch}}, ["Deployment"])
    assert after(deployment("{name: a, resources: {limits: {cpu: '1'}}}"), source) == deployment(
        "{name: a, resources: {limits: {cpu: '1'}, requests: {cpu: 1m}}}"
    )


def test_the_steps_are_those_that_a_person_would_write():
    [policy] = imported(
        kyverno("""
            mutate:
              patchStrategicMerge:
                metadata: {labels: {+(team): none}}
                spec: {containers: [{(name): "*", imagePullPolicy: Always}]}
        """)
    )
    assert policy["spec"] == value("""
        match: {kinds: [Pod]}
        steps:
          - default: {metadata: {labels: {team: none}}}
          - {each: object.spec.containers, ensure: {imagePullPolicy: Always}}
    """)


@pytest.mark.parametrize(
    "container",
    ["{(name): '*'}", "{name: web}", "{(name): '*', securityContext: {capabilities: {drop: [ALL]}}}"],
)
@pytest.mark.parametrize(
    ("live", "added"),
    [("URL", "IP URL"), ("IP", "URL"), ("URL", "IP")],
)
def test_a_variable_stands_before_its_user(container, live, added):
    def env(names, escape=""):
        return [{"name": it, "value": f"{escape}$(IP)" if it == "URL" else "1"} for it in names.split()]

    patch = {"spec": {"containers": [value(container) | {"env": env(added, "\\")}]}}
    before = pod({"containers": [{"name": "web", "env": env(live)}]})
    result = after(before, kyverno({"mutate": {"patchStrategicMerge": patch}}))
    assert result["spec"]["containers"][0]["env"] == env("IP URL")
