import pytest


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty working folder, and an 80-column terminal."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    return tmp_path
