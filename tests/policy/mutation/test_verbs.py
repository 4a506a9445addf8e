"""`each`, `remove`, `images`, `$from`, and the three kinds of kubectl patch."""

import pytest

from kubegraft.core.jsonvalues import same
from kubegraft.policy.lookup import StaticLookup
from tests.policy.writing import after, mutate, pod, policy, resource, value, widget, with_container

HUB = "[{from: docker.io, to: m.test/hub}]"
SEVERAL = (
    "[{from: '*', to: m.test/any}, {from: quay.io, to: m.test/q}, {from: quay.io/acme, to: m.test/acme/}]"
)
DIGEST = "@sha256:" + "a" * 64


@pytest.mark.parametrize(
    ("rules", "image", "expected"),
    [
        (HUB, "redis", "m.test/hub/library/redis"),
        (HUB, "acme/api:2", "m.test/hub/acme/api:2"),
        (HUB, "docker.io/redis:7", "m.test/hub/library/redis:7"),
        (HUB, f"index.docker.io/acme/api:2{DIGEST}", f"m.test/hub/acme/api:2{DIGEST}"),
        (HUB, f"redis{DIGEST}", f"m.test/hub/library/redis{DIGEST}"),
        (HUB, "my.app:1", "m.test/hub/library/my.app:1"),
        (HUB, "localhost:5000/x", None),
        (HUB, "localhost/x", None),
        (HUB, "docker.io.evil.test/x", None),
        (HUB, "m.test/hub/library/redis", None),
        (SEVERAL, "quay.io/acme/api", "m.test/acme/api"),
        (SEVERAL, "quay.io/acmecorp/api", "m.test/q/acmecorp/api"),
        (SEVERAL, "ghcr.io:443/a/b:1", "m.test/any/a/b:1"),
        (SEVERAL, "redis", "m.test/any/library/redis"),
        (SEVERAL, "m.test/q/x", None),
        (SEVERAL, "m.test/other/x", "m.test/any/other/x"),
        ("[{from: redis, to: m.test/cache}]", "redis:7", "m.test/cache:7"),
        ("[{from: redis, to: m.test/cache}]", "redis/redis-stack", None),
        ("[{from: docker.io/old, to: docker.io/new}]", "old/db:1", "docker.io/new/db:1"),
        ("[{from: docker.io, to: acme}]", "acme/api", None),
    ],
)
def test_images(rules, image, expected):
    result = after(with_container({"image": image}), f"images: {rules}")
    assert result["spec"]["containers"][0]["image"] == (expected or image)


def test_images_covers_every_container_and_image_volumes():
    text = """
        containers: [{name: a, image: X}]
        initContainers: [{name: b, image: X}]
        volumes: [{name: v, image: {reference: X}}]
    """
    assert after(pod(text.replace("X", "a/b")), f"images: {HUB}") == pod(text.replace("X", "m.test/hub/a/b"))


HOSTPATH = "{each: object.spec.volumes, where: [{path: item.hostPath, operator: Exists}], remove: true}"
SUFFIX = r"{pattern: '\.old$', with: .new}"
INIT = "{op: add, path: /spec/initContainers/0, value: {name: first, image: i}}"
FLAG = "json: [{op: add, path: /spec/args/-, value: -v}, {op: add, path: /spec/args/-, value: '2'}]"
GUARDED = "json: [{op: test, path: /spec/list/0, value: a}, {op: remove, path: /spec/list/0}]"

# The object, the step, and the spec afterwards.
ROWS = {
    "a volume takes its mounts with it": (
        pod("""
            volumes:
              - {name: a, hostPath: {path: /}}
              - {name: b, configMap: {}}
              - {name: c, hostPath: {path: /}}
              - {name: d, emptyDir: {}}
            containers: [{name: x, volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /b}]}]
            initContainers: [{name: i, volumeMounts: [{name: d, mountPath: /d}, {name: c, mountPath: /c}]}]
        """),
        HOSTPATH,
        """
        volumes: [{name: b, configMap: {}}, {name: d, emptyDir: {}}]
        containers: [{name: x, volumeMounts: [{name: b, mountPath: /b}]}]
        initContainers: [{name: i, volumeMounts: [{name: d, mountPath: /d}]}]
        """,
    ),
    "each reaches several lists": (
        pod("containers: [{name: a, env: [{name: K}, {name: L}]}, {name: b}, {name: c, env: [{name: K}]}]"),
        "{each: 'containers[*].env', where: [{path: item.name, operator: In, values: [K]}], remove: true}",
        "containers: [{name: a, env: [{name: L}]}, {name: b}, {name: c, env: []}]",
    ),
    "an index counts through all containers": (
        pod("{containers: [{name: a, args: [x]}], initContainers: [{name: b, args: [x]}]}"),
        "{each: 'containers[1].args', ensure: z}",
        "{containers: [{name: a, args: [x]}], initContainers: [{name: b, args: [z]}]}",
    ),
    "a scalar item is replaced": (
        resource("networking.k8s.io/v1", "Ingress", "spec: {tls: [{hosts: [a.old, b.test]}, {}]}"),
        f"{{each: 'object.spec.tls[*].hosts', ensure: {{$from: item, $replace: {SUFFIX}}}}}",
        "tls: [{hosts: [a.new, b.test]}, {}]",
    ),
    "an item with nothing to copy is skipped": (
        widget("rules: [{host: a.old}, {}]"),
        f"{{each: 'object.spec.rules[*]', "
        f"ensure: {{seen: 1, host: {{$from: item.host, $replace: {SUFFIX}}}}}}}",
        "rules: [{host: a.new, seen: 1}, {}]",
    ),
    "each over an absent list does nothing": (widget("{}"), "{each: object.spec.list, ensure: {a: 1}}", "{}"),
    "images takes items, and plain strings": (
        widget("list: [{image: a/b}, a/c]"),
        f"{{each: object.spec.list, images: {HUB}}}",
        "list: [{image: m.test/hub/a/b}, m.test/hub/a/c]",
    ),
    "$from keeps the type": (
        widget("a: {b: [1, true]}"),
        "ensure: {spec: {c: {$from: object.spec.a.b}, d: {$from: 'object.spec.a.b[1]'}}}",
        "{a: {b: [1, true]}, c: [1, true], d: true}",
    ),
    "false, 0 and the empty string are found": (
        widget("{a: false, b: 0, c: ''}"),
        "ensure: {spec: {all: [{$from: object.spec.a}, {$from: object.spec.b}, {$from: object.spec.c}]}}",
        "{a: false, b: 0, c: '', all: [false, 0, '']}",
    ),
    "[*] gives a list": (
        widget("list: [{a: 1}, {}, {a: 2}]"),
        "ensure: {spec: {all: {$from: 'object.spec.list[*].a'}}}",
        "{list: [{a: 1}, {}, {a: 2}], all: [1, 2]}",
    ),
    "$else may chain, and delete": (
        widget("{b: 2, gone: 1}"),
        "ensure: {spec: {x: {$from: object.spec.a, $else: {$from: object.spec.b}}, "
        "gone: {$from: object.spec.a, $else: {$delete: true}}}}",
        "{b: 2, x: 2}",
    ),
    "without $else the whole step is skipped": (
        widget("{}"),
        "ensure: {spec: {a: 1, b: {$from: object.spec.c}}}",
        "{}",
    ),
    "$replace replaces every match, with groups": (
        widget("a: é-1-22"),
        "ensure: {spec: {b: {$from: object.spec.a, "
        "$replace: {pattern: '-([0-9]+)', with: '<$1x${1}0$$${V}\\n>'}}}}",
        "{a: é-1-22, b: 'é<1x10$${V}\\n><22x220$${V}\\n>'}",
    ),
    "$replace on the whole string replaces once": (
        widget("a: 12"),
        "ensure: {spec: {b: {$from: object.spec.a, $replace: {pattern: '(.*)', with: 'v$1'}}}}",
        "{a: 12, b: v12}",
    ),
    "an empty match falls between characters": (
        widget("a: éa"),
        "ensure: {spec: {b: {$from: object.spec.a, $replace: {pattern: '', with: '-'}}}}",
        "{a: éa, b: -é-a-}",
    ),
    "strings are never scanned": (
        widget("{}"),
        "ensure: {spec: {a: '$(A) ${B} {{ c }}', $ref: x}}",
        "{a: '$(A) ${B} {{ c }}', $ref: x}",
    ),
    "a copied value is data": (
        widget("{a: {x: {$delete: true}, z: {$from: request.uid}, k: null}, b: {k: 1}}"),
        "ensure: {spec: {b: {$from: object.spec.a}}}",
        "{a: {x: {$delete: true}, z: {$from: request.uid}, k: null}, "
        "b: {k: 1, x: {$delete: true}, z: {$from: request.uid}}}",
    ),
    "in a strategic patch too": (
        widget("{a: {$patch: delete}, b: {k: 1}}"),
        "strategic: {spec: {b: {$from: object.spec.a}}}",
        "{a: {$patch: delete}, b: {k: 1, $patch: delete}}",
    ),
    "the namespace comes from the request": (
        widget("{}"),
        "ensure: {spec: {a: {$from: object.metadata.namespace}, b: {$from: request.userInfo.username}}}",
        "{a: default, b: dev}",
    ),
    "strategic is kubectl's, order and all": (
        pod("{containers: [{name: a}, {name: b}], tolerations: [{key: gpu}]}"),
        "strategic: {spec: {containers: [{name: x}, {name: b, $patch: delete}], tolerations: [{key: spot}]}}",
        "{containers: [{name: x}, {name: a}], tolerations: [{key: spot}]}",
    ),
    "strategic applies to an item": (
        pod("containers: [{name: a, env: [{name: K}]}]"),
        "{each: containers, strategic: {env: [{name: L}]}}",
        "containers: [{name: a, env: [{name: L}, {name: K}]}]",
    ),
    "merge replaces lists": (
        widget("{a: [1], b: 1, c: 1}"),
        "merge: {spec: {a: [2], b: null, c: {$delete: true}}}",
        "a: [2]",
    ),
    "add creates missing parents": (
        widget("a: null"),
        "json: [{op: add, path: /spec/a/b/-, value: 1}, {op: add, path: /spec/c/d~1e, value: 2}]",
        "{a: {b: [1]}, c: {d/e: 2}}",
    ),
    "add at 0 goes first": (
        pod("{containers: [], initContainers: [{name: own}]}"),
        f"json: [{INIT}]",
        "{containers: [], initContainers: [{name: first, image: i}, {name: own}]}",
    ),
    "a keyed item is present by its key": (
        pod("{containers: [], initContainers: [{name: first, image: mirrored}]}"),
        f"json: [{INIT}]",
        "{containers: [], initContainers: [{name: first, image: mirrored}]}",
    ),
    "additions that are all present are skipped": (widget("args: [-v, '2', z]"), FLAG, "args: [-v, '2', z]"),
    "additions that are partly present are all made": (
        widget("args: [-v, '1']"),
        FLAG,
        "args: [-v, '1', -v, '2']",
    ),
    "a list that the step resets is filled again": (
        widget("list: [a]"),
        "json: [{op: add, path: /spec/list, value: []}, {op: add, path: /spec/list/-, value: a}]",
        "list: [a]",
    ),
    "removing what is absent does nothing": (
        widget("{}"),
        "json: [{op: remove, path: /spec/a/b}, {op: add, path: /spec/c, value: 1}]",
        "c: 1",
    ),
    "a move is made once": (
        widget("a: 1"),
        "json: [{op: move, from: /spec/a, path: /spec/b/c}]",
        "b: {c: 1}",
    ),
    "a test guards a removal": (widget("list: [a, b]"), GUARDED, "list: [b]"),
    "a failed test skips the whole step": (
        widget("{}"),
        "json: [{op: add, path: /spec/a, value: 1}, {op: test, path: /spec/b/c, value: 1}]",
        "{}",
    ),
    "json takes $from": (
        widget("a: 1"),
        "json: [{op: add, path: /spec/b, value: {$from: object.spec.a}}]",
        "{a: 1, b: 1}",
    ),
}


@pytest.mark.parametrize(("before", "step", "spec"), ROWS.values(), ids=ROWS)
def test_a_step(before, step, spec):
    assert same(after(before, step)["spec"], value(spec))


def test_a_copied_map_merges():
    lookup = StaticLookup(
        [resource("v1", "Namespace", name="shop", annotations={"a": "1"})], assume_namespaces=False
    )
    step = "ensure: {metadata: {labels: {$from: namespace.metadata.annotations}}}"
    result = after(pod(namespace="shop", labels={"b": "2"}), step, lookup=lookup)
    assert result["metadata"]["labels"] == {"a": "1", "b": "2"}


def test_the_namespace_s_name_needs_no_cluster():
    step = "ensure: {metadata: {labels: {home: {$from: namespace.metadata.name}}}}"
    result = after(pod(namespace="shop"), step, lookup=StaticLookup(assume_namespaces=False))
    assert result["metadata"]["labels"] == {"home": "shop"}


MARKER = "hunter2 hunter2"
DOUBLING = [{"op": "copy", "from": "/spec", "path": f"/spec/copy{number}"} for number in range(40)]
NESTING = "ensure: {spec: {a: " + "{a: " * 40 + "{$from: object.spec}" + "}" * 42


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (
            "ensure: {metadata: {labels: {a: {$from: object.spec.text}}}}",
            "/metadata/labels/a is not a value that a label",
        ),
        (
            "ensure: {metadata: {labels: {a: {$from: object.spec.number}}}}",
            "/metadata/labels/a must be a string",
        ),
        (
            "json: [{op: add, path: /metadata/labels/a, value: {$from: object.spec.number}}]",
            "must be a string",
        ),
        ("json: [{op: copy, from: /spec/number, path: /metadata/labels/a}]", "must be a string"),
        ("json: [{op: replace, path: /spec/a/b, value: 1}]", "does not exist"),
        ("json: [{op: add, path: /spec/text/b, value: 1}]", "is a string"),
        ("ensure: {spec: {a: {$from: object.spec, $replace: {pattern: a, with: b}}}}", "needs text"),
        ({"json": DOUBLING}, "more than 3 MiB"),
        (
            "ensure: {spec: {text: {$from: object.spec.text, $replace: {pattern: '.{1,9}', with: "
            + "x" * 9999
            + "}}}}",
            "3 MiB",
        ),
        ({"each": "object.spec.items", "ensure": {"a": "x" * 20_000}}, "more than 3 MiB"),
        ("strategic: {spec: {items: [{name: a}]}}", "CRD is unknown"),
        (NESTING, "more than 128 levels"),
    ],
    ids=range(12),
)
def test_a_step_fails_without_quoting_the_object(step, message):
    before = widget({"text": MARKER, "number": 7, "items": [{}] * 200})
    mutation = mutate(before, policy(step, kinds=["example.com/Widget"]))
    [finding] = mutation.findings
    assert (mutation.object, finding.outcome) == (before, "failed")
    assert message in finding.message
    assert "hunter2" not in finding.message
