"""Kubernetes admission control in the language of `kubectl patch`."""

__version__ = "0.1.0"
