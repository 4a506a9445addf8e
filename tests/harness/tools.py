"""Finds the real Kubernetes programs, and installs them from conda-forge on first use."""

import asyncio
import fcntl
import functools
import os
import re
import sys
from pathlib import Path

KUBERNETES_VERSION = os.environ.get("KUBERNETES_VERSION", "1.34")

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kubegraft" / "tools"
_PACKAGES = {
    "etcd": ("etcd", "3"),
    "helm": ("kubernetes-helm", "4"),
    "kube-apiserver": ("kubernetes-server", KUBERNETES_VERSION),
    "kube-controller-manager": ("kubernetes-server", KUBERNETES_VERSION),
    "kube-scheduler": ("kubernetes-server", KUBERNETES_VERSION),
    "kubectl": ("kubernetes-client", KUBERNETES_VERSION),
    "kyverno": ("kyverno-cli", "1.17.1"),
    "opa": ("opa", "1"),
}


@functools.cache
def tool(name, version=None):
    """The path of a program. KUBEBUILDER_ASSETS wins, unless a version is asked for."""
    assets = os.environ.get("KUBEBUILDER_ASSETS")
    if assets and version is None and (Path(assets) / name).exists():
        return str(Path(assets) / name)
    package, usual_version = _PACKAGES[name]
    return str(_installed(f"{package} {version or usual_version}.*") / "bin" / name)


def _installed(spec):
    prefix = _CACHE / re.sub(r"[^\w.-]+", "-", spec).strip("-.")
    done = prefix / ".complete"
    if not done.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        with (_CACHE / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # test workers start together
            if not done.exists():
                print(f"Installing {spec} into {prefix}", file=sys.stderr)
                asyncio.run(_install(spec, prefix))
                done.touch()
    return prefix


async def _install(spec, prefix):
    import rattler

    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, target_prefix=prefix, show_progress=False)
