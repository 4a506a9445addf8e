"""Imports single modules of the kubernetes package.

Its `__init__` files pull in OAuth, WebSocket and a second HTTP library, none of which a Pod uses.
"""

import importlib
import importlib.util
import sys
from typing import Any

_EAGER_PACKAGES = ("kubernetes", "kubernetes.config", "kubernetes.utils")


def kubernetes_module(name: str) -> Any:
    """Afterwards, a plain `import kubernetes` still gives the whole package."""
    skipped = [package for package in _EAGER_PACKAGES if package not in sys.modules]
    try:
        for package in skipped:
            spec = importlib.util.find_spec(package)
            assert spec
            sys.modules[package] = importlib.util.module_from_spec(spec)  # made, but never run
        return importlib.import_module(f"kubernetes.{name}")
    finally:
        for package in skipped:
            sys.modules.pop(package, None)
