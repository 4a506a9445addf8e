"""Imports single modules of the kubernetes package.

Its `__init__` files pull in OAuth, WebSocket and a second HTTP library, none of which a Pod uses. So does its
reader of kubeconfigs, with pydantic too, though it uses them only to refresh the token of an `auth-provider`.
"""

import importlib
import importlib.util
import pkgutil
import sys
from types import ModuleType
from typing import Any

_EAGER_PACKAGES = ("kubernetes", "kubernetes.config", "kubernetes.utils")
#: By module, the one name that the reader of kubeconfigs takes from it.
_FOR_OIDC = {
    "oauthlib": "oauth2",
    "oauthlib.oauth2": "rfc6749",
    "requests_oauthlib": "OAuth2Session",
    "kubernetes.client.api_client": "ApiClient",
}


class _Deferred:
    """Stands for a class or a module, and imports it on first use."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        return pkgutil.resolve_name(self._name)(*arguments, **settings)

    def __getattr__(self, attribute: str) -> Any:
        return getattr(pkgutil.resolve_name(self._name), attribute)


def kubernetes_module(name: str) -> Any:
    """Afterwards, a plain `import kubernetes` still gives the whole package."""
    skipped = [module for module in (*_EAGER_PACKAGES, *_FOR_OIDC) if module not in sys.modules]
    try:
        for module in skipped:
            sys.modules[module] = _stand_in(module)
        return importlib.import_module(f"kubernetes.{name}")
    finally:
        for module in skipped:
            sys.modules.pop(module, None)
        if client := sys.modules.get("kubernetes.client"):
            vars(client).pop("ApiClient", None)  # it keeps what it has handed out


def _stand_in(name: str) -> ModuleType:
    if member := _FOR_OIDC.get(name):
        module = ModuleType(name)
        setattr(module, member, _Deferred(f"{name}.{member}"))
        return module
    spec = importlib.util.find_spec(name)
    assert spec
    return importlib.util.module_from_spec(spec)  # made, but never run
