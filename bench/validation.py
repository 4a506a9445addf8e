"""ValidationPolicies, against OPA and against a ValidatingAdmissionPolicy."""

import functools
import re

import msgspec
import yaml

from bench import api_server, load, rules, servers, workload
from bench.figures import Comparison, alternate
from bench.load import Traffic, require
from bench.reviews import race, traffic_to
from bench.rules import CHECKS
from tests.harness.control_plane import ControlPlane
from tests.harness.processes import wait_until


def validation(plan, folder):
    """Pod Security `restricted` and ten rules."""
    passing, failing, deployment = rules.reviews()
    with (
        servers.kubegraft("/validate", *rules.flags("restricted", "ten")) as ours,
        servers.opa(CHECKS / "opa.rego") as peer,
    ):
        broken = set()
        for review in (*rules.offending_reviews(passing), *rules.offending_reviews(deployment)):
            agreed = SameViolations()
            for server in (ours, peer):
                load.run(traffic_to(server, [review], agreed), 1, 0)
            broken |= {rule for rule, _ in agreed.violations}
        require(broken == rules.names("restricted", "ten"), f"the offences break only {sorted(broken)}")
        briefer = plan._replace(seconds=plan.seconds * 2 / 3)
        for name, review in ("passing Pod", passing), ("failing Pod", failing), ("Deployment", deployment):
            title, agreed = f"`restricted` and ten rules, {name}", SameViolations()
            yield from race(title, ours, peer, "OPA", [review], agreed, briefer, goal=2)
            require(bool(agreed.violations) == (review is failing), f"{title}: {agreed.violations}")


def twenty_rules(plan, folder):
    """Dry-run Pod creations, against a ValidatingAdmissionPolicy."""
    contenders = ("kubegraft", "policy")
    with (
        ControlPlane() as plane,
        servers.kubegraft("/validate", *rules.flags("ten", "ten-more"), pinned=False) as ours,
    ):
        for namespace in contenders:
            plane.create_namespace(namespace)
        api_server.register_webhook(plane, "kubegraft", ours, "validating")
        _register_policy(plane, "policy")
        _require_the_same_verdicts(plane, *contenders)
        turns = [
            functools.partial(load.run, _creations(plane, each), api_server.CLIENTS, plan.seconds)
            for each in contenders
        ]
        alternate(turns, 1)
        times = ([1 / each.rate for each in rounds] for rounds in alternate(turns, plan.rounds))
        title = "Pod creations under twenty rules"
        yield Comparison(title, "ValidatingAdmissionPolicy", *times, goal=1, as_rate=True)


class _Status(msgspec.Struct, frozen=True):
    message: str = ""


class _Response(msgspec.Struct):
    uid: str
    allowed: bool
    status: _Status = _Status()


class Answer(msgspec.Struct):
    response: _Response


class SameViolations:
    """Checks that every answer is for its own request, and names the same rules and containers."""

    def __init__(self):
        self.violations = None
        self._checked = set()

    def __call__(self, which, serial, answer):
        response = msgspec.json.decode(answer, type=Answer).response
        message = response.status.message.replace(serial, workload.SERIAL)
        require(response.uid.startswith(serial) and response.allowed == (not message), answer)
        if message not in self._checked:
            found = rules.violations_in(message)
            self.violations = found if self.violations is None else self.violations
            require(found == self.violations, f"only one side reports {found ^ self.violations}")
            self._checked.add(message)


def _creations(plane, namespace):
    def check(which, serial, answer):
        require(serial.encode() in answer, answer)

    url, headers = (
        plane.url + api_server.pods_path(namespace),
        {"Authorization": f"Bearer {plane.admin_token}"},
    )
    return Traffic(url, plane.ca_file, [rules.passing_pod()], check, headers)


def _require_the_same_verdicts(plane, ours, peer):
    """A ValidatingAdmissionPolicy stops at the first rule that is broken, so that must be one of ours."""

    def broken(namespace, pod):
        reply = plane.api("POST", api_server.pods_path(namespace), pod)
        if reply.ok or " denied " not in reply.text:  # an invalid Pod reaches neither
            return set()
        message = re.sub(r".*denied (the )?request: ", "", reply.json()["message"])
        return {rule for rule, _ in rules.violations_in(message)}

    pods = rules.offending_pods()
    wait_until(lambda: broken(ours, pods[0]) == broken(peer, pods[0]) != set(), "both to be in force")
    seen = set()
    for pod in pods:
        every, first = broken(ours, pod), broken(peer, pod)
        require(first <= every and bool(first) == bool(every), f"we refuse for {every}, and CEL for {first}")
        seen |= first
    require(seen == rules.names("ten", "ten-more"), f"the offences break only {sorted(seen)}")


def _register_policy(plane, namespace):
    expressions = yaml.safe_load((CHECKS / "cel.yaml").read_text())
    containers = "object.spec.containers + object.spec.?initContainers.orValue([])"
    spec = {
        "matchConstraints": {"resourceRules": [api_server.POD_CREATIONS], **api_server.only_in(namespace)},
        "variables": [{"name": "containers", "expression": containers}],
        "validations": [
            {"expression": text, "message": f"{name}: broken"} for name, text in expressions.items()
        ],
    }
    binding = {"policyName": "rules", "validationActions": ["Deny"]}
    api_server.create(plane, "v1/validatingadmissionpolicies", "rules", spec=spec)
    api_server.create(plane, "v1/validatingadmissionpolicybindings", "rules", spec=binding)
