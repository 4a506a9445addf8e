from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.harness.control_plane import ControlPlane

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def control_plane():
    """Shared by many tests: leave no webhook behind, and keep to namespaces of your own."""
    with ControlPlane() as plane:
        yield plane


@pytest.fixture(scope="session")
def shared_data():
    """Public test suites that are not part of this repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder
