import pytest

from tests.harness.objects import policy
from tests.harness.reviews import request
from tests.policy.exemptions.samples import decided
from tests.policy.linting.test_traps import warnings

HOST_NETWORK = "object.spec.hostNetwork"
ADDED = "containers[*].securityContext.capabilities.add"


def refusing(kinds, path, operator="NotIn"):
    where = [{"path": path, "operator": operator, "values": ["a"]}]
    return policy("p", {"kinds": kinds, "where": where}, "AccessPolicy")


def guarding(*fields):
    return policy("p", {"kinds": ["Pod", "Deployment"]}, "AccessPolicy", fields=list(fields))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (
            refusing(["Pod", "Deployment", "Job"], HOST_NETWORK),
            "path: is always absent from Deployment, Job;",
        ),
        (refusing(["Pod", "Service"], "containers[*].image"), "is always absent from Service;"),
        (guarding(HOST_NETWORK), "fields[0]: is always absent from Deployment;"),
        (refusing(["Pod"], ADDED), "end the path in `[*]`"),
        (refusing(["Service"], "object.spec.externalIPs", "NotMatches"), "end the path in `[*]`"),
    ],
)
def test_lint_and_apply_warn_and_point_to_validation_policy(written, expected):
    [linted], [applied] = warnings(written), decided(request(written, namespace="")).warnings
    for warning in (linted, applied):
        assert expected in warning
        assert "ValidationPolicy" in warning


@pytest.mark.parametrize(
    "written",
    [
        refusing(["Pod", "Deployment"], "containers[*].image"),
        refusing(["Pod", "Deployment", "acme.test/Widget"], "object.metadata.labels.team"),
        refusing(["Pod", "acme.test/Widget"], HOST_NETWORK),
        guarding(HOST_NETWORK, "object.spec.template.spec.hostNetwork"),
        refusing(["Pod"], f"{ADDED}[*]"),
        refusing(["Pod"], ADDED, "In"),
        refusing(["Pod"], "containers[*].securityContext.capabilities.drop"),
        refusing(["Pod"], "request.userInfo.groups"),
    ],
)
def test_a_sound_policy_gets_no_warning(written):
    assert warnings(written) == []
