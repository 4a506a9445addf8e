import pytest

from tests.convert.sources import after, kyverno
from tests.policy.writing import pod, value, with_container

TEAM = "request.object.metadata.labels.team"
IMAGE = 'images.containers."{{element.name}}"'


@pytest.mark.parametrize(
    ("text", "team", "expected"),
    [
        ("{{TEAM}}", "a", "a"),
        ("{{TEAM}}", None, None),
        ("{{ TEAM || 'none' }}", None, "none"),
        ("{{ TEAM || 'none' }}", "", "none"),
        ("{{ TEAM || 'none' }}", "a", "a"),
        ("{{ TEAM || request.namespace }}", "", "default"),
        ("{{ TEAM || request.namespace }}", "a", "a"),
        ("$1-{{TEAM}}", "a", "$1-a"),
        ("{{TEAM}}.svc", "a", "a.svc"),
        ("<{{TEAM}}|{{TEAM}}>", "a", "<a|a>"),
        ("team-{{ TEAM || 'none' }}", None, "team-none"),
        ("team-{{ TEAM || 'none' }}", "a", "team-a"),
        ("{{request.userInfo.username}}", None, "dev"),
        ("{{ regex_replace_all('(a+)-(b)', '{{TEAM}}', '${2}_$1') }}", "aa-b.a-b", "b_aa.b_a"),
        ("{{ regex_replace_all_literal('a+', TEAM, '$1') }}", "baab", "b$1b"),
        ("{{ replace_all(TEAM, '.', '-') }}", "a.b.c", "a-b-c"),
        ("{{ TEAM | trim_prefix(@, 'a') }}", "aab", "ab"),
        ("{{fixed}}-{{table.key}}", None, "1-b"),
        ("{{owner}}", None, "nobody"),
        ("{{owner}}", "", ""),
    ],
)
def test_a_text_with_variables(text, team, expected):
    context = f"""
        - {{name: fixed, variable: {{value: 1}}}}
        - {{name: table, variable: {{value: {{key: b}}}}}}
        - {{name: owner, variable: {{jmesPath: {TEAM}, default: nobody}}}}
        - {{name: unused, apiCall: {{urlPath: /version}}}}
    """
    patch = {"metadata": {"annotations": {"result": text.replace("TEAM", TEAM)}}}
    source = kyverno({"context": value(context), "mutate": {"patchStrategicMerge": patch}})
    result = after(pod(labels={} if team is None else {"team": team}), source)
    assert result["metadata"].get("annotations", {}).get("result") == expected


def for_each_container(change, preconditions=()):
    patch = {"spec": {"containers": [{"name": "{{element.name}}", **change}]}}
    loop = {"list": "request.object.spec.containers", "preconditions": list(preconditions)}
    return kyverno({"mutate": {"foreach": [loop | {"patchStrategicMerge": patch}]}})


@pytest.mark.parametrize(
    ("image", "parts"),
    [
        ("redis", "docker.io redis redis latest"),
        ("redis:7", "docker.io redis redis 7"),
        ("team/app:1", "docker.io team/app app 1"),
        ("localhost/app", "localhost app app latest"),
        ("host:5000/a/b", "host:5000 a/b b latest"),
        ("quay.io/a/b:1@sha256:0a", "quay.io a/b b 1"),
    ],
)
def test_the_parts_of_an_image(image, parts):
    text = " ".join(f"{{{{{IMAGE}.{part}}}}}" for part in ("registry", "path", "name", "tag"))
    result = after(with_container({"image": image}), for_each_container({"workingDir": text}))
    assert result["spec"]["containers"][0]["workingDir"] == parts


@pytest.mark.parametrize(
    ("part", "wanted", "holds", "fails"),
    [
        ("registry", "docker.io", ["redis", "a/b", "docker.io/a"], ["quay.io/a", "localhost/a"]),
        ("registry", "quay.io", ["quay.io/a"], ["quay.io.evil/a", "a/quay.io"]),
        ("tag", "latest", ["redis", "host:5000/a", "a:latest"], ["a:1", "a@sha256:0a"]),
    ],
)
def test_a_condition_on_a_part_of_an_image(part, wanted, holds, fails):
    condition = {"key": f"{{{{{IMAGE}.{part}}}}}", "operator": "Equals", "value": wanted}
    source = for_each_container({"tty": True}, [condition])
    results = {image: after(with_container({"image": image}), source) for image in holds + fails}
    assert [image for image, result in results.items() if "tty" in result["spec"]["containers"][0]] == holds


@pytest.mark.parametrize(
    ("text", "guard", "expected"),
    [
        (
            "{{ regex_replace_all('^([a-z.]+\\.[a-z]+/)?(.*)$', '{{element.image}}', 'm.io/$2') }}",
            "",
            "m.io/a:1",
        ),
        ("{{ regex_replace_all_literal('^[^/]+', '{{element.image}}', 'm.io') }}", "", "m.io/a:1"),
        ("m.io/{{element.image}}", "m.io/*", "m.io/quay.io/a:1"),
    ],
)
def test_a_field_is_rewritten_from_itself_if_that_settles(text, guard, expected):
    conditions = [{"key": "{{element.image}}", "operator": "NotEquals", "value": guard}] if guard else []
    result = after(with_container("image: quay.io/a:1"), for_each_container({"image": text}, conditions))
    assert result == with_container({"image": expected})
