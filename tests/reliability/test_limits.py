"""Input that would take all the server's memory or time, if nothing stopped it."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from kubegraft.server import limits
from tests.harness.processes import wait_until
from tests.harness.reviews import review
from tests.harness.webhook import Webhook
from tests.server.samples import connect, label_policy, labels_given, policy, raw_post, raw_review, read_reply

MEMORY = 512 << 20  # the chart's limit
# RLIMIT_DATA also counts the untouched stack of each thread, which a container's limit does not.
STACKS = limits.THREADS * (8 << 20)
CALLER = {"Authorization": "Bearer secret"}
WIDGET = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n"


def doubling(template):
    return "".join(f"a{n + 1}: &a{n + 1} {template.replace('*', f'*a{n}')}\n" for n in range(200))


# By name: the text, and what the refusal says.
DOCUMENTS = {
    "aliases": (WIDGET + "a0: &a0 [x]\n" + doubling("[*, *]"), "aliases add more than"),
    "merge-keys": (WIDGET + "a0: &a0 {x: x}\n" + doubling("{<<: *, x: [*, *]}"), "aliases add more than"),
    "long-alias": (WIDGET + f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 10_000}]", "aliases add more than"),
    "own-alias": (WIDGET + "a: &a [*a]", "inside its own anchor"),
    "deep-aliases": (WIDGET + "a0: &a0 [x]\n" + doubling("[*]"), "128 levels"),
    "deep-flow": (WIDGET + "a: " + "[" * 100_000, "128 levels"),
    "deep-block": (WIDGET + "a:\n" + "- " * 100_000 + "x", "128 levels"),
    "deep-json": ('{"a":' * 100_000 + "1" + "}" * 100_000, "128 levels"),
}

SPEC, NOTE = "object.spec", "object.metadata.annotations.note"
COPIES = [{"op": "copy", "from": "/spec", "path": f"/spec/copy{n}"} for n in range(40)]
MOVES = [{"op": "move", "from": "/spec/a", "path": "/b/a"}, {"op": "move", "from": "/b", "path": "/spec/a"}]
# By name: the steps, and what the refusal says.
GROWTH = {
    "copy": ([{"json": COPIES}], "3 MiB"),
    "from": ([{"ensure": {"spec": {f"copy{n}": {"$from": SPEC}}}} for n in range(40)], "3 MiB"),
    "from-each": ([{"each": f"{SPEC}.parts", "ensure": {"note": {"$from": NOTE}}}], "3 MiB"),
    "fragment-each": ([{"each": f"{SPEC}.parts", "ensure": {"note": "x" * 100_000}}], "3 MiB"),
    "merge-each": ([{"each": f"{SPEC}.parts", "merge": {"note": "x" * 100_000}}], "3 MiB"),
    "replace": (
        [{"ensure": {"spec": {"a": {"$from": NOTE, "$replace": {"pattern": ".", "with": "x" * 9000}}}}}],
        "3 MiB",
    ),
    "deep-move": ([{"json": MOVES * 1000}], "128 levels"),
    "deep-from": ([{"merge": {"spec": {"a": {"a": {"a": {"$from": f"{SPEC}.a"}}}}}}] * 100, "128 levels"),
}

# Minutes of work for thousands of parts.
ENDLESS = {"each": f"{SPEC}.parts", "json": [{"op": "test", "path": "/absent", "value": None}] * 2000}


def widget(name, parts=10_000):
    metadata = {"name": name, "annotations": {"note": "x" * 100_000}}
    spec = {"a": {"a": 1}, "parts": [{"name": f"p{n}"} for n in range(parts)]}
    return {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "spec": spec}


def widget_policy(name, steps):
    return policy(name, match={"kinds": ["example.com/Widget"], "names": [name]}, steps=steps)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    growing = [widget_policy(name, steps) for name, (steps, _) in GROWTH.items()]
    policies = [label_policy("team", "shop"), widget_policy("endless", [ENDLESS]), *growing]
    (folder / "policies.json").write_text("".join(policies))
    (folder / "tokens.csv").write_text("secret,caller,1\n")
    return folder


@pytest.fixture(scope="module")
def served(folder):
    flags = [f"--policies={folder}", f"--token-auth-file={folder / 'tokens.csv'}", "--anonymous-reviews"]
    with Webhook(*flags) as webhook:
        webhook.cap_memory(MEMORY + STACKS)
        yield webhook


@pytest.fixture
def capped(served):
    """The same worker must serve as usual afterwards."""
    worker = served.worker_pid
    yield served
    assert labels_given(served) == {"team": "shop"}
    assert served.worker_pid == worker
    assert "MemoryError" not in served.process.log
    assert served.peak_memory < MEMORY


@pytest.mark.parametrize("name", DOCUMENTS)
def test_preview_refuses_a_document_past_a_limit(capped, name):
    text, why = DOCUMENTS[name]
    reply = capped.post("/api/v1/preview", text.encode(), headers=CALLER)
    assert reply.status_code == 400
    assert why in reply.json()["message"]


def test_policy_files_past_a_limit_are_not_taken_up(capped, folder):
    for name in ("aliases", "deep-flow"):
        text, why = DOCUMENTS[name]
        (folder / f"{name}.yaml").write_text(text)
        wait_until(lambda why=why: why in capped.process.log, f"the log to say {why}")
        assert labels_given(capped) == {"team": "shop"}
        (folder / f"{name}.yaml").unlink()


@pytest.mark.parametrize("name", GROWTH)
def test_a_policy_that_grows_an_object_past_a_limit_fails(capped, name):
    response = capped.answer("/mutate?timeout=30s", review(widget(name)))
    assert (response["allowed"], response.get("patch")) == (False, None)
    assert f'"{name}" failed' in response["status"]["message"]
    assert GROWTH[name][1] in response["status"]["message"]


SLOW_POLICY = {
    "kinds": ["Pod"],
    "where": [{"path": NOTE, "operator": "Matches", "values": [rf"\pL{{100}}{n}" for n in range(5000)]}],
}


@pytest.mark.parametrize(
    ("path", "obj"),
    [
        ("/mutate", widget("endless", parts=6000)),
        ("/mutate", widget("endless", parts=100_000)),
        ("/validate", json.loads(label_policy("slow", "yes", match=SLOW_POLICY))),
    ],
    ids=["small", "large", "policy"],
)
def test_a_review_that_cannot_finish_in_time_gives_up_and_holds_up_no_other(capped, path, obj):
    with connect(capped) as waiting, connect(capped) as other, ThreadPoolExecutor() as threads:
        waiting.sendall(raw_post(json.dumps(review(obj)).encode(), f"{path}?timeout=3s"))
        slow, meanwhile = threads.submit(read_reply, waiting), 0
        while not slow.done():
            other.sendall(raw_review())
            meanwhile += read_reply(other).json["response"]["allowed"]
    response = slow.result().json["response"]
    assert (response["allowed"], response["status"]["code"]) == (False, 504)
    assert "within the API server's timeout" in response["status"]["message"]
    assert meanwhile > 3


def test_a_preview_that_cannot_finish_in_time_gives_up(capped):
    reply = capped.post("/api/v1/preview?timeout=1s", widget("endless"), headers=CALLER)
    assert reply.status_code == 504


@pytest.mark.parametrize(
    ("count", "filling"), [(40, 0), (8, 1_500_000)], ids=["more-than-threads", "swelling-when-parsed"]
)
def test_many_such_reviews_at_once_all_give_up(capped, count, filling):
    body = json.dumps(review(widget("endless", parts=2000) | {"filling": [{}] * filling})).encode()
    with ThreadPoolExecutor(count) as threads:
        replies = list(threads.map(capped.post, ["/mutate?timeout=2s"] * count, [body] * count))
    assert {reply.json()["response"]["status"]["code"] for reply in replies} == {504}
