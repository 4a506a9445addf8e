"""Holds imported rules to the real Kyverno, on variations of their objects. `make kyverno-sweep` runs it."""

import json
import random
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from kubegraft import manifests
from tests.convert import judge
from tests.convert.variations import received, variations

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
    verdicts = {}
    for result in test["results"]:
        for name in result["resources"]:
            namespace, _, name = name.rpartition("/")
            verdicts.setdefault(result["rule"].removeprefix("autogen-").removeprefix("cronjob-"), []).extend(
                (obj, result["result"] == "fail")
                for obj in objects
                if (obj["kind"], obj["metadata"]["name"]) == (result["kind"].rpartition("/")[2], name)
                and namespace in ("", obj["metadata"].get("namespace", "default"))
            )
    return Sample(folder.name, documents(*(fixtures / name for name in test["policies"])), objects, verdicts)


def own_samples():
    """One for each rule in kyverno/validate.yaml."""
    objects = documents(HERE / "kyverno" / "objects.yaml")
    [listed] = manifests.read_values((HERE / "kyverno" / "validate.yaml").read_bytes(), "validate.yaml")
    for name, written in listed.value.items():
        kinds, spec = written.pop("kinds", ["Pod"]), written.pop("spec", {})
        rule = {"name": name, "match": {"any": [{"resources": {"kinds": kinds}}]}} | written
        policy = {"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": name}}
        fitting = [obj for obj in objects if obj["kind"] in kinds]
        yield Sample(name, [policy | {"spec": spec | {"rules": [rule]}}], fitting, {})


def known_difference(results, policy, obj):
    """The row of "What differs" in docs/migrating.md that accounts for it, if one does."""
    error = results.get("error", "")
    if "foreach" in str(policy) and error.startswith("validation failure"):
        return "an error for the last element of a foreach"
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
                tally[known := known_difference(theirs, policy, obj) or "unexplained"] += 1
                if known == "unexplained":
                    yield name, theirs, obj


def main(data, count=200, *names):
    public = [public_sample(folder) for folder in sorted(Path(data, "kyverno-validate").glob("*"))]
    tally = Counter()
    for sample in (*own_samples(), *public):
        if (names and sample.name not in names) or judge.Imported(*sample.policies).left_out:
            continue
        tally["samples"] += 1
        found = list(differences([sample], int(count), 0, tally))
        for name, theirs, obj in sorted(found, key=lambda each: len(str(each[2])))[:1]:
            print(f"{name}, {len(found)} differences: Kyverno says {theirs}\n  {json.dumps(obj)}", flush=True)
    print(", ".join(f"{name}: {number}" for name, number in tally.items()))
    return bool(tally["unexplained"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
