"""The real Kyverno as the judge: the same objects go through `kyverno apply` and what was imported."""

import copy
import json
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import yaml

from kubegraft import manifests
from kubegraft.admission.decision import Snapshot
from kubegraft.authz.guards import Guards
from kubegraft.convert.layout import as_yaml
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.policy_set import PolicySet
from kubegraft.simulation.stages import simulate_request
from tests.convert.sources import conversion
from tests.harness import reviews
from tests.harness.tools import tool
from tests.policy.writing import load


def kyverno_apply(policies, objects, *flags, exceptions=()):
    """Its output, for all the objects at once."""
    with tempfile.TemporaryDirectory() as folder:
        numbered = [obj | {"metadata": obj["metadata"] | {"uid": str(n)}} for n, obj in enumerate(objects)]
        files = {"policies": policies, "objects": numbered, "exceptions": exceptions}
        for name, documents in files.items():
            Path(folder, f"{name}.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
        command = [tool("kyverno"), "apply", "policies.yaml", "--resource", "objects.yaml", *flags]
        command += ["--exception", "exceptions.yaml"] if exceptions else []
        environment = {"HOME": folder, "GOMAXPROCS": "1"}  # so that it finds no cluster
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True).stdout


def kyverno_results(policies, objects, exceptions=()):
    """For each policy's name and each object's number: its rules' results, with their messages."""
    flags = "--policy-report", "--output-format=json", "--continue-on-fail"
    output = kyverno_apply(policies, objects, *flags, exceptions=exceptions)
    assert "Policies Skipped" not in output, output[:1000]
    [report] = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    results = defaultdict(dict)
    for each in report.get("results") or ():
        key = each["policy"].rpartition("/")[2], int(each["resources"][0]["uid"])
        results[key][each["result"]] = each.get("message", "")
    return results


def kyverno_patched(policy, objects):
    """By number. An object that no rule applies to is missing, and one for which a rule fails is None."""
    output = kyverno_apply([policy], objects, "--continue-on-fail")
    patched, number = {}, -1
    for text in re.findall(r"^policy \S+ applied to .*:\n((?:.*\n)*?)---", output, re.MULTILINE):
        obj = yaml.load(text, yaml.CSafeLoader)
        number = int(obj["metadata"].pop("uid")) if obj else number + 1
        if obj and "namespace" not in objects[number]["metadata"]:
            obj["metadata"].pop("namespace", None)  # the command puts even a Namespace in one
        patched[number] = obj or None
    return patched


def unordered(value):
    """Kyverno puts a new item first, and `ensure` last."""
    if isinstance(value, dict):
        return {key: unordered(member) for key, member in value.items()}
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return sorted(map(unordered, value), key=lambda item: json.dumps(item, sort_keys=True))
    return value


def kyverno_refuses(results, policy):
    """In a cluster, an error refuses the request as well."""
    return "fail" in results or ("error" in results and policy["spec"].get("failurePolicy") != "Ignore")


def with_cluster(policy, cluster):
    """Offline, Kyverno reads no other object. This hands it each response, for its own JMESPath to read."""
    policy = copy.deepcopy(policy)
    for entry in (entry for rule in policy["spec"]["rules"] for entry in rule.get("context", ())):
        if wanted := entry.pop("configMap", None):
            found = (obj for obj in cluster if obj["kind"] == "ConfigMap")
            [value] = (obj for obj in found if obj["metadata"]["name"] == wanted["name"])
            entry["variable"] = {"value": value}
        elif call := entry.pop("apiCall", None):
            url = urlsplit(call["urlPath"])
            start = url.path.rpartition("/")[2].lower()[:5]
            labels = [text.split("=") for text in parse_qs(url.query).get("labelSelector", ())]
            items = [
                obj
                for obj in cluster
                if obj["kind"].lower().startswith(start)
                and all(obj["metadata"].get("labels", {}).get(key) == text for key, text in labels)
            ]
            entry["variable"] = {"value": {"items": items}, "jmesPath": call["jmesPath"]}
    return policy


class Imported:
    """What `import` prints for these documents, in force."""

    def __init__(self, *sources, cluster=()):
        imported, self.left_out = conversion(*sources)
        self.text = as_yaml(imported)
        self.policies = [each.value for each in manifests.read(self.text.encode(), "imported.yaml")]
        self._lookup = StaticLookup(cluster, assume_namespaces=True)
        policies = PolicySet(load(*self.policies, lookup=self._lookup))
        self._snapshot = Snapshot(policies, guards=Guards(allow_privileged=True))

    def simulated(self, obj, **request):
        return simulate_request(reviews.request(obj, **request), self._snapshot, self._lookup)

    def refuses(self, obj, **request):
        """Or would, if it were enforced."""
        findings = self.simulated(obj, **request).decision.findings
        return any(each.source == "ValidationPolicy" and each.outcome != "exempt" for each in findings)

    def broken_rules(self, obj):
        """By their names in Kyverno, where a rule that became several has no number."""
        names = [rule["name"] for policy in self.policies for rule in policy["spec"].get("rules", ())]
        text = "\n".join(each.message for each in self.simulated(obj).decision.findings)
        broken = [name for name in names if re.search(rf"(^|\s){re.escape(name)}(:|/| \()", text)]
        return {*broken, *(re.sub(r"-\d$", "", name) for name in broken)}


def one_rule_each(policy):
    """So that one rule's refusal cannot hide what another does."""
    return [
        policy
        | {
            "metadata": policy["metadata"] | {"name": f"{policy['metadata']['name'][:50]}-{number}"},
            "spec": policy["spec"] | {"rules": [rule], "background": False},
        }
        for number, rule in enumerate(policy["spec"]["rules"])
    ]
