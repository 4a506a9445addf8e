"""Histories on a real API server: apply, an edit by someone else, apply again."""

import json
import os

import pytest

from kubegraft.patch import (
    Conflict,
    PatchError,
    apply,
    create_apply_patch,
    create_three_way_patch,
    create_two_way_patch,
    diff,
    replace,
)
from kubegraft.patch.last_applied import LAST_APPLIED, recorded_in, with_record
from tests.harness.processes import wait_until
from tests.patch.generators import Generator
from tests.patch.histories import WIDGET_CRD, Manifests, patches_sent
from tests.patch.kubectl import canonical

BATCH = 50
HISTORIES = int(os.environ.get("HISTORIES", BATCH))
BATCHES = pytest.mark.parametrize("first_seed", range(0, HISTORIES, BATCH))


@pytest.fixture(scope="module")
def plane(control_plane):
    control_plane.kubectl("apply", "-f-", input=WIDGET_CRD)
    wait_until(lambda: control_plane.api("GET", "/apis/patch.test/v1/widgets").ok, "the CRD")
    return control_plane


def start_histories(plane, namespace, first_seed):
    """Applies a first manifest, and has someone else patch the object with a second."""
    plane.create_namespace(namespace)
    histories = []
    for seed in range(first_seed, first_seed + BATCH):
        manifests = Manifests(seed, namespace)
        histories.append((manifests, manifests.draw()))
    plane.kubectl("apply", f"-n{namespace}", "-f-", input=[first for _, first in histories])
    for manifests, _ in histories:
        patch_type = (
            "merge" if manifests.kind == "Widget" else manifests.random.choice(["merge", "strategic-merge"])
        )
        edit = manifests.draw()
        edit["metadata"] = {key: edit["metadata"].get(key) or None for key in ("labels", "finalizers")}
        plane.api("PATCH", manifests.path, edit, content_type=f"application/{patch_type}-patch+json")
    return [(manifests, first, plane.api("GET", manifests.path).json()) for manifests, first in histories]


def as_stored(response):
    """The object without the server's bookkeeping, or None if it was refused."""
    if not response.ok:
        return None
    obj = response.json()
    obj["metadata"].pop("managedFields", None)
    del obj["metadata"]["resourceVersion"]
    return obj


def dry_run(plane, path, obj):
    return plane.api("PUT", f"{path}?dryRun=All&fieldValidation=Strict", obj)


def what_we_send(live, manifest):
    try:
        patch_type, patch = create_apply_patch(live, manifest)
    except PatchError:
        return None
    return (patch_type, patch) if patch else None


def what_we_store(plane, path, live, manifest):
    """Our result, once the API server has added its defaults."""
    try:
        return as_stored(dry_run(plane, path, apply(live, manifest)))
    except PatchError:
        return None


@BATCHES
def test_apply_sends_kubectls_patch_and_gives_the_stored_object(plane, first_seed):
    namespace = f"apply-{first_seed}"
    histories = start_histories(plane, namespace, first_seed)
    seconds = [first if each.random.random() < 0.15 else each.draw() for each, first, _ in histories]
    defaulted = [
        what_we_store(plane, each.path, live, second)
        for (each, _, live), second in zip(histories, seconds, strict=True)
    ]

    sent = patches_sent(plane, "apply", "-f-", f"-n{namespace}", input=seconds)

    assert len(sent) > BATCH / 2
    for (manifests, first, live), second, expected in zip(histories, seconds, defaulted, strict=True):
        created = apply(None, first | {"metadata": first["metadata"] | {"namespace": namespace}})
        if manifests.kind != "ClusterRole":
            assert (
                created["metadata"]["annotations"][LAST_APPLIED]
                == live["metadata"]["annotations"][LAST_APPLIED]
            )
        assert canonical(what_we_send(live, second)) == canonical(sent.get(manifests.name)), manifests.name
        stored = plane.api("GET", manifests.path)
        if expected is None:
            assert stored.json() == live, manifests.name
        else:
            assert canonical(expected) == canonical(as_stored(stored)), manifests.name


@BATCHES
def test_apply_sends_kubectls_patch_for_manifests_that_make_no_sense(plane, first_seed):
    namespace = f"nonsense-{first_seed}"
    cases = []
    for seed, (manifests, _, live) in enumerate(start_histories(plane, namespace, first_seed), first_seed):
        if manifests.kind != "Widget":
            generator = Generator(seed)
            original, manifest = (generator.object(manifests.api_version, manifests.kind) for _ in range(2))
            manifest["metadata"] |= {"name": manifests.name, "namespace": namespace}
            record = {"metadata": {"annotations": {LAST_APPLIED: json.dumps(original)}}}
            live = plane.api(
                "PATCH", manifests.path, record, content_type="application/merge-patch+json"
            ).json()
            cases.append((manifests.name, live, manifest))

    # One that we refuse may crash kubectl, so it gets a run of its own.
    accepted = [manifest for _, live, manifest in cases if what_we_send(live, manifest)]
    sent = {}
    for run in [accepted, *([manifest] for *_, manifest in cases if manifest not in accepted)]:
        sent |= patches_sent(plane, "apply", "-f-", "--validate=false", "--dry-run=server", input=run)

    assert len(sent) > BATCH / 2
    for name, live, manifest in cases:
        assert canonical(what_we_send(live, manifest)) == canonical(sent.get(name)), name


@BATCHES
def test_without_overwrite_the_conflicts_are_kubectls(plane, first_seed):
    namespace = f"conflict-{first_seed}"
    histories = [each for each in start_histories(plane, namespace, first_seed) if each[0].kind != "Widget"]
    firsts = [first for _, first, _ in histories]

    result = plane.kubectl(
        "apply", f"-n{namespace}", "-f-", "--overwrite=false", "-oname", input=firsts, check=False
    )

    applied = {line.rpartition("/")[2] for line in result.stdout.splitlines()}
    assert len(applied) < len(histories)
    for manifests, _, live in histories:
        original = recorded_in(live)
        try:
            create_three_way_patch(original, with_record(original), live, overwrite=False)
        except Conflict:
            assert manifests.name not in applied
        else:
            assert manifests.name in applied or f'"{manifests.name}" is invalid' in result.stderr


@BATCHES
def test_a_diff_and_a_replacement_have_the_same_effect_on_the_api_server(plane, first_seed):
    compared = 0
    for manifests, _, live in start_histories(plane, f"diff-{first_seed}", first_seed):
        manifest = manifests.draw()
        put = dry_run(plane, manifests.path, manifest | {"metadata": live["metadata"] | manifest["metadata"]})
        if put.ok:
            compared += 1
            patch = diff(live, put.json())
            patched = plane.api(
                "PATCH", f"{manifests.path}?dryRun=All", patch, content_type="application/json-patch+json"
            )
            assert canonical(as_stored(patched)) == canonical(as_stored(put))
            assert replace(live, manifest).get("status") == put.json().get("status")
    assert compared > BATCH / 2


@BATCHES
def test_a_two_way_patch_is_what_kubectl_edit_sends(plane, first_seed, tmp_path, monkeypatch):
    namespace, before, after = f"edit-{first_seed}", [], []
    for manifests, _, live in start_histories(plane, namespace, first_seed):
        manifest = manifests.draw()
        del live["metadata"]["managedFields"]  # kubectl hides them from the editor
        metadata = {key: manifest["metadata"].get(key) for key in ("labels", "finalizers")}
        before.append(live)
        after.append(manifest | {"metadata": live["metadata"] | metadata})
    for name, items in (("before", before), ("after", after)):
        (tmp_path / name).write_text(
            json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=1)
        )
    monkeypatch.setenv("KUBE_EDITOR", f"cp {tmp_path / 'after'}")
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    sent = patches_sent(
        plane, "edit", f"-n{namespace}", "-f", tmp_path / "before", "-ojson", "--validate=false"
    )

    for old, new in zip(before, after, strict=True):
        _, patch = sent.get(old["metadata"]["name"], (None, {}))
        assert canonical(create_two_way_patch(old, new)) == canonical(patch)
