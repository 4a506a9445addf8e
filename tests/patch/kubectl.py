"""The real `kubectl patch --local`, and our functions behind the same interface."""

import json
import os
import subprocess

from kubegraft.patch import PatchError, json_patch, merge_patch, strategic_merge
from tests.harness.tools import tool

REFUSED = "refused"
FUNCTIONS = {"strategic": strategic_merge, "merge": merge_patch, "json": json_patch}


def run_kubectl(obj, patch, patch_type):
    command = [tool("kubectl"), "patch", "--local", "-f-", "-ojson", "--show-managed-fields"]
    return subprocess.run(
        [*command, f"--type={patch_type}", f"--patch={json.dumps(patch, ensure_ascii=False)}"],
        input=json.dumps(obj),
        capture_output=True,
        text=True,
        timeout=120,
        env=os.environ | {"KUBECONFIG": os.devnull},
    )


def by_kubectl(obj, patch, patch_type):
    result = run_kubectl(obj, patch, patch_type)
    return REFUSED if result.returncode else canonical(json.loads(result.stdout))


def by_kubegraft(obj, patch, patch_type):
    try:
        return canonical(FUNCTIONS[patch_type](obj, patch))
    except PatchError:
        return REFUSED


def canonical(value):
    """As text, in which `1`, `1.0` and `true` differ, and which pytest can show a difference in."""
    return json.dumps(value, sort_keys=True, indent=1)
