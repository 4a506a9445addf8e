import pytest

from tests.cluster.objects import ODD_GROUP, ODD_USER
from tests.cluster.release import Release
from tests.harness.control_plane import ControlPlane


@pytest.fixture(scope="package")
def installed():
    """A control plane of its own, since these tests register webhooks for everything."""
    with ControlPlane() as plane:
        yield Release(plane, {"authorization": {"exemptUsers": [ODD_USER], "exemptGroups": [ODD_GROUP]}})


@pytest.fixture(scope="module")
def replica(installed):
    with installed.replica() as webhook:
        installed.wait_until_idle()
        yield webhook
        installed.wait_until_idle()


@pytest.fixture
def release(installed, replica):
    """With one replica running, and no policy."""
    yield installed
    installed.delete_policies()
    installed.wait_until_idle()
