"""Kubernetes admission control in the language of `kubectl patch`."""

__version__ = "0.2.0"
