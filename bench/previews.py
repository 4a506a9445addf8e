"""`kubegraft preview`, against `kyverno apply`."""

import functools
import json
import re

import yaml

from bench import rules, workload
from bench.figures import Comparison, alternate, timed
from bench.load import require
from bench.patching import output_of
from bench.reviews import require_same
from bench.rules import CHECKS
from bench.workload import JOBS, SERIAL
from kubegraft.core.jsonvalues import dig
from tests.harness.tools import tool
from tests.harness.webhook import KUBEGRAFT

_PODS = 500
_MOST_ROUNDS = 3


def previews(plan, folder):
    """`kubegraft preview` of 500 Pods, against `kyverno apply`."""
    our_jobs, our_rules = [f"--policies={JOBS / 'kubegraft.yaml'}"], rules.flags("restricted", "ten")
    _require_the_same_pod(folder, our_jobs)
    _require_the_same_verdicts(folder, our_rules)
    mostly_passing = ([rules.passing_pod()] * 9 + [workload.small_pod()]) * (_PODS // 10)
    for done, pods, flags, theirs, exit_code in (
        ("mutated", [workload.small_pod()] * _PODS, our_jobs, JOBS, 0),
        ("validated", mostly_passing, our_rules, CHECKS, 1),
    ):
        file = _saved(folder, pods)
        runs = (
            functools.partial(_preview, file, *flags, exit_code=exit_code),
            functools.partial(_kyverno, file, theirs, exit_code=exit_code),
        )
        times = alternate([functools.partial(timed, run) for run in runs], min(plan.rounds, _MOST_ROUNDS))
        yield Comparison(f"`kubegraft preview`, {_PODS} Pods {done}", "kyverno", *times, goal=4)


def _saved(folder, pods):
    named = [pod | {"metadata": pod["metadata"] | {"name": f"pod-{SERIAL}"}} for pod in pods]
    # With no leading zero: PyYAML would leave `00000008` unquoted, and Kubernetes reads that as a number.
    numbered = [workload.numbered(pod, number) for number, pod in enumerate(named, 10_000_000)]
    return workload.save(folder / "pods.yaml", numbered)


def _preview(file, *flags, exit_code=0):
    return output_of(KUBEGRAFT, "preview", "-f", file, *flags, exit_code=exit_code)


def _kyverno(file, policies, *flags, exit_code=0):
    command = tool("kyverno"), "apply", policies / "kyverno.yaml", "--resource", file
    return output_of(*command, *flags, exit_code=exit_code)


def _require_the_same_pod(folder, flags):
    """Apart from the namespace, and the order of named items, since Kyverno adds its own at the front."""

    def normal(value):
        if type(value) is list:
            return sorted(map(normal, value), key=lambda item: dig(item, "name") or "")
        if type(value) is dict:
            return {key: normal(member) for key, member in value.items() if key != "namespace"}
        return value

    file = _saved(folder, [rules.passing_pod() | {"spec": _with_requests(workload.small_pod()["spec"])}])
    _kyverno(file, JOBS, "--output", folder)
    (mutated,) = folder.glob("*-mutated.yaml")
    theirs = next(yaml.safe_load_all(mutated.read_text()))
    require_same(normal(json.loads(_preview(file, *flags, "-o", "json"))), normal(theirs))


def _with_requests(spec):
    """Kubernetes takes a missing request from the limit. Only `preview` knows that."""
    resources = spec["containers"][0]["resources"]
    resources["requests"] |= resources["limits"]
    return spec


def _require_the_same_verdicts(folder, flags):
    file = _saved(folder, [rules.passing_pod(), *rules.offending_pods()])
    ours = {
        (name, rule)
        for rule, name in re.findall(
            r'ValidationPolicy "(\S+)" refuses Pod "(\S+)"', _preview(file, *flags, exit_code=1)
        )
    }
    report = _kyverno(file, CHECKS, "--policy-report", "--output-format=json", exit_code=1)
    results = json.loads(report[report.index("{") :])["results"]
    theirs = {(each["resources"][0]["name"], each["rule"]) for each in results if each["result"] == "fail"}
    require(ours and ours == theirs, f"only one side reports {sorted(ours ^ theirs)}")
