import pytest

from tests.harness.reviews import request
from tests.policy.access.samples import POD, edited, outcome, update

COMPLETE = "{name: web, resources: {limits: {cpu: 1}}, livenessProbe: {}, securityContext: {}}"


@pytest.mark.parametrize(
    ("field", "added", "expected"),
    [
        ("resources.limits", "ephemeralContainers: [{name: debug}]", "passes"),
        ("resources.limits", "initContainers: [{name: setup}]", "refused"),
        ("livenessProbe", "initContainers: [{name: setup}], ephemeralContainers: [{name: debug}]", "passes"),
        ("livenessProbe", "initContainers: [{name: proxy, restartPolicy: Always}]", "refused"),
        ("securityContext", "ephemeralContainers: [{name: debug}]", "refused"),
    ],
)
def test_a_condition_passes_over_a_field_that_the_container_cannot_have(field, added, expected):
    spec = f"match: {{kinds: [Pod], where: [{{path: 'containers[*].{field}', operator: DoesNotExist}}]}}"
    good, patch = edited(POD, f"spec: {{containers: [{COMPLETE}]}}"), f"spec: {{{added}}}"
    assert outcome(spec, request(edited(good, patch))) == expected
    for old in (good, POD):  # the second is older than the policy
        assert outcome(spec, update(old, patch)) == expected
