"""The package works away from the checkout. Its dependencies are borrowed, so nothing is downloaded."""

import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import grimp
import pytest

from kubegraft import __version__
from tests.harness.docs import ROOT
from tests.harness.webhook import Webhook
from tests.server.samples import label_policy, labels_given

PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def wheel(folder):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, ROOT], check=True)
    return folder / f"kubegraft-{__version__}-py3-none-any.whl"


def git_url(_folder):
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_serves_a_review(tmp_path, source):
    site = tmp_path / "site"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, source(tmp_path)], check=True)
    environment = {"PYTHONPATH": str(site)}
    where = [sys.executable, "-c", "import kubegraft; print(kubegraft.__file__)"]
    assert subprocess.check_output(where, env=environment, text=True).startswith(str(site))
    assert (site / "bin" / "kubectl-graft").exists()

    (tmp_path / "policy.yaml").write_text(label_policy("team", "shop"))
    command = [site / "bin" / "kubegraft"]
    with Webhook(
        f"--policies={tmp_path / 'policy.yaml'}", command=command, environment=environment
    ) as webhook:
        assert labels_given(webhook) == {"team": "shop"}


def test_every_library_that_the_source_imports_is_declared():
    def normal(name):
        return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")

    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    imported = grimp.build_graph("kubegraft", include_external_packages=True, cache_dir=None).modules
    libraries = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names - {"kubegraft"}
    providers = packages_distributions()
    assert {normal(providers[name][0]) for name in libraries} <= set(map(normal, declared))
