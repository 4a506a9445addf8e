"""What stands for the cluster in `preview`, `test` and a server that has none."""

import pytest

from tests.cli.commands import kubegraft, parsed, write
from tests.harness.docs import EXAMPLES
from tests.harness.objects import manifest, pod, policy_yaml
from tests.harness.processes import wait_until
from tests.harness.reviews import review
from tests.harness.webhook import Webhook
from tests.policy.validation.test_narrowing import ingress

pytestmark = pytest.mark.usefixtures("workspace")

TEAM = policy_yaml(
    "team",
    "match: {kinds: [Pod]}, lookups: {teams: {kind: ConfigMap, namespace: platform, name: teams}}, "
    "steps: [{ensure: {metadata: {labels: {team: {$from: 'lookups.teams.data[request.namespace]'}}}}}]",
)
UNIQUE = EXAMPLES / "unique-hosts/policy.yaml"


def teams(team):
    return manifest("v1", "ConfigMap", "teams", namespace="platform") | {"data": {"default": team}}


@pytest.mark.parametrize(("flags", "team"), [("", "beside"), ("--live live.yaml", "live")])
def test_preview_looks_beside_the_policies_and_in_live(flags, team):
    write("policies/team.yaml", TEAM, teams("beside"))
    write("live.yaml", teams("live"))
    write("pod.yaml", pod())
    result = kubegraft(f"preview -f pod.yaml --policies policies -o yaml {flags}")
    assert parsed(result.stdout)[0]["metadata"]["labels"] == {"team": team}
    assert "look-up" not in result.stderr


def test_preview_says_which_look_up_found_nothing():
    write("team.yaml", TEAM)
    write("pod.yaml", pod())
    said = " ".join(kubegraft("preview -f pod.yaml --policies team.yaml").stderr.split())
    assert "look-up `teams` of team found no ConfigMap teams in namespace platform" in said


def test_preview_counts_the_manifests_that_come_before():
    write("all.yaml", ingress("first", "a"), ingress("second", "a", "b"), ingress("third", "b"))
    result = kubegraft(f"preview -f all.yaml --policies {UNIQUE} -o yaml")
    assert [each["metadata"]["name"] for each in parsed(result.stdout)] == ["first", "third"]


def test_a_test_looks_beside_the_policies_but_not_in_the_files_of_its_cases():
    write("p/policy.yaml", UNIQUE.read_text(), ingress("there", "taken"))
    for name, host in (("one", "free"), ("two", "free"), ("three", "taken")):
        write(f"p/{name}.yaml", ingress(name, host))
    expected = {"one": "unchanged", "two": "unchanged", "three": "refused"}
    cases = [{"name": name, "object": f"{name}.yaml", "expect": expect} for name, expect in expected.items()]
    write("p/tests.yaml", {"apiVersion": "kubegraft.io/v1alpha1", "kind": "PolicyTest", "cases": cases})
    assert "3 passed, 0 failed" in kubegraft("test p").stdout


def test_a_server_with_no_cluster_follows_the_objects_beside_its_policies(workspace):
    write("p/policy.yaml", UNIQUE.read_text())
    with Webhook(f"--policies={workspace}/p") as webhook:

        def is_allowed():
            return webhook.answer("/validate", review(ingress("new", "a")))["allowed"]

        assert is_allowed()
        write("p/ingress.yaml", ingress("there", "a"))
        wait_until(lambda: not is_allowed(), "the new file")
