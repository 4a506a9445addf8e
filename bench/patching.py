"""The patch engine, against kubectl and against the jsonpatch library."""

import functools
import json
import subprocess

import jsonpatch

from bench import workload
from bench.figures import Comparison, alternate, timed
from bench.load import require
from bench.reviews import require_same
from bench.workload import JOBS
from kubegraft import manifests
from kubegraft.patch import diff
from kubegraft.policy.loading import compile_policies
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.policy_set import PolicySet
from tests.harness import reviews
from tests.harness.tools import tool
from tests.harness.webhook import KUBEGRAFT

_CONTAINER = {"name": "app", "env": [{"name": "CLUSTER", "value": "production"}]}
_PATCH = json.dumps({"spec": {"template": {"spec": {"containers": [_CONTAINER]}}}})


def output_of(*command, exit_code=0):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    require(result.returncode == exit_code, f"{command[:2]} exited with {result.returncode}: {result.stderr}")
    return result.stdout


def patch(plan, folder):
    """`kubegraft patch`, against `kubectl patch --local`."""
    for title, count, repeats, goal in (("one file", 1, 4, 0.5), ("2,000 documents", 2000, 1, 1)):
        file = workload.save(folder / "deployments.yaml", workload.deployments(count))
        arguments = ["-f", file, "-p", _PATCH, "-o", "yaml"]
        ours = functools.partial(output_of, KUBEGRAFT, "patch", *arguments)
        theirs = functools.partial(output_of, tool("kubectl"), "patch", "--local", *arguments)
        # kubectl leaves out the line between documents.
        require(ours().replace("---\n", "") == theirs(), "the outputs differ")
        times = alternate([functools.partial(timed, run, repeats) for run in (ours, theirs)], plan.rounds)
        yield Comparison(f"`kubegraft patch`, {title}", "kubectl", *times, goal)


def differences(plan, folder):
    """`diff`, against `jsonpatch.make_patch`."""
    lookup = StaticLookup([], assume_namespaces=True)
    policies = PolicySet(compile_policies(manifests.read_paths([JOBS / "kubegraft.yaml"]), lookup))
    for size, repeats in (("small", 200), ("large", 20)):
        pod = workload.pod_review(size)["request"]["object"]
        patched = policies.mutate(reviews.request(pod), lookup).object
        # Parsed apart, so that they share no subtree which `diff` could skip.
        before, after = (json.loads(json.dumps(each)) for each in (pod, patched))
        contenders = [functools.partial(each, before, after) for each in (diff, jsonpatch.make_patch)]
        for contender in contenders:
            require_same(after, jsonpatch.apply_patch(before, contender()))
        times = alternate([functools.partial(timed, each, repeats) for each in contenders], plan.rounds)
        yield Comparison(f"`diff`, {size} Pod", "jsonpatch", *times, goal=5)
