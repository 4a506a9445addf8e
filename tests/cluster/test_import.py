"""What `import` prints, on a real API server with the chart's CRDs and webhooks."""

import pytest

from tests.convert import judge, sweep


@pytest.mark.slow
def test_what_is_imported_is_accepted_without_a_warning(release, shared_data):
    samples = map(sweep.public_sample, sorted((shared_data / "kyverno-validate").iterdir()))
    sources = [each for sample in (*samples, *sweep.own_samples("mutate.yaml")) for each in sample.policies]
    policies = judge.Imported(*sources).policies
    assert len(policies) > 90
    for policy in policies:
        response = release.create(policy)
        assert (response.status_code, response.headers.get("Warning")) == (201, None), response.text
