import pytest

from tests.harness.scanning import Namespace


@pytest.fixture
def space(control_plane, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Namespace(control_plane)
