"""Holds imported rules to the real Kyverno, on variations of their objects. `make kyverno-sweep` runs it."""

import fnmatch
import json
import random
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from kubegraft import manifests
from kubegraft.convert.steps import leaves
from kubegraft.patch import diff
from tests.convert import judge
from tests.convert.variations import received, variations

NO_AUTOGEN = "pod-policies.kyverno.io/autogen-controllers"
HERE = Path(__file__).parent


class Sample(NamedTuple):
    name: str
    policies: list
    objects: list
    #: By rule: each object with whether Kyverno's own test expects a refusal.
    verdicts: dict


def documents(*paths):
    return [each.value for each in manifests.read_paths(list(map(str, paths)))]


def cluster():
    """What look-ups find."""
    return documents(HERE / "kyverno" / "cluster.yaml")


def public_sample(folder):
    fixtures = folder / ".kyverno-test"
    [test] = documents(fixtures / "kyverno-test.yaml")
    objects = documents(*(fixtures / name for name in test["resources"]))
    policies = documents(*(fixtures / name for name in test["policies"]))
    rules, verdicts = [rule["name"] for policy in policies for rule in policy["spec"]["rules"]], {}
    for result in test["results"]:
        rule = result["rule"].removeprefix("autogen-").removeprefix("cronjob-")
        rule = rules[0] if len(rules) == 1 else rule  # one sample misspells it
        for name in result["resources"]:
            namespace, _, name = name.rpartition("/")
            verdicts.setdefault(rule, []).extend(
                (obj, result["result"] == "fail")
                for obj in objects
                if (obj["kind"], obj["metadata"]["name"]) == (result["kind"].rpartition("/")[2], name)
                and namespace in ("", obj["metadata"].get("namespace", "default"))
            )
    return Sample(folder.name, policies, objects, verdicts)


def own_samples(file="validate.yaml"):
    """One for each rule in that file."""
    objects = documents(HERE / "kyverno" / "objects.yaml")
    [listed] = manifests.read_values((HERE / "kyverno" / file).read_bytes(), file)
    for name, written in listed.value.items():
        kinds, spec = written.pop("kinds", ["Pod"]), written.pop("spec", {})
        rule = {"name": name, "match": {"any": [{"resources": {"kinds": kinds}}]}} | written
        policy = {"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": name}}
        fitting = [obj for obj in objects if obj["kind"] in kinds]
        yield Sample(name, [policy | {"spec": spec | {"rules": [rule]}}], fitting, {})


def known_difference(policy, obj, others):
    """The row of "What differs" in docs/migrating.md that accounts for a refusal of ours, if one does."""
    lenient = policy | {"spec": policy["spec"] | {"failurePolicy": "Ignore"}}
    if "foreach" in str(policy) and not judge.Imported(lenient, cluster=others).refuses(obj):
        return "an error for an element before the last"
    globs = [key.strip("=()") for path, _ in leaves(policy["spec"]) for key in path if "*" in str(key)]
    keys = [str(path[-1]) for path, _ in leaves(obj)]
    if any(len(fnmatch.filter(keys, glob)) > 1 for glob in globs):
        return "several keys match a wildcard"
    return None


def differences(samples, count, seed, tally=None):
    """Each rule and object on which the two disagree. One run of Kyverno judges all the samples."""
    tally = Counter() if tally is None else tally
    objects, cases, others = [], [], cluster()
    for sample in samples:
        generator = random.Random(f"{sample.name} {seed}")
        given = [obj for obj in map(received, sample.objects) if obj]
        for policy in sample.policies:
            start = len(objects)
            objects += variations(given, policy, count, generator)
            cases += [(each, range(start, len(objects))) for each in judge.one_rule_each(policy)]
    results = judge.kyverno_results([judge.with_cluster(each, others) for each, _ in cases], objects)
    for policy, numbers in cases:
        name, ours = policy["metadata"]["name"], judge.Imported(policy, cluster=others)
        assert not ours.left_out, ours.left_out
        for number in numbers:
            theirs, obj = results[name, number], objects[number]
            refused = judge.kyverno_refuses(theirs, policy)
            tally["verdicts"] += 1
            tally["refusals"] += refused
            if ours.refuses(obj) != refused:
                known = (not refused and known_difference(policy, obj, others)) or "unexplained"
                tally[known] += 1
                if known == "unexplained":
                    yield name, theirs, obj


def patch_differences(sample, count, seed, tally=None):
    """Each object of which the two make something else."""
    tally, others = Counter() if tally is None else tally, cluster()
    for policy in sample.policies:
        # Kyverno patches a workload's template, and a PatchPolicy the Pods.
        policy = policy | {"metadata": policy["metadata"] | {"annotations": {NO_AUTOGEN: "none"}}}
        policy["spec"] = policy["spec"] | {"background": False}
        given = [obj for obj in map(received, sample.objects) if obj]
        objects = variations(given, policy, count, random.Random(f"{sample.name} {seed}"))
        ours = judge.Imported(policy, cluster=others)
        patched = judge.kyverno_patched(judge.with_cluster(policy, others), objects)
        for number, obj in enumerate(objects):
            tally["objects to patch"] += 1
            if (expected := patched.get(number, obj)) is None:
                tally["a variable finds nothing"] += 1
                continue
            tally["patched"] += expected != obj
            found, expected = map(judge.unordered, (ours.simulated(obj).admitted, received(expected)))
            if found != expected:
                tally["unexplained"] += 1
                yield sample.name, diff(found, expected), obj


def main(data, count=200, *names):
    folders = [*sorted(Path(data).glob("kyverno-validate/*")), *sorted(Path(data).glob("kyverno/*"))]
    folders = [each for each in folders if not names or each.name in names]
    samples = [*map(public_sample, folders), *own_samples(), *own_samples("mutate.yaml")]
    samples = [each for each in samples if not names or each.name in names]
    samples = [each for each in samples if not judge.Imported(*each.policies).left_out]
    mutations = [each for each in samples if "mutate" in each.policies[0]["spec"]["rules"][0]]
    validations, count = [each for each in samples if each not in mutations], int(count)
    size = max(
        1, 600 // count
    )  # each run of Kyverno takes a second to start, and tries all rules on all objects
    tally = Counter({"validation samples": len(validations), "mutation samples": len(mutations)})
    runs = [differences(validations[n : n + size], count, 0, tally) for n in range(0, len(validations), size)]
    for run in (*runs, *(patch_differences(each, count, 0, tally) for each in mutations)):
        smallest = {name: rest for name, *rest in sorted(run, key=lambda each: -len(str(each[2])))}
        for name, (theirs, obj) in smallest.items():
            print(f"{name}: Kyverno says {theirs}\n  {json.dumps(obj)}", flush=True)
        print(", ".join(f"{name}: {number}" for name, number in tally.items()), flush=True)
    return bool(tally["unexplained"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
