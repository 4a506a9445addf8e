"""Growth in the number of rules, violations, Exemptions, computed values, imported rules and test cases."""

import contextlib
import functools
import statistics

import msgspec
import yaml

from bench import load, rules, servers, workload
from bench.figures import timed
from bench.growth import growth_of
from bench.load import require
from bench.patching import output_of
from bench.reviews import traffic_to
from bench.rules import CHECKS
from bench.validation import Answer
from bench.workload import JOBS, SERIAL
from kubegraft.policy.models import API_VERSION
from tests.harness import reviews
from tests.harness.webhook import KUBEGRAFT


def in_reviews(plan, folder):
    """Rules, violations, Exemptions and computed values, through the webhook."""
    for feature, size in _FEATURES.items():

        @contextlib.contextmanager
        def prepared(count, feature=feature):
            policies, pod, is_allowed = feature(count)
            review = reviews.review(pod, namespace="shop")
            review["request"]["uid"] = SERIAL

            def check(which, serial, answer):
                response = msgspec.json.decode(answer, type=Answer).response
                require(response.uid == serial and response.allowed == is_allowed, answer)

            file = workload.save(folder / f"{count}.yaml", policies)
            with servers.kubegraft("/validate", f"--policies={file}") as ours:
                traffic = traffic_to(ours, [review], check)
                yield lambda: statistics.median(load.run(traffic, 1, plan.seconds / 10).latencies)

        yield growth_of("Review of a Pod", size, feature.__doc__, prepared)


def in_commands(plan, folder):
    """The same through `kubegraft preview`, and then `import` and `test`."""

    def growth(command, size, unit, arguments):
        """`arguments(size)` gives the command's own, its exit code, and a text that it must print."""

        @contextlib.contextmanager
        def prepared(count):
            words, exit_code, expected = arguments(count)

            def run():
                shown = output_of(KUBEGRAFT, command, *words, exit_code=exit_code)
                require(expected in shown, f"{command} did not print {expected!r}")

            yield functools.partial(timed, run)

        return growth_of(f"`kubegraft {command}`", size, unit, prepared)

    def previewing(feature, count):
        policies, pod, is_allowed = feature(count)
        files = (
            workload.save(folder / f"{count}.yaml", policies),
            workload.save(folder / f"pod-{count}.yaml", [pod]),
        )
        words = ["--policies", files[0], "-f", files[1], "-n", "shop"]
        return (words, 0, "1 unchanged") if is_allowed else (words, 1, "1 refused")

    def importing(count):
        policy = yaml.safe_load((JOBS / "kyverno.yaml").read_text())
        policy["spec"]["rules"] = policy["spec"]["rules"][:1]
        policies = [policy | {"metadata": {"name": f"policy-{number}"}} for number in range(count)]
        return [workload.save(folder / f"{count}.yaml", policies)], 0, f"name: policy-{count - 1}"

    def testing(count):
        (suite := folder / f"suite-{count}").mkdir()
        (suite / "policy.yaml").write_text((CHECKS / "ten.yaml").read_text())
        outcomes = [(rules.passing_pod(), "unchanged"), (workload.small_pod(), "refused")] * (count // 2)
        cases = [
            {"name": f"case {number}", "object": pod, "expect": expected}
            for number, (pod, expected) in enumerate(outcomes)
        ]
        workload.save(
            suite / "test.yaml", [{"apiVersion": API_VERSION, "kind": "PolicyTest", "cases": cases}]
        )
        return [suite], 0, f"{count} passed"

    for feature, size in _FEATURES.items():
        yield growth("preview", size, feature.__doc__, functools.partial(previewing, feature))
    yield growth("import", 20, "Kyverno policies", importing)
    yield growth("test", 20, "cases", testing)


# Each takes a size, and gives the policies, a Pod, and whether that is admitted. Its docstring is the unit.
def _rules(count):
    """rules"""
    written = [{"each": "containers", "forbid": {"env": [{"name": f"OLD_{n}"}]}} for n in range(count)]
    return [_policy(written)], rules.passing_pod(), True


def _violations(count):
    """offending containers"""
    pod = workload.small_pod()
    pod["spec"]["containers"] = [{"name": f"c{number}", "image": "web:1"} for number in range(count)]
    return [_policy([{"podSecurity": {"level": "restricted"}}])], pod, False


def _exemptions(count):
    """Exemptions"""
    waived = [{"kind": "ValidationPolicy", "name": "rules"}]
    exemptions = [
        _object(
            "Exemption", name, policies=waived, match={"namespaces": [name]}, reason="older than the rules"
        )
        for name in ("shop", *workload.team_names(count - 1))
    ]
    return [_policy([{"podSecurity": {"level": "restricted"}}]), *exemptions], workload.small_pod(), True


def _computed_values(count):
    """computed values"""
    bounds = [{"$from": "item.resources.requests.cpu", "$times": n + 1} for n in range(count)]
    written = [
        {"each": "containers", "require": {"resources": {"requests": {"cpu": {"$max": bound}}}}}
        for bound in bounds
    ]
    return [_policy(written)], rules.passing_pod(), True


def _policy(written):
    return _object("ValidationPolicy", "rules", match={"kinds": ["Pod"]}, rules=written)


def _object(kind, name, **spec):
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}


_FEATURES = {_rules: 20, _violations: 20, _exemptions: 100, _computed_values: 10}
